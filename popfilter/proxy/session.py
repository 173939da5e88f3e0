"""A logged-in session: POP3's TRANSACTION state. A message makes one pass through it."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from functools import partial

from popfilter import pop3
from popfilter.mail.prefix import BODY_LINES, cut_prefix
from popfilter.mail.splice import Splicer
from popfilter.models import Delivery
from popfilter.pop3 import Command
from popfilter.proxy.client import IDLE_SECONDS, Client
from popfilter.remote.errors import ServerError
from popfilter.remote.pop3.login import Login
from popfilter.remote.pop3.pipeline import Reply
from popfilter.remote.pop3.read_ahead import ReadAhead
from popfilter.service.delivery.fetch import Deliveries

log = logging.getLogger(__name__)

_HONOURED = (
    "TOP",
    "UIDL",
    "USER",
    "PIPELINING",
    "RESP-CODES",
    "AUTH-RESP-CODE",
    "EXPIRE",
    "LOGIN-DELAY",
)
_FIRST_CUT = 32 * 1024
_SETTLE_SECONDS = 15.0


class Session:
    def __init__(self, client: Client, login: Login, deliveries: Deliveries) -> None:
        self._client = client
        self._account = login.account
        self._mailbox = login.mailbox
        self._deliveries = deliveries
        self._fetch = deliveries.begin(login.account)
        keep = partial(deliveries.keep_true_copy, login.account)
        self._read_ahead: ReadAhead | None = ReadAhead(login.mailbox, keep)
        self._judged_ahead: tuple[tuple[str | None, bytes], Delivery] | None = None
        self._mid_reply = False

    async def run(self) -> None:
        self._client.patience = IDLE_SECONDS
        problem = None
        try:
            while await self._serve_command():
                pass
        except ServerError as error:
            problem = error
            # Half a message gets no closing dot, or the client would keep it as if it were whole.
            if not self._mid_reply:
                await self._client.reply(pop3.error(f"[SYS/TEMP] {error}"))
        finally:
            self._client.close()
            await self._end(problem)

    async def _end(self, problem: ServerError | None) -> None:
        try:
            # Copies that the client took are checked even when it has gone.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_SETTLE_SECONDS):
                    await self._mailbox.pipeline.settle()
        except ServerError as error:
            problem = problem or error
        finally:
            self._mailbox.pipeline.close()
            await self._fetch.finish()
            if problem:
                self._deliveries.report(self._account, str(problem))

    async def _serve_command(self) -> bool:
        """False after QUIT."""
        try:
            command = pop3.parse_command(*await self._client.command())
        except pop3.ProtocolError as error:
            log.debug("from the client: (a command that was refused)")
            await self._client.reply(pop3.error(str(error)))
            return True
        log.debug("from the client: %s", command)
        if command.verb in ("RETR", "TOP"):
            await self._deliver(command)
            await self._judge_ahead()
        elif command.verb == "CAPA":
            await self._capabilities()
        else:
            await self._relay(command)
        return command.verb != "QUIT"

    async def _ask(self, command: Command) -> Reply:
        # Another session may just have caught this server out.
        if not self._deliveries.may_read_ahead(self._account):
            self._read_ahead = None
        return await (self._read_ahead or self._mailbox).ask(command)

    async def _relay(self, command: Command) -> None:
        status, body, _ = await self._ask(command)
        if command.verb == "QUIT":
            await self._fetch.finish()
        self._mid_reply = True
        await self._client.reply(status)
        if body:
            async for block in body:
                await self._client.send(block)
            await self._client.send(pop3.END)
        self._mid_reply = False

    async def _capabilities(self) -> None:
        await self._mailbox.learn_capabilities()
        lines = [self._mailbox.capa_status]
        if pop3.is_ok(lines[0]):
            offered = self._mailbox.capabilities
            lines += [*(offered[name] for name in offered if name in _HONOURED), b"."]
        await self._client.send(b"".join(map(pop3.one_line, lines)))

    async def _deliver(self, command: Command) -> None:
        top = None
        if command.lines is not None and command.lines < BODY_LINES:
            # Never a RETR in its place, which would mark the message as read, or hide it.
            top, command = pop3.Top(command.lines), command._replace(lines=BODY_LINES)
        status, body, uid = await self._ask(command)
        if body is None:
            await self._client.reply(status)
            return
        opening, prefix = await _read_opening(body)
        delivery = await self._judge(uid, opening, prefix)
        splicer = Splicer(delivery.stamp, pop3.CRLF)
        trim = top.feed if top else bytes
        # The server's reply may count octets, which our fields have made wrong.
        output = b"+OK Message follows.\r\n" + trim(splicer.feed(opening))
        self._mid_reply = True
        ending = b""
        async for block in body:
            ending = (ending + output[-2:])[-2:]
            await self._client.send(output)
            output = trim(splicer.feed(block))
        output += trim(splicer.close())
        if not (ending + output[-2:]).endswith(pop3.CRLF):
            output += pop3.CRLF  # TOP's last line ended in a bare LF
        await self._client.send(output + pop3.END)
        self._mid_reply = False
        self._fetch.record(delivery)

    async def _judge(self, uid: str | None, opening: bytes, prefix: bytes | None) -> Delivery:
        """With no `prefix`, `opening` is the whole message."""
        ahead, self._judged_ahead = self._judged_ahead, None
        if ahead and ahead[0] == (uid, opening):
            return ahead[1]
        if prefix is None:
            prefix = cut_prefix(pop3.unstuff(opening), whole=True) or b""
        return self._fetch.judge(uid, prefix)

    async def _judge_ahead(self) -> None:
        """Judges the next message while the client is busy with the last."""
        if self._read_ahead and (upcoming := self._read_ahead.window.upcoming()):
            self._judged_ahead = upcoming, await self._judge(*upcoming, None)


async def _read_opening(body: AsyncIterator[bytes]) -> tuple[bytes, bytes | None]:
    """The start of a long message with its prefix, or the whole of a short one with None."""
    opening = bytearray()
    enough = _FIRST_CUT
    async for block in body:
        opening += block
        if len(opening) >= enough:
            data = bytes(opening)
            if (prefix := cut_prefix(pop3.unstuff(data), whole=False)) is not None:
                return data, prefix
            enough = 2 * len(data)  # so that a trickling server costs linear time
    return bytes(opening), None
