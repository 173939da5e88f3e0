"""An OAuth sign-in that is under way, for the command line and the first-run guide alike."""

import asyncio

from popfilter.models import PopfilterError
from popfilter.remote.oauth import Authority
from popfilter.remote.token_file import TokenFile, Tokens

SIGN_IN_SECONDS = 15 * 60


class SignIn:
    """The user visits `url`, and types `code` there if there is one. It goes on by itself."""

    def __init__(self, authority: Authority, file: TokenFile, *, device: bool) -> None:
        self.url = ""
        self.code: str | None = None
        self._authority = authority
        self._file = file
        self._begun = asyncio.Event()
        self._task: asyncio.Task[Tokens] | None = asyncio.create_task(self._run(device))
        self._task.add_done_callback(self._ended)

    async def begun(self) -> None:
        """Waits until there is a URL to visit."""
        await self._begun.wait()
        if not self.url:
            await self.finish()

    @property
    def done(self) -> bool:
        """Whether `finish` would answer at once."""
        return self._task is None or self._task.done()

    async def finish(self) -> str:
        """Waits for the user, saves the grant, and gives the new local password, this once."""
        task, self._task = self._task, None
        if task is None:
            raise PopfilterError("This sign-in is over; start a new one.")
        # Saved only now, so that an abandoned sign-in leaves the old password working.
        return await asyncio.to_thread(self._file.create, await task)

    def cancel(self) -> None:
        task, self._task = self._task, None
        if task:
            task.cancel()

    def _ended(self, task: asyncio.Task[Tokens]) -> None:
        self._begun.set()
        if not task.cancelled():
            task.exception()  # or asyncio would log the error of an abandoned sign-in

    async def _run(self, device: bool) -> Tokens:
        try:
            async with asyncio.timeout(SIGN_IN_SECONDS):
                return await (self._by_device() if device else self._by_browser())
        except TimeoutError:
            raise PopfilterError("Nobody signed in within 15 minutes; start again.") from None

    async def _by_browser(self) -> Tokens:
        from popfilter.remote.redirect import listening_for_redirect

        async with listening_for_redirect() as redirect:
            flow = await self._authority.begin_browser_flow(redirect.url)
            redirect.state, self.url = flow["state"], flow["auth_uri"]
            self._begun.set()
            answer = await redirect.answer
        return await self._authority.finish_browser_flow(flow, answer)

    async def _by_device(self) -> Tokens:
        flow = await self._authority.begin_device_flow()
        self.url, self.code = flow["verification_uri"], flow["user_code"]
        self._begun.set()
        return await self._authority.finish_device_flow(flow)
