"""Logs in to a mail server in two steps, as the mail client does: the user, then the secret."""

import base64
import hashlib
import re

from msgspec.structs import replace

from popfilter import pop3
from popfilter.config import Account, Settings
from popfilter.remote.errors import AccountError
from popfilter.remote.pop3.connection import Connection, RefusedError
from popfilter.remote.pop3.dial import dial
from popfilter.remote.pop3.mailbox import Mailbox

# Only ASCII: a server that may choose any bytes can learn the password (CVE-2007-1558).
_TIMESTAMP = re.compile(rb"<[!-;=?-~]+@[!-;=?-~]+>")


class Login:
    def __init__(self, account: Account, connection: Connection, greeting: bytes) -> None:
        self.account = account
        self.connection = connection
        self.greeting = greeting
        self.mailbox = Mailbox(connection)

    @classmethod
    async def begin(
        cls, settings: Settings, account: Account, own_greeting: bytes = b""
    ) -> "Login":
        """Connects and names the user. A server that greets with `own_greeting` is ourselves."""
        login = cls(account, *await dial(settings, account))
        try:
            if login.greeting == own_greeting:
                raise AccountError(
                    "That login points back at popfilter; name your provider's mail server in it.",
                    "port",
                )
            if await login._name_user():
                return login
        except BaseException:
            login.connection.close()
            raise
        login.connection.close()
        return await cls.begin(settings, replace(account, tls="stls"), own_greeting)

    async def _name_user(self) -> bool:
        """False if a server on this machine wants TLS first, as a mail bridge may."""
        if self.account.oauth_client_id:
            return True
        if self.account.apop:
            self.timestamp()
            return True
        status = await self.connection.ask(b"USER " + self.account.user.encode())
        if not (pop3.is_ok(status) or self.connection.encrypted) and self.account.tls == "auto":
            await self.mailbox.learn_capabilities()
            if "STLS" in self.mailbox.capabilities:
                return False
        self._accepted(status)
        return True

    async def with_password(self, password: bytes) -> bytes:
        """The server's reply to a good login."""
        if not self.account.apop:
            return self._accepted(await self.connection.ask(b"PASS ", password))
        digest = hashlib.md5(self.timestamp() + password, usedforsecurity=False).hexdigest()
        command = b"APOP %b " % self.account.user.encode()
        return self._accepted(await self.connection.ask(command, digest.encode()))

    async def with_token(self, token: str) -> bytes:
        connection = self.connection
        connection.hide(token.encode())
        response = f"user={self.account.user}\x01auth=Bearer {token}\x01\x01".encode()
        # A token is too long to share the line with its command (RFC 5034, section 4).
        status = await connection.ask(b"AUTH XOAUTH2", challenge=True)
        if _is_challenge(status):
            status = await connection.ask(b"", base64.b64encode(response), challenge=True)
        if _is_challenge(status):
            status = await connection.ask(b"")
        # The mail client knows its own password, but must not learn the token.
        return self._accepted(connection.masked(status))

    def timestamp(self) -> bytes:
        if not (found := _TIMESTAMP.search(self.greeting)):
            raise AccountError(
                f"{self.account.host} does not offer APOP; turn it off for this account.",
                "apop",
                "That is apop in the configuration, or :apop after the user name.",
            )
        return found[0]

    def _accepted(self, status: bytes) -> bytes:
        if not pop3.is_ok(status):
            words = self.connection.quote(status[4:]).strip(" .") or "no reason given"
            raise RefusedError(
                f"{self.account.host} refused the login ({words}); check the user name and "
                "password, and that POP is turned on for the mailbox.",
                status,
                "password",
            )
        return status


def _is_challenge(status: bytes) -> bool:
    return not (pop3.is_ok(status) or pop3.is_error(status))
