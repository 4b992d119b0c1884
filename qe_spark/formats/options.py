"""What a reader is told: which bytes to read, and what the user said about them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

# "score" and "convert" keep a bad row, with its reason. "train" and "parallel" stop at it.
Purpose = Literal["score", "convert", "train", "parallel"]

# Formats whose columns the user named. The readers of the others give ours.
TABULAR = ("jsonl", "parquet", "delimited", "xlsx")
TRANSLATORS_FORMATS = ("xliff", "tmx", "tbx", "po")

BLOCK_ROWS = 20_000
BLOCK_BYTES = 8 << 20


@dataclass(frozen=True)
class ReadOptions:
    tokenized: bool | None = None
    source_lang: str | None = None
    target_lang: str | None = None
    # Our name for a column (source, mt, post_edit, id) -> its name in the file.
    columns: Mapping[str, str] = field(default_factory=dict)
    # The same job after post-editing, joined to the input by file and id.
    post_edits: str | None = None
    sheet: str | None = None
    # Whether quotation marks in a text table enclose cells. None: tell from the file.
    quoted: bool | None = None


@dataclass(frozen=True)
class Input:
    """One file, or the line-aligned files of one prefix."""

    location: str
    format: str
    # The path below the folder that the user gave: the same wherever that folder is.
    name: str
    size: int
    # For a prefix: suffix -> file.
    members: Mapping[str, str] = field(default_factory=dict)
    # The same file after post-editing.
    after: "Input | None" = None

    @property
    def files(self) -> list[str]:
        return (list(self.members.values()) or [self.location]) + (self.after.files if self.after else [])


@dataclass(frozen=True)
class Piece:
    """The bytes of an input that one task parses. Only JSON Lines and Parquet come in several pieces."""

    input: Input
    start: int = 0
    end: int | None = None
