"""Everyday MT errors, made in human translations."""

import random
from collections import defaultdict
from collections.abc import Sequence

from qe_spark.training.corruption import Words

_FLAWLESS_SHARE = 0.2
# Of the beta distribution from which a segment draws the chance of a mistake at each word.
_ERROR_RATES = (0.8, 4.0)
_SPANS, _SPAN_WEIGHTS = (1, 2, 3, 5), (60, 22, 12, 6)
_STEM = 4


class Mistakes:
    """Wrong words come from the other translations, so that they are as fluent as those of an engine."""

    def __init__(self, translations: Sequence[Words]) -> None:
        self._text = [word for words in translations for word in ("", *words)]
        self._after: dict[str, list[int]] = defaultdict(list)
        self._forms: dict[str, list[str]] = defaultdict(list)
        for place, word in enumerate(self._text):
            self._after[word].append(place + 1)
            self._forms[word[:_STEM].lower()].append(word)

    def __call__(self, source: Words, translation: Words, chance: random.Random) -> Words:
        rate = 0 if chance.random() < _FLAWLESS_SHARE else chance.betavariate(*_ERROR_RATES)
        mt: Words = []
        place = 0
        while place < len(translation):
            if chance.random() < rate:
                span = translation[place : place + chance.choices(_SPANS, _SPAN_WEIGHTS)[0]]
                copied = source[place * len(source) // len(translation) :][: len(span)]
                mt += self._spoil(span, mt[-1] if mt else "", copied, chance)
                place += len(span)
            else:
                mt.append(translation[place])
                place += 1
        return mt or translation

    def _spoil(self, span: Words, previous: str, copied: Words, chance: random.Random) -> Words:
        first, *rest = span
        weighted = [
            (45, self._phrase(previous, len(span), chance)),
            (10, self._phrase(None, len(span), chance)),
            (12, []),
            (12, self._phrase(previous, len(span), chance) + span),
            (10, [chance.choice(self._forms[first[:_STEM].lower()]), *rest]),
            (6, [*rest, first]),
            (3, copied),
            (2, span * 2),
        ]
        return chance.choices([words for _, words in weighted], [weight for weight, _ in weighted])[0]

    def _phrase(self, previous: str | None, length: int, chance: random.Random) -> Words:
        """Words that follow `previous` somewhere, or that stand anywhere."""
        places = self._after.get(previous) if previous is not None else None
        start = chance.choice(places or range(len(self._text)))
        return [word for word in self._text[start : start + length] if word]
