"""Reaches an IMAP server, with verified TLS wherever the rules call for it, and logs in."""

import asyncio
import base64
import re

from popfilter.config import Account, Settings
from popfilter.remote import tls
from popfilter.remote.errors import AccountError, ServerError
from popfilter.remote.imap.connection import ImapConnection, NotImapError, Reply, quoted
from popfilter.remote.imap.session import ImapSession
from popfilter.remote.stream import connect

TLS_PORT = 993
PLAIN_PORT = 143

# RFC 5530's codes, and the words in which Microsoft and Gmail say that the password was right.
_TEMPORARY = re.compile(
    rb"\[(?:UNAVAILABLE|INUSE|LIMIT|SERVERBUG)\]|authenticated but not connected"
    rb"|too many simultaneous|exceeded command or bandwidth",
    re.IGNORECASE,
)


class LoginRefusedError(AccountError):
    """Trying again with the same password may get the account locked."""


async def log_in(settings: Settings, account: Account, secret: str) -> ImapSession:
    """`secret` is the password, or for OAuth the access token. The caller closes the result."""
    patience = settings.current.proxy.timeout
    stream, port = await connect(account, TLS_PORT, PLAIN_PORT, patience)
    connection = ImapConnection(stream, patience)
    try:
        offered = await _negotiate(connection, settings, account, port)
        reply = await _authenticate(connection, account, secret, offered)
        if not reply.ok:
            raise _refusal(connection, account, reply)
        # Microsoft lists MOVE only now.
        return ImapSession(connection, await _capabilities(connection))
    except BaseException:
        connection.stream.close()
        raise


async def _negotiate(
    connection: ImapConnection, settings: Settings, account: Account, port: int
) -> frozenset[str]:
    """Makes the connection fit to carry a password. Gives what the server then offers."""
    stream = connection.stream
    if tls.from_the_start(account, port, TLS_PORT):
        await _secure(connection, settings, account, port)
    try:
        async with asyncio.timeout(None if stream.encrypted else tls.CONNECT_SECONDS):
            greeting = await connection.receive()
    except TimeoutError:
        raise tls.no_greeting(account, port) from None
    # PREAUTH is refused too: it rules out STARTTLS, and may open somebody else's mailbox.
    if (greeting.tag, greeting.kind) != (b"*", "OK"):
        raise NotImapError(account.host)
    offered = await _capabilities(connection)
    wants_tls = "LOGINDISABLED" in offered and "STARTTLS" in offered and account.tls == "auto"
    if stream.encrypted or (tls.may_stay_clear(account, stream.peer) and not wants_tls):
        return offered
    if not (await connection.replies([b"STARTTLS"]))[0].ok:
        raise tls.not_offered(account, port, TLS_PORT)
    await _secure(connection, settings, account, port)
    return await _capabilities(connection)


async def _secure(
    connection: ImapConnection, settings: Settings, account: Account, port: int
) -> None:
    context = await asyncio.to_thread(tls.verifying_context, settings, account)
    try:
        await connection.stream.start_tls(
            context, connection.patience, unread=connection.reader.pending
        )
    except OSError as error:
        raise tls.handshake_failed(account, port, error) from None


async def _capabilities(connection: ImapConnection) -> frozenset[str]:
    reply = await connection.ask(b"CAPABILITY", "say what it can do")
    words = b" ".join(response.text for response in reply.all("CAPABILITY"))
    return frozenset(words.decode("latin-1").upper().split())


async def _authenticate(
    connection: ImapConnection, account: Account, secret: str, offered: frozenset[str]
) -> Reply:
    user, password = account.user.encode(), secret.encode(errors="replace")
    if any(byte in password for byte in b"\r\n\0"):
        raise AccountError("Take the line break or NUL out of the password.", "password")
    if account.oauth_client_id:
        mechanism, message = b"XOAUTH2", b"user=%b\1auth=Bearer %b\1\1" % (user, password)
    else:
        mechanism, message = b"PLAIN", b"\0%b\0%b" % (user, password)
    encoded = base64.b64encode(message)
    connection.hide(encoded, quoted(password), password)
    if account.oauth_client_id or "AUTH=PLAIN" in offered:
        return await connection.converse(b"AUTHENTICATE " + mechanism, [encoded])
    if "LOGINDISABLED" in offered:
        raise AccountError(
            f"{account.host} takes no password on this connection; it may need TLS or OAuth.", "tls"
        )
    if (user + password).isascii():
        return await connection.converse(b"LOGIN %b %b" % (quoted(user), quoted(password)), [])
    literals = [b"%b {%d}" % (user, len(password)), password]
    return await connection.converse(b"LOGIN {%d}" % len(user), literals)


def _refusal(connection: ImapConnection, account: Account, reply: Reply) -> AccountError:
    words = connection.quote(reply.status.text)
    if _TEMPORARY.search(reply.status.text):
        return ServerError(f"{account.host} cannot open the mailbox just now ({words}).")
    check = "sign in again" if account.oauth_client_id else "check the user name and password"
    return LoginRefusedError(
        f"{account.host} refused the login ({words}); {check}, and see that IMAP is turned on "
        "for the mailbox.",
        "password",
    )
