"""Errors that a user can act on. Commands print them without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


class InputError(ValueError):
    """A file or setting is wrong."""

    def __init__(self, cause: str, path: Path | str | None = None, line: int | None = None):
        place = "" if path is None else f"{path}: " if line is None else f"{path}, line {line}: "
        super().__init__(place + cause)


class DivergedError(ArithmeticError):
    """Training met a loss or an output that is not a finite number."""


@contextmanager
def blaming(path: Path | str | None, line: int | None = None, form: str = "{}") -> Iterator[None]:
    """Say where a fault lies, on behalf of code that does not know."""
    try:
        yield
    except InputError as error:
        raise InputError(form.replace("{}", str(error)), path, line) from None


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is not one of `known`, and which of them is nearest."""
    by_lower = {choice.lower(): choice for choice in known}
    nearest = get_close_matches(str(name).lower(), by_lower, n=1, cutoff=0)
    hint = f"; the nearest valid one is {by_lower[nearest[0]]!r}" if nearest else ""
    return f"unknown {what} {name!r}{hint}"
