"""The first-run guide. Its form for the server is the account page."""

import time

from msgspec import Struct

from popfilter.service.accounts import account_list, editing
from popfilter.service.accounts.account_list import Entry
from popfilter.service.teaching import buckets
from popfilter.web.context import PageContext, Response
from popfilter.web.pages.settings import starts_at_login
from popfilter.web.templating import link

_PASSWORD_SECONDS = 3600


class Named(Struct):
    name: str = ""


async def begin(context: PageContext) -> Response:
    return await context.page("setup.html", accounts=await account_list.read(context.home))


async def client(context: PageContext) -> Response:
    config = context.settings.current
    name = context.query(Named).name or next(reversed(config.accounts), "")
    if not name:
        return context.redirect("/setup")
    account = account_list.named(config, name)
    if account.protocol == "imap":
        return context.redirect(link("/imap", name=name))
    entry = (await account_list.read(context.home))[account.mailbox]
    return await context.page(
        "setup_client.html",
        name=name,
        entry=entry,
        encrypted=account_list.is_encrypted(account),
        password=_new_password(context, entry),
        buckets=await buckets.current(context.home),
        autostart=await starts_at_login(context),
    )


def _new_password(context: PageContext, entry: Entry) -> str:
    """Only in memory, for the browser that asked for it, until the mail client has used it."""
    kept = context.state.new_passwords
    password, made_at = kept.get(entry.status.mailbox, ("", 0))
    used = (entry.status.fetched_at or 0) > made_at
    if used or entry.grant_problem or time.time() > made_at + _PASSWORD_SECONDS:
        kept.pop(entry.status.mailbox, None)
        return ""
    return password


async def begin_oauth(context: PageContext) -> Response:
    name = (await context.form(Named)).name
    account = account_list.named(context.settings.current, name)
    await context.site.keep_flow(name, await editing.begin_oauth(context.home, account))
    return await context.done(to=link("/setup/oauth", name=name))


async def oauth(context: PageContext) -> Response:
    name = context.query(Named).name
    account = account_list.named(context.settings.current, name)
    return await context.page(
        "setup_oauth.html",
        name=name,
        flow=context.site.oauth_flows.get(name),
        signed_in=not context.services.accounts.grant_problem(account),
    )


async def finish_oauth(context: PageContext) -> Response:
    name = (await context.form(Named)).name
    account = account_list.named(context.settings.current, name)
    flow = context.site.oauth_flows.get(name)
    if flow and not flow.done:
        return context.redirect(link("/setup/oauth", name=name))
    if flow:
        del context.site.oauth_flows[name]
        context.state.new_passwords[account.mailbox] = await flow.finish(), time.time()
    return await context.done(to=link("/setup/client", name=name))
