"""Dovecot over TLS, through the real daemon, to real mail clients."""

import poplib

import pytest

from popfilter.config import Settings
from tests.support.command import Popfilter
from tests.support.dovecot import Dovecot
from tests.support.mail_clients import by_fetchmail, by_mpop, by_poplib
from tests.support.pop3_client import Pop3Client, without_our_fields
from tests.support.pop3_server import Pop3Server, letter, stuffed
from tests.support.proxy import Proxy
from tests.support.relay import Relay
from tests.support.threaded import eventually

MAIL = [
    *(letter(number, lines=number**2) for number in range(1, 41)),
    b"From: b@example.com\nSubject: LF only\n\n.\n..\nFrom here\n",
    b"From: b@example.com\nSubject: \xe9t\xe9\n\nno final line end \xff",
    b"From: b@example.com\nSubject: long\n\n" + b"x" * 300_000 + b"\n",
    b"From: b@example.com\nContent-Type: multipart/mixed; boundary=a\n\n--a\nbroken",
]


@pytest.fixture(scope="module")
def dovecot():
    with Dovecot() as running:
        yield running


@pytest.fixture(scope="module")
def popfilter(tmp_path_factory):
    return Popfilter(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def port(popfilter):
    with popfilter.serving() as daemon:
        yield daemon.pop3_port


def add_account(popfilter, dovecot, name, mail, port=None):
    dovecot.deliver(name, mail)
    account = {"host": "localhost", "user": name, "port": port or dovecot.tls_port}
    account |= {"tls": "implicit", "ca_file": str(dovecot.certificates.ca_file)}
    Settings(popfilter.data_dir).update({("accounts", name): account})


@pytest.mark.parametrize("client", [by_poplib, by_fetchmail, by_mpop])
@pytest.mark.parametrize("delete", [False, True], ids=["keep", "delete"])
def test_each_message_is_tagged_and_otherwise_as_by_a_direct_fetch(
    popfilter, port, dovecot, client, delete
):
    name = f"{client.__name__}_{delete}".lower()
    dovecot.deliver(f"{name}_direct", MAIL)
    ca_file = dovecot.certificates.ca_file
    direct = client(dovecot.tls_port, f"{name}_direct", ca_file=ca_file, delete=delete)
    with Relay(dovecot.tls_port, round_trip=0.005) as link:
        add_account(popfilter, dovecot, name, MAIL, link.port)
        tagged = client(port, name, delete=delete)
    assert len(direct) == len(MAIL)
    assert sorted(map(without_our_fields, tagged)) == sorted(direct)
    assert dovecot.state(name) == dovecot.state(f"{name}_direct")
    log = (popfilter.data_dir / "popfilter.log").read_text("utf-8")
    assert log.count(f"localhost:{name}: {len(MAIL)} fetched") == 1


def test_a_second_fetch_counts_once_and_carries_the_correction(popfilter, port, dovecot):
    def fetch(*commands):
        with Pop3Client(port).log_in("again") as client:
            return [client.ask(command).data for command in (*commands, "QUIT")][:-1]

    def history():
        return [row for row in popfilter.json("history") if row["subject"] == "Letter 777"]

    add_account(popfilter, dovecot, "again", [letter(777, lines=2000)])
    preview, whole = fetch("TOP 1 0", "RETR 1")
    assert whole.startswith(preview)
    (row,) = history()
    assert row["verdict"] != "spam"
    popfilter.run("reclassify", row["id"], "spam")
    assert fetch("RETR 1")[0].startswith(b"X-Text-Classification: spam\r\nX-Spam-Flag: YES\r\n")
    assert [(again["id"], again["verdict"]) for again in history()] == [(row["id"], row["verdict"])]


def test_a_message_is_known_by_its_uid_and_its_content_together(port):
    def link(uid, message):
        server.messages = {uid: message}
        (tagged,) = by_poplib(port, f"127.0.0.1:{server.port}:reused")
        return next(line for line in tagged.splitlines() if line.startswith(b"X-POPFile-Link"))

    with Pop3Server() as server:
        first = link("a", letter(1))
        assert link("a", letter(1)) == first
        assert len({first, link("a", letter(2)), link("b", letter(1))}) == 3


def test_a_server_that_served_a_wrong_copy_gets_no_more_read_ahead(tmp_path, monkeypatch):
    def script(line, _):
        return b"+OK\r\n" + stuffed(letter(4).swapcase()) if line.startswith("TOP 4") else None

    monkeypatch.setattr("popfilter.remote.pop3.link.perf_counter", lambda: 0.0)  # copies are free
    mail = [letter(number) for number in range(1, 5)]
    with Pop3Server(mail, script=script) as server:
        login = f"127.0.0.1:{server.port}:ann"
        with Proxy(tmp_path) as proxy:
            with pytest.raises(poplib.error_proto, match="two versions"):
                by_poplib(proxy.port, login, delete=True)
            (rescued,) = eventually(lambda: list(tmp_path.glob("rescued/*.eml")))
        assert rescued.read_bytes() == letter(4)
        server.commands.clear()
        with Proxy(tmp_path) as proxy:
            assert len(by_poplib(proxy.port, login)) == len(mail)
    assert not server.sent("TOP")


def test_a_daemon_that_is_stopped_in_mid_fetch_leaves_the_mail_on_the_server(tmp_path, dovecot):
    mail = [letter(1), b"Subject: big\r\n\r\n" + (b"x" * 1022 + b"\r\n") * 30_000]
    popfilter = Popfilter(tmp_path)
    with popfilter.serving() as daemon:
        add_account(popfilter, dovecot, "stopped", mail)
        with Pop3Client(daemon.pop3_port).log_in("stopped") as client:
            client.send("RETR 1", "DELE 1", "RETR 2", "DELE 2", "QUIT")
            assert all(client.read(line).ok for line in ("RETR 1", "DELE 1", ""))
            daemon.terminate()
            daemon.wait(10)
            assert not client.rest().endswith(b"\r\n.\r\n")
    assert dovecot.state("stopped") == [(message, False) for message in mail]
