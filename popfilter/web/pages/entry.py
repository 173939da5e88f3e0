"""The way in: signing in and out, the home page, and the static files."""

import secrets

from aiohttp import web
from msgspec import Struct

from popfilter.resources import resource
from popfilter.service.admin import access
from popfilter.service.reports import history
from popfilter.web.context import PageContext, Response

# Named here because Windows takes types from its registry, where they are often wrong.
_STATIC = {"style.css": "text/css", "script.js": "text/javascript", "icon.svg": "image/svg+xml"}


class Link(Struct):
    token: str = ""


async def sign_in(context: PageContext) -> Response:
    response = context.redirect("/")
    if not context.signed_in:
        context.token = secrets.token_urlsafe(32)  # never one that another server has planted
    arriving = context.request.method == "GET"  # and not a HEAD that only checks the link
    if arriving and access.redeem(
        context.settings.data_dir, context.query(Link).token, context.browser
    ):
        response.set_cookie(
            context.site.cookie,
            context.token,
            max_age=None if context.site.sample else access.BROWSER_SECONDS,
            secure=context.site.origin.scheme == "https",
            httponly=True,
            samesite="Lax",  # Strict would sign the owner out of a link clicked in webmail
        )
    elif not context.signed_in:
        return await context.page("sign_in.html", 403, spent=bool(context.request.query))
    return response


async def sign_out(context: PageContext) -> Response:
    access.sign_out_everywhere(context.settings.data_dir)
    response = context.redirect("/")
    response.del_cookie(context.site.cookie)
    return response


async def home(context: PageContext) -> Response:
    if context.site.sample:
        return context.redirect("/dashboard")
    if await history.has_mail(context.home):
        return context.redirect("/review")
    return context.redirect("/setup/client" if context.settings.current.accounts else "/setup")


async def static(context: PageContext) -> Response:
    name = context.request.match_info["name"]
    if name not in _STATIC:
        return await not_found(context)
    headers = {"Content-Type": _STATIC[name], "Cache-Control": "no-cache"}
    return web.FileResponse(resource("static") / name, headers=headers)


async def not_found(context: PageContext) -> Response:
    return await context.error(
        404, "No such page", "Check the address, or start from the home page."
    )
