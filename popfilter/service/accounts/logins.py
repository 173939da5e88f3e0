"""Logging in to the user's mailboxes, with a password or with an OAuth grant."""

import asyncio
import logging
import time
from collections import defaultdict
from pathlib import Path

from popfilter.config import Account, Settings
from popfilter.invocation import command_line
from popfilter.models import PopfilterError
from popfilter.pop3 import Command
from popfilter.remote.errors import AccountError, ServerError
from popfilter.remote.oauth import Authority
from popfilter.remote.pop3.connection import RefusedError
from popfilter.remote.pop3.login import Login
from popfilter.remote.token_file import Grant, OAuthTokens, TokenFile, remove_unused
from popfilter.service.accounts.oauth_flow import OAuthFlow

__all__ = ["AccountError", "Accounts", "Grant", "OAuthFlow"]

log = logging.getLogger(__name__)

_NO_GRANT = {Grant.MISSING: "has not been done yet", Grant.EXPIRED: "has expired"}
_TOKEN_MARGIN = 120  # seconds that an access token must still have to run


class Accounts:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # A refresh token is replaced when it is used, so two logins must not use it at once.
        self._refreshing: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def connect(self, account: Account, own_greeting: bytes = b"") -> Login:
        """Everything that can be done before the password comes. The caller closes the result."""
        if problem := self.grant_problem(account):
            raise PopfilterError(problem)
        return await Login.begin(self._settings, account, own_greeting)

    async def log_in(self, login: Login, password: bytes) -> bytes:
        """The server's reply to a good login. With OAuth, `password` is the local one."""
        if not login.account.oauth_client_id:
            return await login.with_password(password)
        token = await self.access_token(login.account, password)
        try:
            return await login.with_token(token)
        except RefusedError:
            await self.token_refused(login.account, password)
            raise

    async def access_token(self, account: Account, key: bytes) -> str:
        """One that has some minutes to run. `key` is what the account's OAuth flow gave."""
        if problem := self.grant_problem(account):
            raise AccountError(problem)
        file = self._file(account)
        async with self._refreshing[file.path]:
            tokens = await asyncio.to_thread(file.open, key)
            if tokens is None:
                raise AccountError(self._wrong_key(account), "password")
            if tokens.expires < time.time() + _TOKEN_MARGIN:
                tokens = await Authority(self._settings, account).refresh(tokens)
                await _save(file, tokens, key)
        if tokens is None:
            raise AccountError(self._sign_in_again(account, Grant.EXPIRED))
        return tokens.access

    async def token_refused(self, account: Account, key: bytes) -> None:
        """The next `access_token` asks the authority, which knows if the grant was revoked."""
        file = self._file(account)
        async with self._refreshing[file.path]:
            if tokens := await asyncio.to_thread(file.open, key):
                await _save(file, OAuthTokens(tokens.refresh), key)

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

    async def begin_oauth(self, account: Account, *, device: bool = False) -> OAuthFlow:
        """The account need not be saved yet. `device` is for a machine with no browser."""
        if not account.oauth_client_id:
            raise AccountError(
                "This account logs in with a password; to use OAuth, give it a client ID.",
                "oauth_client_id",
                "In the configuration, that is oauth_client_id.",
            )
        flow = OAuthFlow(self._settings, account, device=device)
        await flow.begun()
        return flow

    def remove_unused_tokens(self) -> None:
        """Call after an account was edited or removed."""
        remove_unused(self._settings)

    def _file(self, account: Account) -> TokenFile:
        return TokenFile(self._settings.data_dir, account)

    def _sign_in_command(self, account: Account) -> str:
        accounts, path = self._settings.current.accounts, self._file(account).path
        name = next((n for n in accounts if self._file(accounts[n]).path == path), "ACCOUNT")
        return command_line(f"sign-in {name}", self._settings)

    def _wrong_key(self, account: Account) -> str:
        if account.protocol == "imap":
            return self._sign_in_again(account, Grant.EXPIRED)
        return (
            "That is not the local password that popfilter gave at sign-in; type that one, or "
            f"get a new one with `{self._sign_in_command(account)}`."
        )

    def _sign_in_again(self, account: Account, grant: Grant) -> str:
        then = ", and give your mail client the password that it prints"
        return (
            f"The sign-in for {account.user} {_NO_GRANT[grant]}; run "
            f"`{self._sign_in_command(account)}`{then if account.protocol == 'pop3' else ''}."
        )


async def _save(file: TokenFile, tokens: OAuthTokens | None, key: bytes) -> None:
    try:
        await asyncio.to_thread(file.update, tokens, key)
    except PopfilterError as error:
        log.warning("%s", error)  # a full disk must not stop this fetch
