"""Language tags, which files spell in many ways (`EN-US`, `en_us`, `en`), and the choice of two of them."""

import re
from collections.abc import Collection

from qe_spark.errors import InputError
from qe_spark.text.languages import base_language, normal_tag

LANGUAGE_TAG = re.compile(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,4}){0,2}")


def is_compatible(tag: str, other: str) -> bool:
    """`fr` goes with `fr-CA`, but `fr-FR` does not."""
    shorter, longer = sorted((f"{normal_tag(tag)}-", f"{normal_tag(other)}-"), key=len)
    return longer.startswith(shorter)


class LanguagePair:
    """Picks the source and target from the languages of each unit, and asks where there is a choice.

    A file is read once, so what the user left open is settled by its first unit in two languages.
    """

    def __init__(self, source: str | None, target: str | None, where: str) -> None:
        self.source, self.target, self.where = source, target, where
        # The source language that the file declares.
        self.declared: str | None = None
        self._is_open = not target or not source
        self._picked: dict[tuple[str, ...], tuple[str | None, str | None]] = {}

    def pick(self, tags: tuple[str, ...]) -> tuple[str | None, str | None]:
        """The tags of a unit's source and target, or None for one that it lacks."""
        if tags not in self._picked:
            self._picked[tags] = self._pick(tags)
        return self._picked[tags]

    def check_found(self) -> None:
        """At the end of the file: refuse it if no unit had both languages."""
        if self._picked and not any(all(pair) for pair in self._picked.values()):
            seen = ", ".join(sorted({normal_tag(tag) for tags in self._picked for tag in tags})) or "none"
            wanted = (
                f"both {self.source} and {self.target}" if self.source and self.target else "two languages"
            )
            raise InputError(f"{self.where}: nothing is in {wanted}. Its languages: {seen}")

    def _pick(self, tags: tuple[str, ...]) -> tuple[str | None, str | None]:
        if len(tags) < 2:
            return None, None
        if (
            not self.source
            and self.declared
            and not (self.target and base_language(self.target) == base_language(self.declared))
        ):
            self.source, self._is_open = base_language(self.declared), not self.target
        source = self._match(tags, self.source, "--source-lang", self.declared)
        target = self._match([tag for tag in tags if tag != source], self.target, "--target-lang")
        others = [tag for tag in tags if tag not in (source, target)]
        if self._is_open and others:
            if len(others) > 1 or (self.source and self.target):
                known = {*map(normal_tag, tags), *(normal_tag(t) for seen in self._picked for t in seen)}
                raise InputError(
                    f"{self.where}: it has the languages {', '.join(sorted(known))}. "
                    "Choose two with --source-lang and --target-lang"
                )
            source, target = source or others[0], target or others[0]
            self.source, self.target = (
                self.source or base_language(source),
                self.target or base_language(target),
            )
        return source, target

    def _match(
        self, tags: Collection[str], wanted: str | None, option: str, hint: str | None = None
    ) -> str | None:
        matches = [tag for tag in tags if wanted and is_compatible(tag, wanted)]
        for exact in filter(None, (wanted, hint)):
            matches = [tag for tag in matches if normal_tag(tag) == normal_tag(exact)] or matches
        if len(set(map(normal_tag, matches))) > 1:
            raise InputError(f"{self.where}: choose one of {', '.join(sorted(matches))} with {option}")
        return matches[0] if matches else None
