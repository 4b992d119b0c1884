"""What the benchmarks share: figures kept as JSON, and the Markdown pages written from them."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared/data"


def read_results(name: str) -> dict[str, Any]:
    file = ROOT / f"benchmarks/results/{name}.json"
    return json.loads(file.read_text()) if file.exists() else {}


def save_results(name: str, **sections: Any) -> None:
    """Replace these sections and keep the others, so that a long benchmark can run in parts."""
    content = json.dumps(read_results(name) | sections, indent=1, sort_keys=True, default=float)
    # Further digits are noise.
    rounded = json.loads(content, parse_float=lambda number: float(f"{float(number):.5g}"))
    (ROOT / "benchmarks/results").mkdir(exist_ok=True)
    (ROOT / f"benchmarks/results/{name}.json").write_text(json.dumps(rounded, indent=1) + "\n")


def table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    names = list(header)
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (names, ["---"] * len(names), *rows))
