"""Passes on what a client has pipelined at once, so that its own round trips stay hidden."""

import asyncio
from collections.abc import Awaitable, Iterable, Iterator
from contextlib import suppress
from itertools import islice

from popfilter import pop3
from popfilter.mail.prefix import BODY_LINES
from popfilter.pop3 import Command
from popfilter.proxy.client import Client
from popfilter.remote.errors import ServerError
from popfilter.remote.pop3.mailbox import Mailbox


class Pipelining:
    def __init__(self, client: Client, mailbox: Mailbox) -> None:
        self.in_use = False
        self._client = client
        self._mailbox = mailbox

    async def begin(self, command: Command, fewest: int) -> None:
        """It takes a run of `fewest` commands to show that this client pipelines."""
        if not self._mailbox.pipeline.sent_early and _passes_unchanged(command):
            run = [command, *_run_of(self._client.pipelined())]
            if self.in_use or len(run) >= fewest:
                self.in_use = await self._mailbox.send_early(run)

    async def during(self, answering: Awaitable[None]) -> None:
        """While a command of a run is being answered, those that come meanwhile join the run."""
        if not (early := len(self._mailbox.pipeline.sent_early)):
            await answering
            return
        following = asyncio.create_task(self._follow(early - 1))
        try:
            await answering
        finally:
            following.cancel()
            await asyncio.wait([following])

    async def _follow(self, passed_on: int) -> None:
        with suppress(ServerError):  # the session meets it too
            while await self._client.receive_more():
                more = list(_run_of(islice(self._client.pipelined(), passed_on, None)))
                passed_on += self._mailbox.send_more(more)


def _passes_unchanged(command: Command) -> bool:
    """QUIT does not, as it must wait until the mail has left us. Nor does a short TOP."""
    return command.number is not None and (command.lines is None or command.lines >= BODY_LINES)


def _run_of(pipelined: Iterable[tuple[str, bytes]]) -> Iterator[Command]:
    for verb, argument in pipelined:
        try:
            command = pop3.parse_command(verb, argument)
        except pop3.ProtocolError:
            return
        if not _passes_unchanged(command):
            return
        yield command
