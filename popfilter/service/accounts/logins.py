"""Logging in to the user's mailboxes, with a password or with an OAuth grant."""

import asyncio
import logging
import time
from collections import defaultdict
from pathlib import Path

from popfilter.config import Account, Settings
from popfilter.models import PopfilterError
from popfilter.pop3 import Command
from popfilter.remote.oauth import Authority
from popfilter.remote.pop3.connection import RefusedError, ServerError
from popfilter.remote.pop3.dial import Dialer
from popfilter.remote.pop3.login import Login
from popfilter.remote.token_file import Grant, TokenFile, Tokens
from popfilter.service.accounts.oauth_flow import SignIn
from popfilter.service.accounts.providers import MICROSOFT

__all__ = ["Accounts", "Grant", "SignIn"]

log = logging.getLogger(__name__)

_NO_GRANT = {Grant.MISSING: "has not been done yet", Grant.EXPIRED: "has expired"}
_TOKEN_MARGIN = 120  # seconds that an access token must still have to run


class Accounts:
    def __init__(self, settings: Settings) -> None:
        self.dialer = Dialer(settings)
        self._settings = settings
        # A refresh token is replaced when it is used, so two logins must not use it at once.
        self._refreshing: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def connect(self, account: Account, own_greeting: bytes = b"") -> Login:
        """Everything that can be done before the password comes. The caller closes the result."""
        if problem := self.grant_problem(account):
            raise PopfilterError(problem)
        return await Login.begin(self.dialer, account, own_greeting)

    async def log_in(self, login: Login, password: bytes) -> bytes:
        """The server's reply to a good login. With OAuth, `password` is the local one."""
        if not login.account.oauth_client_id:
            return await login.with_password(password)
        file = self._file(login.account)
        async with self._refreshing[file.path]:
            tokens = await self._fresh_tokens(login.account, file, password)
            try:
                return await login.with_token(tokens.access)
            except RefusedError:
                # The next login asks the authority, which knows whether the grant was revoked.
                await _save(file, Tokens(tokens.refresh), password)
                raise

    async def check_login(self, account: Account, password: str) -> int:
        """A real login that changes nothing and keeps no password. Gives the number of messages."""
        login = await self.connect(account)
        try:
            await self.log_in(login, password.encode(errors="replace"))
            reply = await login.mailbox.ask(Command("STAT"))
        finally:
            login.connection.close()
        if login.mailbox.count is None:
            raise ServerError(
                f"{account.host} took the login but did not open the mailbox "
                f"({login.connection.quote(reply.status)}); try again later."
            )
        return login.mailbox.count

    def grant(self, account: Account) -> Grant:
        """Whether an OAuth account is signed in, as far as is known without its password."""
        return self._file(account).grant if account.oauth_client_id else Grant.NOT_NEEDED

    def grant_problem(self, account: Account) -> str | None:
        """What to tell the user when the grant is missing or expired."""
        grant = self.grant(account)
        return self._sign_in_again(account, grant) if grant in _NO_GRANT else None

    async def begin_sign_in(self, name: str, *, device: bool = False) -> SignIn:
        """Starts to sign in a configured account. `device` is for a machine with no browser."""
        account = self._named(name)
        if not account.oauth_client_id:
            raise PopfilterError(
                f"The account {name} logs in with a password; to use OAuth, set its "
                "oauth_client_id."
            )
        sign_in = SignIn(Authority(self._settings, account), self._file(account), device=device)
        await sign_in.begun()
        return sign_in

    def save_microsoft_account(self, name: str, address: str | None, client_id: str | None) -> None:
        """Adds an OAuth account to the configuration, or changes the one that is there."""
        fields = {"user": address, "oauth_client_id": client_id}
        if name not in self._settings.current.accounts:
            if not (address and client_id):
                raise PopfilterError(
                    f"There is no account {name}; to set it up, give --address and --client-id."
                )
            fields = {"host": MICROSOFT.host, **fields}
        self._settings.update({("accounts", name, k): v for k, v in fields.items() if v})

    def forget(self, account: Account) -> None:
        """Deletes the tokens of an account that was removed, unless another name shares them."""
        file = self._file(account)
        if all(self._file(a).path != file.path for a in self._settings.current.accounts.values()):
            file.remove()

    def _named(self, name: str) -> Account:
        if name not in self._settings.current.accounts:
            raise PopfilterError(
                f"There is no account {name}; add [accounts.{name}] to {self._settings.path}."
            )
        return self._settings.current.accounts[name]

    async def _fresh_tokens(self, account: Account, file: TokenFile, password: bytes) -> Tokens:
        tokens = await asyncio.to_thread(file.open, password)
        if tokens is None:
            raise PopfilterError(
                "That is not the local password that popfilter gave at sign-in; type that one, "
                f"or get a new one with `popfilter sign-in {self._name(account)}`."
            )
        if tokens.expires < time.time() + _TOKEN_MARGIN:
            tokens = await Authority(self._settings, account).refresh(tokens)
            await _save(file, tokens, password)
        if tokens is None:
            raise PopfilterError(self._sign_in_again(account, Grant.EXPIRED))
        return tokens

    def _file(self, account: Account) -> TokenFile:
        return TokenFile(self._settings.data_dir, account)

    def _name(self, account: Account) -> str:
        accounts = self._settings.current.accounts
        return next((n for n in accounts if accounts[n].mailbox == account.mailbox), "ACCOUNT")

    def _sign_in_again(self, account: Account, grant: Grant) -> str:
        return (
            f"The sign-in for {account.user} {_NO_GRANT[grant]}; run `popfilter sign-in "
            f"{self._name(account)}`, and give your mail client the password that it prints."
        )


async def _save(file: TokenFile, tokens: Tokens | None, password: bytes) -> None:
    try:
        await asyncio.to_thread(file.update, tokens, password)
    except PopfilterError as error:
        log.warning("%s", error)  # a full disk must not stop this fetch
