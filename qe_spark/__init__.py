"""Word-level quality estimation for machine translation, at corpus scale."""

__version__ = "0.1.0"
