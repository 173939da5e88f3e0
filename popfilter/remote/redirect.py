"""The loopback address to which the browser brings the answer of a sign-in (RFC 8252, 7.3)."""

import asyncio
import hmac
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from popfilter.listening import accepting, bind


class Redirect:
    def __init__(self, url: str) -> None:
        self.url = url
        self.state = ""
        self.answer: asyncio.Future[dict[str, str]] = asyncio.get_running_loop().create_future()

    async def handle(self, request: web.BaseRequest) -> web.Response:
        fields = {
            name: str(value) for name, value in (await request.post() or request.query).items()
        }
        # Any page or local program can reach this port, and must not be able to end the wait.
        state = fields.get("state", "").encode(errors="replace")
        if self.answer.done() or not (state and hmac.compare_digest(state, self.state.encode())):
            return web.Response(status=400, text="popfilter is not waiting for this sign-in.")
        self.answer.set_result(fields)
        return web.Response(text="You can close this tab and go back to popfilter.")


@asynccontextmanager
async def listening_for_redirect() -> AsyncIterator[Redirect]:
    sockets = bind("localhost", 0)
    redirect = Redirect(f"http://localhost:{sockets[0].getsockname()[1]}")
    server = web.Server(redirect.handle, access_log=None)
    runner = web.ServerRunner(server, shutdown_timeout=1)
    await runner.setup()
    try:
        async with accepting(sockets, server):
            yield redirect
    finally:
        await runner.cleanup()
