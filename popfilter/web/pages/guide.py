"""The first-run guide. Its form for the server is the account page."""

from msgspec import Struct
from yarl import URL

from popfilter.service.accounts import account_list
from popfilter.service.teaching import buckets
from popfilter.web.context import PageContext, Response
from popfilter.web.pages.settings import starts_at_login


class Named(Struct):
    name: str = ""


async def begin(context: PageContext) -> Response:
    return await context.page("setup.html", accounts=await account_list.read(context.home))


async def client(context: PageContext) -> Response:
    name = context.query(Named).name or next(reversed(context.settings.current.accounts), "")
    return await _client(context, name) if name else context.redirect("/setup")


async def _client(context: PageContext, name: str, password: str = "") -> Response:
    mailbox = account_list.named(context.settings.current, name).mailbox
    return await context.page(
        "setup_client.html",
        name=name,
        entry=(await account_list.read(context.home))[mailbox],
        password=password,
        buckets=await buckets.current(context.home),
        autostart=await starts_at_login(context),
    )


async def begin_oauth(context: PageContext) -> Response:
    return await start_oauth(context, (await context.form(Named)).name)


async def start_oauth(context: PageContext, name: str) -> Response:
    # Beyond loopback the browser is on another machine, and cannot be sent back to this one.
    device = context.settings.current.network.public
    sign_in = await context.services.accounts.begin_sign_in(name, device=device)
    if earlier := context.site.sign_ins.get(name):
        earlier.cancel()
    context.site.sign_ins[name] = sign_in
    return await context.done(to=_link("/setup/oauth", name))


async def oauth(context: PageContext) -> Response:
    name = context.query(Named).name
    account_list.named(context.settings.current, name)
    return await context.page(
        "setup_oauth.html", name=name, sign_in=context.site.sign_ins.get(name)
    )


async def finish_oauth(context: PageContext) -> Response:
    name = context.query(Named).name
    sign_in = context.site.sign_ins.get(name)
    if not (sign_in and sign_in.done):
        return context.redirect(_link("/setup/oauth", name))
    del context.site.sign_ins[name]
    # The password is shown in this answer alone, and kept nowhere.
    return await _client(context, name, await sign_in.finish())


def _link(path: str, name: str) -> str:
    return str(URL(path).with_query(name=name))
