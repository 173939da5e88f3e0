"""The rules of a logged-in session."""

import socket
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from random import Random

import pytest

from popfilter.proxy import session
from popfilter.service.learning.judge import Judge
from tests.support.pop3_client import Pop3Client, without_our_fields
from tests.support.pop3_server import FULL, HangUp, Pop3Server, Pop3Session, Stall, letter, stuffed
from tests.support.threaded import eventually

LETTERS = [letter(number) for number in range(1, 6)]
BIG = b"Subject: big\r\n\r\n" + (b"x" * 1022 + b"\r\n") * 30_000


def test_listings_and_errors_are_relayed_unchanged(proxy):
    said = {
        "STAT": b"+OK 2 320 and more\r\n",
        "LIST": b"+OK 2 messages\r\n1 120 extra\r\n2 200\r\n.\r\n",
        "UIDL": b"-ERR [SYS/TEMP] The index is being rebuilt\r\n",
        "UIDL 2": b"+OK 2 .Odd-UID_~\r\n",
        "RETR 1": b"-ERR [SYS/PERM] That one is damaged\r\n",
    }
    with (
        Pop3Server(LETTERS, script=lambda line, _: said.get(line)) as server,
        proxy.logged_in(server) as client,
    ):
        client.send(*said, "QUIT")
        assert client.rest() == b"\r\n".join([b"".join(said.values()) + b"+OK bye", b""])


@pytest.mark.parametrize("capabilities", [FULL, ("TOP", "UIDL"), None])
def test_pipelined_commands_are_taken_whatever_the_server_supports(proxy, capabilities):
    commands = [f"{verb} {n}" for n in range(1, 6) for verb in ("RETR", "DELE")]
    with Pop3Server(LETTERS, capabilities=capabilities) as server, proxy.connect() as client:
        login = [f"USER 127.0.0.1:{server.port}:ann", "PASS secret"]
        client.send(*login, *commands, "QUIT")
        replies = [client.read(line) for line in [*login, *commands, "QUIT"]]
    assert all(reply.ok for reply in replies)
    assert [without_our_fields(reply.data) for reply in replies if reply.data] == LETTERS
    assert not server.messages


def test_pipelined_messages_that_arrive_together_are_judged_together(proxy, monkeypatch):
    def all_at_once(line, _):
        replies = [b"+OK\r\n" + stuffed(it) for it in LETTERS]
        replies[2:2] = [b"-ERR No such message\r\n", b"+OK\r\n"]
        return Stall(b"".join(replies)) if line == "RETR 1" else None

    def verdicts(judge, extracts, accounts):
        sizes.append(len(extracts))
        return real(judge, extracts, accounts)

    commands = ["RETR 1", "RETR 2", "RETR 9", "DELE 2", "RETR 3", "RETR 4", "RETR 5"]
    sizes, real = [], Judge.verdicts
    monkeypatch.setattr(Judge, "verdicts", verdicts)
    with Pop3Server(LETTERS, script=all_at_once) as server, proxy.logged_in(server) as client:
        client.send(*commands)
        replies = [client.read(line) for line in commands]
    assert [without_our_fields(reply.data) for reply in replies if reply.data] == LETTERS
    assert sizes == [1, 4]
    eventually(lambda: [it.prefix for it in proxy.recorded] == LETTERS)


def test_commands_that_come_later_join_a_run_that_is_under_way(proxy):
    class Slow(Pop3Server):
        """Answers the first RETR only when it has heard the last."""

        def serve(self, connection):
            session, held = Pop3Session(self), b""
            connection.sendall(b"+OK\r\n")
            with connection, connection.makefile("rb") as lines:
                for line in (raw.decode().strip() for raw in lines):
                    self.commands.append(line)
                    held += session.answer(line)
                    if line == "RETR 5" or not line.startswith("RETR"):
                        connection.sendall(held)
                        held = b""

    with Slow(LETTERS) as server, proxy.logged_in(server) as client:
        client.send("RETR 1", "RETR 2", "RETR 3")
        eventually(lambda: "RETR 3" in server.commands)
        client.socket.sendall(b"RETR 4\r\nRE")
        eventually(lambda: "RETR 4" in server.commands)
        client.socket.sendall(b"TR 5\r\nQUIT\r\nDELE 1\r\n")
        replies = [client.read("RETR") for _ in LETTERS]
        assert client.read().ok
    assert [without_our_fields(reply.data) for reply in replies] == LETTERS
    assert server.commands[-6:] == [*(f"RETR {n}" for n in range(1, 6)), "QUIT"]


@pytest.mark.parametrize("seed", range(12))
def test_however_pipelined_commands_trickle_in_the_replies_are_those_of_the_server(proxy, seed):
    def dialogue(client):
        with client:
            client.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for start, end in pairwise([0, *cuts, len(wire)]):
                client.socket.sendall(wire[start:end])
                time.sleep(0.002)
            return [client.read(line) for line in commands]

    def slowly(*_):
        time.sleep(0.002)

    random = Random(seed)
    forms = [*["RETR {}"] * 4, "DELE {}", "LIST {}", "UIDL {}", "TOP {} 1", "RSET", "UIDL", "X"]
    commands = [random.choice(forms).format(random.randint(1, 6)) for _ in range(40)]
    commands = ["LIST 1", "LIST 2", "LIST 3", *commands, "QUIT"]
    wire = "".join(f"{line}\r\n" for line in commands).encode()
    cuts = sorted(random.sample(range(30, len(wire)), 15))
    with Pop3Server(LETTERS) as direct, Pop3Server(LETTERS, script=slowly) as server:
        expected = dialogue(Pop3Client(direct.port).log_in("ann"))
        replies = dialogue(proxy.logged_in(server))
    for line, reply, true in zip(commands, replies, expected, strict=True):
        is_message = reply.ok and line.startswith(("RETR", "TOP"))
        data = without_our_fields(reply.data) if is_message else reply.data
        assert (reply.ok, data) == (true.ok, true.data)
    assert server.messages == direct.messages
    assert server.sent("RETR", "DELE", "RSET") == direct.sent("RETR", "DELE", "RSET")


def test_a_server_that_does_not_pipeline_gets_one_command_at_a_time(proxy):
    class Strict(Pop3Server):
        def serve(self, connection):
            connection.sendall(b"+OK\r\n")
            replies = {b"CAPA": b"+OK\r\nUIDL\r\n.\r\n", b"RETR": b"+OK\r\nTo: y\r\n.\r\n"}
            while True:
                time.sleep(0.02)
                if not (packet := connection.recv(4096)):
                    return
                self.commands.append(packet)
                connection.sendall(replies.get(packet[:4], b"+OK 1 uid\r\n"))

    with Strict() as server, proxy.logged_in(server) as client:
        assert client.ask("RETR 1").ok
    assert server.commands[2:] == [b"CAPA\r\n", b"UIDL 1\r\n", b"RETR 1\r\n"]


@pytest.mark.parametrize("capabilities", [("USER",), ("UIDL",), ("TOP", "PIPELINING")])
def test_a_server_with_no_uidl_or_no_top_still_works(proxy, capabilities):
    with (
        Pop3Server(LETTERS, capabilities=capabilities) as server,
        proxy.logged_in(server) as client,
    ):
        assert client.ask("TOP 1 0").ok == ("TOP" in capabilities)
        assert [without_our_fields(client.ask(f"RETR {n}").data) for n in range(1, 6)] == LETTERS
        if "UIDL" not in capabilities:
            assert len(server.sent("UIDL")) <= 2
        assert client.ask("UIDL").ok == ("UIDL" in capabilities)
    uids = [delivery.uid for delivery in proxy.recorded[-5:]]
    assert uids == [f"uid{n}" if "UIDL" in capabilities else None for n in range(1, 6)]


def test_one_new_message_costs_no_long_listing(proxy):
    with Pop3Server([letter(1)] * 50_000) as server, proxy.logged_in(server) as client:
        for command in ("STAT", "RETR 50000", "QUIT"):
            client.ask(command)
    assert server.sent("UIDL", "LIST", "TOP") == ["UIDL 50000"]
    assert proxy.recorded[0].uid == "uid50000"


def test_the_uid_is_known_for_a_message_that_rset_brought_back(proxy):
    with Pop3Server(LETTERS) as server, proxy.logged_in(server) as client:
        for command in ("DELE 2", "UIDL", "RSET", "RETR 2", "QUIT"):
            client.ask(command)
    assert proxy.recorded[0].uid == "uid2"


def test_after_login_the_promises_hold_and_only_what_both_honour_is_added(proxy):
    with proxy.connect() as client:
        promised = client.ask("CAPA").data
    offered = ("TOP", "EXPIRE 0", "SASL PLAIN", "STLS", "UTF8", "LANG", "RESP-CODES", "XTND")
    with Pop3Server(capabilities=offered) as server, proxy.logged_in(server) as client:
        assert client.ask("CAPA").data == promised + b"TOP\r\nEXPIRE 0\r\n"
    with Pop3Server(LETTERS, capabilities=None) as server, proxy.logged_in(server) as client:
        assert client.ask("CAPA").data == promised + b"UIDL\r\nTOP\r\n"


@pytest.mark.parametrize("capabilities", [FULL, ("TOP", "UIDL")])
@pytest.mark.parametrize("status", [b"+OK", b"+OK 1 messages"])
def test_a_server_may_answer_our_uidl_n_with_a_whole_listing(proxy, capabilities, status):
    def script(line, _):
        listing = b"".join(b"%d uid%d\r\n" % (n, n) for n in range(1, 1001))
        return b"%b\r\n%b.\r\n" % (status, listing) if line.startswith("UIDL ") else None

    with (
        Pop3Server(LETTERS * 200, capabilities=capabilities, script=script) as server,
        proxy.logged_in(server) as client,
    ):
        client.ask("STAT")
        assert [without_our_fields(client.ask(f"RETR {n}").data) for n in range(1, 6)] == LETTERS
        assert client.ask("QUIT").ok
    assert server.sent("UIDL") == ["UIDL 1", "UIDL"]
    assert [got.uid for got in proxy.recorded] == [f"uid{n}" for n in range(1, 6)]


@pytest.mark.parametrize(
    "line",
    [
        "",
        "XTND XLST",
        "UTF8",
        "STLS",
        "USER x",
        "RETR",
        "RETR -1",
        "RETR 1 2",
        "TOP 1",
        "DELE 1x",
        "DELE 1\rQUIT",
        "NOOP\0",
        "RETR \xb2",
        "RETR " + "9" * 4000,
    ],
    ids=lambda line: ascii(line[:20]),
)
def test_a_malformed_command_is_refused_and_never_sent_on(proxy, line):
    with Pop3Server(LETTERS) as server, proxy.logged_in(server) as client:
        assert not client.ask(line).ok
        assert client.ask("noop").ok
    assert server.commands[2:] == ["NOOP"]


def test_a_reply_cannot_smuggle_a_second_line(proxy):
    def script(line, _):
        return b"-ERR no\r+OK yes\x1b[2J\r\n" if line == "NOOP" else None

    with Pop3Server(script=script) as server, proxy.logged_in(server) as client:
        assert client.ask("NOOP").status == b"-ERR no +OK yes [2J"


def test_a_client_that_vanishes_deletes_nothing(proxy):
    with Pop3Server(LETTERS) as server:
        with proxy.logged_in(server) as client:
            for command in ("RETR 1", "DELE 1", "RETR 2", "DELE 2"):
                assert client.ask(command).ok
        eventually(lambda: server.idle and not proxy.unfinished)
    assert not server.sent("QUIT")
    assert len(server.messages) == len(LETTERS)


def test_quit_waits_until_the_mail_has_left_the_proxy(proxy):
    with Pop3Server([BIG]) as server, proxy.logged_in(server) as client:
        client.send("RETR 1", "DELE 1", "QUIT")
        eventually(lambda: server.sent("RETR"))
        time.sleep(0.3)
        assert not server.sent("QUIT")
        assert without_our_fields(client.read("RETR 1").data) == BIG
        assert client.read().ok
        assert client.read().ok
    assert not server.messages


def test_quit_is_dropped_when_an_earlier_write_failed(proxy):
    with Pop3Server([BIG]) as server:
        with proxy.logged_in(server) as client:
            client.send("RETR 1", "DELE 1", "QUIT")
            eventually(lambda: server.sent("RETR"))
        eventually(lambda: server.idle)
    assert not server.sent("QUIT")
    assert not proxy.recorded


@pytest.mark.parametrize("abruptly", [False, True])
def test_quit_counts_though_the_client_does_not_wait_for_the_answer(proxy, abruptly):
    with Pop3Server(LETTERS) as server:
        with proxy.logged_in(server) as client:
            client.ask("DELE 1")
            client.send("QUIT")
            if abruptly:
                eventually(lambda: server.sent("QUIT"))
                client.socket.setsockopt(
                    socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
                )
        eventually(lambda: server.idle and not proxy.unfinished)
    assert "uid1" not in server.messages


def test_a_client_that_closes_its_sending_half_still_gets_its_mail(proxy):
    with Pop3Server(LETTERS) as server, proxy.logged_in(server) as client:
        client.send("RETR 1", "DELE 1", "QUIT")
        client.socket.shutdown(socket.SHUT_WR)
        assert without_our_fields(client.read("RETR 1").data) == LETTERS[0]
        assert client.rest().endswith(b"+OK bye\r\n")


def test_a_command_cut_short_by_a_hang_up_is_not_obeyed(proxy):
    with Pop3Server(LETTERS) as server:
        with proxy.logged_in(server) as client:
            client.ask("DELE 1")
            client.socket.sendall(b"QUIT")
        eventually(lambda: server.idle)
    assert not server.sent("QUIT")


def test_the_fetch_is_finished_before_quit_is_answered(proxy):
    with Pop3Server(LETTERS) as server, proxy.logged_in(server) as client:
        client.ask("RETR 1")
        assert proxy.unfinished
        client.ask("QUIT")
        assert not proxy.unfinished


def test_a_server_that_hangs_up_at_any_byte_never_yields_a_whole_looking_message(proxy):
    def script(line, reply):
        replies.append(reply)
        return HangUp(reply[:cut]) if line == "RETR 1" else None

    with Pop3Server([letter(1, lines=1)], script=script) as server:
        cut, replies = 0, []
        while not replies or cut < len(replies[-1]):
            with proxy.logged_in(server) as client:
                client.send("RETR 1", "DELE 1", "QUIT")
                assert client.rest().startswith(b"-ERR [SYS/TEMP] 127.0.0.1 closed the connection")
            cut += 1
    assert cut > 80
    assert not proxy.recorded
    assert not server.sent("DELE", "QUIT")


@pytest.mark.parametrize("fault", [HangUp, Stall])
@pytest.mark.parametrize("command", ["RETR 1", "TOP 1 0", "UIDL"])
@pytest.mark.parametrize("missing", [1, 5000])
def test_a_reply_that_stops_midway_gets_no_closing_dot(proxy, fault, command, missing):
    def script(line, reply):
        return fault(reply[:-missing]) if line.split()[:1] == command.split()[:1] else None

    proxy.settings.update({("proxy", "timeout"): 0.6})
    message = b"To: y\r\n\r\n" + (b"x" * 998 + b"\r\n") * 600
    with Pop3Server([message] * 999, script=script) as server, proxy.logged_in(server) as client:
        client.send(command)
        got = client.rest()
    assert got.startswith(b"+OK")
    assert b"\r\n." not in got
    assert b"-ERR" not in got
    (problem,) = eventually(lambda: proxy.problems)
    assert ("closed the connection" if fault is HangUp else "did not answer within 0.6") in problem


@pytest.mark.parametrize("nonsense", [b"Dear Ann, the code is 1234\r\n", b"+OK" + b"x" * 99_999])
def test_a_reply_that_is_not_pop3_ends_the_session_unquoted(proxy, nonsense):
    with (
        Pop3Server(script=lambda line, _: nonsense if line == "STAT" else None) as server,
        proxy.logged_in(server) as client,
    ):
        status = client.ask("STAT").status
        assert client.rest() == b""
    assert b"not POP3" in status
    assert b"1234" not in status


@pytest.mark.parametrize("command", ["NOOP", "RETR 1"])
def test_a_client_that_is_silent_or_stops_reading_is_dropped(proxy, monkeypatch, command):
    monkeypatch.setattr(session, "IDLE_SECONDS", 0.2)
    with Pop3Server([BIG, letter(2)]) as server, proxy.logged_in(server) as client:
        client.send("DELE 2", command)
        eventually(lambda: server.idle)
        assert not client.rest().endswith(b"\r\n.\r\n")
    assert not server.sent("QUIT")


def test_stopping_in_mid_fetch_sends_no_quit_and_no_dot(proxy):
    with Pop3Server([BIG, letter(2)]) as server, proxy.logged_in(server) as client:
        client.send("DELE 2", "RETR 1", "QUIT")
        eventually(lambda: server.sent("RETR"))
        proxy.run(proxy.listener.close())
        assert not client.rest().endswith(b"\r\n.\r\n")
        eventually(lambda: server.idle)
    assert not server.sent("QUIT")
    assert not proxy.unfinished


def test_clients_are_served_at_once_and_a_stalled_one_holds_up_nobody(proxy):
    together = threading.Barrier(8, timeout=20)

    def fetch(_):
        with proxy.logged_in(server) as client:
            together.wait()
            return [without_our_fields(client.ask(f"RETR {n}").data) for n in range(1, 6)]

    with Pop3Server([*LETTERS, BIG]) as server, proxy.logged_in(server) as stalled:
        stalled.send("RETR 6")
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(fetch, range(8))) == [LETTERS] * 8
