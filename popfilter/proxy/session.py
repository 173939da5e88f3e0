"""A logged-in session: POP3's TRANSACTION state."""

import asyncio
import logging
from functools import partial

from popfilter import pop3
from popfilter.pop3 import Command
from popfilter.proxy.authorization import OWN_CAPABILITIES
from popfilter.proxy.client import IDLE_SECONDS, Client
from popfilter.proxy.pipelining import Pipelining
from popfilter.proxy.retrieval import Retriever
from popfilter.remote.errors import ServerError
from popfilter.remote.pop3.login import Login
from popfilter.remote.pop3.pipeline import Reply
from popfilter.remote.pop3.read_ahead import ReadAhead
from popfilter.service.delivery.fetch import Deliveries

log = logging.getLogger(__name__)

# The mailboxes, each with its port, whose last session read ahead and has not ended well. Our
# commands may be what broke it off, so they get no more read-ahead, and the next try works.
BrokenOff = set[tuple[str, int | None]]

_HONOURED = ("TOP", "UIDL", "AUTH-RESP-CODE", "EXPIRE", "LOGIN-DELAY")
_SETTLE_SECONDS = 15.0


class Session:
    def __init__(
        self, client: Client, login: Login, deliveries: Deliveries, broken_off: BrokenOff
    ) -> None:
        self._client = client
        self._account = login.account
        self._mailbox = login.mailbox
        self._deliveries = deliveries
        self._fetch = deliveries.begin(login.account)
        self._retriever = Retriever(client, self._ask, self._fetch)
        self._pipelining = Pipelining(client, login.mailbox)
        self._broken_off, self._key = broken_off, (login.account.mailbox, login.account.port)
        self._marked = False  # whether this session has put its mailbox in `broken_off`
        keep = partial(deliveries.keep_true_copy, login.account)
        self._read_ahead = (
            None if self._key in broken_off else ReadAhead(login.mailbox, keep, self._mark)
        )

    async def run(self) -> None:
        self._client.patience = IDLE_SECONDS
        problem = None
        try:
            while await self._serve_command():
                pass
        except ServerError as error:
            problem = error
            # Half a message gets no closing dot, or the client would keep it as if it were whole.
            if not self._client.mid_reply:
                await self._client.reply(pop3.error(f"[SYS/TEMP] {error}"))
        finally:
            self._client.close()
            await self._end(problem)

    def _mark(self) -> None:
        """It is marked beforehand, since the client may try again while we are still waiting."""
        self._marked = True
        self._broken_off.add(self._key)

    def _unmark(self) -> None:
        if self._marked:
            self._marked = False
            self._broken_off.discard(self._key)

    async def _end(self, problem: ServerError | None) -> None:
        try:
            # Copies that the client took are checked even when it has gone.
            async with asyncio.timeout(_SETTLE_SECONDS):
                await self._mailbox.pipeline.settle()
            if not problem:
                self._unmark()
        except TimeoutError:
            pass
        except ServerError as error:
            problem = problem or error
        finally:
            self._mailbox.pipeline.close()
            if self._marked:
                log.warning("%s: no more reading ahead until the next start", self._account.mailbox)
            await self._fetch.finish()
            if problem:
                self._deliveries.report(self._account, problem.plain)

    async def _serve_command(self) -> bool:
        """False after QUIT."""
        try:
            command = pop3.parse_command(*await self._client.command())
        except pop3.ProtocolError as error:
            log.debug("from the client: (a command that was refused)")
            await self._client.reply(pop3.error(str(error)))
            return True
        log.debug("from the client: %s", command)
        # A client that hides its own round trips needs no copies. A mere pair hides few.
        await self._pipelining.begin(command, fewest=3 if self._read_ahead else 2)
        if self._pipelining.in_use:
            self._read_ahead = None
        await self._pipelining.during(self._answer(command))
        return command.verb != "QUIT"

    async def _answer(self, command: Command) -> None:
        if command.verb in ("RETR", "TOP"):
            await self._retriever.deliver(command)
            source = self._read_ahead.window if self._read_ahead else self._mailbox
            await self._retriever.ahead.advance(
                source.upcoming(), in_pause=not self._pipelining.in_use
            )
        elif command.verb == "CAPA":
            await self._capabilities()
        else:
            await self._relay(command)

    async def _ask(self, command: Command) -> Reply:
        # Another session may just have caught this server out.
        if not self._deliveries.may_read_ahead(self._account):
            self._read_ahead = None
        return await (self._read_ahead or self._mailbox).ask(command)

    async def _relay(self, command: Command) -> None:
        status, body, _ = await self._ask(command)
        if command.verb == "QUIT":
            self._unmark()
            await self._fetch.finish()
        await self._client.reply(status)
        if body:
            self._client.mid_reply = True
            async for block in body:
                await self._client.send(block)
            await self._client.send(pop3.END)
            self._client.mid_reply = False

    async def _capabilities(self) -> None:
        """What was promised before login still holds (RFC 2449, section 5)."""
        await self._mailbox.learn_capabilities()
        offered = self._mailbox.capabilities
        if not pop3.is_ok(self._mailbox.capa_status):
            offered = {name: name.encode() for name in await self._mailbox.probe_capabilities()}
        lines = [*OWN_CAPABILITIES.values(), *(offered[it] for it in offered if it in _HONOURED)]
        await self._client.send(pop3.capability_list(lines))
