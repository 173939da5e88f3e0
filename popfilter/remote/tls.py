"""When a connection to a server needs TLS, how it is verified, and its failures in plain words."""

import functools
import socket
import ssl
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from popfilter.config import Account, Settings, is_loopback
from popfilter.remote.errors import AccountError, ServerError
from popfilter.text import printable

# Short enough to try two ports before a mail client gives up.
CONNECT_SECONDS = 20.0

_NAME_MISMATCH = (62, 64)  # OpenSSL's codes, for a host name and for an IP address
_EXPIRED = (9, 10)  # not yet valid, and no longer
_loading = threading.Lock()  # or a crowd of clients would each load the authorities


def verifying_context(settings: Settings, account: Account) -> ssl.SSLContext:
    """Trusts the account's ca_file, or else the system. The first call blocks for some 30 ms."""
    path = settings.resolve(account.ca_file) if account.ca_file else None
    try:
        with _loading:
            return _load(path, path.stat().st_mtime_ns if path else 0)
    except OSError:
        raise AccountError(
            f"Cannot read certificates from {path}; name a PEM file that holds the authority's.",
            "ca_file",
            "In the configuration, that is ca_file.",
        ) from None


@functools.lru_cache(maxsize=16)
def _load(ca_file: Path | None, _modified: int) -> ssl.SSLContext:
    # Elsewhere the system's store is OpenSSL's, which truststore would load for each connection.
    if ca_file is None and sys.platform in ("win32", "darwin"):
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context = ssl.create_default_context(cafile=ca_file)
    # Python 3.13 sets this, and so rejects an authority made by a plain `openssl req -x509`.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def ports_to_try(account: Account, tls_port: int, plain_port: int) -> list[int]:
    """Go on to the second only if the first does not connect, and never after a TLS failure."""
    usual = {"auto": [tls_port, plain_port], "implicit": [tls_port]}
    return [account.port] if account.port else usual.get(account.tls, [plain_port])


def from_the_start(account: Account, port: int, tls_port: int) -> bool:
    return account.tls == "implicit" or (account.tls == "auto" and port == tls_port)


def may_stay_clear(account: Account, peer: str) -> bool:
    """`peer` is the address that the socket is connected to."""
    if account.tls != "auto" or account.ca_file:
        return account.tls == "none"
    # The name counts too: a forged DNS answer could point any other at this machine.
    return is_loopback(account.host) and is_loopback(peer)


def cannot_connect(
    account: Account, ports: Sequence[int], error: OSError | UnicodeError
) -> ServerError:
    if isinstance(error, socket.gaierror | UnicodeError):
        return ServerError(
            f"The name {account.host} does not resolve; check its spelling and that this "
            "computer is online.",
            "host",
        )
    return ServerError(
        f"Cannot connect to {account.host} on port {' or '.join(map(str, ports))} "
        f"({_reason(error)}); check the server's name and port, and any firewall.",
        "port" if account.port else "host",
    )


def handshake_failed(account: Account, port: int, error: OSError) -> AccountError:
    if isinstance(error, ssl.SSLCertVerificationError):
        return untrusted(account, error, "host")
    return ServerError(
        f"TLS with {account.host} on port {port} failed ({_reason(error)}); check that this is "
        "the right port, and whether it takes TLS from the start or after a greeting.",
        "tls",
    )


def untrusted(account: Account, error: ssl.SSLCertVerificationError, setting: str) -> AccountError:
    """`setting` is the one that names the server: host, or oauth_authority."""
    reason = printable(str(error.verify_message).rstrip(".")[:300])
    cause = f"The certificate of {getattr(account, setting)} cannot be trusted ({reason})"
    if error.verify_code in _NAME_MISMATCH:
        return AccountError(f"{cause}; call the server by the name in its certificate.", setting)
    if error.verify_code in _EXPIRED:
        return AccountError(f"{cause}; check this computer's clock, or have it renewed.")
    if account.ca_file:
        return AccountError(
            f"{cause}; check that {account.ca_file} holds the authority that signed it.", "ca_file"
        )
    return AccountError(
        f"{cause}; check the server's name, or give the account its authority's certificate.",
        "ca_file",
        "In the configuration, that is ca_file.",
    )


def not_offered(account: Account, port: int, tls_port: int) -> AccountError:
    return AccountError(
        f"{account.host} offers no TLS on port {port}, so the password was not sent; use port "
        f"{tls_port}, or turn off this account's encryption to send it in clear.",
        "tls",
        'In the configuration, that is tls = "none".',
    )


def no_greeting(account: Account, port: int) -> ServerError:
    """A server that expects TLS from the start says nothing until it gets it."""
    by_login = ", or :ssl after the user name" if account.protocol == "pop3" else ""
    return ServerError(
        f"{account.host} sent no greeting on port {port}; that port may take TLS from the start.",
        "tls",
        f'In the configuration, that is tls = "implicit"{by_login}.',
    )


def _reason(error: OSError) -> str:
    if isinstance(error, ssl.SSLError):
        return (error.reason or "no reason given").lower().replace("_", " ")
    if isinstance(error, TimeoutError | ConnectionAbortedError):
        return "no answer"
    if isinstance(error, ConnectionRefusedError):
        return "connection refused"
    return "it hung up" if isinstance(error, ConnectionError) else "it is out of reach"
