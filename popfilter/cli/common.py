"""What every command shares: the two options, and safe printing."""

import json
import sys
from collections.abc import Awaitable, Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import click

from popfilter.cli.paths import PATH
from popfilter.config import Settings
from popfilter.text import printable

if TYPE_CHECKING:
    from popfilter.service.home import Home

T = TypeVar("T")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class Place(NamedTuple):
    """Where the user has said that their data and configuration are."""

    data_dir: Path | None
    config: Path | None

    def settings(self) -> Settings:
        return Settings(self.data_dir, self.config)

    def in_home(self, work: Callable[["Home"], Awaitable[T]]) -> T:
        """Open the data folder, do the work and close it."""
        import asyncio

        from popfilter.service.home import open_home

        async def opened() -> T:
            async with open_home(self.settings()) as home:
                return await work(home)

        return asyncio.run(opened())


def command(
    name: str | None = None, *, within: click.Group | None = None
) -> Callable[[Callable[..., None]], click.Command]:
    """A command that also takes --data-dir and --config, and gets them as its first argument."""

    def decorate(function: Callable[..., None]) -> click.Command:
        made = (within or click).command(name)(_with_place(function))
        made.params += _place_options()
        return made

    return decorate


def group() -> Callable[[Callable[..., None]], click.Group]:
    """A command with subcommands. Its own function runs when none is given."""

    def decorate(function: Callable[..., None]) -> click.Group:
        made = click.group(invoke_without_command=True)(_with_place(function))
        made.params += _place_options()
        return made

    return decorate


def _with_place(function: Callable[..., None]) -> Callable[..., None]:
    @wraps(function)
    def run(data_dir: Path | None, config: Path | None, **others: object) -> None:
        context = click.get_current_context()
        outer = context.obj or Place(None, None)  # they may also stand before a subcommand
        context.obj = Place(data_dir or outer.data_dir, config or outer.config)
        if context.invoked_subcommand is None:
            function(context.obj, **others)

    return run


def _place_options() -> list[click.Option]:
    folder = "The data folder. Also set by POPFILTER_DATA_DIR."
    file = "Default: config.toml in the data folder."
    return [
        click.Option(["--data-dir"], type=PATH, metavar="DIR", help=folder),
        click.Option(["--config"], type=PATH, metavar="FILE", help=file),
    ]


def say(line: str = "") -> None:
    print(printable(line))


def say_json(value: object) -> None:
    print(json.dumps(value))


def warn(sentence: str) -> None:
    print(printable(sentence), file=sys.stderr)
