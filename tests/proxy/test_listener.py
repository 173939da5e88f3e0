import asyncio
import errno
import socket
import ssl
import struct
import sys
import time

import pytest

from popfilter import listening
from popfilter.models import PopfilterError
from popfilter.proxy import listener
from popfilter.proxy.listener import Listener
from tests.support.certificates import Certificates
from tests.support.pop3_client import Pop3Client, without_our_fields
from tests.support.pop3_server import Pop3Server, letter
from tests.support.proxy import Proxy
from tests.support.threaded import eventually

BIG = b"Subject: big\r\n\r\n" + (b"x" * 1022 + b"\r\n") * 30_000


def loopback_addresses():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return [("127.0.0.1", socket.AF_INET)]
    return [("127.0.0.1", socket.AF_INET), ("::1", socket.AF_INET6)]


@pytest.mark.parametrize(("host", "family"), loopback_addresses())
def test_each_loopback_address_is_served_and_must_be_free(proxy, host, family):
    with Pop3Client(proxy.port, host=host) as client:
        assert client.greeting.ok
    with socket.create_server((host, 0), family=family) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(PopfilterError, match=f"Port {port} is in use; stop"):
            proxy.run(Listener(proxy.deliveries, proxy.accounts).start(port))


@pytest.fixture
def public(tmp_path, certificates, monkeypatch):
    """A proxy that is configured for the network, though its sockets stay on loopback."""
    monkeypatch.setattr(listener, "bind", lambda _, port: listening.bind("127.0.0.1", port))
    config = (
        "[network]\nlisten = '0.0.0.0'\npublic_host = 'localhost'\n"
        f"cert_file = '{certificates.cert_file}'\nkey_file = '{certificates.key_file}'"
    )
    with Proxy(tmp_path, config) as proxy:
        proxy.connect = lambda: Pop3Client(proxy.port, context=certificates.client_context())
        yield proxy


def test_beyond_loopback_it_speaks_tls_and_serves_configured_accounts_only(public):
    with Pop3Server([letter(1)]) as server, public.connect() as client:
        assert not client.ask(f"USER 127.0.0.1:{server.port}:ann").ok
        assert server.connections == 0
        public.configure(port=server.port)
        assert without_our_fields(client.log_in("home").ask("RETR 1").data) == letter(1)
        assert client.ask("QUIT").ok


def test_beyond_loopback_nothing_is_said_in_clear(public):
    with socket.create_connection(("127.0.0.1", public.port), timeout=10) as plain:
        plain.sendall(b"USER home\r\n")
        assert b"OK" not in plain.recv(100)


@pytest.mark.parametrize("reads", [True, False])
def test_under_tls_too_quit_waits_for_the_mail_to_leave(public, reads):
    with Pop3Server([BIG]) as server:
        public.configure(port=server.port)
        with public.connect().log_in("home") as client:
            client.send("RETR 1", "DELE 1", "QUIT")
            eventually(lambda: server.sent("RETR"))
            time.sleep(0.3)
            assert not server.sent("DELE", "QUIT")
            if reads:
                assert without_our_fields(client.read("RETR 1").data) == BIG
                assert client.rest().endswith(b"+OK bye\r\n")
        eventually(lambda: server.idle)
    assert len(server.messages) == (0 if reads else 1)


def test_a_certificate_that_cannot_be_loaded_is_explained(public, certificates):
    assert isinstance(listening.server_context(public.settings), ssl.SSLContext)
    public.settings.update({("network", "key_file"): str(certificates.ca_file)})
    with pytest.raises(PopfilterError, match="Cannot load the certificate"):
        listening.server_context(public.settings)


def test_a_renewed_certificate_is_used_without_a_restart(public, tmp_path, certificates):
    renewed = Certificates(tmp_path / "renewed")
    public.settings.update({("network", "cert_file"): str(renewed.cert_file)})
    with public.connect() as client:  # the new certificate does not fit the old key
        assert client.greeting.ok
    public.settings.update({("network", "key_file"): str(renewed.key_file)})
    for _ in range(2):
        with Pop3Client(public.port, context=renewed.client_context()) as client:
            assert client.greeting.ok
        renewed = Certificates(tmp_path / "renewed")  # the same files, written again


@pytest.mark.parametrize(("code", "pause"), [(errno.ECONNRESET, 3600), (errno.EMFILE, 0.01)])
async def test_a_failed_accept_does_not_hold_up_the_listener(monkeypatch, code, pause):
    monkeypatch.setattr(listening, "_PAUSE_SECONDS", pause)
    loop, faults = asyncio.get_running_loop(), [OSError(code, "failed")]
    accept, connected = loop.sock_accept, asyncio.Event()

    async def failing_once(listener):
        if faults:
            raise faults.pop()
        return await accept(listener)

    class Noting(asyncio.Protocol):
        def connection_made(self, transport):
            transport.close()
            connected.set()

    monkeypatch.setattr(loop, "sock_accept", failing_once)
    sockets = listening.bind("127.0.0.1", 0)
    async with listening.accepting(sockets, Noting), asyncio.timeout(30):
        with socket.create_connection(sockets[0].getsockname()):
            await connected.wait()


def test_connections_that_are_reset_at_once_do_no_harm(proxy):
    for _ in range(100):
        with socket.create_connection(("127.0.0.1", proxy.port)) as rude:
            linger = struct.pack("hh" if sys.platform == "win32" else "ii", 1, 0)
            rude.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
    with proxy.connect() as client:
        assert client.greeting.ok
