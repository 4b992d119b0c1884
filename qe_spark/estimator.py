"""A trained model, ready to score. Nothing here starts a JVM."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from qe_spark import output, storage
from qe_spark.compiled import groups_of
from qe_spark.errors import InputError, ModelError, QeError
from qe_spark.features.blocks import Features
from qe_spark.features.extractor import Extractor, group_names, ngram_keys
from qe_spark.formats.options import BLOCK_ROWS
from qe_spark.models import drift
from qe_spark.models import manifest as files
from qe_spark.models.prediction import ByLevel, Prediction, join_levels
from qe_spark.runner import NgramKeys
from qe_spark.screening import Screened, screen
from qe_spark.tables import store
from qe_spark.tables.engines import Engines, EngineTable
from qe_spark.tables.index import TableIndex
from qe_spark.text.tokens import Tokens, base_language

if TYPE_CHECKING:
    from qe_spark.reports.triage import Triage

# Small enough for features and activations to stay in the processor's cache.
BATCH_TOKENS = 12_000
# Large enough for most words to be met several times.
_TOKENISED_TOGETHER = 20_000

Threshold = str | float | None
Slices = Mapping[str, pa.Table]


class Estimator:
    """Opening reads only the manifest. The rest is checked and loaded on first use, or by `warm`."""

    def __init__(self, folder: str | Path, engines: Engines | None = None) -> None:
        self.folder = Path(folder).absolute()
        self.manifest = files.read_manifest(self.folder)
        self.engines = engines

    @property
    def chunk_rows(self) -> int:
        """The most that one task should score, so that a slow model's work is shared out and saved often."""
        return 1_000 if self.manifest.architecture == "encoder" else BLOCK_ROWS

    def check_languages(self, wanted: tuple[str, str]) -> None:
        known = self.manifest.source_lang, self.manifest.target_lang
        if list(map(base_language, known)) != list(map(base_language, wanted)):
            raise ModelError(
                f"{self.folder}: the model is for {' to '.join(known)}, not {' to '.join(wanted)}"
            )

    def score(
        self,
        source: Any,
        mt: str | Sequence[str] | None = None,
        *,
        tokenized: bool = False,
        threshold: Threshold = None,
        risk: float | None = None,
    ) -> Any:
        """Score two strings, two lists of strings, or a table with `source` and `mt` columns.

        The result is a dict, a list of dicts, or a table of the kind given (Arrow or pandas).
        A tolerated `risk` adds the column `triage`.
        """
        if isinstance(source, str):
            return self.score([source], [mt], tokenized=tokenized, threshold=threshold, risk=risk)[0]  # type: ignore[list-item]
        score = partial(self.score_table, tokenized=tokenized, threshold=threshold, risk=risk)
        if mt is not None:
            if isinstance(mt, str) or len(source) != len(mt):
                raise InputError(f"{len(source)} sources need a list of {len(source)} translations")
            table = pa.table({"source": pa.array(source, pa.string()), "mt": pa.array(mt, pa.string())})
            return score(table).to_pylist()
        if type(source).__module__.partition(".")[0] != "pandas":
            return score(pa.Table.from_pylist(source) if isinstance(source, list) else pa.table(source))
        return score(pa.Table.from_pandas(source, preserve_index=False)).to_pandas().set_axis(source.index)

    def transform(self, frame: Any, *, tokenized: bool = False, threshold: Threshold = None) -> Any:
        """Score a Spark DataFrame with `source` and `mt` columns."""
        from qe_spark.spark.transform import transform

        return transform(self, frame, tokenized=tokenized, threshold=threshold)

    def score_table(
        self,
        table: pa.Table,
        tokenized: bool,
        threshold: Threshold = None,
        slices: Slices | None = None,
        risk: float | None = None,
    ) -> pa.Table:
        """One row out for each row in. `slices` stand in for the tables that they are named after."""
        cuts = self.thresholds(threshold)
        joined = self._index(slices or {})
        results: dict[str, list[pa.Array]] = {name: [] for name in ("status", "hter", *cuts)}
        for start in range(0, len(table), _TOKENISED_TOGETHER):
            rows = self.screen(table.slice(start, _TOKENISED_TOGETHER), tokenized)
            prediction = self.predict(rows.source, rows.mt, joined)
            results["status"].append(rows.status)
            results["hter"].append(rows.spread(pa.array(prediction.hter)))
            for level, p_bad in prediction.p_bad.items():
                marks = output.marks(rows.source, rows.mt, level, p_bad, (p_bad >= cuts[level]) & (p_bad > 0))
                results[level].append(rows.spread(marks))
        columns = {
            name: pa.chunked_array(parts, output.RESULTS.field(name).type) for name, parts in results.items()
        }
        scored = output.with_results(table, columns)
        return scored if risk is None else self.triage(risk).mark(scored)

    def triage(self, risk: float) -> Triage:
        from qe_spark.reports.triage import Triage

        return Triage.at_risk(self.held_out(), risk)

    def predict(
        self, source: Tokens, mt: Tokens, joined: Mapping[str, TableIndex] | None = None
    ) -> Prediction:
        if not len(mt):
            nothing = np.empty(0, np.float32)
            return Prediction(dict.fromkeys(self.manifest.levels, nothing), nothing)
        extractor, tables = self._extractor, self.indexes(source, mt, joined or {})
        batches = groups_of(source.lengths + mt.lengths + 2, BATCH_TOKENS)
        logits = [self._infer(extractor(source.take(rows), mt.take(rows), tables)) for rows in batches]
        return self.manifest.calibration(join_levels(logits), mt.lengths)

    def thresholds(self, threshold: Threshold = None) -> dict[str, float]:
        """For each level: the threshold that was tuned for a metric, or the number given."""
        tuned = self.manifest.thresholds
        choice = self.manifest.threshold_metric if threshold is None else threshold
        if choice in tuned["words"]:
            return {level: by_metric[str(choice)] for level, by_metric in tuned.items()}
        try:
            if 0 <= float(choice) <= 1:
                return dict.fromkeys(tuned, float(choice))
        except ValueError:
            pass
        raise QeError(
            f"a threshold is a number from 0 to 1 or one of {', '.join(tuned['words'])}, not {choice!r}"
        )

    def screen(self, table: pa.Table, tokenized: bool) -> Screened:
        return screen(table, self.manifest.source_lang, self.manifest.target_lang, tokenized)

    def output_schema(self, input_schema: pa.Schema) -> pa.Schema:
        return output.with_results(input_schema.empty_table(), {}).schema

    def ngram_keys(self, table: pa.Table, tokenized: bool) -> NgramKeys:
        rows = self.screen(table, tokenized)
        return ngram_keys(rows.source, rows.mt, self.manifest.tables, self.manifest.phrase_length)

    def table_locations(self) -> dict[str, str]:
        """The tables that the model carries, which are all but those of MT engines."""
        carried = (name for name, info in self.manifest.tables.items() if not info.engine)
        return {name: str(self.folder / files.TABLES / name) for name in carried}

    def has_index(self, name: str) -> bool:
        """A table without one is too large to give whole to every worker."""
        return any(file.startswith(f"{files.INDEXES}/{name}/") for file in self.manifest.checksums)

    def indexes(self, source: Tokens, mt: Tokens, joined: Mapping[str, TableIndex]) -> dict[str, TableIndex]:
        """Of every table, at least the part that these segments need."""
        slices = {}
        for name, info in self.manifest.tables.items():
            if name in joined or name in self._stored_indexes:
                continue
            if not info.engine:
                keys = ngram_keys(source, mt, {name: info}, self.manifest.phrase_length)
                slices[name] = store.read_slice(self.table_locations()[name], *keys)
            else:
                slices[name] = EngineTable(name, info, self.engines).pairs(source, mt)
        return {**self._stored_indexes, **joined, **self._index(slices)}

    def familiar_words(self, table: pa.Table, tokenized: bool) -> np.ndarray:
        """Counts from an even sample of the rows. Add them up over an input, and give them to `drift`."""
        sample = np.arange(0, len(table), 1 + len(table) // drift.SAMPLE_ROWS)
        rows = self.screen(table.take(sample), tokenized)
        return drift.familiar_words(self.folder / files.VOCABULARY, rows.source, rows.mt)

    def drift(self, counts: np.ndarray) -> tuple[dict[str, float], str | None]:
        """Metrics, and a warning if the input looks unlike the training data."""
        manifest = self.manifest
        return drift.judge_drift(counts, manifest.familiarity, (manifest.source_lang, manifest.target_lang))

    def training_digests(self) -> np.ndarray:
        """Of the sources that the model was trained or tuned on."""
        parts = storage.list_files(str(self.folder / files.DIGESTS), ".parquet")
        return np.concatenate([storage.read_parquet(part)["digest"].to_numpy() for part in parts])

    def held_out(self) -> pa.Table:
        """Predicted and true effort of the segments that were reserved in training, and chose nothing."""
        return storage.read_parquet(str(self.folder / files.HELD_OUT))

    def verify(self, tables: bool = True) -> None:
        """Refuse a damaged model. Workers that are handed slices have no `tables` to check."""
        names = (
            name for name in self.manifest.checksums if tables or not name.startswith(f"{files.TABLES}/")
        )
        files.verify(self.folder, self.manifest, names)

    def warm(self) -> Estimator:
        """Do now what the first call would otherwise wait for."""
        self.verify()
        if not any(info.engine for info in self.manifest.tables.values()):
            self.score("a", "a", tokenized=True)
        return self

    def __reduce__(self) -> tuple:
        return Estimator, (self.folder, self.engines)

    def _index(self, slices: Slices) -> dict[str, TableIndex]:
        return {
            name: TableIndex.from_pairs(pairs, self.manifest.phrase_length) for name, pairs in slices.items()
        }

    @cached_property
    def _extractor(self) -> Extractor:
        self.verify(tables=False)
        manifest = self.manifest
        return Extractor(
            group_names(manifest), (self.folder / files.EVIDENCE).joinpath, manifest, manifest.tables
        )

    @cached_property
    def _stored_indexes(self) -> dict[str, TableIndex]:
        indexed = filter(self.has_index, self.manifest.tables)
        return {name: TableIndex.open(self.folder / files.INDEXES / name) for name in indexed}

    @cached_property
    def _infer(self) -> Callable[[Features], ByLevel]:
        from qe_spark.models.inference import infer, load_network

        return partial(infer, load_network(self.manifest, self.manifest.columns, self.folder / files.WEIGHTS))
