"""Saving and restoring all that was learned."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from popfilter.cli.common import Place, command, say
from popfilter.cli.paths import PATH

if TYPE_CHECKING:
    from popfilter.service.home import Home


@command()
@click.argument("file", type=PATH)
def backup(place: Place, file: Path) -> None:
    """Save labels, magnets, history, counters and settings in one private file.

    It holds mail text, but no token or sign-in secret.

    Example: popfilter backup ~/popfilter.backup
    """
    from popfilter.service.admin.backup import back_up

    place.in_home(lambda home: back_up(home, file))
    say(f"Saved {file}.")


@command()
@click.argument("file", type=PATH)
def restore(place: Place, file: Path) -> None:
    """Go back to a backup. What it replaces is kept as another.

    Example: popfilter restore ~/popfilter.backup
    """
    from popfilter.service.admin import backup
    from popfilter.service.learning.learner import current_judge

    async def work(home: "Home") -> None:
        say(f"Restored {file}. What it replaced is in {await backup.restore(home, file)}.")
        await current_judge(home)

    place.in_home(work)
