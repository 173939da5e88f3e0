"""Adding, changing and removing an account."""

from typing import Literal

import msgspec
from msgspec import Struct
from yarl import URL

from popfilter.config import Account
from popfilter.models import PopfilterError
from popfilter.service.accounts import account_list, editing, providers
from popfilter.web.context import PageContext, Response
from popfilter.web.pages import guide
from popfilter.web.templating import count


class Wanted(Struct):
    name: str = ""  # an account to change
    address: str = ""  # or the address of a new one
    provider: str = ""


class Edited(Struct):
    name: str = ""
    old_name: str = ""
    provider: str = ""
    host: str = ""
    user: str = ""
    port: int | None = None
    tls: Literal["auto", "implicit", "stls", "none"] = "auto"
    apop: bool = False
    ca_file: str | None = None
    oauth_client_id: str | None = None
    oauth_authority: str | None = None
    password: str = ""
    untested: bool = False


class Named(Struct):
    name: str


class Mailbox(Struct):
    mailbox: str


async def show(context: PageContext) -> Response:
    wanted = context.query(Wanted)
    if wanted.name:
        account = account_list.named(context.settings.current, wanted.name)
        fields = {k: v for k, v in msgspec.structs.asdict(account).items() if hasattr(Edited, k)}
        provider = providers.of_account(account)
        form = Edited(name=wanted.name, old_name=wanted.name, **fields)
    else:
        address = wanted.address.strip()
        provider = providers.named(wanted.provider) or providers.of_address(address)
        form = Edited(name=address, user=address, host=provider.host)
    form.provider = provider.name
    return await _form(context, form)


async def save(context: PageContext) -> Response:
    form = await context.form(Edited)
    name, news = form.name.strip(), "Saved the account."
    try:
        account = _account(form)
        editing.check_name(context.settings.current, name, account, form.old_name)
        if not (account.oauth_client_id or form.untested):
            if not form.password:
                raise PopfilterError("Type the password to test the login, or save without a test.")
            waiting = await context.services.accounts.check_login(account, form.password)
            news = f"The login works, and {account.host} holds {count(waiting, 'message')}."
        await editing.save(context.home, name, account, form.old_name)
    except PopfilterError as error:
        return await _form(context, form, str(error))
    if context.services.accounts.grant_problem(account):
        return await guide.start_oauth(context, name)
    return await context.done(news, str(URL("/setup/client").with_query(name=name)))


def _account(form: Edited) -> Account:
    given = {name: getattr(form, name) for name in Account.__struct_fields__ if hasattr(form, name)}
    return editing.checked(
        {name: v.strip() if isinstance(v, str) else v for name, v in given.items() if v}
    )


async def _form(context: PageContext, form: Edited, problem: str = "") -> Response:
    return await context.page(
        "account.html",
        400 if problem else 200,
        form=form,
        provider=providers.named(form.provider) or providers.OTHER,
        hosted=providers.HOSTED,
        problem=problem,
    )


async def remove(context: PageContext) -> Response:
    name = (await context.form(Named)).name
    account = account_list.named(context.settings.current, name)
    await editing.remove(context.home, account.mailbox, name)
    return await context.done(f"Removed {name}. Its history and training stay.", "/settings")


async def acknowledge(context: PageContext) -> Response:
    await account_list.acknowledge(context.home, (await context.form(Mailbox)).mailbox)
    return await context.done("Noted as yours.")
