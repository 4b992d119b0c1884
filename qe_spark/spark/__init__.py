"""Moves batches to the core's functions. Nothing outside this package imports pyspark."""

import warnings

# Our batches are Arrow's, so this warning is never about us.
warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
