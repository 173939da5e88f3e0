"""Whether the daemon and each account are well, for a monitor."""

from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from popfilter.config import Settings
from popfilter.models import PopfilterError
from popfilter.service import daemon_file
from popfilter.service.accounts import account_list
from popfilter.service.admin import api_tokens
from popfilter.service.admin.listings import iso_time
from popfilter.service.home import Home, open_home

_ANSWER_SECONDS = 10


class AccountHealth(Struct, frozen=True):
    name: str
    protocol: str
    state: Literal["working", "waiting", "failing"]
    last_fetch: str | None
    error: str | None


class Health(Struct, frozen=True):
    ok: bool
    running: bool
    pop3_port: int | None
    web_url: str | None
    problems: list[str]  # those of the accounts are with each account
    accounts: list[AccountHealth]


async def read(home: Home, problems: Sequence[str]) -> Health:
    """`problems` are those that only the caller knows of."""
    problems = list(problems)
    try:
        entries = await account_list.read(home)
    except PopfilterError as error:
        entries = {}
        problems.append(str(error))
    accounts = [_account_health(entry) for entry in entries.values()]
    where = daemon_file.running(home.settings.data_dir)
    ok = not problems and not any(account.error for account in accounts)
    port, url = (where.pop3_port, where.web_url) if where else (None, None)
    return Health(ok, bool(where), port, url, list(dict.fromkeys(problems)), accounts)


def _account_health(entry: account_list.Entry) -> AccountHealth:
    at = entry.status.fetched_at
    error = entry.grant_problem or (entry.status.error if entry.failing else None)
    return AccountHealth(
        entry.title,
        "imap" if entry.imap else "pop3",
        "failing" if error else "working" if at or entry.status.delivered else "waiting",
        iso_time(at) if at else None,
        error,
    )


async def from_outside(settings: Settings) -> Health:
    """For a command. It asks the daemon, which also shows that the daemon still answers."""
    problem = "popfilter is not running."
    if where := daemon_file.running(settings.data_dir):
        try:
            return _ask(settings, where.local_url)
        except (OSError, PopfilterError, msgspec.DecodeError) as error:
            problem = f"The daemon does not answer ({error})."
    async with open_home(settings, lenient=True) as home:
        return await read(home, [problem])


def _ask(settings: Settings, url: str) -> Health:
    import http.client
    import ssl

    scheme, _, address = url.partition("://")
    connection = http.client.HTTPConnection(address, timeout=_ANSWER_SECONDS)
    if scheme == "https":
        # The certificate is for the public name, and the daemon's lock vouches for this address.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection(address, timeout=_ANSWER_SECONDS, context=context)
    try:
        with api_tokens.brief(settings.data_dir) as token:
            connection.request("GET", "/api/v1/status", None, {"Authorization": f"Bearer {token}"})
            return msgspec.json.decode(connection.getresponse().read(), type=Health)
    except http.client.HTTPException as error:
        raise OSError(type(error).__name__) from None
    finally:
        connection.close()
