import pytest
from hypothesis import given
from hypothesis import strategies as st

from popfilter.remote.imap import responses
from popfilter.remote.imap.folders import listed_folders
from popfilter.remote.imap.responses import ProtocolError, ResponseReader
from popfilter.remote.imap.uids import parse_uids, uid_sets
from popfilter.special_folders import FolderRole


def read(*pieces):
    reader, found = ResponseReader(), []
    for piece in pieces:
        reader.feed(piece)
        found += iter(reader.next, None)
    return found


TRICKY = st.sampled_from([b"\r\n", b"p1 OK done\r\n", b"{3}\r\n", b")", b"\0\xff", b"* BYE\r\n"])


@given(st.lists(TRICKY).map(b"".join))
def test_a_message_is_data_whatever_it_holds_and_however_it_arrives(mail):
    sent = b"* 2 FETCH (BODY[]<0> {%d}\r\n%b UID 7)\r\n+ \r\np1 NO [LIMIT] Slow down\r\n"
    sent %= (len(mail), mail)
    fetch, more, status = read(sent)
    assert read(*(bytes([byte]) for byte in sent)) == [fetch, more, status]
    assert (fetch.number, fetch.values()) == (2, [[b"BODY[]<0>", mail, b"UID", b"7"]])
    assert (more.tag, status.tag, status.kind, status.code[0]) == (b"+", b"p1", "NO", "LIMIT")


def test_a_section_is_one_name_and_its_content_may_be_a_string():
    (fetch,) = read(b'* 1 FETCH (FLAGS () BODY[HEADER.FIELDS ("TO" CC)] "" X NIL)\r\n')
    assert fetch.values() == [[b"FLAGS", [], b'BODY[HEADER.FIELDS ("TO" CC)]', b"", b"X", None]]


@pytest.mark.parametrize("line", [b"p1 NO No folder x{3}", b"* ok [ALERT] {3}", b"+ go on {3}"])
def test_words_for_people_announce_no_literal(line):
    first, second = read(line + b"\r\np2 OK done\r\n")
    assert (first.text[-3:], second.tag) == (b"{3}", b"p2")


def test_a_response_without_end_is_refused(monkeypatch):
    monkeypatch.setattr(responses, "MAX_RESPONSE", 100)
    assert len(read(*[b"* OK still here\r\n"] * 50)) == 50
    with pytest.raises(ProtocolError):
        read(*[b"x" * 30] * 4)


@given(st.sets(st.integers(1, 3000), max_size=1500))
def test_uid_sets_are_short_and_say_what_was_meant(uids):
    sets = uid_sets(uids)
    assert parse_uids(b",".join(sets)) == sorted(uids)
    assert all(len(it) < 8000 for it in sets)


def test_a_range_may_be_written_backwards_but_not_without_bound():
    assert parse_uids(b"9,4:2") == [9, 2, 3, 4]
    with pytest.raises(ProtocolError):
        parse_uids(b"1:4294967295")


def test_folders_are_listed_whatever_their_names():
    lines = [
        rb'(\HasChildren) "/" inbox',
        rb'(\Noselect) "/" "[Gmail]"',
        rb'(\HasNoChildren \JUNK) "/" [Gmail]/Gerei',
        rb'() "/" 2024',
        rb"() NIL NIL",
        rb'() "/" a[b',
        rb'() "/" "(x) {1}"',
        rb'() "/" "B&APw-ro \"A\""',
        rb'() "/" "R&D"',
        '() "/" {6}\r\nGrüß'.encode(),
        rb'() "." INBOX.Papierkorb.Alt',
    ]
    listed = read(b"".join(b"* LIST %b\r\n" % line for line in lines))
    folders = listed_folders([it.values() for it in listed])
    assert {name: it.role for name, it in folders.items()} == {
        "INBOX": FolderRole.INBOX,
        "[Gmail]/Gerei": FolderRole.JUNK,
        "2024": None,
        "NIL": None,
        "a[b": None,
        "(x) {1}": None,
        'Büro "A"': None,
        "R&D": None,
        "Grüß": None,
        "INBOX.Papierkorb.Alt": FolderRole.TRASH,
    }
    assert folders["R&D"].wire_name == b"R&D"
