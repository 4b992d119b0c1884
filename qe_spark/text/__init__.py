"""Tokens and their offsets."""
