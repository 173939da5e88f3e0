"""One connection to a mail server: lines out, status lines and blocks of data in."""

import asyncio
import logging
import re
import ssl
from collections.abc import AsyncIterator

from popfilter import pop3
from popfilter.models import PopfilterError
from popfilter.remote.errors import AccountError, ServerError
from popfilter.remote.pop3.link import Link
from popfilter.remote.pop3.listing import MAX_LISTING
from popfilter.remote.stream import ServerStream
from popfilter.text import printable

log = logging.getLogger(__name__)

_NOT_IN_LINES = re.compile(rb"[\r\n\0]")
_QUOTED = 300  # characters of a server's reply that an error repeats


class SilenceError(ServerError):
    """The server did not answer in time."""


class RefusedError(AccountError):
    """The server said no. The mail client gets `status`, in the server's own words."""

    def __init__(self, sentence: str, status: bytes, setting: str | None = None) -> None:
        super().__init__(sentence, setting)
        self.status = status


class Connection:
    def __init__(self, stream: ServerStream, timeout: float) -> None:
        self.host = stream.host
        self.link = Link()
        self.overrun = bytearray()
        self._may_overrun = False
        self._stream = stream
        self._timeout = timeout
        self._reader = pop3.Reader(pop3.MAX_STATUS)
        self._unsent: list[bytes] = []
        self._secrets: list[bytes] = []

    @property
    def encrypted(self) -> bool:
        return self._stream.encrypted

    async def start_tls(self, context: ssl.SSLContext) -> None:
        await self._stream.start_tls(context, self._timeout, unread=self._reader.pending > 0)

    def allow_overrun(self) -> None:
        """If the last reply goes on for more lines, the next `status` puts them in `overrun`."""
        self._may_overrun = True
        self.overrun.clear()

    def hide(self, secret: bytes) -> None:
        """Keeps `secret` out of the log and of errors, even if the server repeats it."""
        if secret:
            self._secrets.append(secret)

    def masked(self, line: bytes) -> bytes:
        for secret in self._secrets:
            line = line.replace(secret, b"***")
        return line

    def quote(self, line: bytes) -> str:
        """A line of the dialogue, fit to be shown."""
        return printable(self.masked(line).decode(errors="replace")[:_QUOTED])

    def queue(self, line: bytes, secret: bytes = b"") -> None:
        """Holds `line`, followed by `secret`, for the next flush."""
        if _NOT_IN_LINES.search(line + secret):
            raise PopfilterError("Take the line break or NUL out of the user name or password.")
        self.hide(secret)
        if log.isEnabledFor(logging.DEBUG):
            log.debug("to %s: %s%s", self.host, self.quote(line), "***" if secret else "")
        self._unsent.append(line + secret + pop3.CRLF)
        self.link.line_queued()

    def flush(self) -> None:
        if self._unsent:
            self._stream.write(b"".join(self._unsent))
            self.link.flushed()
            self._unsent.clear()

    async def ask(self, line: bytes, secret: bytes = b"", *, challenge: bool = False) -> bytes:
        self.queue(line, secret)
        self.flush()
        return await self.status(challenge=challenge)

    async def status(self, *, challenge: bool = False) -> bytes:
        """The next status line, or with `challenge` a SASL one too."""
        self.link.next_reply()
        room, self._may_overrun = MAX_LISTING * self._may_overrun, False
        while not (
            pop3.is_ok(line := await self._line())
            or pop3.is_error(line)
            or (challenge and line[:1] == b"+")
        ):
            if line and len(self.overrun) < room:
                self.overrun += line + pop3.CRLF
                continue
            # The line is not shown, because it may be part of a message.
            raise ServerError(
                f"{self.host} answered with something that is not POP3; check the server's name "
                "and port.",
                "port",
            )
        if log.isEnabledFor(logging.DEBUG):
            log.debug("from %s: %s", self.host, self.quote(line))
        return line

    async def blocks(self) -> AsyncIterator[bytes]:
        """The data of a multi-line reply, dot-stuffed and without the closing dot."""
        while True:
            block, done = self._reader.data()
            if block:
                yield block
            if done:
                return
            await self._receive(self._deadline())

    def unread(self) -> pop3.Reader:
        """What has come and is still to be read. Reading it here changes nothing."""
        return self._reader.copy()

    def close(self) -> None:
        """Drops the connection with no QUIT, so the server deletes nothing."""
        self._stream.close()

    def _deadline(self) -> float:
        return asyncio.get_running_loop().time() + self._timeout

    async def _line(self) -> bytes:
        """Empty if it is too long."""
        deadline = None
        try:
            while (line := self._reader.line()) is None:
                deadline = deadline or self._deadline()
                await self._receive(deadline, for_status=True)
        except pop3.ProtocolError:
            return b""
        return line

    async def _receive(self, deadline: float, *, for_status: bool = False) -> None:
        self.link.begin_wait()
        try:
            async with asyncio.timeout_at(deadline):
                data = await self._stream.read()
        except TimeoutError:
            raise SilenceError(
                f"{self.host} did not answer within {self._timeout:g} seconds; try again.",
                in_config="To wait longer, raise timeout under [proxy].",
            ) from None
        self.link.end_wait(len(data), for_status=for_status)
        self._reader.feed(data)
