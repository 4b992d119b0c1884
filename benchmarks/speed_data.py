"""Any number of distinct raw segments, spliced from MLQE-PE's in a second or two a million."""

import gzip
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from sacremoses import MosesDetokenizer

FILES = {"source": ("src", "ro"), "mt": ("mt", "en"), "post_edit": ("pe", "en")}
BLOCK = 100_000


def made_up_words(numbers: np.ndarray) -> pa.Array:
    """A different capitalised word for each number below 300 million."""
    letters = (numbers[:, None] * 7919 // 26 ** np.arange(6) % 26 + ord("a")).astype(np.uint8)
    letters[:, 0] -= ord("a") - ord("A")
    return pa.array(letters.view("S6").ravel()).cast(pa.string())


class Splicer:
    """A segment is the first half of one real segment, a made-up name, and the second half of another."""

    def __init__(self, prefix: Path) -> None:
        self.halves = {}
        for column, (suffix, language) in FILES.items():
            detokenize = MosesDetokenizer(language).detokenize
            with gzip.open(f"{prefix}.{suffix}.gz", "rt", encoding="utf-8") as lines:
                segments = [detokenize(line.split()).split() for line in lines]
            heads = [" ".join(words[: len(words) // 2]) for words in segments]
            tails = [" ".join(words[len(words) // 2 :]) for words in segments]
            self.halves[column] = heads, tails

    def write(self, path: Path, rows: int, columns: tuple[str, ...] = ("source", "mt")) -> None:
        """As Parquet or JSON Lines, by the name. The rows are the same in both."""
        as_json = path.suffix == ".jsonl"
        blocks = (
            self._block(start, min(BLOCK, rows - start), columns, as_json) for start in range(0, rows, BLOCK)
        )
        if as_json:
            with path.open("w", encoding="utf-8") as file:
                for block in blocks:
                    fields = [
                        pc.binary_join_element_wise(f'"{name}": "', block[name], '"', "") for name in columns
                    ]
                    objects = pc.binary_join_element_wise(*fields, ", ").to_pylist()
                    file.writelines(f"{{{members}}}\n" for members in objects)
        else:
            with pq.ParquetWriter(path, pa.schema([(name, pa.string()) for name in columns])) as writer:
                for block in blocks:
                    writer.write_table(block)

    def _block(self, start: int, rows: int, columns: tuple[str, ...], escaped: bool) -> pa.Table:
        picks = np.random.default_rng(start).integers(len(self.halves["mt"][0]), size=(2, rows))
        names, block = made_up_words(np.arange(start, start + rows)), {}
        for column in columns:
            head, tail = (
                pa.array(
                    [json.dumps(text, ensure_ascii=False)[1:-1] for text in half] if escaped else half
                ).take(pick)
                for half, pick in zip(self.halves[column], picks, strict=True)
            )
            block[column] = pc.binary_join_element_wise(head, names, tail, " ")
        return pa.table(block)
