"""Gross failures made from ordinary segments, since sets of post-edits hold too few to learn from."""

import random
import string
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qe_spark.labels import edits, hter
from qe_spark.labels.columns import TAGS, tag_lists
from qe_spark.text.tokens import Tokens

Words = list[str]


class Triple(NamedTuple):
    source: Words
    mt: Words
    target: Words


# Given a segment and another one's MT. None if the segment does not lend itself to it.
Corruption = Callable[[Triple, Words, random.Random], Triple | None]
_PLACEHOLDERS = ("{0}", "{name}", "%s", "%1$s", "%d", "<br/>", "{{count}}")


def _untranslated(segment: Triple, other: Words, chance: random.Random) -> Triple | None:
    return segment._replace(mt=segment.source)


def _unrelated(segment: Triple, other: Words, chance: random.Random) -> Triple | None:
    return segment._replace(mt=other)


def _truncated(segment: Triple, other: Words, chance: random.Random) -> Triple | None:
    kept = int(len(segment.mt) * chance.uniform(0.2, 0.7))
    return segment._replace(mt=segment.mt[:kept]) if kept else None


def _looping(segment: Triple, other: Words, chance: random.Random) -> Triple | None:
    mt, end = segment.mt, chance.randint(1, len(segment.mt))
    loop = mt[max(0, end - chance.randint(1, 4)) : end] * chance.randint(3, 8)
    return segment._replace(mt=mt[:end] + loop + (mt[end:] if chance.random() < 0.5 else []))


def with_literal(segment: Triple, literal: str, chance: random.Random) -> Triple | None:
    """The same number or placeholder in all three texts: in place of a word that they share, or added."""
    shared = [
        word for word in segment.mt if word.isalnum() and all(side.count(word) == 1 for side in segment)
    ]
    if shared:
        word = chance.choice(shared)
        return Triple(*([literal if found == word else found for found in side] for side in segment))
    at_end = chance.random() < 0.5
    return Triple(*([*side[:-1], literal, *side[-1:]] if at_end else [literal, *side] for side in segment))


def _changed_number(segment: Triple, other: Words, chance: random.Random) -> Triple | None:
    numbers = [word for word in segment.mt if word.isascii() and word.isdigit() and word in segment.source]
    number = chance.choice(numbers) if numbers else str(chance.randint(2, 10 ** chance.randint(1, 4)))
    whole = segment if numbers else with_literal(segment, number, chance)
    place = chance.randrange(len(number))
    wrong = number[:place] + chance.choice(string.digits[1:].replace(number[place], "")) + number[place + 1 :]
    return whole and whole._replace(mt=[wrong if word == number else word for word in whole.mt])


def _lost_placeholder(segment: Triple, other: Words, chance: random.Random) -> Triple | None:
    placeholder = chance.choice(_PLACEHOLDERS)
    whole = with_literal(segment, placeholder, chance)
    return whole and whole._replace(mt=[word for word in whole.mt if word != placeholder])


def _kept_placeholder(segment: Triple, other: Words, chance: random.Random) -> Triple | None:
    return with_literal(segment, chance.choice(_PLACEHOLDERS), chance)


def _name_or_code(segment: Triple, other: Words, chance: random.Random) -> Triple | None:
    names = [
        word
        for word in segment.source[1:]
        if not word.islower() and word[0].isalnum() and word in segment.target
    ]
    code = "".join(chance.choices(string.ascii_uppercase, k=chance.randint(1, 3))) + chance.choice(
        ["-", "_", ""]
    )
    literal = chance.choice(
        [f"{code}{chance.randint(1, 9999)}", *_PLACEHOLDERS[:1], f"https://example.org/{code}"]
    )
    words = names[: chance.randint(1, 3)] if names and chance.random() < 0.8 else [literal]
    return Triple(words, words, words)


FAILURES: dict[str, Corruption] = {
    "untranslated": _untranslated,
    "unrelated": _unrelated,
    "truncated": _truncated,
    "looping": _looping,
    "changed number": _changed_number,
    "lost placeholder": _lost_placeholder,
}
# They look like failures and are none.
LOOKALIKES: dict[str, Corruption] = {"kept placeholder": _kept_placeholder, "name or code": _name_or_code}


def corrupted_sample(rows: pa.Table, share: float, scheme: str) -> pa.Table:
    """Labelled failures and lookalikes in the schema of `rows`, made from this share of them."""
    digests, kinds = rows["digest"].to_numpy(), [*FAILURES.values(), *LOOKALIKES.values()]
    chosen = np.flatnonzero((digests >> 20) % 1000 < 1000 * share)
    originals, others = (
        rows.take(chosen).select(Triple._fields).to_pylist(),
        rows["mt"].take(chosen // 2).to_pylist(),
    )
    made = {}
    for row, original, other in zip(chosen, originals, others, strict=True):
        chance = random.Random(int(digests[row]))
        if all(original.values()) and (triple := chance.choice(kinds)(Triple(**original), other, chance)):
            made[row] = triple
    if not made:
        return rows.slice(0, 0)
    source, mt, target = (
        Tokens.from_lists(pa.array(side, pa.list_(pa.string()))) for side in zip(*made.values(), strict=True)
    )
    found = edits(mt, target, scheme)
    labels = {
        "word_tags": tag_lists(found.word_bad, mt.lengths),
        "gap_tags": tag_lists(found.gap_bad, mt.lengths + 1),
        "source_tags": pa.array(map(_lost_words, made.values()), TAGS),
        "hter": pa.array(hter(mt, target)),
    }
    kept = rows.take(list(made))
    # A level that the real data has no labels for must not be learnt from these alone.
    columns = {name: pc.if_else(kept[name].is_valid(), values, None) for name, values in labels.items()}
    columns |= {"source": source.lists(), "mt": mt.lists(), "target": target.lists()}
    return pa.table({name: columns.get(name, kept[name]) for name in rows.column_names}).cast(rows.schema)


def _lost_words(segment: Triple) -> list[bool | None]:
    """Source tags, which without an aligner are known only for words that the post-edit copies."""
    return [word not in segment.mt if word in segment.target else None for word in segment.source]
