"""What a pretrained encoder makes of each word, having read the source and the MT together."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from qe_spark import storage
from qe_spark.compiled import groups_of
from qe_spark.config import ModelSettings
from qe_spark.features.blocks import Blocks
from qe_spark.features.group import Batch, FeatureGroup, View
from qe_spark.tables.store import TableInfo

_SAMPLE_SEGMENTS = 200
_WORDS_TOGETHER = 20_000


class Encoder(FeatureGroup):
    """An encoder that is to be fine-tuned belongs to the network, which gets only the pieces from here.

    `qe_spark.encoder` is imported on use, so that opening any other model does not wait for it.
    """

    columns: Mapping[str, list[str]] = {}
    cross_fitted = False

    @classmethod
    def learn(cls, view: View, folder: str) -> None:
        from qe_spark.encoder import comparison, frozen, pieces, pretrained

        config, segments = view.config, next(view.segments())
        sample = np.argsort(segments.table["digest"].to_numpy(), kind="stable")[:_SAMPLE_SEGMENTS]
        with tempfile.TemporaryDirectory() as scratch:
            local = Path(scratch)
            pretrained.save_encoder(config.encoder, config.encoder_layers, local)
            tokenizer = pieces.load_tokenizer(local)
            cut = pieces.cut_into_pieces(tokenizer, segments.source.take(sample), segments.mt.take(sample))
            states = frozen.Frozen(local, config.reduced_precision)(pieces.Pieces.of(cut))
            np.save(local / comparison.MOMENTS, comparison.moments_of(states))
            storage.copy_folder(scratch, folder)

    def __init__(self, folder: Path, settings: ModelSettings, tables: Mapping[str, TableInfo]) -> None:
        from qe_spark.encoder import comparison, frozen, pieces

        self._tokenizer, self._compare = pieces.load_tokenizer(folder), comparison.Comparison(folder)
        self._frozen = None if settings.tuned_layers else frozen.Frozen(folder, settings.reduced_precision)

    def compute(self, batch: Batch) -> Blocks:
        from qe_spark.encoder.pieces import Pieces, cut_into_pieces

        cut = cut_into_pieces(self._tokenizer, batch.source, batch.mt)
        if self._frozen is None:
            return cut.blocks
        parts = []
        for rows in groups_of(cut.source_lengths + cut.mt_lengths + 1, _WORDS_TOGETHER):
            pieces = Pieces.of(cut.take(rows))
            blocks = self._compare(self._frozen(pieces), pieces).items()
            parts.append({name: (b.half() if b.is_floating_point() else b).numpy() for name, b in blocks})
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
