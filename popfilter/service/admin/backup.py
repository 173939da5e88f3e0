"""One private file that holds everything learned. Tokens and the sign-in secret stay out."""

import time
from pathlib import Path

from popfilter.config import parse_config
from popfilter.files import drafting
from popfilter.models import PopfilterError
from popfilter.service.admin import upkeep
from popfilter.service.home import Home
from popfilter.store import copies


async def back_up(home: Home, target: Path) -> None:
    occupied = target.exists() and not (target.is_file() and target.stat().st_size == 0)
    if occupied and not await copies.is_backup(target):
        raise PopfilterError(f"{target} exists and is not a backup; name a new file.")
    async with home.database.guarded():
        await copies.write(home.database.path, target, home.settings.text())


async def restore(home: Home, source: Path) -> Path:
    """Returns where the data that it replaced is kept, as a backup."""
    if not source.is_file():
        raise PopfilterError(f"There is no file {source}; name one that `popfilter backup` wrote.")
    folder = home.settings.data_dir
    with drafting(home.database.path) as draft:
        config = await copies.unpack(source, draft)
        parse_config(config, f"the configuration in {source}")
        kept = folder / f"before-restore-{time.strftime('%Y%m%d')}-{time.time_ns()}.backup"
        await back_up(home, kept)
        async with home.database.exclusive() as sql:
            await copies.pour(draft, sql)
    home.settings.replace(config)
    await upkeep.tidy(home)
    return kept
