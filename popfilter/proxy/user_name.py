"""Finds the account that a mail client's user name stands for."""

import contextlib
import ipaddress
import re

import msgspec
from msgspec.structs import replace

from popfilter.config import Account, Config
from popfilter.models import PopfilterError

_OPTIONS = ("ssl", "apop", "ssl,apop", "apop,ssl")
_HOST_NAME = re.compile(r"\w[\w.-]*")


def find_account(login: str, config: Config) -> Account:
    """No error repeats the login, since people type passwords into the wrong box."""
    accounts = {name: it for name, it in config.accounts.items() if it.protocol == "pop3"}
    if login in accounts:
        return accounts[login]
    if login in config.accounts:
        raise PopfilterError("That account is sorted by IMAP; read it straight from its server.")
    if config.network.public:
        raise PopfilterError("Give the name of an account in popfilter's configuration.")
    typed = _parse(login, config.proxy.separator)
    for known in accounts.values():
        if known.mailbox == typed.mailbox and (
            None in (known.port, typed.port) or known.port == typed.port
        ):
            return replace(
                known,
                user=typed.user,
                port=typed.port or known.port,
                tls=known.tls if typed.tls == "auto" else typed.tls,
                apop=known.apop or typed.apop,
            )
    return typed


def _parse(login: str, separator: str) -> Account:
    """POPFile's form: host[:port]:user[:ssl | :apop | :ssl,apop]."""
    host, rest = _split_host(login, separator)
    parts = rest.split(separator)
    options = ""
    for option in sorted(_OPTIONS, key=len, reverse=True):
        if rest.lower().endswith(separator + option):
            options, parts = option, rest[: -len(option) - 1].split(separator)
            break
    port = None
    if len(parts) > 1 and parts[0].isascii() and parts[0].isdigit():
        port = int(parts.pop(0)[:20])
        if not 0 < port < 65536:
            raise PopfilterError("The port in the user name must be between 1 and 65535.")
    fields = {
        "host": host,
        "user": separator.join(parts),
        "port": port,
        "tls": "implicit" if "ssl" in options else "auto",
        "apop": "apop" in options,
    }
    with contextlib.suppress(msgspec.ValidationError, UnicodeError):
        return msgspec.convert(fields, Account)
    raise PopfilterError(
        f"Set the user name in your mail client to server{separator}user, such as "
        f"pop.example.com{separator}ann, or to the name of an account in popfilter."
    )


def _split_host(login: str, separator: str) -> tuple[str, str]:
    """The host, which is empty unless it is well formed, and what follows it."""
    if not login.startswith("["):
        host, _, rest = login.partition(separator)
        return host if _HOST_NAME.fullmatch(host) else "", rest
    host, _, rest = login[1:].partition("]" + separator)
    try:
        return str(ipaddress.IPv6Address(host)), rest
    except ValueError:
        return "", rest
