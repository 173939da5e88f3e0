"""Adding, changing and removing an account."""

from typing import Literal

import msgspec
from msgspec import Struct

from popfilter.service.accounts import account_list, editing, providers
from popfilter.text import counted
from popfilter.web.context import PageContext, Response
from popfilter.web.templating import link


class Wanted(Struct):
    name: str = ""  # an account to change
    address: str = ""  # or the address of a new one
    provider: str = ""
    another: bool = False  # even though that address has an account


class Fields(Struct):
    name: str = ""
    host: str = ""
    user: str = ""
    port: int | None = None
    tls: Literal["auto", "implicit", "stls", "none"] = "auto"
    apop: bool = False
    ca_file: str | None = None
    oauth_client_id: str | None = None
    oauth_authority: str | None = None


class Saving(Struct):
    old_name: str = ""
    password: str = ""
    untested: bool = False


class Row(Struct):
    mailbox: str = ""
    name: str = ""


async def show(context: PageContext) -> Response:
    wanted, config = context.query(Wanted), context.settings.current
    address = wanted.address.strip()
    # Back from the guide's last step shows the account that it saved.
    old_name = wanted.name
    if not (old_name or wanted.another):
        old_name = account_list.with_user(config, address, "pop3")
    if old_name:
        account = account_list.named(config, old_name)
        if account.protocol == "imap":
            return context.redirect(link("/imap/setup", name=old_name))
        provider = providers.of_account(account)
        form = msgspec.convert(msgspec.structs.asdict(account) | {"name": old_name}, Fields)
    else:
        provider = providers.named(wanted.provider) or providers.of_address(address)
        form = Fields(account_list.free_name(config, address), provider.host, address)
    return await context.page(
        "account.html",
        form=form,
        old_name=old_name,
        guided=not wanted.name,
        provider=providers.named(wanted.provider) or provider,
        hosted=providers.HOSTED,
    )


async def save(context: PageContext) -> Response:
    form, home = await context.form(Saving), context.home
    typed = context.changed(await context.form(Fields))
    context.settings.refresh()
    old = account_list.named(context.settings.current, form.old_name) if form.old_name else None
    name = str(typed.pop("name", form.old_name)).strip()
    account, news = editing.checked(typed, old), "Saved the account."
    if context.services.accounts.grant_problem(account):
        flow = await editing.save_if_oauth_begins(home, name, account, form.old_name)
        await context.site.keep_flow(name, flow)
        return await context.done(to=link("/setup/oauth", name=name))
    if form.untested or account.oauth_client_id:
        await editing.save(home, name, account, form.old_name)
    else:
        held = await editing.save_if_login_works(home, name, account, form.old_name, form.password)
        news = f"The login works, and {account.host} holds {counted(held, 'message')}."
    return await context.done(news, link("/setup/client", name=name))


async def remove(context: PageContext) -> Response:
    row = await context.form(Row)
    await editing.remove(context.home, row.mailbox, row.name)
    title = row.name or account_list.title(row.mailbox)
    return await context.done(f"Removed {title}. Its history and training stay.", "/settings")


async def acknowledge(context: PageContext) -> Response:
    await account_list.acknowledge(context.home, (await context.form(Row)).mailbox)
    return await context.done("Noted as yours.")
