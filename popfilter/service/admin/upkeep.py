"""Purges old text, makes sure that deleted text is really gone, and takes the snapshot."""

import asyncio
import contextlib
import logging
import time
from datetime import date, timedelta
from pathlib import Path

from popfilter.files import remove_abandoned_drafts
from popfilter.service import daemon_file
from popfilter.service.home import Home
from popfilter.store import copies, messages, search, state

log = logging.getLogger(__name__)

_HOUR = 3600
_DAY = 24 * _HOUR
_PURGE_STEP = 200


async def tidy(home: Home) -> None:
    """Does only what is due, so it is cheap to call often."""
    await _purge(home)
    await _keep_snapshot(home)


async def stand_in(home: Home, *, purging: bool) -> None:
    """For people who never run the daemon.

    Only what delivers mail may purge: a command typed without --config has the wrong days.
    """
    if not daemon_file.running(home.settings.data_dir):
        await (tidy if purging else _keep_snapshot)(home)


async def would_purge(home: Home, days: int) -> int:
    """How many messages would lose their text with a history of so many days."""
    async with home.database.reading() as sql:
        return await messages.count_old(sql, await messages.last_old(sql, date.today(), days))


async def _purge(home: Home) -> None:
    days = home.settings.current.history.days
    before = date.today() - timedelta(days=days) if days else date.max
    purged = _PURGE_STEP
    while purged == _PURGE_STEP:
        async with home.teaching() as sql:  # mail left alone is learned from this text
            purged = await messages.purge(sql, before, _PURGE_STEP)


async def _keep_snapshot(home: Home) -> None:
    database = home.database
    async with database.reading() as sql:
        found = await state.read(sql)
    snapshot = database.path.with_name(copies.SNAPSHOT)
    if found.scrub_due:
        await _compact_index(home)
    if found.scrub_due or (found.revision != found.snapshot_revision and _age(snapshot) > _DAY):
        await _take_snapshot(home, snapshot, found.revision)
    remove_abandoned_drafts(home.settings.data_dir)


async def _compact_index(home: Home) -> None:
    begin = more = True
    while more:
        async with home.database.writing() as sql:
            more, begin = await search.compact(sql, begin=begin), False


async def _take_snapshot(home: Home, snapshot: Path, revision: int) -> None:
    async with home.database.guarded():
        await copies.write(home.database.path, snapshot)
    async with home.database.exclusive() as sql:
        emptied = await messages.empty_log(sql)
    async with home.database.writing() as sql:
        if emptied and (await state.read(sql)).revision == revision:
            await state.update(sql, scrub_due=False, snapshot_revision=revision)


def _age(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except FileNotFoundError:
        return float("inf")


class Upkeep:
    """The daemon tidies every hour, and after the user has changed something."""

    def __init__(self, home: Home) -> None:
        self.problem: str | None = None
        self._home = home
        self._due = asyncio.Event()

    def soon(self) -> None:
        self._due.set()

    async def run(self) -> None:
        verified = False
        while True:
            self._due.clear()
            try:
                if not verified:
                    await self._home.database.verify()
                    verified = True
                await tidy(self._home)
                self.problem = None
            except Exception as error:  # whatever it is, tomorrow's must still run
                self.problem = f"The daily purge and snapshot did not finish. {error}"
                log.warning("%s", self.problem)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_HOUR):
                    await self._due.wait()
