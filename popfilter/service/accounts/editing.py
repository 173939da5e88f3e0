"""Adding, changing and removing an account."""

import asyncio
import re
from collections.abc import Mapping

import msgspec

from popfilter.config import Account, Config, Settings
from popfilter.models import FieldError
from popfilter.service.accounts import account_list, secrets
from popfilter.service.accounts.logins import Accounts, OAuthFlow
from popfilter.service.home import Home
from popfilter.store import accounts

_NAME = re.compile(r"[!-~]{1,100}")  # the mail client sends it after USER


def checked(typed: Mapping[str, object], old: Account | None = None) -> Account:
    """An account from what was typed, on top of an old one. An empty field takes its default."""
    given = (msgspec.structs.asdict(old) if old else {}) | dict(typed)
    stripped = {name: it.strip() if isinstance(it, str) else it for name, it in given.items()}
    fields = {name: it for name, it in stripped.items() if it not in ("", None)}
    if not fields.get("host"):
        raise FieldError("Give the name of the server.", "host")
    if not fields.get("user"):
        raise FieldError("Give your user name at the server.", "user")
    if re.search(r"[\s/@]|^[^:]*:\d*$", str(fields["host"])):
        raise FieldError("Give the server's name alone, like mail.example.com.", "host")
    try:
        return msgspec.convert(fields, Account)
    except msgspec.ValidationError as error:
        found = re.search(r"`\$\.(\w+)|^(\w+) holds", str(error))
        field = found and (found[1] or found[2])
        if field == "port":
            raise FieldError("Give a port from 1 to 65535, or none.", field) from None
        raise FieldError("Keep it to one line of up to 255 characters.", field) from None


def check_name(config: Config, name: str, account: Account, old_name: str = "") -> None:
    """Adding an account again is no clash, since that is what Back and a second press do."""
    if old_name:
        account_list.named(config, old_name)
    if not _NAME.fullmatch(name):
        raise FieldError(
            "Name the account with up to 100 unaccented letters, digits and signs, with no spaces.",
            "name",
        )
    taken = name != old_name and config.accounts.get(name)
    if taken and (old_name or taken.mailbox != account.mailbox):
        raise FieldError(f"There is already an account {name}; choose another name.", "name")


async def save(home: Home, name: str, account: Account, old_name: str = "") -> None:
    """Adds an account, or changes the one that is called `old_name`. Its history follows it."""
    settings = home.settings
    settings.refresh()
    check_name(settings.current, name, account, old_name)
    await account_list.follow_configuration(home)
    old = settings.current.accounts.get(old_name or name)
    changes: dict[tuple[str, ...], object] = {}
    if old_name not in ("", name):
        changes["accounts", old_name] = None
    plain = Account(account.host, account.user)
    for field, value in msgspec.structs.asdict(account).items():
        is_default = field not in ("host", "user") and value == getattr(plain, field)
        changes["accounts", name, field] = None if is_default else value
    # In one transaction, so that nobody else takes the edit for a removal and an addition.
    async with home.teaching() as sql:
        await asyncio.to_thread(settings.update, changes)
        await accounts.follow(sql, settings.current, (old_name, name))
    await asyncio.to_thread(_forget_secrets, settings, old)


async def save_if_login_works(
    home: Home, name: str, account: Account, old_name: str, password: str
) -> int:
    """Gives the number of messages that wait on the server. The password is not kept."""
    check_name(home.settings.current, name, account, old_name)
    if not password:
        raise FieldError("Type the password to test the login, or save without a test.", "password")
    waiting = await Accounts(home.settings).check_login(account, password)
    await save(home, name, account, old_name)
    async with home.database.writing() as sql:
        await accounts.clear_error(sql, account.mailbox)
    return waiting


async def save_if_oauth_begins(home: Home, name: str, account: Account, old_name: str) -> OAuthFlow:
    check_name(home.settings.current, name, account, old_name)
    flow = await begin_oauth(home, account)
    try:
        await save(home, name, account, old_name)
    except BaseException:
        await flow.stop()
        raise
    return flow


async def begin_oauth(home: Home, account: Account) -> OAuthFlow:
    # A browser on another machine cannot be sent back to this one.
    device = not home.settings.current.web_is_local
    return await Accounts(home.settings).begin_oauth(account, device=device)


async def remove(home: Home, mailbox: str, name: str = "") -> None:
    """Any row of the list: a configured account by its name, or one that was only used."""
    settings = home.settings
    settings.refresh()
    await account_list.follow_configuration(home)
    if name:
        old = account_list.named(settings.current, name)
        await asyncio.to_thread(settings.update, {("accounts", name): None})
        await asyncio.to_thread(_forget_secrets, settings, old)
    async with home.teaching() as sql:
        await accounts.follow(sql, settings.current)
        if all(it.mailbox != mailbox for it in settings.current.accounts.values()):
            await accounts.remove(sql, mailbox)


def _forget_secrets(settings: Settings, old: Account | None) -> None:
    Accounts(settings).remove_unused_tokens()
    if old:
        secrets.forget(settings, old)
