"""Plays a month in the life of a user: fetching through the proxy, and correcting."""

import asyncio
import contextlib
import poplib
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from random import Random

from popfilter import app
from popfilter.config import Settings
from popfilter.demo.samples import Sample, Samples
from popfilter.demo.server import SampleServer
from popfilter.listening import bind
from popfilter.models import LINK_FIELD, VERDICT_FIELD
from popfilter.service.teaching import buckets, labelling

_ACCOUNTS = {"home": "me@home.example", "work": "me@work.example"}
_DAY = 86400
_DAYS = 28
_DAYS_UNREVIEWED = 2
_PER_FETCH = 7
_SECONDS_BETWEEN_LIVE_MESSAGES = 20
_LIVE_MESSAGES = 500


@contextlib.asynccontextmanager
async def showing(pop3_port: int | None, web_port: int | None) -> AsyncIterator[app.Daemon]:
    mailboxes: dict[str, list[bytes]] = {user: [] for user in _ACCOUNTS.values()}
    async with contextlib.AsyncExitStack() as stack:
        server = await asyncio.start_server(SampleServer(mailboxes).session, "127.0.0.1", 0)
        stack.callback(server.close)
        settings = Settings(Path(stack.enter_context(tempfile.TemporaryDirectory("-popfilter"))))
        address = {"host": "127.0.0.1", "port": server.sockets[0].getsockname()[1], "tls": "none"}
        settings.update({("accounts", n): {**address, "user": u} for n, u in _ACCOUNTS.items()})
        if pop3_port is None:
            pop3_port = _if_free(settings.current.proxy.port)
        daemon = await stack.enter_async_context(
            app.running(settings, pop3_port=pop3_port, web_port=web_port, sample=True)
        )
        user = _User(daemon, mailboxes)
        await user.live_a_month()
        stack.callback(asyncio.create_task(user.go_on_fetching()).cancel)
        yield daemon


def _if_free(port: int) -> int:
    """The real daemon may be running too."""
    try:
        for listener in bind("localhost", port):
            listener.close()
    except OSError:
        return 0
    return port


class _User:
    def __init__(self, daemon: app.Daemon, mailboxes: dict[str, list[bytes]]) -> None:
        self._daemon = daemon
        self._home = daemon.services.home
        self._mailboxes = mailboxes
        self._samples = Samples(seed=1)
        self._random = Random(1)
        self._now = time.time()

    async def live_a_month(self) -> None:
        ids = {}
        for name in self._samples.buckets:
            ids[name] = (await buckets.find_or_create(self._home, name, junk=False))[0].id
        deliveries, now = self._daemon.services.deliveries, time.time()
        deliveries.clock = lambda: self._now
        for days_ago in reversed(range(_DAYS)):
            fetched = []
            for name in _ACCOUNTS:
                self._now = now - days_ago * _DAY - self._random.uniform(0, _DAY / 3)
                fetched += await self._fetch(name, partial(self._samples.usual, count=_PER_FETCH))
            if days_ago < _DAYS_UNREVIEWED:
                continue
            for message_id, verdict, right in fetched:
                if verdict != right:
                    await labelling.label(self._home, [message_id], ids[right])
            if days_ago % 7 < 5 or days_ago > _DAYS // 2:
                await labelling.confirm(self._home, [message_id for message_id, _, _ in fetched])
        deliveries.clock = time.time
        await self._fetch("home", self._samples.novel)

    async def go_on_fetching(self) -> None:
        for _ in range(_LIVE_MESSAGES):
            await asyncio.sleep(_SECONDS_BETWEEN_LIVE_MESSAGES)
            with contextlib.suppress(poplib.error_proto):  # the visitor may remove the account
                await self._fetch("home", partial(self._samples.usual, count=1))

    async def _fetch(
        self, account: str, post: Callable[[str, datetime], list[Sample]]
    ) -> list[tuple[int, str, str]]:
        """New mail arrives and is fetched. Returns each ID, verdict and right bucket."""
        user = _ACCOUNTS[account]
        at = datetime.fromtimestamp(self._daemon.services.deliveries.clock()).astimezone()
        arrived = post(user, at)
        self._mailboxes[user] = [message for message, _ in arrived]
        headers = await asyncio.to_thread(_retrieve, self._daemon.pop3_port, account)
        return [
            (int(fields[LINK_FIELD].rpartition("=")[2]), fields[VERDICT_FIELD], right)
            for fields, (_, right) in zip(headers, arrived, strict=True)
        ]


def _retrieve(port: int, account: str) -> list[dict[str, str]]:
    """The first few header fields of each message, which the proxy's own are among."""
    with contextlib.closing(poplib.POP3("127.0.0.1", port, timeout=10)) as client:
        client.user(account)
        client.pass_("sample")
        messages = [client.retr(number + 1)[1] for number in range(client.stat()[0])]
        client.quit()
    return [dict(line.decode().split(": ", 1) for line in lines[:4]) for lines in messages]
