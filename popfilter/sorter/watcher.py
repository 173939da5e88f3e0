"""Keeps a sorter running for each IMAP account, for as long as the daemon runs."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator

from popfilter.config import Account
from popfilter.models import PopfilterError
from popfilter.service.services import Services
from popfilter.service.sorting.sessions import imap_accounts
from popfilter.sorter.account_loop import AccountLoop
from popfilter.store import imap_folders, imap_messages, quick_reads

log = logging.getLogger(__name__)

_LOOK_EVERY = 1.0  # seconds between looks at the settings, and at other processes' labels
_LOOK_WITHOUT_ACCOUNTS = 3.0


@contextlib.asynccontextmanager
async def watching(services: Services) -> AsyncIterator[None]:
    watcher = _Watcher(services)
    task = asyncio.create_task(watcher.run())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        for name in list(watcher.running):
            await watcher.stop(name)
        await services.sorting.drop_drafts()


class _Watcher:
    def __init__(self, services: Services) -> None:
        self.running: dict[str, tuple[Account, asyncio.Task[None]]] = {}
        self._services = services
        self._accounts: dict[str, Account] | None = None
        self._revision: int | None = None

    async def run(self) -> None:
        changed = self._services.sorting.changed
        while True:
            changed.clear()
            # The parts that these belong to report a bad file and a failing database.
            with contextlib.suppress(PopfilterError):
                self._services.home.settings.refresh()
            with contextlib.suppress(PopfilterError):
                await self._follow_accounts()
                await self._follow_labels()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_EVERY if self.running else _LOOK_WITHOUT_ACCOUNTS):
                    await changed.wait()

    async def stop(self, name: str) -> None:
        """A pass may be cut anywhere, as by a crash."""
        account, task = self.running[name]
        task.cancel()
        await asyncio.wait([task])
        await self._services.sorting.forget(account.mailbox)
        del self.running[name]

    async def _follow_accounts(self) -> None:
        home = self._services.home
        wanted = imap_accounts(home.settings.current)
        if wanted == self._accounts:
            return
        for name in [name for name, (it, _) in self.running.items() if wanted.get(name) != it]:
            await self.stop(name)
        for name in wanted.keys() - self.running.keys():
            loop = AccountLoop(self._services, name, wanted[name])
            self.running[name] = wanted[name], asyncio.create_task(loop.run())
        async with home.database.reading() as sql:
            gone = await imap_folders.mailboxes(sql) - {it.mailbox for it in wanted.values()}
        if gone:
            async with home.database.writing() as sql:
                await imap_folders.forget(sql, gone)
        self._accounts = wanted

    async def _follow_labels(self) -> None:
        database = self._services.home.database
        revision = quick_reads.revision(database) if self.running else None
        if revision == self._revision:
            return
        for account, _ in self.running.values():
            async with database.reading() as sql:
                if await imap_messages.relabelled(sql, account.mailbox):
                    self._services.sorting.activity[account.mailbox].wake.set()
        self._revision = revision
