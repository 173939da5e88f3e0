"""The guide for an IMAP account: its server and password, and then its folders."""

import asyncio

import msgspec
from msgspec import Struct

from popfilter.models import FieldError, PopfilterError
from popfilter.service.accounts import account_list, editing, providers, secrets
from popfilter.service.sorting import setup
from popfilter.service.sorting.setup import Draft
from popfilter.web.context import PageContext, Response
from popfilter.web.pages.accounts import Fields, Wanted
from popfilter.web.pages.guide import Named
from popfilter.web.templating import link


class Login(Struct):
    old_name: str = ""
    password: str = ""
    allow_file: bool = False


class Plan(Struct):
    name: str = ""
    junk: str = ""
    folder: list[str] = []  # every row's, in step with `bucket`
    bucket: list[str] = []
    use: list[str] = []


async def show_server(context: PageContext) -> Response:
    wanted, config = context.query(Wanted), context.settings.current
    address = wanted.address.strip()
    old_name = wanted.name or account_list.with_user(config, address, "imap")
    name = old_name or account_list.free_name(config, address)
    # Back from the folders shows what was typed.
    draft = None if old_name else context.services.sorting.drafts.get(name)
    account = account_list.named(config, old_name) if old_name else draft and draft.account
    if account and account.protocol != "imap":
        return context.redirect(link("/account", name=old_name))
    provider = providers.of_account(account) if account else providers.of_address(address)
    provider = providers.named(wanted.provider) or provider
    if account and not wanted.provider:
        form = msgspec.convert(msgspec.structs.asdict(account) | {"name": name}, Fields)
    else:
        form = Fields(name, provider.imap_host, address)
    return await context.page(
        "imap/server.html",
        form=form,
        old_name=old_name,
        provider=provider,
        hosted=(*providers.HOSTED, providers.ICLOUD),
        keyring=await asyncio.to_thread(secrets.has_keyring),
        in_file=bool(account and account.password_file),
    )


async def try_server(context: PageContext) -> Response:
    login, home = await context.form(Login), context.home
    typed = context.changed(await context.form(Fields))
    context.settings.refresh()
    config = context.settings.current
    old = account_list.named(config, login.old_name) if login.old_name else None
    name = str(typed.pop("name", login.old_name)).strip()
    account = editing.checked(typed | {"protocol": "imap", "sort": bool(old and old.sort)}, old)
    name = name or account_list.free_name(config, account.user)
    editing.check_name(config, name, account, login.old_name)
    draft = Draft(account, login.old_name, login.password, login.allow_file)
    if account.oauth_client_id or login.password:
        await setup.require_place_for_secret(login.allow_file)
    elif not setup.keeps_secret(old, account):
        raise FieldError("Type the password for this server.", "password")
    if not account.oauth_client_id:
        return await _log_in(context, name, draft)
    draft.flow = await editing.begin_oauth(home, account)
    await context.services.sorting.keep_draft(name, draft)
    return context.redirect(link("/imap/oauth", name=name))


async def show_oauth(context: PageContext) -> Response:
    name = context.query(Named).name
    draft = context.services.sorting.drafts.get(name)
    if not (draft and draft.flow):
        return _onward(context, name)
    again = link("/imap/setup", name=draft.old_name, address=draft.account.user)
    return await context.page("imap/oauth.html", name=name, flow=draft.flow, again=again)


async def finish_oauth(context: PageContext) -> Response:
    name = (await context.form(Named)).name
    draft = context.services.sorting.drafts.get(name)
    if draft is None or (draft.flow and not draft.flow.done):
        return context.redirect(link("/imap/oauth", name=name))
    if draft.flow and not draft.secret:
        draft.secret = await draft.flow.finish()
        if draft.old_name:  # the old key has just stopped working, whatever the login will say
            await setup.save(context.home, name, draft)
            draft.old_name = name
    return await _log_in(context, name, draft)


async def _log_in(context: PageContext, name: str, draft: Draft) -> Response:
    await setup.read_folders(context.home, draft)
    draft.flow = None
    if draft.old_name:
        return await _save(context, name, draft, "The login works, and the account is saved.")
    await context.services.sorting.keep_draft(name, draft)
    return await context.done("The login works.", link("/imap/folders", name=name))


async def read_folders(context: PageContext) -> Response:
    name = (await context.form(Named)).name
    draft = Draft(account_list.named(context.settings.current, name), name)
    await setup.read_folders(context.home, draft)
    await context.services.sorting.keep_draft(name, draft)
    return context.redirect(link("/imap/folders", name=name))


async def show_folders(context: PageContext) -> Response:
    name = context.query(Named).name
    draft = context.services.sorting.drafts.get(name)
    if not (draft and draft.plan):
        return _onward(context, name)
    return await context.page(
        "imap/folders.html", name=name, plan=draft.plan, guided=not draft.old_name
    )


async def save_folders(context: PageContext) -> Response:
    form = await context.form(Plan)
    draft = context.services.sorting.drafts.get(form.name)
    if not (draft and draft.plan):
        news = "That page was out of date, so nothing was changed."
        return await context.done(news, link("/imap/folders", name=form.name))
    if len(form.bucket) != len(form.folder):
        raise PopfilterError("Leave a bucket's name in each row; to skip a folder, untick it.")
    chosen = {it: name for it, name in zip(form.folder, form.bucket, strict=True) if it in form.use}
    table = setup.folder_table(draft.plan, form.junk, chosen)
    saved = "Saved the folders." if draft.old_name else None
    return await _save(context, form.name, draft, saved, folders=table)


async def _save(
    context: PageContext, name: str, draft: Draft, news: str | None, **changes: object
) -> Response:
    sorting = context.services.sorting
    await setup.save(context.home, name, draft, **changes)
    sorting.drafts.pop(name, None)
    sorting.activity[draft.account.mailbox].check_now()
    step = {} if draft.old_name else {"guided": 1}
    return await context.done(news, link("/imap", name=name, **step))


def _onward(context: PageContext, name: str) -> Response:
    """From a step that is over, or that a restart has forgotten."""
    draft = context.services.sorting.drafts.get(name)
    if draft and draft.plan:
        return context.redirect(link("/imap/folders", name=name))
    saved = name in context.settings.current.accounts
    return context.redirect(link("/imap", name=name) if saved else "/imap/setup")
