"""An IMAP account's page: its state, the preview, the switch, and cleaning up the inbox."""

import asyncio

from msgspec import Struct

from popfilter.config import Account
from popfilter.models import PopfilterError
from popfilter.service.accounts import account_list
from popfilter.service.sorting import clean_up, overview, previews
from popfilter.service.sorting.activity import Activity
from popfilter.service.sorting.sessions import imap_accounts
from popfilter.text import counted
from popfilter.web.context import PageContext, Response
from popfilter.web.pages.guide import Named
from popfilter.web.pages.settings import starts_at_login
from popfilter.web.templating import link


class Switch(Struct):
    name: str = ""
    on: bool = False


class Accepted(Struct):
    name: str = ""
    preview: int = 0
    keep: list[int] = []


def _account(context: PageContext, name: str) -> tuple[Account, Activity]:
    account = account_list.named(context.settings.current, name)
    if account.protocol != "imap":
        raise PopfilterError(f"{name} is a POP3 account, so it has no folders to sort into.")
    return account, context.services.sorting.activity[account.mailbox]


async def show(context: PageContext) -> Response:
    name = context.query(Named).name or next(iter(imap_accounts(context.settings.current)), "")
    if not name:
        return context.redirect("/imap/setup")
    account, activity = _account(context, name)
    entry = (await account_list.read(context.home))[account.mailbox]
    ready = activity.passes and not (activity.to_learn or entry.failing)
    if ready and not (account.sort or activity.preview or context.services.classifier.rebuilding):
        activity.preview = previews.begin(context.home, account, clean_up=False)
    cleaned, waiting = await clean_up.progress(context.home, account)
    return await context.page(
        "imap/account.html",
        name=name,
        account=account,
        entry=entry,
        activity=activity,
        folders=await overview.watched_folders(context.home, account),
        cleaned=cleaned,
        waiting=waiting,
        autostart=await starts_at_login(context),
    )


async def switch(context: PageContext) -> Response:
    form = await context.form(Switch)
    context.settings.refresh()
    _account(context, form.name)
    value = None if form.on else False
    await asyncio.to_thread(context.settings.update, {("accounts", form.name, "sort"): value})
    on = "Sorting is on. New mail is filed from now on, and the rest stays where it is."
    return await context.done(on if form.on else "Sorting is off. popfilter only learns.")


async def check_now(context: PageContext) -> Response:
    _account(context, (await context.form(Named)).name)[1].check_now()
    return await context.done("Looking at the mailbox now.")


async def preview_again(context: PageContext) -> Response:
    account, activity = _account(context, (await context.form(Named)).name)
    if not (activity.preview and activity.preview.running):
        activity.preview = previews.begin(context.home, account, clean_up=False)
    return await context.done()


async def preview_clean_up(context: PageContext) -> Response:
    name = (await context.form(Named)).name
    account, activity = _account(context, name)
    if not (activity.clean_up and activity.clean_up.running):
        activity.clean_up = previews.begin(context.home, account, clean_up=True)
    return await context.done(to=link("/imap/clean-up", name=name))


async def show_clean_up(context: PageContext) -> Response:
    name = context.query(Named).name
    job = _account(context, name)[1].clean_up
    if job is None:
        return context.redirect(link("/imap", name=name))
    return await context.page("imap/clean_up.html", name=name, job=job)


async def accept_clean_up(context: PageContext) -> Response:
    form = await context.form(Accepted)
    account, activity = _account(context, form.name)
    preview = activity.clean_up.result if activity.clean_up else None
    if preview is None or preview.made_at != form.preview:
        news = "That preview was out of date, so nothing more was moved."
        return await context.done(news, link("/imap", name=form.name))
    keep = set(form.keep)
    chosen = [it for it in preview.suggestions if it.id not in keep]
    moving = await clean_up.accept(context.home, account, chosen)
    activity.clean_up = None
    activity.wake.set()
    return await context.done(
        f"Moving {counted(moving, 'message')}.", link("/imap", name=form.name)
    )


async def undo_clean_up(context: PageContext) -> Response:
    account, activity = _account(context, (await context.form(Named)).name)
    moving = await clean_up.undo(context.home, account)
    activity.wake.set()
    return await context.done(f"Moving {counted(moving, 'message')} back to the inbox.")
