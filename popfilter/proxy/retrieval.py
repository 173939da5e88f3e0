"""Answers RETR and TOP. A message makes one pass: its prefix is judged, and the rest streams."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable

from msgspec.structs import replace

from popfilter import pop3
from popfilter.mail.parts import AttachmentLister
from popfilter.mail.prefix import BODY_BYTES, BODY_LINES, cut_prefix
from popfilter.mail.splice import Splicer
from popfilter.models import Delivery
from popfilter.pop3 import Command
from popfilter.proxy.client import Client
from popfilter.proxy.judging_ahead import JudgingAhead
from popfilter.remote.pop3.pipeline import Reply
from popfilter.service.delivery.fetch import Fetch

FIRST_TOP = 4_800  # lines; of base64, they fill the prefix
_NEXT_CUT = 32 * 1024
_SIGN_OF_LIFE_SECONDS = 5.0


class Retriever:
    def __init__(
        self, client: Client, ask: Callable[[Command], Awaitable[Reply]], fetch: Fetch
    ) -> None:
        self.ahead = JudgingAhead(fetch)
        self._client = client
        self._ask = ask
        self._fetch = fetch

    async def deliver(self, command: Command) -> None:
        # A short TOP gets a longer one, and never a RETR, which would mark the message as read.
        asked = command
        if command.lines is not None and command.lines < BODY_LINES:
            asked = command._replace(lines=FIRST_TOP if command.lines <= FIRST_TOP else BODY_LINES)
        status, body, uid = await self._ask(asked)
        if body is None:
            await self._client.reply(status)
            return
        opening, prefix = await self._read_opening(body)
        if prefix is None and asked.lines == FIRST_TOP and opening.count(b"\n") >= FIRST_TOP:
            asked = command._replace(lines=BODY_LINES)
            if longer := (await self._ask(asked)).body:
                opening, prefix = await self._read_opening(body := longer)
        if prefix:
            (delivery,) = await self._fetch.judge([self._fetch.arrival(uid, prefix)])
        else:
            delivery = await self.ahead.delivery((uid, opening))
        trim = bytes if command.lines is None or asked is command else pop3.Top(command.lines).feed
        # Only a message that passes whole shows the attachments that lie beyond its prefix.
        lister = None
        if asked is command and (prefix or _may_pass_its_prefix(opening)):
            lister = _Lister(command.lines)
        await self._send(delivery, opening, body, trim, lister)
        self._fetch.record(replace(delivery, attachments=lister.close()) if lister else delivery)

    async def _read_opening(self, body: AsyncIterator[bytes]) -> tuple[bytes, bytes | None]:
        """The start of a long message with its prefix, or the whole of a short one with None."""
        blocks, size, enough = [], 0, BODY_BYTES
        clock = asyncio.get_running_loop().time
        quiet_since = clock()
        async for block in body:
            blocks.append(block)
            size += len(block)
            if size >= enough:
                data = b"".join(blocks)
                if (prefix := cut_prefix(pop3.unstuff(data), whole=False)) is not None:
                    return data, prefix
                blocks, enough = [data], size + _NEXT_CUT
            # On a slow link the prefix can take longer than a client waits in silence.
            if clock() - quiet_since > _SIGN_OF_LIFE_SECONDS:
                await self._client.send(b" " if self._client.mid_reply else b"+OK")
                self._client.mid_reply, quiet_since = True, clock()
        return b"".join(blocks), None

    async def _send(
        self,
        delivery: Delivery,
        opening: bytes,
        rest: AsyncIterator[bytes],
        trim: Callable[[bytes], bytes],
        lister: "_Lister | None",
    ) -> None:
        splicer = Splicer(self._fetch.stamp(delivery), pop3.CRLF)
        # The server's reply may count octets, which our fields have made wrong.
        status = b"+OK" * (not self._client.mid_reply) + b" Message follows.\r\n"
        output, ending = status + trim(splicer.feed(opening)), b""
        self._client.mid_reply = True
        if lister:
            lister.feed(opening)
        async for block in rest:
            ending = (ending + output[-2:])[-2:]
            await self._client.send(output)
            output = trim(splicer.feed(block))
            if lister:
                lister.feed(block)
        output += trim(splicer.close())
        if not (ending + output[-2:]).endswith(pop3.CRLF):
            output += pop3.CRLF  # TOP's last line ended in a bare LF
        await self._client.send(output + pop3.END)
        self._client.mid_reply = False


class _Lister:
    """Lists nothing if a TOP of so many lines may have cut the message short."""

    def __init__(self, lines: int | None) -> None:
        self._lister, self._lines = AttachmentLister(), lines

    def feed(self, block: bytes) -> None:
        self._lister.feed(block)
        if self._lines is not None:
            self._lines -= block.count(b"\n")

    def close(self) -> tuple[str, ...]:
        return self._lister.close() if self._lines is None or self._lines > 0 else ()


def _may_pass_its_prefix(stuffed: bytes) -> bool:
    return len(stuffed) > BODY_LINES and cut_prefix(stuffed, whole=False) is not None
