"""The connection to one mail client."""

import asyncio
import ssl
from collections.abc import Iterator
from contextlib import suppress

from popfilter import pop3

LOGIN_SECONDS = 180.0  # the user may be typing a password
IDLE_SECONDS = 600.0  # the least that RFC 1939 allows
_HANDSHAKE_SECONDS = 30.0
_MOST_AHEAD = 16 * 1024  # bytes of commands


class ClientGoneError(Exception):
    """The client hung up, stalled, or is not a mail client."""


class Client:
    def __init__(self, stream: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.patience = LOGIN_SECONDS
        self.mid_reply = False  # so that an error cannot be told, and only hanging up is left
        self._stream = stream
        self._writer = writer
        self._reader = pop3.Reader(pop3.MAX_COMMAND)
        # TLS has one buffer above this transport, and this one has its own.
        self._socket = writer.transport
        self._socket.set_write_buffer_limits(0)

    async def start_tls(self, context: ssl.SSLContext) -> None:
        try:
            await self._writer.start_tls(context, ssl_handshake_timeout=_HANDSHAKE_SECONDS)
        except OSError:
            raise ClientGoneError("the TLS handshake failed") from None

    async def command(self) -> tuple[str, bytes]:
        """The next verb and its argument."""
        try:
            if (line := self._reader.line()) is not None:
                await asyncio.sleep(0)  # a pipelining client must not keep the others waiting
                return pop3.split_command(line)
            async with asyncio.timeout(self.patience):
                while line is None:
                    if not (data := await self._stream.read(pop3.MAX_COMMAND)):
                        raise ClientGoneError("it hung up")
                    self._reader.feed(data)
                    line = self._reader.line()
            return pop3.split_command(line)
        except pop3.ProtocolError:
            await self.reply(pop3.error(f"A command may take {pop3.MAX_COMMAND} bytes at most."))
            raise ClientGoneError("a command was too long") from None
        except OSError as error:
            raise ClientGoneError(_reason(error)) from None

    def pipelined(self) -> Iterator[tuple[str, bytes]]:
        """The commands that have come already, and that `command` will give next."""
        return map(pop3.split_command, self._reader.lines_ahead() if self._reader.pending else ())

    async def receive_more(self) -> bool:
        """Waits for `pipelined` to grow. False if it will not; `command` then finds out why."""
        if self._reader.pending < _MOST_AHEAD:
            with suppress(OSError):
                self._reader.feed(data := await self._stream.read(pop3.MAX_COMMAND))
                return bool(data)
        return False

    async def reply(self, status: bytes) -> None:
        await self.send(pop3.one_line(status))

    async def send(self, data: bytes) -> None:
        """Returns once every byte has left our buffers for the socket.

        So by the time that QUIT is read, no mail that it would delete is still in the proxy.
        """
        if not self._closing():
            self._writer.write(data)
        try:
            if self._unsent():
                async with asyncio.timeout(self.patience):
                    await self._writer.drain()
                    # Under TLS, drain() does not wait for the lower buffer, and nothing else does.
                    while self._unsent():  # noqa: ASYNC110
                        await asyncio.sleep(0.002)
        except OSError as error:
            raise ClientGoneError(_reason(error)) from None
        if self._closing():
            raise ClientGoneError("it hung up")

    def close(self) -> None:
        if self._unsent():
            self._socket.abort()
        else:
            self._writer.close()
            self._socket.close()  # without waiting for the client's half of a TLS shutdown

    def _closing(self) -> bool:
        return self._socket.is_closing() or self._writer.is_closing()

    def _unsent(self) -> bool:
        if self._socket.is_closing():
            return False
        return bool(
            self._socket.get_write_buffer_size() or self._writer.transport.get_write_buffer_size()
        )


def _reason(error: OSError) -> str:
    return "it was silent too long" if isinstance(error, TimeoutError) else "it hung up"
