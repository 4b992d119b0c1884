"""Word-level quality estimation for machine translation, at corpus scale."""

from __future__ import annotations

import gc
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qe_spark.estimator import Estimator
    from qe_spark.tables.engines import Engines

__version__ = "0.2.0"


def load(model: str | Path, *, tracking_uri: str | None = None, engines: Engines | None = None) -> Estimator:
    """Open a model's folder, `models:/NAME@ALIAS`, `models:/NAME/VERSION` or `runs:/ID/model`."""
    # Importing torch makes very many lasting objects, and looking among them for garbage only takes time.
    thresholds = gc.get_threshold()
    gc.set_threshold(0)
    try:
        from qe_spark.estimator import Estimator
        from qe_spark.tracking.registry import resolve_model

        return Estimator(resolve_model(str(model), tracking_uri).folder, engines).warm()
    finally:
        gc.set_threshold(*thresholds)
