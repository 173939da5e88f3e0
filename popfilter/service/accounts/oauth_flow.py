"""An OAuth flow that is under way, for the command line and the first-run guide alike."""

import asyncio

from popfilter.config import Account, Settings
from popfilter.models import PopfilterError
from popfilter.remote.oauth import Authority
from popfilter.remote.token_file import OAuthTokens, TokenFile, remove_unused
from popfilter.service.jobs import Job

_FLOW_SECONDS = 15 * 60


class OAuthFlow:
    """The user visits `url`, and types `code` there if there is one. It goes on by itself."""

    def __init__(self, settings: Settings, account: Account, *, device: bool) -> None:
        self.url = ""
        self.code: str | None = None
        self._settings = settings
        self._account = account
        self._authority = Authority(settings, account)
        self._ready = asyncio.Event()
        self._failure: PopfilterError | None = None
        self._job: Job[OAuthTokens] | None = Job("The sign-in", self._run(device))

    async def begun(self) -> None:
        """Waits until there is a URL to visit."""
        await self._ready.wait()
        if self._failure:
            raise self._failure  # with the setting that is at fault
        if not self.url:
            await self.finish()

    @property
    def done(self) -> bool:
        """Whether `finish` would answer at once."""
        return not (self._job and self._job.running)

    async def finish(self) -> str:
        """Waits for the user, saves the grant, and gives the key that opens it, this once.

        For POP3, the key is the password that the mail client gives.
        """
        job, self._job = self._job, None
        if job is None:
            raise PopfilterError("This sign-in is over; start a new one.")
        # Saved only now, so that an abandoned sign-in leaves the old key working.
        return await asyncio.to_thread(self._save, await job.wait())

    async def stop(self) -> None:
        job, self._job = self._job, None
        if job:
            await job.stop()

    def _save(self, tokens: OAuthTokens) -> str:
        remove_unused(self._settings)  # the account may have been edited by hand
        return TokenFile(self._settings.data_dir, self._account).create(tokens)

    async def _run(self, device: bool) -> OAuthTokens:
        try:
            async with asyncio.timeout(_FLOW_SECONDS):
                return await (self._by_device() if device else self._by_browser())
        except TimeoutError:
            raise PopfilterError("Nobody signed in within 15 minutes; start again.") from None
        except PopfilterError as error:
            self._failure = error
            raise
        finally:
            self._ready.set()

    async def _by_browser(self) -> OAuthTokens:
        from popfilter.remote.redirect import listening_for_redirect

        async with listening_for_redirect() as redirect:
            flow = await self._authority.begin_browser_flow(redirect.url)
            redirect.state, self.url = flow["state"], flow["auth_uri"]
            self._ready.set()
            answer = await redirect.answer
        return await self._authority.finish_browser_flow(flow, answer)

    async def _by_device(self) -> OAuthTokens:
        flow = await self._authority.begin_device_flow()
        self.url, self.code = flow["verification_uri"], flow["user_code"]
        self._ready.set()
        return await self._authority.finish_device_flow(flow)
