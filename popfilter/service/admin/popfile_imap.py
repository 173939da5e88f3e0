"""The account of POPFile's IMAP module."""

import asyncio
import re

from popfilter.config import Account
from popfilter.mail.folders import from_modified_utf7
from popfilter.models import PopfilterError
from popfilter.service.accounts import account_list, editing, secrets
from popfilter.service.home import Home
from popfilter.service.teaching import buckets

_SEPARATOR = "-->"
_KEYS = {
    f"imap_{name}"
    for name in (
        *("hostname", "port", "use_ssl", "login", "password", "enabled"),
        *("bucket_folder_mappings", "watched_folders"),
    )
}


async def bring(
    home: Home, theirs: dict[str, str], brought: list[str], left: list[str]
) -> set[str]:
    """Returns the settings that it has dealt with."""
    if not theirs.get("imap_hostname"):
        return set()
    try:
        account = await _account(home, theirs, left)
        brought.append(await _save(home, account, theirs.get("imap_password", "")))
    except PopfilterError as error:
        left.append(f"the IMAP account. {error}")
        return set()
    brought += [f"IMAP folder {folder} for {bucket}" for bucket, folder in account.folders.items()]
    for folder in _items(theirs.get("imap_watched_folders", "")):
        if folder.upper() != "INBOX":
            left.append(f"watching the IMAP folder {folder}; only the inbox's mail is sorted")
    return _KEYS


def _items(setting: str) -> list[str]:
    return [
        from_modified_utf7(it)
        for it in setting.removesuffix(_SEPARATOR).split(_SEPARATOR)
        if setting
    ]


async def _account(home: Home, theirs: dict[str, str], left: list[str]) -> Account:
    ours, folders = (await buckets.current(home)).values(), {}
    items = _items(theirs.get("imap_bucket_folder_mappings", ""))
    for name, folder in zip(items[::2], items[1::2], strict=False):
        if folder and (bucket := buckets.named(ours, name)):
            folders[bucket.name] = folder
        elif folder and folder.upper() != "INBOX":
            left.append(f"the IMAP folder {folder}: {name} is no bucket, so its mail stays put")
    port = theirs.get("imap_port", "")
    return editing.checked(
        {
            "protocol": "imap",
            "host": theirs["imap_hostname"],
            "user": theirs.get("imap_login"),
            "port": int(port) if port.isdecimal() else None,
            "tls": "implicit" if theirs.get("imap_use_ssl") == "1" else "auto",
            "sort": theirs.get("imap_enabled") == "1",
            "folders": folders,
        }
    )


async def _save(home: Home, account: Account, password: str) -> str:
    config = home.settings.current
    for name, existing in config.accounts.items():
        if existing.mailbox == account.mailbox:
            raise PopfilterError(f"It is set up already, as {name}, and stays as it is.")
    name = account_list.free_name(config, re.sub(r"[^!-~]", "-", account.user)[:90])
    where = "it has no password, so enter one under Settings"
    if password:
        account = await asyncio.to_thread(
            secrets.keep, home.settings, account, password, allow_file=True
        )
        place = f"{account.password_file}, which only you can read" if account.password_file else ""
        where = f"its password is in {place or 'the keyring'}"
    await editing.save(home, name, account)
    doing = "sorting" if account.sort else "learning only, as POPFile's module was off"
    return f"IMAP account {name} at {account.host}, {doing}; {where}"
