"""Language tags, which files spell in many ways: `EN-US`, `en_us`, `en`."""

from collections.abc import Collection

from qe_spark.errors import InputError


def normal_tag(tag: str) -> str:
    return tag.strip().lower().replace("_", "-")


def primary(tag: str) -> str:
    """The language without its region or script."""
    return normal_tag(tag).partition("-")[0]


def choose_pair(
    tags: Collection[str],
    source: str | None,
    target: str | None,
    where: str,
    default_source: str | None = None,
) -> tuple[str, str]:
    """Which two of a file's languages to read. Where the user's words leave a choice, ask."""
    source = _choose(tags, source or default_source, "--source-lang", where) if source or not target else None
    target = _choose([tag for tag in tags if tag != source], target, "--target-lang", where)
    return source or _choose([tag for tag in tags if tag != target], None, "--source-lang", where), target


def _choose(tags: Collection[str], wanted: str | None, option: str, where: str) -> str:
    matches = [tag for tag in tags if wanted and normal_tag(tag) == normal_tag(wanted)]
    matches = matches or [tag for tag in tags if not wanted or primary(tag) == primary(wanted)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"{where}: choose one of {', '.join(sorted(matches))} with {option}")
    lacking = repr(wanted) if wanted else "a second language"
    raise InputError(f"{where}: no text in {lacking}. To choose from: {', '.join(sorted(tags)) or 'nothing'}")
