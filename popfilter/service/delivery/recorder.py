"""Writes the history behind the mail, in batches, and keeps trying when the database fails."""

import asyncio
import contextlib
import logging
import time
from itertools import islice

from msgspec.structs import replace

from popfilter.models import Delivery, PopfilterError
from popfilter.service.home import Home
from popfilter.service.problems import Reporting
from popfilter.service.reports.history import index_some
from popfilter.store import accounts, attachments, messages, status
from popfilter.store.sql import Sql

log = logging.getLogger(__name__)

_BATCH = 500
_MAX_WAITING = 10_000
_GATHER = 0.05  # seconds for a batch to fill
_QUIET = 0.5  # seconds without mail before the search index is extended
_RETRY = 5.0
_FLUSH_TIMEOUT = 1.0


class Recorder(Reporting):
    def __init__(self, home: Home) -> None:
        self.problem: str | None = None  # why the history is behind
        self._home = home
        self.waiting: dict[int, Delivery] = {}
        self._fetches: dict[str, tuple[float, int]] = {}
        self._errors: dict[str, tuple[float, str]] = {}
        self._work = asyncio.Event()
        self._hurry = asyncio.Event()
        self._progress = asyncio.Condition()

    def add(self, delivery: Delivery) -> None:
        if first := self.waiting.get(delivery.id):
            # A RETR after a TOP finds the attachments that lie further on.
            delivery = replace(first, attachments=delivery.attachments or first.attachments)
        if first or len(self.waiting) < _MAX_WAITING:
            self.waiting[delivery.id] = delivery
        else:
            self._report("The history cannot keep up, so some delivered mail is missing from it.")
        self._work.set()

    def note_fetch(self, mailbox: str, fetched: int) -> None:
        self._fetches[mailbox] = time.time(), fetched
        self._work.set()

    def note_error(self, mailbox: str, error: str) -> None:
        if len(self._errors) < _BATCH:
            self._errors[mailbox] = time.time(), error
        self._work.set()

    async def flush(self, message_id: int) -> None:
        """Wait, briefly, until this message and those before it are on the disk."""
        self._hurry.set()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_FLUSH_TIMEOUT), self._progress:
                await self._progress.wait_for(
                    lambda: message_id not in self.waiting or self.problem
                )

    async def run(self) -> None:
        while True:
            while not await _within(_QUIET, self._work):
                await self._index_until_work()
                await self._work.wait()
            await _within(_GATHER, self._hurry)
            self._work.clear()
            self._hurry.clear()
            if not await self.write():
                self._work.set()
                await _within(_RETRY, self._hurry)

    async def write(self) -> bool:
        """Write all that is waiting. False if the database failed."""
        while self.waiting or self._fetches or self._errors:
            try:
                await self._write_batch()
                self.problem = None
            except Exception as error:  # whatever it is, this task must go on
                self._report(f"Mail is delivered, but not yet recorded. {error}")
                return False
            finally:
                async with self._progress:
                    self._progress.notify_all()
            if len(self.waiting) < _BATCH and not self._hurry.is_set():
                break
        return True

    async def close(self) -> None:
        self._hurry.set()
        await self.write()

    async def _write_batch(self) -> None:
        batch = list(islice(self.waiting.values(), _BATCH))
        fetches, errors = dict(self._fetches), dict(self._errors)

        async def write(sql: Sql) -> None:
            await accounts.follow(sql, self._home.settings.current)
            await messages.add(sql, batch)
            await attachments.complete(sql, batch)
            await status.note_fetches(sql, fetches)
            for mailbox, error in errors.items():
                await status.note_error(sql, mailbox, *error)

        await self._home.database.write_in_one_go(write)
        for delivery in batch:
            if self.waiting.get(delivery.id) is delivery:
                del self.waiting[delivery.id]
        self._fetches = dict(self._fetches.items() - fetches.items())
        self._errors = dict(self._errors.items() - errors.items())

    async def _index_until_work(self) -> None:
        try:
            while not self._work.is_set() and await index_some(self._home):
                pass
        except PopfilterError as error:
            log.warning("The search index is behind. %s", error)


async def _within(seconds: float, event: asyncio.Event) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
