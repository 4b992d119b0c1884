"""Failures that the user can put right. The command line prints them without a traceback."""


class QeError(Exception):
    """A failure whose message says what to change. It takes one string, so it survives pickling."""


class InputError(QeError):
    """A file that cannot be used as it is. The message starts with `file:line`, where there is a line."""


class ModelError(QeError):
    """A model that is missing, damaged, too new or unfit for the request."""


def missing_extra(need: str, extra: str) -> QeError:
    """By path, as a package index may have another project under this name."""
    return QeError(f"{need} needs qe-spark's `{extra}` extra. In its checkout, run: pip install '.[{extra}]'")
