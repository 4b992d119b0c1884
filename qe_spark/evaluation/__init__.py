"""Metrics, thresholds and significance."""
