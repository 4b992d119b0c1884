"""The largest segment that is processed. A larger one is refused, never cut."""

MAX_WORDS = 2_000
MAX_CHARACTERS = 50_000
