"""The sockets and the certificate that the POP3 and web listeners both need."""

import asyncio
import contextlib
import errno
import logging
import socket
import ssl
import sys
from collections.abc import AsyncIterator, Callable

from popfilter.config import Settings
from popfilter.models import PopfilterError

log = logging.getLogger(__name__)

_BACKLOG = 200
_PAUSE_SECONDS = 0.1
_EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)
_NO_IPV6 = (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT, errno.EPROTONOSUPPORT)


def bind(listen: str, port: int) -> list[socket.socket]:
    """Listening sockets that share one port; 0 picks a free one. OSError if any is taken."""
    if listen.lower() != "localhost":
        found = socket.getaddrinfo(listen, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        family, *_, address = found[0]
        return [_listen(family, str(address[0]), port)]
    # `localhost` resolves to either address, and whoever held the other would get the password.
    while True:
        first = _listen(socket.AF_INET, "127.0.0.1", port)
        try:
            return [first, _listen(socket.AF_INET6, "::1", first.getsockname()[1])]
        except OSError as error:
            if error.errno in _NO_IPV6:
                return [first]
            first.close()
            if port or error.errno != errno.EADDRINUSE:
                raise


def _listen(family: socket.AddressFamily, host: str, port: int) -> socket.socket:
    listener = socket.socket(family, socket.SOCK_STREAM)
    try:
        if sys.platform == "win32":
            # There, SO_REUSEADDR would let two programs share the port.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
        else:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
        listener.listen(_BACKLOG)
    except OSError:
        listener.close()
        raise
    return listener


@contextlib.asynccontextmanager
async def accepting(
    sockets: list[socket.socket],
    protocol: Callable[[], asyncio.BaseProtocol],
    tls: ssl.SSLContext | None = None,
) -> AsyncIterator[None]:
    """Serves the sockets, and closes them afterwards.

    asyncio's own server closes a listener for good on Windows when a client resets its connection
    while it is being accepted (CPython issue 93821).
    """
    loop = asyncio.get_running_loop()
    tasks: set[asyncio.Task[None]] = set()

    async def connect(connection: socket.socket) -> None:
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await loop.connect_accepted_socket(protocol, connection, ssl=tls)
        except OSError:
            connection.close()

    async def accept(listener: socket.socket) -> None:
        listener.setblocking(False)
        while True:
            try:
                connection, _ = await loop.sock_accept(listener)
            except OSError as error:
                # Any other fault is one connection's, and the next must not wait for it.
                await asyncio.sleep(_PAUSE_SECONDS if error.errno in _EXHAUSTED else 0)
            else:
                tasks.add(task := loop.create_task(connect(connection)))
                task.add_done_callback(tasks.discard)

    tasks.update(loop.create_task(accept(listener)) for listener in sockets)
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for listener in sockets:
            listener.close()


def server_context(settings: Settings) -> ssl.SSLContext | None:
    """TLS for listeners beyond loopback, and None on loopback. It follows a renewal by itself."""
    if not settings.current.network.public:
        return None
    loaded = _certificate_files(settings)
    first = newest = _load_certificate(settings)

    def at_handshake(connection: ssl.SSLSocket | ssl.SSLObject, *_: object) -> None:
        nonlocal loaded, newest
        if (files := _certificate_files(settings)) != loaded:
            loaded = files
            try:
                newest = _load_certificate(settings)
            except PopfilterError as error:  # as when only one of the two is renewed so far
                log.warning("%s The earlier one stays in use.", error)
        connection.context = newest

    first.sni_callback = at_handshake  # called even for a client that names no server
    return first


def _certificate_files(settings: Settings) -> list[object]:
    """What changes when either file is replaced, rewritten or made readable."""
    network, found = settings.current.network, list[object]()
    for name in (network.cert_file, network.key_file):
        with contextlib.suppress(OSError):
            status = settings.resolve(str(name)).stat()
            found += (status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    return found


def _load_certificate(settings: Settings) -> ssl.SSLContext:
    network = settings.current.network
    cert, key = settings.resolve(str(network.cert_file)), settings.resolve(str(network.key_file))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        # With no password given, OpenSSL would wait at the terminal for an encrypted key's.
        context.load_cert_chain(cert, key, password="")
    except OSError:
        raise PopfilterError(
            f"Cannot load the certificate {cert} with the key {key}; check that both are "
            "readable PEM files that belong together, and that the key has no passphrase."
        ) from None
    return context


def ignored_settings(settings: Settings) -> str | None:
    """What to tell someone who expects a setting to put the UI on the network."""
    config = settings.current
    if config.network.public_host and not config.network.public and not config.web.public_url:
        return (
            "public_host has no effect while popfilter listens on loopback; behind a reverse "
            "proxy set public_url under [web], and otherwise take it out."
        )
    return None
