"""A session before login, and how the proxy reaches the server."""

import logging
import socket

import pytest

from popfilter.proxy import authorization, client, listener
from popfilter.remote.pop3 import dial
from tests.support.certificates import Certificates
from tests.support.pop3_server import FULL, HangUp, Pop3Server, Stall, letter
from tests.support.programs import free_port
from tests.support.relay import Relay
from tests.support.threaded import eventually


def refusal(proxy, user):
    with proxy.connect() as connection:
        reply = connection.ask(f"USER {user}")
        assert not reply.ok
        assert not connection.ask("PASS secret").ok
    return reply.status.decode()


def fetches(proxy, user="home"):
    with proxy.connect().log_in(user) as connection:
        return connection.ask("RETR 1").data.endswith(letter(1))


def secure_server(certificates, tls, **options):
    return Pop3Server([letter(1)], tls=tls, context=certificates.server_context(), **options)


@pytest.fixture
def resolver(monkeypatch):
    """mail.test leads to loopback, and no other name but localhost leads anywhere."""
    real = socket.getaddrinfo

    def resolve(host, *rest, **options):
        if host not in ("mail.test", "localhost", "127.0.0.1"):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real("127.0.0.1", *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)


def test_before_login_little_is_advertised(proxy):
    with proxy.connect() as connection:
        assert b"<" not in connection.greeting.status
        assert connection.ask("CAPA").data == b"USER\r\nPIPELINING\r\nRESP-CODES\r\n"
        for line in ("STLS", "AUTH", "AUTH PLAIN", "APOP a b", "STAT", "UIDL", "PASS x", ""):
            assert not connection.ask(line).ok
        assert connection.ask("QUIT").ok
        assert connection.rest() == b""


def test_a_failed_pass_is_relayed_and_a_new_user_accepted(proxy):
    with Pop3Server() as server, proxy.connect() as connection:
        assert connection.ask(f"USER 127.0.0.1:{server.port}:ann").ok
        assert server.commands == ["USER ann"]
        assert connection.ask("PASS  not it ").status == b"-ERR [AUTH] Those are not the words"
        assert server.commands[-1] == "PASS  not it "
        assert not connection.ask("STAT").ok
        assert connection.log_in(f"127.0.0.1:{server.port}:ann").ask("STAT").ok
    assert "refused the login ([AUTH] Those are not the words)" in proxy.problems[0]


@pytest.mark.parametrize("line", ["", "USER recent:ann"])
def test_the_servers_own_refusal_is_relayed(proxy, line):
    said = b"-ERR [IN-USE] Come back later\r\n"
    with Pop3Server(script=lambda sent, _: said if sent == line else None) as server:
        assert refusal(proxy, f"127.0.0.1:{server.port}:recent:ann") == said.decode().strip()


@pytest.mark.parametrize("password", ["a\rDELE 1", "a\0b"])
def test_a_password_cannot_carry_a_command(proxy, password):
    with Pop3Server() as server, proxy.connect() as connection:
        connection.ask(f"USER 127.0.0.1:{server.port}:ann")
        assert not connection.ask(f"PASS {password}").ok
    assert server.commands == ["USER ann"]


def test_apop_keeps_the_password_off_the_wire(proxy):
    with Pop3Server([letter(1)]) as server:
        assert fetches(proxy, f"127.0.0.1:{server.port}:ann:apop")
    assert server.commands[0].startswith("APOP ann ")
    assert "secret" not in " ".join(server.commands)


@pytest.mark.parametrize("greeting", [b"+OK hello\r\n", b"+OK <\xf0\x80@x>\r\n"])
def test_apop_needs_a_proper_timestamp(proxy, greeting):
    with Pop3Server(script=lambda *_: greeting) as server:
        assert "does not offer APOP" in refusal(proxy, f"127.0.0.1:{server.port}:ann:apop")


@pytest.mark.parametrize(("tls", "setting"), [("implicit", "implicit"), ("stls", "auto")])
@pytest.mark.parametrize("apop", [False, True])
def test_tls_is_verified_against_ca_file(proxy, certificates, tls, setting, apop):
    with secure_server(certificates, tls) as server:
        proxy.configure(port=server.port, tls=setting, apop=apop, ca_file=certificates.ca_file)
        assert fetches(proxy)
    assert server.in_clear == (["STLS"] if tls == "stls" else [])


@pytest.mark.parametrize("tls", ["implicit", "stls"])
@pytest.mark.parametrize("fault", ["unknown authority", "wrong name"])
def test_a_bad_certificate_stops_the_login(proxy, tmp_path, tls, fault):
    names = ["other.example"] if fault == "wrong name" else ["localhost"]
    certificates = Certificates(tmp_path, names)
    trust = {"ca_file": certificates.ca_file} if fault == "wrong name" else {}
    with secure_server(certificates, tls) as server:
        proxy.configure(port=server.port, tls=tls, **trust)
        said = refusal(proxy, "home")
    assert ("cannot be trusted" in said, "ca_file" in said) == (True, not trust)
    assert not server.sent("USER", "PASS")
    assert "cannot be trusted" in proxy.problems[0]
    assert "ca_file" not in proxy.problems[0]


def test_a_forgotten_ssl_option_is_suggested(proxy, certificates, monkeypatch):
    monkeypatch.setattr("popfilter.remote.tls.CONNECT_SECONDS", 0.3)
    with secure_server(certificates, "implicit") as server:
        assert "or :ssl" in refusal(proxy, f"127.0.0.1:{server.port}:ann")


def test_a_missing_ca_file_is_named(proxy, certificates):
    with secure_server(certificates, "stls") as server:
        proxy.configure(port=server.port, ca_file="nowhere.pem")
        assert "nowhere.pem; name a PEM" in refusal(proxy, "home")


def test_bytes_after_the_reply_to_stls_stop_the_login(proxy, certificates):
    def script(line, reply):
        return reply + b"+OK injected\r\n" if line == "STLS" else None

    with secure_server(certificates, "stls", script=script) as server:
        proxy.configure(port=server.port, ca_file=certificates.ca_file)
        assert "unprotected data" in refusal(proxy, "home")
    assert server.commands == ["STLS"]


@pytest.mark.parametrize("options", ["", ":apop"])
def test_no_password_leaves_this_machine_in_clear_unless_configured(proxy, resolver, options):
    with Pop3Server([letter(1)]) as server:
        login = f"mail.test:{server.port}:ann{options}"
        assert 'tls = "none"' in refusal(proxy, login)
        assert server.commands == ["STLS"]
        proxy.configure(host="mail.test", port=server.port, tls="none")
        assert fetches(proxy, login)


def test_a_server_on_loopback_that_insists_on_stls_gets_it(proxy, certificates, monkeypatch):
    def script(line, _):
        return b"-ERR STLS first\r\n" if line == "USER ann" and not server.sent("STLS") else None

    monkeypatch.setattr(
        "popfilter.remote.tls.verifying_context", lambda *_: certificates.client_context()
    )
    with secure_server(certificates, "stls", script=script, capabilities=(*FULL, "STLS")) as server:
        assert fetches(proxy, f"127.0.0.1:{server.port}:ann")
    assert "PASS secret" not in server.in_clear


@pytest.mark.parametrize("first", ["works", "is closed", "fails TLS"])
def test_with_no_port_110_is_tried_only_if_995_does_not_connect(
    proxy, certificates, monkeypatch, first
):
    with (
        secure_server(certificates, "implicit" if first == "works" else None) as usual,
        secure_server(certificates, "stls") as fallback,
    ):
        monkeypatch.setattr(dial, "TLS_PORT", free_port() if first == "is closed" else usual.port)
        monkeypatch.setattr(dial, "PLAIN_PORT", fallback.port)
        proxy.configure(ca_file=certificates.ca_file)
        if first == "fails TLS":
            assert "TLS" in refusal(proxy, "home")
        else:
            assert fetches(proxy)
        assert fallback.connections == (first == "is closed")
    assert not usual.sent("PASS") or not usual.in_clear


def test_a_name_that_does_not_resolve_and_a_closed_port_are_explained(proxy, resolver):
    assert "nowhere.test does not resolve" in refusal(proxy, "nowhere.test:ann")
    assert "(connection refused)" in refusal(proxy, f"127.0.0.1:{free_port()}:ann")
    assert len(proxy.problems) == 2


@pytest.mark.parametrize("fault", [HangUp, Stall])
@pytest.mark.parametrize("at", ["", "STLS", "USER ann", "PASS secret"])
def test_a_server_that_fails_during_login_is_never_taken_for_success(
    proxy, certificates, fault, at
):
    def script(line, reply):
        return fault(reply[:-1]) if line == at else None

    proxy.settings.update({("proxy", "timeout"): 0.6})
    with (
        secure_server(certificates, "stls", script=script) as server,
        proxy.connect() as connection,
    ):
        proxy.configure(port=server.port, ca_file=certificates.ca_file)
        replies = [connection.ask(line) for line in ("USER home", "PASS secret", "STAT")]
    assert [reply.ok for reply in replies] == [at == "PASS secret", False, False]
    assert replies[at == "PASS secret"].status.startswith(b"-ERR [SYS/TEMP] localhost")


@pytest.mark.parametrize("fault", [HangUp, Stall])
def test_a_handshake_that_breaks_off_is_explained(proxy, certificates, fault):
    proxy.settings.update({("proxy", "timeout"): 0.6})
    with Pop3Server(script=lambda *_: fault(b"")) as server:
        proxy.configure(port=server.port, tls="implicit", ca_file=certificates.ca_file)
        assert "TLS with localhost" in refusal(proxy, "home")


def test_a_login_that_points_back_at_the_proxy_is_refused(proxy):
    proxy.configure(user="home", port=proxy.port)
    assert "points back" in refusal(proxy, "home")
    with Relay(proxy.port) as tunnel:
        assert "points back" in refusal(proxy, f"127.0.0.1:{tunnel.port}:home")


@pytest.mark.parametrize("method", ["POST", "GET", "OPTIONS", "USER"])
def test_an_http_request_closes_the_connection(proxy, method):
    with Pop3Server() as server, proxy.connect() as connection:
        connection.send(f"{method} / HTTP/1.1", "", f"USER 127.0.0.1:{server.port}:ann")
        assert connection.rest() == b""
        assert server.connections == 0


def test_an_overlong_command_is_refused_at_once(proxy):
    with proxy.connect() as connection:
        connection.socket.sendall(b"x" * 4096)
        assert connection.rest() == b"-ERR A command may take 4096 bytes at most.\r\n"


def test_a_client_that_never_logs_in_is_dropped(proxy, monkeypatch):
    with proxy.connect() as connection:
        connection.send(*["NOOP"] * authorization.MAX_COMMANDS)
        assert connection.rest().count(b"-ERR") == authorization.MAX_COMMANDS
    monkeypatch.setattr(client, "LOGIN_SECONDS", 1.0)
    with Pop3Server() as server, proxy.connect() as connection:
        connection.send(f"USER 127.0.0.1:{server.port}:ann")
        assert connection.rest().count(b"\r\n") == 1
        eventually(lambda: server.idle)


def test_past_the_connection_limit_a_client_is_told_to_wait(proxy, monkeypatch):
    def admitted():
        with proxy.connect() as connection:
            return connection.greeting.ok

    monkeypatch.setattr(listener, "MAX_CONNECTIONS", 2)
    with proxy.connect(), proxy.connect(), proxy.connect() as third:
        assert third.greeting.status.startswith(b"-ERR [SYS/TEMP]")
    eventually(admitted)


def test_the_debug_log_holds_the_dialogue_but_no_password_and_no_mail(proxy, caplog):
    def script(line, _):
        return f"-ERR \x1b[2J\r{line}?\r\n".encode() if line == "PASS hunter2" else None

    caplog.set_level(logging.DEBUG, "popfilter")
    with Pop3Server([letter(1)], script=script) as server, proxy.connect() as connection:
        login = f"127.0.0.1:{server.port}:ann"
        for line in ("hunter2", "USER hunter2", "PASS hunter2", f"USER {login}", "PASS hunter2"):
            connection.ask(line)
        connection.log_in(login)
        for line in ("PASS hunter2", "RETR 1", "QUIT"):
            connection.ask(line)
    told = [*caplog.messages, *proxy.problems]
    assert {"to 127.0.0.1: PASS ***", "to 127.0.0.1: RETR 1", "from 127.0.0.1: +OK bye"} <= {*told}
    assert all(line.isprintable() for line in told)
    assert not [line for line in told if "hunter2" in line or "secret" in line or "Letter" in line]
