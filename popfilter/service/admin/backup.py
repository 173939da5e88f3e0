"""One private file that holds everything learned. Tokens and the sign-in secret stay out."""

import time
from functools import partial
from pathlib import Path

from popfilter.config import parse_config
from popfilter.files import drafting
from popfilter.invocation import command_line
from popfilter.models import PopfilterError
from popfilter.service.admin import upkeep
from popfilter.service.home import Home
from popfilter.store import copies


async def back_up(home: Home, target: Path) -> None:
    occupied = target.exists() and not (target.is_file() and target.stat().st_size == 0)
    if occupied and not await copies.is_backup(target):
        raise PopfilterError(f"{target} exists and is not a backup; name a new file.")

    async def write() -> None:
        async with home.database.guarded():
            await copies.write(home.database.path, target, home.settings.text())

    await home.database.despite_damage(write)


async def restore(home: Home, source: Path) -> Path:
    """Returns where the data that it replaced is kept, as a backup."""
    if not source.is_file():
        raise PopfilterError(
            f"There is no file {source}; name one that `{command_line('backup')}` wrote."
        )
    folder, database = home.settings.data_dir, home.database
    with drafting(database.path) as draft:
        config = await copies.unpack(source, draft)
        parse_config(config, f"the configuration in {source}")
        kept = folder / f"before-restore-{time.strftime('%Y%m%d')}-{time.time_ns()}.backup"
        keep = partial(copies.write, database.path, kept, home.settings.text())

        async def replace() -> None:
            async with database.exclusive() as sql:
                await copies.copy_into(draft, sql, first=keep)

        await database.despite_damage(replace)
    home.settings.replace(config)
    await upkeep.tidy(home)
    return kept
