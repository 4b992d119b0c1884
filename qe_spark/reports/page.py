"""The report as one HTML page that loads nothing and can run no script but its own."""

import base64
import hashlib
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import pyarrow as pa

from qe_spark.output import OK
from qe_spark.reports.evidence import Evidence
from qe_spark.reports.summary import Summary, shorten
from qe_spark.text.tokens import Tokens


class Piece(NamedTuple):
    """A word, a gap that lacks words (no text), or what lies between words (no `p_bad`)."""

    text: str
    p_bad: float | None = None
    bad: bool = False
    # Its number among the segment's words.
    place: int = -1


def render(
    summary: Summary, source: Tokens, evidence: Evidence, languages: tuple[str, str], facts: Mapping[str, Any]
) -> str:
    """`source` has the words of the worst segments. `facts` are the `title`, `model` and `triage`."""
    assets = files(__package__)
    script, style = (assets.joinpath(f"page.{kind}").read_text("utf-8") for kind in ("js", "css"))
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"number": "{:,}".format, "shorten": shorten}
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment.from_string(assets.joinpath("page.html").read_text("utf-8")).render(
        facts,
        summary=summary,
        unscored=[line for line in summary.statuses if line["value"] != OK],
        segments=list(_segments(summary.worst, source, evidence)),
        phrases=list(evidence.phrases.items()),
        languages=languages,
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _direction(text: str) -> str:
    """A browser goes by the first letter, and would lay out Arabic that starts with a name from the left."""
    classes = Counter(map(unicodedata.bidirectional, text))
    # Right-to-left text often holds Latin names and codes, and the reverse is rare.
    return "rtl" if 2 * (classes["R"] + classes["AL"]) > classes["L"] else "auto"


def _segments(worst: pa.Table, source: Tokens, evidence: Evidence) -> Iterator[dict[str, Any]]:
    numbers = {phrase: number for number, phrase in enumerate(evidence.phrases)}
    first_word = 0
    for index, row in enumerate(worst.to_pylist()):
        words, gaps = row["words"] or [], [gap for gap in row["gaps"] or [] if gap["bad"]]
        own = slice(*source.offsets[index : index + 2])
        unmarked = [
            {"start": start, "end": end, "p_bad": 0.0, "bad": False}
            for start, end in zip(source.start[own].tolist(), source.end[own].tolist(), strict=True)
        ]
        found = {place: evidence.words.get(first_word + place) for place in range(len(words))}
        first_word += len(words)
        yield {
            "row": row["row"],
            "labels": list(row["labels"].values()),
            "hter": row["hter"],
            "flagged": sum(word["bad"] for word in words),
            "worst": max((word["p_bad"] or 0 for word in words), default=0),
            "directions": [_direction(row["source"]), _direction(row["mt"])],
            "source": _pieces(row["source"], row["source_words"] or unmarked, []),
            "mt": _pieces(row["mt"], words, gaps),
            "evidence": {
                place: " ".join(map(str, [one[0], *map(numbers.get, one[1])]))
                for place, one in found.items()
                if one
            },
        }


def _pieces(text: str, words: list[dict], gaps: list[dict]) -> list[Piece]:
    marks = [(word["start"], word["end"], place, word) for place, word in enumerate(words)]
    marks += [(gap["offset"], gap["offset"], -1, gap) for gap in gaps]
    pieces, done = [], 0
    for start, end, place, mark in sorted(marks, key=lambda mark: mark[:3]):
        p_bad = float(mark["bad"]) if mark["p_bad"] is None else mark["p_bad"]
        pieces += [Piece(text[done:start]), Piece(text[start:end], p_bad, mark["bad"], place)]
        done = end
    return [*pieces, Piece(text[done:])]
