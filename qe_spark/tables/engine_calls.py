"""Asking an MT engine for one batch of translations. No message quotes its command, which may hold a key."""

import os
import signal
import subprocess
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress

from qe_spark.errors import QeError

# A shell command, or a function from phrases to their translations.
Translator = str | Callable[[list[str]], Sequence[str]]


class EngineError(QeError):
    """An MT engine failed, hung or lost count."""


def call_engine(translator: Translator, phrases: list[str], timeout: float) -> list[str]:
    try:
        if isinstance(translator, str):
            return _run_command(translator, phrases, timeout)
        return _run_function(translator, phrases, timeout)
    except (subprocess.TimeoutExpired, TimeoutError):
        raise EngineError(
            f"gave no answer for {len(phrases):,} phrases in {timeout:g} s. If it is only slow, raise the "
            "engine timeout"
        ) from None


def _run_command(command: str, phrases: list[str], timeout: float) -> list[str]:
    # Engines such as Apertium let neighbouring lines run into each other, unless a blank one parts them.
    request = ("\n\n".join(phrases) + "\n").encode()
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, shell=True, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
    ) as run:
        try:
            answer, complaint = run.communicate(request, timeout)
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)
            raise
    said = " ".join(complaint.decode(errors="replace").split())[-300:]
    said = f": {said}" if said else ""
    if run.returncode:
        raise EngineError(f"failed with exit status {run.returncode}{said}")
    try:
        lines = answer.decode().removesuffix("\n").split("\n") if answer else []
    except UnicodeDecodeError:
        raise EngineError("wrote text that is not valid UTF-8") from None
    if len(lines) == 2 * len(phrases) - 1:
        return lines[::2]
    if len(lines) == len(phrases) and all(map(str.strip, lines)):
        return lines
    raise EngineError(
        f"returned {len(lines):,} lines for {2 * len(phrases) - 1:,}, which were {len(phrases):,} phrases "
        f"with blank lines between them{said}"
    )


def _run_function(
    function: Callable[[list[str]], Sequence[str]], phrases: list[str], timeout: float
) -> list[str]:
    outcome: Future[list[str]] = Future()

    def work() -> None:
        try:
            outcome.set_result(list(function(list(phrases))))
        except BaseException as error:
            outcome.set_exception(error)

    # A thread cannot be stopped, but as a daemon it holds up neither the job nor the exit.
    threading.Thread(target=work, daemon=True).start()
    if not wait([outcome], timeout).done:
        raise TimeoutError
    if error := outcome.exception():
        raise EngineError(f"raised {type(error).__name__}: {error}") from error
    translations = outcome.result()
    if len(translations) != len(phrases):
        raise EngineError(f"returned {len(translations):,} translations for {len(phrases):,} phrases")
    if not all(isinstance(translation, str) for translation in translations):
        raise EngineError("returned something other than strings")
    return translations
