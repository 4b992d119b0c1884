"""A few marked-up segments for the terminal, in the notation of the spreadsheets."""

import re

import numpy as np
import pyarrow as pa
from rich.console import Console
from rich.text import Text

from qe_spark.formats.spreadsheet_writer import flatten

_LEGEND = "⟦word⟧ is likely to need editing, and ‸ marks where words are likely to be missing."
_MARK = "⟦[^⟧]*⟧|‸"
# What moves the cursor, starts an escape sequence, or reverses the rest of a line.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_SHOWN = ("id", "source", "mt", "words", "gaps", "source_words", "hter", "triage")


def harmless(text: str) -> str:
    """With each control character spelt out, as `\\x1b`."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def worst_segments(scored: pa.Table, count: int) -> pa.Table:
    """The scored rows with the highest HTER, the worst first."""
    scored = scored.filter(scored["hter"].is_valid())
    return scored.take(np.argsort(-scored["hter"].to_numpy(), kind="stable")[:count])


def show_segments(scored: pa.Table) -> None:
    """Print those of these rows that have scores. Colour only repeats what the brackets say."""
    scored = scored.select([name for name in _SHOWN if name in scored.column_names])
    rows = flatten(scored.filter(scored["hter"].is_valid()), predicted=True).to_pylist()
    console = Console(soft_wrap=True)
    if rows:
        console.print(Text(_LEGEND, "dim"))
    for row in rows:
        facts = [f"Segment {row['id']}", f"HTER {row['hter']:.2f}", row.get("triage")]
        console.print(Text("\n" + harmless("  ".join(map(str, filter(None, facts)))), "bold"))
        for side in ("source", "mt"):
            line = Text(f"  {side:<7} {harmless(row[f'marked_{side}'])}")
            line.highlight_regex(_MARK, "bold red")
            console.print(line)
