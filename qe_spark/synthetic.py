"""A made-up language pair with post-edits, for the demo and the tests. Nothing here is real data.

The source language has no articles and puts adjectives after nouns. Its imaginary MT engine picks
the wrong sense of some words, leaves others untranslated, and drops or adds a few.
"""

import random
from typing import NamedTuple

import pyarrow as pa

SOURCE_LANG = "qaa"  # ISO 639 keeps this code for private use.
TARGET_LANG = "en"


class Word(NamedTuple):
    """With probability `risk`, the engine writes `slip` in place of `english`."""

    source: str
    english: str
    slip: str = ""
    risk: float = 0.0


def _words(pairs: str, *risky: Word) -> list[Word]:
    parted = (pair.split(":") for pair in pairs.split())
    return [*(Word(source, english) for source, english in parted), *risky]


PEOPLE = _words(
    "dalor:teacher mirek:doctor sovan:farmer telim:pilot brava:baker kunor:driver lesha:nurse "
    "orvin:student pelat:painter rudim:sailor zanek:judge fioma:singer",
    Word("gavor", "clerk", "priest", 0.9),
    Word("humek", "plumber", "humek", 0.95),
)
VERBS = _words(
    "vesu:finds taru:sells molu:buys keshu:opens dravu:paints lomu:carries sinu:cleans baru:moves "
    "nelu:checks poru:sends",
    Word("jaku", "borrows", "lends", 0.9),
    Word("firu", "repairs", "opens", 0.85),
)
THINGS = _words(
    "karta:letter domel:door vinta:window stola:table libor:book sakel:bag navik:boat rotel:wheel "
    "lumin:lamp klava:key tasko:cup plika:map",
    Word("zorna", "file", "rasp", 0.9),
    Word("tekla", "drawer", "table", 0.85),
    Word("gruvik", "ladder", "gruvik", 0.95),
)
QUALITIES = _words(
    "ruje:red verne:green male:small grande:large nove:new tihe:quiet bele:white teple:warm",
    Word("lehe", "light", "easy", 0.9),
    Word("skure", "narrow", "", 0.9),
)
PLACES = _words(
    "gradon:city selon:village portan:harbour skolan:school mostan:bridge targon:market parkon:garden",
    Word("bankon", "river", "bank", 0.9),
)
RELATIONS = _words("pri:near zad:behind vun:outside", Word("prot", "opposite", "against", 0.9))
TIMES = _words("dnesa:today rana:early spet:again", Word("uzha", "now", "", 0.9))
PLACEHOLDERS = ("{0}", "{name}", "%s", "%1$s")

THE = Word("", "the")
# The engine sometimes copies a particle that English has no word for.
PARTICLE = Word("ze", "", "indeed", 0.85)
# Edits that nothing in the text predicts, as in real post-edits.
WHIM = 0.01

Phrase = list[Word]


def synthetic_post_edits(rows: int, seed: int = 0) -> pa.Table:
    """Raw `source`, `mt` and `post_edit` text. The sources are distinct, and the same for the same seed."""
    chance = random.Random(seed)
    segments: dict[str, tuple[str, str]] = {}
    while len(segments) < rows:
        source, english = _clause(chance)
        if chance.random() < 0.3:
            more_source, more_english = _clause(chance)
            source, english = (
                source + [Word("ut", "and")] + more_source,
                english + [Word("ut", "and")] + more_english,
            )
        mt = [_translate(word, chance) for word in english]
        post_edit = [word.english for word in english]
        segments.setdefault(
            _sentence([word.source for word in source]), (_sentence(mt), _sentence(post_edit))
        )
    columns = list(segments), [mt for mt, _ in segments.values()], [edit for _, edit in segments.values()]
    return pa.table([pa.array(column, pa.string()) for column in columns], ["source", "mt", "post_edit"])


def _clause(chance: random.Random) -> tuple[Phrase, Phrase]:
    """The same words in the order of the source, and in that of English."""
    parts = [_noun_phrase(PEOPLE, chance), _same(chance.choice(VERBS))]
    if chance.random() < 0.1:
        parts.insert(1, _same(PARTICLE))
    parts.append(_noun_phrase(THINGS, chance))
    if chance.random() < 0.15:
        number = str(chance.randrange(2, 1000))
        parts.append(_same(Word("po", "for"), Word(number, number), Word("denari", "coins")))
    if chance.random() < 0.7:
        parts += [_same(chance.choice(RELATIONS)), _noun_phrase(PLACES, chance)]
    if chance.random() < 0.1:
        placeholder = chance.choice(PLACEHOLDERS)
        parts.append(_same(Word("kon", "with"), Word(placeholder, placeholder)))
    if chance.random() < 0.4:
        parts.append(_same(chance.choice(TIMES)))
    return [word for source, _ in parts for word in source], [
        word for _, english in parts for word in english
    ]


def _noun_phrase(nouns: list[Word], chance: random.Random) -> tuple[Phrase, Phrase]:
    noun = chance.choice(nouns)
    quality = [chance.choice(QUALITIES)] if chance.random() < 0.5 else []
    return [noun, *quality], [THE, *quality, noun]


def _same(*words: Word) -> tuple[Phrase, Phrase]:
    return list(words), list(words)


def _translate(word: Word, chance: random.Random) -> str:
    luck = chance.random()
    if luck < word.risk:
        return word.slip
    return chance.choice(("", "one", "some")) if luck > 1 - WHIM else word.english


def _sentence(words: list[str]) -> str:
    text = " ".join(filter(None, words))
    return f"{text[0].upper()}{text[1:]}."
