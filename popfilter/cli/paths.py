"""Paths on the command line. Windows' shells leave ~ and wildcards to the program."""

import glob
import os
import sys
from collections.abc import Iterable
from pathlib import Path

import click

_SHELL_EXPANDS = sys.platform != "win32"


def expanded(words: Iterable[str]) -> list[Path]:
    return [Path(match) for word in words for match in _matches(word)]


def _matches(word: str) -> list[str]:
    """A pattern that fits nothing stays as it is, so that the error can name it."""
    if _SHELL_EXPANDS:
        return [word]
    word = os.path.expandvars(os.path.expanduser(word))  # noqa: PTH111
    # Only * and ? are wildcards on Windows, and brackets are common in names, as in [Gmail].
    pattern = word.replace("[", "[[]")
    return sorted(glob.glob(pattern, recursive=True)) or [word]  # noqa: PTH207


class _OnePath(click.Path):
    def convert(
        self,
        value: str | os.PathLike[str],
        param: click.Parameter | None,
        ctx: click.Context | None,
    ) -> str | bytes | os.PathLike[str]:
        first, *others = _matches(os.fspath(value))
        if others:
            self.fail(f"{value} fits {len(others) + 1} paths; name one", param, ctx)
        return super().convert(first, param, ctx)


# Neither checks a path, since the service says what is wrong with one.
PATH = _OnePath(readable=False, path_type=Path)
PATTERN = click.Path(readable=False)  # the command passes these to `expanded`
