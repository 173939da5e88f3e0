"""The bytes to and from a mail server, in clear or under TLS."""

import asyncio
import socket
import ssl

from popfilter.config import Account
from popfilter.remote import tls
from popfilter.remote.errors import ServerError

_BLOCK = 256 * 1024


class ServerStream:
    def __init__(self, transport: asyncio.Transport, reader: asyncio.StreamReader, host: str):
        self.host = host
        self.encrypted = False
        self._transport = transport
        self._reader = reader

    @classmethod
    async def open(cls, host: str, port: int) -> "ServerStream":
        reader = asyncio.StreamReader(_BLOCK)
        transport, _ = await asyncio.get_running_loop().create_connection(
            lambda: asyncio.StreamReaderProtocol(reader), host, port, happy_eyeballs_delay=0.25
        )
        return cls(transport, reader, host)

    @property
    def peer(self) -> str:
        return str((self._transport.get_extra_info("peername") or [""])[0])

    async def start_tls(self, context: ssl.SSLContext, patience: float, *, unread: bool) -> None:
        """TLS gets a reader of its own, so that no earlier byte can pass as protected.

        `unread` says that the caller holds bytes that it has not parsed.
        """
        unprotected, self._reader = self._reader, asyncio.StreamReader(_BLOCK)
        if not unread:
            protocol = asyncio.StreamReaderProtocol(self._reader)
            transport = await asyncio.get_running_loop().start_tls(
                self._transport,
                protocol,
                context,
                server_hostname=self.host,
                ssl_handshake_timeout=patience,
            )
            if transport is None:
                raise ConnectionResetError
            protocol.connection_made(transport)
            self._transport, self.encrypted = transport, True
        unprotected.feed_eof()
        if unread or not unprotected.at_eof():
            raise ServerError(
                f"{self.host} sent unprotected data where TLS should begin, so someone may be "
                "tampering with the connection; check the port, or try another network.",
                "port",
            )

    def write(self, data: bytes) -> None:
        # A write to a dead connection needs no error of its own: the read that follows fails.
        if not self._transport.is_closing():
            self._transport.write(data)

    async def read(self) -> bytes:
        try:
            data = await self._reader.read(_BLOCK)
        except OSError:
            data = b""
        if not data:
            raise ServerError(f"{self.host} closed the connection; try again later.")
        return data

    def close(self) -> None:
        self._transport.abort()


async def connect(
    account: Account, tls_port: int, plain_port: int, patience: float
) -> tuple[ServerStream, int]:
    """A stream that is still in clear, and the port that took it."""
    ports = tls.ports_to_try(account, tls_port, plain_port)
    for port in ports:
        try:
            async with asyncio.timeout(min(patience, tls.CONNECT_SECONDS)):
                return await ServerStream.open(account.host, port), port
        except (OSError, UnicodeError) as error:
            failure = tls.cannot_connect(account, ports, error)
            if isinstance(error, socket.gaierror):
                break
    raise failure
