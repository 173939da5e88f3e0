"""The daemon's work on one IMAP account: stay logged in, wait for news, and make a pass."""

import asyncio
import contextlib
import logging
import time

from popfilter.config import Account
from popfilter.models import PopfilterError
from popfilter.remote.imap.connection import CommandRefusedError
from popfilter.remote.imap.folders import INBOX
from popfilter.remote.imap.login import LoginRefusedError
from popfilter.remote.imap.session import ImapSession
from popfilter.service.accounts import secrets
from popfilter.service.learning.judge import Judge
from popfilter.service.services import Services
from popfilter.service.sorting.sessions import logged_in
from popfilter.sorter.context import PassReport
from popfilter.sorter.passes import Sorter
from popfilter.store.imap_folders import TrackedFolder

log = logging.getLogger(__name__)

# In seconds. IDLE reports on the inbox alone, and dies silently, so it only brings a pass forward.
THOROUGH_EVERY = 60.0
POLL_EVERY = 10.0
POLL_WITH_IDLE_EVERY = 20.0
FIRST_RETRY, LAST_RETRY = 1.0, 300.0
REFUSED_RETRY = 6 * 3600.0  # with the same password, in case the provider was at fault
SECRET_LOOK_EVERY = 5.0  # for a new password in the file
_STATE_EVERY = 600.0  # a quiet pass is recorded this seldom, to let the disk sleep
_SHORTEST_CYCLE = 0.2


class AccountLoop:
    def __init__(self, services: Services, name: str, account: Account) -> None:
        self._services = services
        self._name = name
        self._account = account
        self._activity = services.sorting.activity[account.mailbox]
        self._sorter = Sorter(services.home, account, self._judge, self._activity, in_daemon=True)
        self._problem: str | None = None
        self._retry = 0.0
        self._recorded_at = 0.0

    async def run(self) -> None:
        settings = self._services.home.settings
        while True:
            secret = None
            self._activity.retry.clear()
            try:
                secret = await asyncio.to_thread(secrets.read, settings, self._account)
                async with logged_in(settings, self._account, secret) as session:
                    await self._serve(session)
            except LoginRefusedError as error:
                await self._failed(f"{error} popfilter has stopped trying, to avoid a lockout.")
                await self._await_other_secret(secret)
            except Exception as error:
                await self._back_off(error)

    async def _serve(self, session: ImapSession) -> None:
        thorough_at, thorough = time.monotonic() + THOROUGH_EVERY, True
        while True:
            began = time.monotonic()
            self._activity.wake.clear()
            inbox = await self._pass(session, thorough)
            await self._wait(session, inbox, thorough_at - time.monotonic())
            self._retry = 0.0
            await asyncio.sleep(began + _SHORTEST_CYCLE - time.monotonic())
            if thorough := time.monotonic() >= thorough_at or self._activity.retry.is_set():
                thorough_at = time.monotonic() + THOROUGH_EVERY
                self._activity.retry.clear()
                await session.list_folders()

    async def _pass(self, session: ImapSession, thorough: bool) -> TrackedFolder | None:
        """Gives the inbox as it was seen, or None if the server refused something."""
        report = PassReport()
        try:
            folder_map = await self._sorter.make_pass(session, report, thorough=thorough)
        except CommandRefusedError as error:  # such as a full mailbox, which a login cannot cure
            await self._failed(str(error))
            return None
        finally:
            if summary := report.summary():
                log.info("%s: %s", self._name, summary)
        if summary or self._problem or time.time() > self._recorded_at + _STATE_EVERY:
            if self._problem or not self._recorded_at:
                mode = "sorting" if self._account.sort else "learning only"
                log.info(
                    "%s: connected. %s", self._name, self._activity.limitation or f"It is {mode}."
                )
            await self._sorter.note_success(report)
            self._recorded_at = time.time()
        if summary:
            await self._services.changed()
        self._problem = None
        self._activity.passes += 1
        return folder_map.folders[folder_map.inbox_id]

    async def _wait(
        self, session: ImapSession, inbox: TrackedFolder | None, seconds: float
    ) -> None:
        wake = self._activity.wake
        if "IDLE" not in session.capabilities:
            await _within(min(seconds, POLL_EVERY), wake)
            return
        # IDLE says nothing of what has happened since the pass looked.
        now = await session.select(INBOX)
        if inbox is None or (now.count == inbox.count and now.uidnext <= inbox.uidnext):
            await session.idle(wake, min(seconds, POLL_WITH_IDLE_EVERY))

    async def _judge(self) -> Judge:
        classifier = self._services.classifier
        await classifier.refresh()
        await classifier.settled()  # no client waits, and an untaught verdict would be for good
        return classifier.judge

    async def _back_off(self, error: Exception) -> None:
        """The end of a session that was working is no error: Microsoft ends it with its token."""
        if not isinstance(error, PopfilterError):
            log.error("%s: sorting failed.", self._name, exc_info=error)
            await self._failed("Sorting failed, and the log says why.")
        elif self._retry or not self._recorded_at:
            await self._failed(str(error))
        self._retry = min(max(self._retry * 2, FIRST_RETRY), LAST_RETRY)
        await _within(self._retry, self._activity.retry)

    async def _await_other_secret(self, refused: str | None) -> None:
        """Only a file is looked at, since a command or a keyring may ask the user each time."""
        settings, end = self._services.home.settings, time.monotonic() + REFUSED_RETRY
        while time.monotonic() < end and not await _within(SECRET_LOOK_EVERY, self._activity.retry):
            with contextlib.suppress(PopfilterError):
                if self._account.password_file and secrets.read(settings, self._account) != refused:
                    return

    async def _failed(self, problem: str) -> None:
        if problem != self._problem:
            log.warning("%s: %s", self._name, problem)
        self._problem, self._activity.to_learn = problem, 0
        await self._sorter.note_failure(problem)
        self._activity.passes += 1


async def _within(seconds: float, event: asyncio.Event) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
