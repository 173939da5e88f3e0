"""What every request passes before a page sees it, and what every answer carries."""

import asyncio
import logging

from aiohttp import web

from popfilter.config import is_loopback
from popfilter.models import PopfilterError
from popfilter.service.admin import access
from popfilter.service.reports.history import StoreError
from popfilter.web.context import Page, PageContext, Response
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
    if (refusal := _wrong_host(context)) is not None:
        return refusal
    if not _only_reads(request) and request.headers.get("Origin") != str(site.origin):
        return await context.error(
            403, "Refused", "That request did not come from popfilter's own pages."
        )
    context.user = await _user(site, request.transport)
    context.signed_in = access.is_signed_in(context.settings.data_dir, context.browser)
    if private and not context.signed_in:
        return await context.page("sign_in.html", 403)
    return await _in_plain_words(page, context)


async def _user(site: Site, connection: asyncio.Transport | None) -> str:
    if connection is None:
        return ""
    if not site.users.get(connection):
        ends = [connection.get_extra_info(end) for end in ("peername", "sockname")]
        site.users[connection] = await asyncio.to_thread(local_user, *ends) if all(ends) else ""
    return site.users[connection]


def _only_reads(request: web.Request) -> bool:
    return request.method in ("GET", "HEAD")


def _wrong_host(context: PageContext) -> Response | None:
    """A name that we do not know may be a web site that has pointed itself at this machine."""
    origin, host = context.site.origin, context.request.headers.get("Host", "").lower()
    if host == origin.host_port_subcomponent:
        return None
    aliases = [origin.with_host(name).host_port_subcomponent for name in _ALIASES]
    if is_loopback(origin.host or "") and host in aliases and _only_reads(context.request):
        return context.redirect(context.request.rel_url.raw_path_qs)
    return web.Response(status=421, text="popfilter does not answer to that host name.\n")


async def _in_plain_words(page: Page, context: PageContext) -> Response:
    try:
        return await page(context)
    except StoreError as error:
        return await context.error(
            503, "The database has a problem", f"{error} Mail still arrives."
        )
    except PopfilterError as error:
        return await context.error(400, "That did not work", str(error))
    except ConnectionError:
        return web.Response(status=400)  # the browser has gone
    except Exception:
        log.exception("The page %s failed.", page.__qualname__)
        return await context.error(
            500,
            "Something went wrong",
            "This page failed, and the log says why. Mail still arrives.",
        )
