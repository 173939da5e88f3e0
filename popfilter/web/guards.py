"""What every request passes before a page sees it, and what every answer carries."""

import asyncio
import logging

from aiohttp import web
from yarl import URL

from popfilter.config import is_loopback
from popfilter.models import PopfilterError
from popfilter.service.admin import access
from popfilter.service.reports.history import StoreError
from popfilter.web.api import routes as api
from popfilter.web.context import Page, PageContext, Response
from popfilter.web.pages.entry import sign_in_page
from popfilter.web.peer import local_user
from popfilter.web.site import Site

log = logging.getLogger(__name__)


_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}
_ALIASES = ("localhost", "127.0.0.1", "::1")


async def add_headers(_: web.Request, response: Response) -> None:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")  # mail stays out of the disk cache


async def answer(site: Site, page: Page, private: bool, request: web.Request) -> Response:
    context = PageContext(site, request)
    if not _is_our_host(site, request):
        if _is_alias(site.origin, request) and _only_reads(request):
            return context.redirect(request.rel_url.raw_path_qs)
        return _misdirected()
    if not _only_reads(request) and request.headers.get("Origin") != str(site.origin):
        return await context.error(
            403, "Refused", "That request did not come from popfilter's own pages."
        )
    context.user = await _user(site, request.transport)
    context.signed_in = access.is_signed_in(context.settings.data_dir, context.browser)
    if private and not context.signed_in:
        return await sign_in_page(context)
    return await _in_plain_words(page, context)


async def answer_api(site: Site, request: web.Request) -> Response:
    """A call carries its own token, so no cookie is read and no origin matters."""
    if _is_our_host(site, request) or _is_alias(site.origin, request):
        return await api.answer(site, request)
    return _misdirected()


async def _user(site: Site, connection: asyncio.Transport | None) -> str:
    if connection is None:
        return ""
    if not site.users.get(connection):
        ends = [connection.get_extra_info(end) for end in ("peername", "sockname")]
        site.users[connection] = await asyncio.to_thread(local_user, *ends) if all(ends) else ""
    return site.users[connection]


def _only_reads(request: web.Request) -> bool:
    return request.method in ("GET", "HEAD")


def _is_our_host(site: Site, request: web.Request) -> bool:
    """A name that we do not know may be a web site that has pointed itself at this machine."""
    config, host = site.services.home.settings.current, _host(request)
    if host == site.origin.host_port_subcomponent:
        return True
    if not (config.web.public_url and (bound := request.get_extra_info("sockname"))):
        return False
    # A reverse proxy may leave the port out, or name the address that it connects to.
    direct = URL(config.direct_url(bound[1]))
    known = (site.origin.host_subcomponent, direct.host_port_subcomponent)
    return host in known or _is_alias(direct, request)


def _is_alias(url: URL, request: web.Request) -> bool:
    aliases = (url.with_host(name).host_port_subcomponent for name in _ALIASES)
    return is_loopback(url.host or "") and _host(request) in aliases


def _host(request: web.Request) -> str:
    return request.headers.get("Host", "").lower()


def _misdirected() -> Response:
    return web.Response(
        status=421,
        text="popfilter does not answer to that host name and port. Behind a reverse proxy or a "
        "tunnel, set public_url under [web] to the address that you use.\n",
    )


async def _in_plain_words(page: Page, context: PageContext) -> Response:
    try:
        return await page(context)
    except StoreError as error:
        return await context.error(
            503, "The database has a problem", f"{error} Mail still arrives."
        )
    except PopfilterError as error:
        return await context.refuse(error)
    except ConnectionError:
        return web.Response(status=400)  # the browser has gone
    except Exception:
        log.exception("The page %s failed.", page.__qualname__)
        return await context.error(
            500,
            "Something went wrong",
            "This page failed, and the log says why. Mail still arrives.",
        )
