"""Reaches a POP3 server, with verified TLS wherever the rules call for it."""

import asyncio

from popfilter import pop3
from popfilter.config import Account, Settings
from popfilter.remote import tls
from popfilter.remote.pop3.connection import Connection, RefusedError, SilenceError
from popfilter.remote.stream import connect

TLS_PORT = 995
PLAIN_PORT = 110


async def dial(settings: Settings, account: Account) -> tuple[Connection, bytes]:
    """A connection that is fit to carry a password, and the server's greeting."""
    patience = settings.current.proxy.timeout
    stream, port = await connect(account, TLS_PORT, PLAIN_PORT, patience)
    connection = Connection(stream, patience)
    try:
        if tls.from_the_start(account, port, TLS_PORT):
            await _secure(connection, settings, account, port)
        greeting = await _greeting(connection, account, port)
        if not pop3.is_ok(greeting):
            raise RefusedError(
                f"{account.host} turned the connection away ({connection.quote(greeting)}); "
                "try again later.",
                greeting,
            )
        if not (connection.encrypted or tls.may_stay_clear(account, stream.peer)):
            if not pop3.is_ok(await connection.ask(b"STLS")):
                raise tls.not_offered(account, port, TLS_PORT)
            await _secure(connection, settings, account, port)
    except BaseException:
        connection.close()
        raise
    return connection, greeting


async def _secure(connection: Connection, settings: Settings, account: Account, port: int) -> None:
    context = await asyncio.to_thread(tls.verifying_context, settings, account)
    try:
        await connection.start_tls(context)
    except OSError as error:
        raise tls.handshake_failed(account, port, error) from None


async def _greeting(connection: Connection, account: Account, port: int) -> bytes:
    if connection.encrypted or account.tls != "auto" or port == PLAIN_PORT:
        return await connection.status()
    try:
        async with asyncio.timeout(tls.CONNECT_SECONDS):
            return await connection.status()
    except (TimeoutError, SilenceError):
        raise tls.no_greeting(account, port) from None
