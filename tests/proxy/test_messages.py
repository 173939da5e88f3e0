"""What the client gets for RETR and TOP."""

import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from popfilter.mail.prefix import BODY_LINES, MAX_PREFIX, cut_prefix
from popfilter.mail.quarantine import unwrap
from popfilter.models import Stamp
from popfilter.proxy.retrieval import FIRST_TOP
from popfilter.service.delivery.fetch import Fetch
from tests.support.pop3_client import without_our_fields
from tests.support.pop3_server import Pop3Server, Stall, Trickle, letter, top
from tests.support.threaded import eventually

ODD = {
    "empty": b"",
    "no header": b"\r\nbody\r\n",
    "no body": b"Subject: x\r\n",
    "dots": b".Odd: field\r\n\r\n.\r\n..\r\n.\r\n",
    "bare line ends": b"Subject: x\nTo: y\n\na\n.\nb\r.\rc\n.\r\nd\r\n",
    "NUL and 8 bits": b"Subject: \xff\0\r\n\r\n\0\x80\r\n",
    "a line of a megabyte": b"Subject: x\r\n\r\n" + b"y" * 2**20 + b"\r\n",
    "the provider's verdict": b"X-Spam-Flag: YES\r\nX-Spam-Score: 9\r\n\r\nx\r\n",
    "an mbox line": b"From ann@example.com Mon Jan  1 00:00:00 2024\r\nTo: y\r\n\r\nx\r\n",
}


@pytest.mark.parametrize("message", ODD.values(), ids=ODD)
def test_a_message_gets_our_fields_and_no_other_change(proxy, message):
    with Pop3Server([message, letter(2)]) as server, proxy.logged_in(server) as client:
        assert without_our_fields(client.ask("RETR 1").data) == message
        assert without_our_fields(client.ask("RETR 2").data) == letter(2)


def test_any_bytes_come_through(proxy):
    pieces = st.sampled_from([b"\r\n", b"\n", b"\r", b".", b"\r\n.", b"+OK"]) | st.binary(
        max_size=9
    )

    @given(st.lists(pieces).map(b"".join))
    def check(start):
        server.messages = {"uid": start + b"\r\n"}
        with proxy.logged_in(server) as client:
            assert without_our_fields(client.ask("RETR 1").data) == start + b"\r\n"

    with Pop3Server() as server:
        check()


def test_a_trickled_message_comes_whole(proxy):
    with (
        Pop3Server([letter(1)], script=lambda _, reply: Trickle(reply)) as server,
        proxy.logged_in(server) as client,
    ):
        assert without_our_fields(client.ask("RETR 1").data) == letter(1)


def test_the_reply_to_retr_counts_no_octets(proxy):
    with Pop3Server([letter(1)]) as server, proxy.logged_in(server) as client:
        assert not any(byte in b"0123456789" for byte in client.ask("RETR 1").status)


@pytest.mark.parametrize("lines", [0, 1, 20, BODY_LINES - 1, BODY_LINES, BODY_LINES + 9, 10**8])
def test_top_is_trimmed_to_what_was_asked_and_never_becomes_retr(proxy, lines):
    message = letter(1, lines=BODY_LINES * 2)
    with Pop3Server([message]) as server, proxy.logged_in(server) as client:
        assert without_our_fields(client.ask(f"TOP 1 {lines}").data) == top(message, lines)
        client.ask("QUIT")
    tries = [FIRST_TOP] * (lines <= FIRST_TOP) + [max(lines, BODY_LINES)]
    assert server.sent("RETR", "TOP") == [f"TOP 1 {asked}" for asked in tries]
    assert not server.seen


def test_a_top_that_stops_at_a_bare_lf_is_still_closed(proxy):
    with Pop3Server([b"To: y\r\n\r\na\nb\r\n"]) as server, proxy.logged_in(server) as client:
        assert without_our_fields(client.ask("TOP 1 1").data) == b"To: y\r\n\r\na\n\r\n"


@pytest.mark.parametrize(
    "message",
    [
        letter(1),
        letter(1, lines=BODY_LINES - 1),
        letter(1, lines=50_000),
        b"To: y\r\n\r\n" + (b".long" * 180 + b"\r\n") * 2000,
        b"Padding: x\r\n" * 50_000 + b"\r\nbody\r\n",
    ],
    ids=["short", "at the limit", "many lines", "long lines", "long header"],
)
def test_top_retr_and_a_file_have_one_prefix(proxy, message):
    with Pop3Server([message]) as server, proxy.logged_in(server) as client:
        for command in ("TOP 1 0", "TOP 1 20", "TOP 1 99999999", "RETR 1", "NOOP"):
            client.ask(command)
    judged = [(delivery.uid, delivery.prefix) for delivery in proxy.recorded]
    assert judged == [("uid1", cut_prefix(message, whole=True))] * 4


@pytest.mark.parametrize("whole", ["RETR 1", "TOP 1 99999999"])
def test_every_attachment_that_passes_is_listed_and_a_preview_takes_none_away(proxy, whole):
    part = b"--b\r\nContent-Type: application/pdf; name=%d.pdf\r\n\r\n%b"
    parts = [part % (n, (b"A" * 76 + b"\r\n") * 9000) for n in range(4)]
    message = b"Content-Type: multipart/mixed; boundary=b\r\n\r\n%b--b--\r\n" % b"".join(parts)
    with Pop3Server([message]) as server, proxy.logged_in(server) as client:
        for command in ("TOP 1 0", whole, "TOP 1 0", f"TOP 1 {BODY_LINES}", "QUIT"):
            client.ask(command)
    assert server.sent("TOP", "RETR")[:2] == [f"TOP 1 {FIRST_TOP}", whole]
    assert len({got.delivery.id for got in proxy.recorded}) == 1
    listed = tuple(f"application/pdf {n}.pdf" for n in range(4))
    assert [got.delivery.attachments for got in proxy.recorded] == [(), listed, (), ()]


def test_a_message_streams_before_its_end_has_come(proxy):
    def script(line, reply):
        return Stall(reply[: 8 * MAX_PREFIX]) if line == "RETR 1" else None

    with (
        Pop3Server([letter(1, lines=200_000)], script=script) as server,
        proxy.logged_in(server) as client,
    ):
        assert client.ask("NOOP").ok
        client.send("RETR 1")
        assert client.read().ok
        assert client.read().status.startswith(b"X-Text-Classification: ")
        assert not proxy.recorded


class Huge(Pop3Server):
    """One message with a 10 MB header and a 190 MB body, made up as it is sent."""

    HEADER = [b"Padding: %b\r\n" % (b"p" * 65_525)] * 160
    BODY = [b"%b\r\n" % (b"b" * 1022) * 64] * 3040
    progress = 0

    def _send(self, connection, line, reply):
        if line != "RETR 1":
            return super()._send(connection, line, reply)
        forged = b"x-text-classification: inbox\r\n\r\n"
        for block in [b"+OK\r\n", *self.HEADER, forged, *self.BODY, b".\r\n"]:
            connection.sendall(block)
            self.progress += len(block)
        return True


def test_200_megabytes_pass_in_flat_memory_and_padding_hides_no_forgery(proxy):
    with Huge([letter(1)]) as server, proxy.logged_in(server) as client:
        tracemalloc.start()
        try:
            client.send("RETR 1")
            # While the client does not read, the server must be held up too.
            eventually(lambda: server.progress > MAX_PREFIX)
            size, tail, names = 0, b"", []
            while not tail.endswith(b"\r\n.\r\n"):
                block = client.socket.recv(1 << 16)
                assert block
                assert server.progress - size < 64 * 2**20
                if size < 11 * 2**20:
                    text = (tail + block).lower()
                    names += [n for n in (b"x-text-class", b"x-incoming-class") if n in text]
                size, tail = size + len(block), (tail + block[-15:])[-15:]
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert names == [b"x-text-class", b"x-incoming-class"]
    assert size > 200 * 2**20
    assert peak < 8 * 2**20


def test_quarantine_goes_over_the_wire_and_top_previews_the_notice(proxy, monkeypatch):
    stamp = Stamp((("X-Text-Classification", "spam"),), quarantine="Held back.\n.\n.hidden")
    monkeypatch.setattr(Fetch, "stamp", lambda *_: stamp)
    with Pop3Server([letter(1)]) as server, proxy.logged_in(server) as client:
        assert unwrap(client.ask("RETR 1").data) == letter(1)
        preview = client.ask("TOP 1 0").data
    assert b"Subject: Letter 1\r\n" in preview
    assert preview.index(b"\r\n\r\n") == len(preview) - 4
