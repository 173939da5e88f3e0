"""One connection to a mail server: lines out, status lines and blocks of data in."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator

from popfilter import pop3
from popfilter.models import PopfilterError
from popfilter.remote.errors import AccountError, ServerError
from popfilter.text import printable

log = logging.getLogger(__name__)

_BLOCK = 256 * 1024
_QUOTED = 300  # characters of a server's reply that an error repeats


class SilenceError(ServerError):
    """The server did not answer in time."""


class RefusedError(AccountError):
    """The server said no. The mail client gets `status`, in the server's own words."""

    def __init__(self, sentence: str, status: bytes, setting: str | None = None) -> None:
        super().__init__(sentence, setting)
        self.status = status


class Connection:
    def __init__(
        self, transport: asyncio.Transport, reader: asyncio.StreamReader, host: str, timeout: float
    ) -> None:
        self.host = host
        self.encrypted = False
        self._transport = transport
        self._stream = reader
        self._timeout = timeout
        self._reader = pop3.Reader(pop3.MAX_STATUS)
        self._unsent: list[bytes] = []
        self._secrets: list[bytes] = []

    @classmethod
    async def open(cls, host: str, port: int, patience: float) -> "Connection":
        reader = asyncio.StreamReader(_BLOCK)
        transport, _ = await asyncio.get_running_loop().create_connection(
            lambda: asyncio.StreamReaderProtocol(reader), host, port, happy_eyeballs_delay=0.25
        )
        return cls(transport, reader, host, patience)

    @property
    def peer(self) -> str:
        return str((self._transport.get_extra_info("peername") or [""])[0])

    async def start_tls(self, context: ssl.SSLContext) -> None:
        """TLS gets a reader of its own, so that no earlier byte can pass as protected."""
        unprotected, self._stream = self._stream, asyncio.StreamReader(_BLOCK)
        if not self._reader.pending:
            protocol = asyncio.StreamReaderProtocol(self._stream)
            transport = await asyncio.get_running_loop().start_tls(
                self._transport,
                protocol,
                context,
                server_hostname=self.host,
                ssl_handshake_timeout=self._timeout,
            )
            if transport is None:
                raise ConnectionResetError
            protocol.connection_made(transport)
            self._transport, self.encrypted = transport, True
        unprotected.feed_eof()
        if self._reader.pending or not unprotected.at_eof():
            raise ServerError(
                f"{self.host} sent unprotected data where TLS should begin, so someone may be "
                "tampering with the connection; check the port, or try another network.",
                "port",
            )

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
        if any(byte in line + secret for byte in b"\r\n\0"):
            raise PopfilterError("Take the line break or NUL out of the user name or password.")
        self.hide(secret)
        if log.isEnabledFor(logging.DEBUG):
            log.debug("to %s: %s%s", self.host, self.quote(line), "***" if secret else "")
        self._unsent.append(line + secret + pop3.CRLF)

    def flush(self) -> None:
        # A write to a dead connection needs no error of its own: the read that follows fails.
        if self._unsent and not self._transport.is_closing():
            self._transport.write(b"".join(self._unsent))
        self._unsent.clear()

    async def ask(self, line: bytes, secret: bytes = b"", *, challenge: bool = False) -> bytes:
        self.queue(line, secret)
        self.flush()
        return await self.status(challenge=challenge)

    async def status(self, *, challenge: bool = False) -> bytes:
        """The next status line, or with `challenge` a SASL one too."""
        deadline = None
        try:
            while (line := self._reader.line()) is None:
                deadline = deadline or self._deadline()
                await self._receive(deadline)
        except pop3.ProtocolError:
            line = b""
        if not (pop3.is_ok(line) or pop3.is_error(line) or (challenge and line[:1] == b"+")):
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

    def close(self) -> None:
        """Drops the connection with no QUIT, so the server deletes nothing."""
        self._transport.abort()

    def _deadline(self) -> float:
        return asyncio.get_running_loop().time() + self._timeout

    async def _receive(self, deadline: float) -> None:
        try:
            async with asyncio.timeout_at(deadline):
                data = await self._stream.read(_BLOCK)
        except TimeoutError:
            raise SilenceError(
                f"{self.host} did not answer within {self._timeout:g} seconds; try again.",
                in_config="To wait longer, raise timeout under [proxy].",
            ) from None
        except OSError:
            data = b""
        if not data:
            raise ServerError(f"{self.host} closed the connection; try again later.")
        self._reader.feed(data)
