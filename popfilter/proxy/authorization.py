"""A session up to a good login: POP3's AUTHORIZATION state."""

import logging
import re

from popfilter import pop3
from popfilter.config import Account
from popfilter.models import PopfilterError
from popfilter.proxy.client import Client, ClientGoneError
from popfilter.proxy.user_name import find_account
from popfilter.remote.errors import AccountError, ServerError
from popfilter.remote.pop3.connection import RefusedError
from popfilter.remote.pop3.login import Login
from popfilter.service.accounts.logins import Accounts
from popfilter.service.delivery.fetch import Deliveries

log = logging.getLogger(__name__)

MAX_COMMANDS = 50  # before a good login

_HTTP_REQUEST = re.compile(rb"\S+ HTTP/\d")
# The server is unknown until USER, and Thunderbird never fetches if an advertised UIDL fails.
OWN_CAPABILITIES = {name: name.encode() for name in ("USER", "PIPELINING", "RESP-CODES")}
_USE_USER = "Log in with USER and PASS, which a mail client may call a normal password."
_REFUSALS = {
    "STLS": "STLS is not offered: turn it off in your mail client, since popfilter itself makes "
    "the TLS connection to your provider.",
    "PASS": "Send USER first.",
}


class Authorization:
    def __init__(
        self, client: Client, deliveries: Deliveries, accounts: Accounts, greeting: bytes
    ) -> None:
        self._client = client
        self._deliveries = deliveries
        self._accounts = accounts
        self._greeting = greeting
        self._login: Login | None = None

    async def run(self) -> Login:
        """The logged-in server, which stays this object's to `close`."""
        await self._client.reply(self._greeting)
        for _ in range(MAX_COMMANDS):
            verb, argument = await self._client.command()
            # Any other line may be a password that was sent out of turn.
            known = verb in ("USER", "PASS", "CAPA", "QUIT", "STLS", "AUTH", "APOP")
            log.debug("from the client: %s", verb if known else "(another command)")
            if verb == "PASS" and self._login:
                if await self._pass(self._login, argument):
                    return self._login
            elif verb != "PASS" and _HTTP_REQUEST.match(argument):
                raise ClientGoneError("it sent an HTTP request, as any web page can")
            elif verb == "USER":
                await self._user(argument)
            elif verb == "CAPA":
                await self._client.send(pop3.capability_list(OWN_CAPABILITIES.values()))
            elif verb == "QUIT":
                await self._client.reply(b"+OK Goodbye.")
                raise ClientGoneError("it quit")
            else:
                await self._client.reply(pop3.error(_REFUSALS.get(verb, _USE_USER)))
        raise ClientGoneError("it sent too many commands without logging in")

    def close(self) -> None:
        if self._login:
            self._login.mailbox.pipeline.close()
            self._login = None

    async def _user(self, name: bytes) -> None:
        # All that can fail is tried now: Thunderbird shows an error to USER, but not one to PASS.
        self.close()
        await self._deliveries.refresh()
        account = None
        try:
            login = name.strip().decode(errors="surrogateescape")
            account = find_account(login, self._deliveries.settings.current)
            self._login = await self._accounts.connect(account, self._greeting)
        except PopfilterError as error:
            await self._refuse(account, error, "SYS/PERM")
        else:
            await self._client.reply(b"+OK Send the password.")

    async def _pass(self, login: Login, password: bytes) -> bool:
        try:
            status = await self._accounts.log_in(login, password)
        except PopfilterError as error:
            self.close()
            await self._refuse(login.account, error, "AUTH")
            return False
        await self._client.reply(status)
        return True

    async def _refuse(self, account: Account | None, error: PopfilterError, code: str) -> None:
        if account:
            # The web UI shows this, and its forms have no keys of the configuration.
            plain = error.plain if isinstance(error, AccountError) else str(error)
            self._deliveries.report(account, plain)
        else:
            log.warning("A login was refused. %s", error)
        if isinstance(error, RefusedError):
            await self._client.reply(error.status)
        else:
            code = "SYS/TEMP" if isinstance(error, ServerError) else code
            await self._client.reply(pop3.error(f"[{code}] {error}"))
