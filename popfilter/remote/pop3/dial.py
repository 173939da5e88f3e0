"""Reaches a mail server, with verified TLS wherever the rules call for it."""

import asyncio
import socket
import ssl
import sys
from pathlib import Path

from popfilter import pop3
from popfilter.config import Account, Settings, is_loopback
from popfilter.models import PopfilterError
from popfilter.remote.pop3.connection import Connection, RefusedError, ServerError, SilenceError

TLS_PORT = 995
PLAIN_PORT = 110
# Short enough to try both ports before a mail client gives up.
_CONNECT_SECONDS = 20.0


class Dialer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # Loading authorities takes tens of milliseconds, so it is done once, and in a thread.
        self._contexts: dict[tuple[Path, int] | None, ssl.SSLContext] = {}
        self._loading = asyncio.Lock()

    async def dial(self, account: Account) -> tuple[Connection, bytes]:
        """A connection that is fit to carry a password, and the server's greeting."""
        connection, port = await self._connect(account)
        try:
            if account.tls == "implicit" or (account.tls == "auto" and port == TLS_PORT):
                await self._secure(connection, account, port)
            greeting = await _greeting(connection, account, port)
            if not pop3.is_ok(greeting):
                raise RefusedError(
                    f"{account.host} turned the connection away ({connection.quote(greeting)}); "
                    "try again later.",
                    greeting,
                )
            if not (connection.encrypted or _may_stay_clear(account, connection)):
                await self._upgrade(connection, account, port)
        except BaseException:
            connection.close()
            raise
        return connection, greeting

    async def _connect(self, account: Account) -> tuple[Connection, int]:
        usual = {"auto": [TLS_PORT, PLAIN_PORT], "implicit": [TLS_PORT]}
        ports = [account.port] if account.port else usual.get(account.tls, [PLAIN_PORT])
        timeout = self._settings.current.proxy.timeout
        for port in ports:
            try:
                async with asyncio.timeout(min(timeout, _CONNECT_SECONDS)):
                    return await Connection.open(account.host, port, timeout), port
            except (socket.gaierror, UnicodeError):
                raise ServerError(
                    f"The name {account.host} does not resolve; check its spelling and that "
                    "this computer is online."
                ) from None
            except OSError as error:
                reason = _reason(error)
        raise ServerError(
            f"Cannot connect to {account.host} on port {' or '.join(map(str, ports))} "
            f"({reason}); check the server's name and port, and any firewall."
        )

    async def _upgrade(self, connection: Connection, account: Account, port: int) -> None:
        if not pop3.is_ok(await connection.ask(b"STLS")):
            raise PopfilterError(
                f"{account.host} offers no TLS on port {port}, so the password was not sent; use "
                'port 995, or set tls = "none" for this account in the configuration to send it '
                "in clear."
            )
        await self._secure(connection, account, port)

    async def _secure(self, connection: Connection, account: Account, port: int) -> None:
        context = await self._context(account)
        try:
            await connection.start_tls(context)
        except ssl.SSLCertVerificationError as error:
            reason = connection.quote(str(error.verify_message).rstrip(".").encode())
            raise PopfilterError(
                f"The certificate of {account.host} cannot be trusted ({reason}); check the "
                "server's name, or name its authority in this account's ca_file."
            ) from None
        except OSError as error:
            raise ServerError(
                f"TLS with {account.host} on port {port} failed ({_reason(error)}); check that "
                "this is the right port, and whether it takes TLS from the start or STLS."
            ) from None

    async def _context(self, account: Account) -> ssl.SSLContext:
        path = self._settings.resolve(account.ca_file) if account.ca_file else None
        try:
            key = (path, path.stat().st_mtime_ns) if path else None
            async with self._loading:
                if key not in self._contexts:
                    self._contexts[key] = await asyncio.to_thread(_verifying_context, path)
        except OSError:
            raise PopfilterError(
                f"Cannot read certificates from {path}; point ca_file at a PEM file."
            ) from None
        return self._contexts[key]


async def _greeting(connection: Connection, account: Account, port: int) -> bytes:
    if connection.encrypted or account.tls != "auto" or port == PLAIN_PORT:
        return await connection.status()
    # A server that expects TLS from the start says nothing until it gets it.
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            return await connection.status()
    except (TimeoutError, SilenceError):
        raise ServerError(
            f"{account.host} sent no greeting on port {port}; if that port takes TLS from the "
            'start, add :ssl to the user name, or set tls = "implicit" for the account.'
        ) from None


def _verifying_context(ca_file: Path | None) -> ssl.SSLContext:
    # Elsewhere the system's store is OpenSSL's, which truststore would load for each connection.
    if ca_file is None and sys.platform in ("win32", "darwin"):
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return ssl.create_default_context(cafile=ca_file)


def _may_stay_clear(account: Account, connection: Connection) -> bool:
    if account.tls != "auto" or account.ca_file:
        return account.tls == "none"
    # The name counts too: a forged DNS answer could point any other at this machine.
    return is_loopback(account.host) and is_loopback(connection.peer)


def _reason(error: OSError) -> str:
    if isinstance(error, ssl.SSLError):
        return (error.reason or "no reason given").lower().replace("_", " ")
    if isinstance(error, TimeoutError | ConnectionAbortedError):
        return "no answer"
    if isinstance(error, ConnectionRefusedError):
        return "connection refused"
    return "it hung up" if isinstance(error, ConnectionError) else "it is out of reach"
