"""Microsoft's OAuth flows, through MSAL. Each call to it blocks, and so runs in a thread."""

import asyncio
import logging
import ssl
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from popfilter.config import Account, Settings
from popfilter.remote import tls
from popfilter.remote.errors import AccountError, ServerError
from popfilter.remote.token_file import OAuthTokens
from popfilter.text import printable

T = TypeVar("T")
Flow = dict[str, Any]

# MSAL adds offline_access itself.
_SCOPES = {
    "pop3": "https://outlook.office.com/POP.AccessAsUser.All",
    "imap": "https://outlook.office.com/IMAP.AccessAsUser.All",
}
_GRANT_IS_OVER = ("invalid_grant", "interaction_required", "consent_required")
_BUSY = ("temporarily_unavailable", "server_error")
_NOT_YET = ("authorization_pending", "slow_down")


class Authority:
    def __init__(self, settings: Settings, account: Account) -> None:
        self._account = account
        self._settings = settings
        self._scopes = [_SCOPES[account.protocol]]
        self._client: Any = None

    async def refresh(self, tokens: OAuthTokens) -> OAuthTokens | None:
        """None when the user must sign in again."""
        result = await self._call(
            lambda client: client.acquire_token_by_refresh_token(tokens.refresh, self._scopes)
        )
        if result.get("error") in _GRANT_IS_OVER:
            return None
        return self._tokens({"refresh_token": tokens.refresh, **result})

    async def begin_browser_flow(self, redirect: str) -> Flow:
        flow: Flow = await self._call(
            lambda client: client.initiate_auth_code_flow(
                self._scopes, redirect, login_hint=self._account.user, response_mode="form_post"
            )
        )
        return flow

    async def finish_browser_flow(self, flow: Flow, answer: dict[str, str]) -> OAuthTokens:
        return self._tokens(
            await self._call(lambda client: client.acquire_token_by_auth_code_flow(flow, answer))
        )

    async def begin_device_flow(self) -> Flow:
        flow: Flow = await self._call(lambda client: client.initiate_device_flow(self._scopes))
        if "user_code" not in flow:
            raise self._refusal(flow)
        return flow

    async def finish_device_flow(self, flow: Flow) -> OAuthTokens:
        while True:
            await asyncio.sleep(flow["interval"])
            # One poll a call, so that no thread outlives a cancelled sign-in.
            result = await self._call(
                lambda client: client.acquire_token_by_device_flow(
                    flow, exit_condition=lambda _: True
                )
            )
            if result.get("error") not in _NOT_YET:
                return self._tokens(result)

    async def _call(self, step: Callable[[Any], T]) -> T:
        from popfilter.remote.https import BusyError

        try:
            return await asyncio.to_thread(lambda: step(self._connected()))
        except AccountError:
            raise
        except BusyError as error:
            raise self._busy(f"HTTP {error}") from None
        except Exception as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise tls.untrusted(self._account, cause, "oauth_authority") from None
            # The error's own text may quote a token.
            raise ServerError(
                f"Cannot sign in at {self._account.oauth_authority} ({type(cause).__name__}); "
                "check that address, and that this computer is online.",
                "oauth_authority",
            ) from None

    def _connected(self) -> Any:
        import msal

        from popfilter.remote.https import HttpsClient

        if self._client is None:
            # Its debug log quotes what the authority sends.
            logging.getLogger("msal").setLevel(logging.ERROR)
            self._client = msal.PublicClientApplication(
                self._account.oauth_client_id,
                authority=self._account.oauth_authority,
                instance_discovery=False,  # ask no host but the one that the user named
                http_client=HttpsClient(
                    tls.verifying_context(self._settings, self._account),
                    self._settings.current.proxy.timeout,
                ),
            )
        return self._client

    def _tokens(self, result: Mapping[str, Any]) -> OAuthTokens:
        if not (result.get("access_token") and result.get("refresh_token")):
            raise self._refusal(result)
        expires = time.time() + float(result.get("expires_in", 0))
        return OAuthTokens(result["refresh_token"], result["access_token"], expires)

    def _refusal(self, result: Mapping[str, Any]) -> AccountError:
        said = str(result.get("error_description") or result.get("error") or "no lasting grant")
        reason = printable(said.partition("\n")[0][:300]).rstrip(". ")
        if result.get("error") in _BUSY:
            return self._busy(reason)
        return AccountError(
            f"The sign-in for {self._account.user} was refused ({reason}); check the client ID "
            "and the application's permissions, then try again.",
            "oauth_client_id",
        )

    def _busy(self, reason: str) -> ServerError:
        return ServerError(
            f"{self._account.oauth_authority} is temporarily unavailable ({reason}); nothing "
            "needs changing, so try again later."
        )
