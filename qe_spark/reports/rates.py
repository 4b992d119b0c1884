"""A rate card: the price of a word, and the share of it that is paid in each match band."""

from contextlib import suppress
from typing import Annotated, Any

import numpy as np
import yaml
from pydantic import BaseModel, BeforeValidator, Field, ValidationError, field_validator

from qe_spark import storage
from qe_spark.errors import InputError


def _share(value: Any) -> float:
    text = str(value).strip()
    with suppress(ValueError):
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        # A bare 30 surely means 30%, but a price should not rest on a guess.
        if 0 <= share <= 2:
            return share
    raise ValueError("write a share of the word rate, such as 30% or 0.3")


Share = Annotated[float, BeforeValidator(_share)]
Match = Annotated[int, Field(ge=0, le=100)]


class RateCard(BaseModel, extra="forbid", frozen=True):
    # Without one, a quote is in weighted words.
    word_rate: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    currency: str = ""
    repetitions: Share = 0.25
    # By the lowest match of each band, from the highest band down.
    bands: dict[Match, Share] = {100: 0.25, 95: 0.35, 85: 0.5, 75: 0.65, 50: 0.8, 0: 1.0}

    @field_validator("bands")
    @classmethod
    def _down_to_no_match(cls, bands: dict[int, float]) -> dict[int, float]:
        return dict(sorted(({0: 1.0} | bands).items(), reverse=True))

    def band_names(self) -> list[str]:
        tops = [100, *(lowest - 1 for lowest in self.bands)]
        return [
            f"{low}%" if low == top else f"{low}-{top}%" for low, top in zip(self.bands, tops, strict=False)
        ]

    def band_of(self, hter: np.ndarray) -> np.ndarray:
        """The place of each segment's band. Its match is 1 - HTER, rounded down to a whole percent."""
        # The margin keeps a float32 0.05 in the band that starts at 95.
        matches = 100 * (1 - np.clip(np.asarray(hter, np.float64), 0, 1)) + 1e-4
        return np.searchsorted(-np.array(list(self.bands)), -matches)

    def weight_of(self, hter: np.ndarray) -> np.ndarray:
        return np.array(list(self.bands.values()))[self.band_of(hter)]


def read_rate_card(file: str | None, word_rate: float | None = None) -> RateCard:
    """The card in a YAML or JSON file, or the default one. A `word_rate` outranks the card's."""
    values, lines = _read(file) if file else ({}, {})
    if word_rate is not None:
        values, lines = values | {"word_rate": word_rate}, lines | {("word_rate",): None}
    try:
        return RateCard.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        place = tuple(map(str, problem["loc"][:2]))
        where = f"{file}:{lines[place]}: " if lines.get(place) else ""
        known = f"a rate card has only {', '.join(RateCard.model_fields)}"
        cause = (
            known if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, ")
        )
        raise InputError(f"{where}{' '.join(place)}: {cause}") from None


def _read(file: str) -> tuple[dict[str, Any], dict[tuple[str, ...], int | None]]:
    """The values, all as text, and the line of each."""
    content = storage.read_bytes(file)
    try:
        root, values = yaml.compose(content, yaml.BaseLoader), yaml.load(content, yaml.BaseLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", error)
        raise InputError(f"{file}:{mark.line + 1 if mark else 1}: not valid YAML or JSON: {cause}") from None
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{file}:1: a rate card is written as `name: value`")
    lines: dict[tuple[str, ...], int | None] = {}
    for name, node in root.value:
        inner = node.value if isinstance(node, yaml.MappingNode) else []
        for place, key in [((name.value,), name), *(((name.value, key.value), key) for key, _ in inner)]:
            if place in lines:
                raise InputError(f"{file}:{key.start_mark.line + 1}: {' '.join(place)} is set twice")
            lines[place] = key.start_mark.line + 1
    return values, lines
