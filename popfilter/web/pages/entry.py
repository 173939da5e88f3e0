"""The way in: signing in and out, the home page, and the static files."""

import secrets

from aiohttp import web
from msgspec import Struct

from popfilter.invocation import command_line
from popfilter.resources import resource
from popfilter.service.admin import access
from popfilter.service.reports import history
from popfilter.web.context import PageContext, Response

# Named here because Windows takes types from its registry, where they are often wrong.
_STATIC = {"style.css": "text/css", "script.js": "text/javascript", "icon.svg": "image/svg+xml"}
_SPENT = "That link has been used, or has expired."
_NOT_FOR_THIS_BROWSER = (
    "That link has been used, has expired, or was made by another user than the one who runs this "
    "browser. Add --print to the command below, and paste the link that it gives."
)
_NOT_THE_OWNER = "This browser is not run by the user who runs popfilter, so it cannot sign in."


class SignInLink(Struct):
    token: str = ""
    local: str = ""  # a token that works for one user of this computer
    out: bool = False


async def sign_in(context: PageContext) -> Response:
    link, response = context.query(SignInLink), context.redirect("/")
    if not context.signed_in:
        context.token = secrets.token_urlsafe(32)  # never one that another server has planted
    # Where all other users look alike, a sign-in of one would hold for them all.
    if context.user == access.ANOTHER_USER and context.settings.current.web_is_local:
        return await sign_in_page(context, refusal=_NOT_THE_OWNER)
    token = (context.user, link.local) if link.local else link.token
    arriving = context.request.method == "GET"  # and not a HEAD that only checks the link
    if arriving and access.redeem(context.settings.data_dir, token, context.browser):
        response.set_cookie(
            context.site.cookie,
            context.token,
            max_age=None if context.site.sample else access.BROWSER_SECONDS,
            secure=context.site.origin.scheme == "https",
            httponly=True,
            samesite="Lax",  # Strict would sign the owner out of a link clicked in webmail
        )
    elif not context.signed_in:
        refusal = _NOT_FOR_THIS_BROWSER if link.local else _SPENT if link.token else ""
        return await sign_in_page(context, refusal=refusal, signed_out=link.out)
    return response


async def sign_in_page(
    context: PageContext, *, refusal: str = "", signed_out: bool = False
) -> Response:
    local = context.settings.current.web_is_local  # the whole network need not learn our paths
    return await context.page(
        "sign_in.html",
        200 if signed_out else 403,
        refusal=refusal,
        signed_out=signed_out,
        open_command=command_line("open", context.settings) if local else "popfilter open",
    )


async def sign_in_link(context: PageContext) -> Response:
    link, qr_code = access.new_link(context.settings.data_dir, str(context.site.origin)), None
    if not context.settings.current.web_is_local:
        import segno

        qr_code = list(segno.make_qr(link).matrix_iter())
    minutes = access.LINK_SECONDS // 60
    return await context.page("sign_in_link.html", link=link, qr_code=qr_code, minutes=minutes)


async def sign_out(context: PageContext) -> Response:
    access.sign_out_everywhere(context.settings.data_dir)
    response = context.redirect("/sign-in?out=1")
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
