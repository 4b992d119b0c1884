"""Language tags, which people spell in many ways: `EN-US`, `en_us`, `en`."""


def normal_tag(tag: str) -> str:
    return tag.strip().lower().replace("_", "-")


def base_language(tag: str) -> str:
    """The language without its region or script."""
    return normal_tag(tag).partition("-")[0]
