"""Runs the web UI on sockets that are already bound."""

import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from aiohttp import web
from aiohttp.http import HttpProcessingError

from popfilter.listening import accepting, server_context
from popfilter.service.services import Services
from popfilter.web import guards
from popfilter.web.routes import OPEN_ROUTES, ROUTES
from popfilter.web.site import Site

# Every other server on 127.0.0.1 adds its cookies to those that the browser sends us.
_MAX_FIELD = 64 * 1024
_GRACE = 0.5  # seconds that a request may still run at shutdown


@asynccontextmanager
async def serving(
    services: Services, sockets: list[socket.socket], *, pop3_port: int, sample: bool
) -> AsyncIterator[None]:
    settings = services.home.settings
    tls = server_context(settings) if settings.current.web_tls else None
    async with Site(services, pop3_port, sample) as site:
        app = web.Application()
        app.on_response_prepare.append(guards.add_headers)
        app.router.add_route("*", "/api/{path:.*}", partial(guards.answer_api, site))
        for method, path, page in [*OPEN_ROUTES, *ROUTES]:
            private = (method, path, page) not in OPEN_ROUTES
            handler = partial(guards.answer, site, page, private)
            app.add_routes([web.route(method, path, handler)])
        runner = web.AppRunner(
            app,
            access_log=None,  # it would hold sign-in links and searches
            logger=_protocol_log(),
            shutdown_timeout=_GRACE,
            max_field_size=_MAX_FIELD,
        )
        await runner.setup()
        try:
            assert runner.server
            async with accepting(sockets, runner.server, tls):
                yield
        finally:
            await runner.cleanup()


def _protocol_log() -> logging.Logger:
    """A malformed request is refused without a traceback, which would quote its cookie."""
    log = logging.Logger(__name__, logging.WARNING)
    log.parent = logging.getLogger(__name__)
    log.addFilter(lambda it: not (it.exc_info and isinstance(it.exc_info[1], HttpProcessingError)))
    return log
