"""Purges old text, makes sure that deleted text is really gone, and takes the snapshot."""

import asyncio
import contextlib
import time
from datetime import date
from functools import partial
from pathlib import Path

from popfilter.files import remove_abandoned_drafts
from popfilter.models import PopfilterError
from popfilter.service import daemon_file
from popfilter.service.home import Home
from popfilter.service.problems import Reporting
from popfilter.store import copies, messages, search, state

_HOUR = 3600
_DAY = 24 * _HOUR
_RETRY = 15  # seconds
_PURGE_STEP = 200


async def tidy(home: Home) -> bool:
    """Does only what is due, so it is cheap to call often. False if some has to wait."""
    await _purge(home)
    return await _keep_snapshot(home)


async def tidy_without_daemon(home: Home, *, purging: bool) -> None:
    """For people who never run the daemon.

    Only what delivers mail may purge: a command typed without --config has the wrong days.
    """
    if not daemon_file.running(home.settings.data_dir):
        await home.database.despite_damage(partial(tidy if purging else _keep_snapshot, home))


async def would_purge(home: Home, days: int) -> int:
    """How many messages would lose their text with a history of so many days."""
    async with home.database.reading() as sql:
        return await messages.count_old(sql, await messages.last_old(sql, date.today(), days))


async def _purge(home: Home) -> None:
    try:
        home.settings.refresh()
    except PopfilterError:  # the user may have meant to lengthen the history
        return
    home.settings.expect_file()
    days = home.settings.current.history.days
    today = date.fromtimestamp(await _trusted_time(home, leap=min(days, 1.5) * _DAY))
    async with home.database.reading() as sql:
        last = await messages.last_old(sql, today, days)
        left = await messages.count_old(sql, last)
    for _ in range(0, left, _PURGE_STEP):
        async with home.teaching() as sql:  # mail left alone is learned from this text
            await messages.purge(sql, last, _PURGE_STEP)


async def _trusted_time(home: Home, leap: float) -> float:
    """A clock that has leapt ahead is believed only when it has kept to that for a day."""
    now = time.time()
    async with home.database.reading() as sql:
        found = await state.read(sql)
    trusted, claimed = found.trusted_time or now, found.claimed_time
    if claimed and now >= claimed + _DAY:
        trusted, claimed = claimed, None
    if now <= trusted + leap:
        trusted, claimed = now, None
    else:
        claimed = min(claimed or now, now)
    if claimed != found.claimed_time or abs(trusted - (found.trusted_time or 0)) > _HOUR / 2:
        async with home.database.writing() as sql:
            await state.update(sql, trusted_time=trusted, claimed_time=claimed)
    return trusted


async def _keep_snapshot(home: Home) -> bool:
    database = home.database
    async with database.reading() as sql:
        found = await state.read(sql)
    scrubbed = found.scrub_due and await _scrub(home)
    snapshot = database.path.with_name(copies.SNAPSHOT)
    if scrubbed or (found.revision != found.snapshot_revision and not _is_recent(snapshot)):
        async with database.guarded():
            await copies.write(database.path, snapshot)
        async with database.writing() as sql:
            if (await state.read(sql)).revision == found.revision:
                due = found.scrub_due and not scrubbed
                await state.update(sql, scrub_due=due, snapshot_revision=found.revision)
    remove_abandoned_drafts(home.settings.data_dir)
    return scrubbed or not found.scrub_due


async def _scrub(home: Home) -> bool:
    """Deleted text lingers in the search index and the log. False if a reader still needs that."""
    begin = more = True
    while more:
        async with home.database.writing() as sql:
            more, begin = await search.compact(sql, begin=begin), False
    async with home.database.exclusive() as sql:
        return await messages.empty_log(sql)


def _is_recent(path: Path) -> bool:
    """A date in the future comes from a wrong clock, and so says nothing."""
    try:
        return -_HOUR < time.time() - path.stat().st_mtime < _DAY
    except FileNotFoundError:
        return False


class Upkeep(Reporting):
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
            pause = _HOUR
            try:
                if not verified:
                    await self._home.database.despite_damage(self._home.database.verify)
                    verified = True
                if not await self._home.database.despite_damage(partial(tidy, self._home)):
                    pause = _RETRY
                self.problem = None
            except Exception as error:  # whatever it is, tomorrow's must still run
                self._report(f"The daily purge and snapshot did not finish. {error}")
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await self._due.wait()
