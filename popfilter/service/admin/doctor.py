"""Checks the set-up, and says what to fix. It changes no mail, and logs in only by IMAP."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Awaitable, Mapping

from msgspec import Struct

from popfilter.config import Account, Settings
from popfilter.invocation import command_line
from popfilter.listening import bind, ignored_settings, server_context
from popfilter.models import PopfilterError
from popfilter.remote.pop3.dial import dial
from popfilter.remote.pop3.login import Login
from popfilter.remote.pop3.read_ahead import obstacle_to_reading_ahead
from popfilter.service.accounts.logins import Accounts
from popfilter.service.admin import permissions
from popfilter.service.daemon_file import running
from popfilter.service.sorting.check import check as check_imap
from popfilter.store import database

_LOW_DISK = 100 * 1024 * 1024


class Finding(Struct, frozen=True):
    subject: str
    ok: bool
    text: str


async def examine(settings: Settings, accounts: Mapping[str, Account]) -> AsyncIterator[Finding]:
    """`settings` exists, so the configuration has loaded."""
    source = f"{settings.path} is valid." if settings.text() else "The defaults are in use."
    yield Finding("configuration", True, source)
    yield await _finding("data folder", asyncio.to_thread(_data_folder, settings))
    yield await _finding("database", _database(settings))
    yield await _finding("ports", asyncio.to_thread(_ports, settings))
    service = Accounts(settings)
    for name, account in accounts.items():
        check = check_imap if account.protocol == "imap" else _server
        yield await _finding(name, check(settings, account))
        if problem := service.grant_problem(account):
            yield Finding(name, False, problem)


async def _finding(subject: str, check: Awaitable[str]) -> Finding:
    try:
        return Finding(subject, True, await check)
    except PopfilterError as error:
        return Finding(subject, False, str(error))


def _data_folder(settings: Settings) -> str:
    folder = settings.data_dir
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (os.access(nearest, os.R_OK | os.W_OK | os.X_OK) and nearest.is_dir()):
        raise PopfilterError(
            f"{nearest} is not a folder that you can write in; correct its permissions, or choose "
            "another with --data-dir."
        )
    if shutil.disk_usage(nearest).free < _LOW_DISK:
        raise PopfilterError(f"The disk that holds {folder} is nearly full; free some space.")
    if nearest != folder:
        return f"{folder} will be made at the first start."
    if permissions.others_can_open(folder):
        raise PopfilterError(f"Other users can open {folder}; {permissions.REMEDY}.")
    return f"{folder} is private and writable."


async def _database(settings: Settings) -> str:
    await database.check(settings.data_dir)
    return "No damage was found."


def _ports(settings: Settings) -> str:
    config = settings.current
    server_context(settings)
    if advice := ignored_settings(settings):
        raise PopfilterError(advice)
    if daemon := running(settings.data_dir):
        pop3 = f"on POP3 port {daemon.pop3_port} and " if daemon.pop3_port else ""
        return f"popfilter is running, {pop3}at {daemon.web_url}."
    # With no port chosen, the web UI takes any that is free.
    wanted = [("proxy", config.network.listen, config.proxy.port)] if config.proxy.enabled else []
    for section, address, port in (*wanted, ("web", config.web_listen, config.web.port or 0)):
        try:
            for listener in bind(address, port):
                listener.close()
        except OSError as error:
            raise PopfilterError(
                f"Cannot listen on {address} port {port} ({error.strerror}); stop the program "
                f"that holds it, or change port under [{section}]."
            ) from None
    return f"They are free; popfilter is not running, so run `{command_line('serve', settings)}`."


async def _server(settings: Settings, account: Account) -> str:
    login = Login(account, *await dial(settings, account))
    mailbox = login.mailbox
    try:
        await mailbox.learn_capabilities()
    finally:
        login.connection.close()
    offered = mailbox.capabilities
    if account.apop:
        login.timestamp()
    mechanisms = offered.get("SASL", b"").upper().split()
    if offered and account.oauth_client_id and b"XOAUTH2" not in mechanisms:
        raise PopfilterError(
            f"{account.host} does not offer OAuth; check host, or take oauth_client_id out."
        )
    security = "over verified TLS" if login.connection.encrypted else "in clear"
    names = login.connection.quote(" ".join(offered).encode()) or "no list of capabilities"
    obstacle = obstacle_to_reading_ahead(mailbox)
    speed = f"rules out reading ahead ({obstacle})" if obstacle else "allows reading ahead"
    return f"{account.host} answers {security}. Before login it offers {names}, which {speed}."
