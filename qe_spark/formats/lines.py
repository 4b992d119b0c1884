"""Files as bytes and as lines. Only a line feed ends a line: U+2028 and its like occur inside segments."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from qe_spark import storage
from qe_spark.errors import InputError
from qe_spark.formats.inputs import is_compressed

NOT_UTF8 = "not valid UTF-8"


@contextmanager
def open_bytes(location: str) -> Iterator[BinaryIO]:
    """The file's content, unpacked as its name asks. A failure while reading names the file."""
    system, path = storage.locate(location)
    try:
        opener = system.open_input_stream if is_compressed(location) else system.open_input_file
        with io.BufferedReader(opener(path), 1 << 16) as stream:
            yield stream
    except OSError as error:
        raise InputError(f"{location}: cannot be read: {error}") from error


def byte_lines(location: str) -> Iterator[bytes]:
    """Each line with its ending, and the first without a byte order mark."""
    with open_bytes(location) as stream:
        if first := stream.readline().removeprefix(codecs.BOM_UTF8):
            yield first
        yield from stream


def text_lines(location: str, encoding: str = "utf-8", newline: str | None = "\n") -> Iterator[str]:
    """Each line with its ending. With no `newline`, a carriage return ends a line too."""
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    try:
        with open_bytes(location) as stream:
            yield from io.TextIOWrapper(stream, codec, newline=newline)
    except UnicodeError:
        with open_bytes(location) as stream, suppress(UnicodeError):
            lines = enumerate(io.TextIOWrapper(stream, codec, "replace", newline), 1)
            location += next((f":{number}" for number, line in lines if "\ufffd" in line), "")
        raise InputError(f"{location}: not valid {encoding.upper()}. Save the file as UTF-8") from None
