"""True tags and effort, derived from the edits between an MT and its post-edit."""

from qe_spark.labels.columns import labelled
from qe_spark.labels.tags import SCHEMES, Edits, edits
from qe_spark.labels.ter import edit_counts, hter

__all__ = ["SCHEMES", "Edits", "edit_counts", "edits", "hter", "labelled"]
