import email
import email.policy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from popfilter.mail.quarantine import unwrap
from popfilter.models import RENAMED_FIELDS, Stamp
from tests.support.invariants import check_quarantine, check_splicer, splice, split

STAMP = Stamp((("X-Text-Classification", "spam"),))
OURS = b"X-Text-Classification: spam"
HELD = Stamp(STAMP.fields, "[spam] ", quarantine="Held back: résumé.\nFrom here\n.")

PIECES = st.sampled_from(
    [
        *(b"\r\n", b"\r\n", b"\n", b"\r", b" ", b"\t", b":", b".", b"x" * 70),
        *(b"From ", b"Subject:", b"sUBJECT : ", b"\r\nSubject: a", b"\r\n folded"),
        *(b"X-Text-Classification", b"\r\nx-popfile-LINK:", b"\nX-Popfilter-Score"),
    ]
)
MESSAGES = st.lists(PIECES | st.binary(max_size=4), max_size=25).map(b"".join)
SIZES = st.lists(st.integers(1, 90), min_size=1, max_size=5)
TAGS = st.sampled_from([("", ""), ("[spam] ", ""), ("", " [spam]")])
PADDING = b"Padding: " + b"p" * 65_536 + b"\r\n"


@settings(max_examples=400)
@given(MESSAGES, SIZES, TAGS)
def test_any_message_in_any_blocks_gets_the_documented_edits_only(message, sizes, tags):
    check_splicer(message, sizes, *tags)


@settings(max_examples=400)
@given(MESSAGES, SIZES, TAGS)
def test_so_does_one_whose_header_is_too_long_to_hold(message, sizes, tags):
    check_splicer(PADDING + message, [len(PADDING), *sizes * 200], *tags)


@given(MESSAGES, SIZES)
def test_quarantine_keeps_any_message_byte_for_byte(message, sizes):
    check_quarantine(message, sizes)


@pytest.mark.parametrize(
    ("forged", "renamed"),
    [
        (b"X-Text-Classification: inbox", b"X-Incoming-Classification: inbox"),
        (b"x-TEXT-classification:\r\n inbox", b"X-Incoming-Classification:\r\n inbox"),
        (b"X-Popfilter-Score\r\n : 0", b"X-Incoming-Score\r\n : 0"),
        (b"To: y\rX-POPFile-Link : x", b"To: y\rX-Incoming-Link : x"),
    ],
)
def test_a_forged_field_is_renamed_in_the_header_alone(forged, renamed):
    body = b"\r\n\r\n" + forged
    assert splice([forged + body], STAMP) == OURS + b"\r\n" + renamed + body


def test_no_new_name_contains_an_old_one():
    for old in RENAMED_FIELDS:
        assert old.lower() not in " ".join(RENAMED_FIELDS.values()).lower()


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (b"To: y\n\nx\r\n", OURS + b"\nTo: y\n\nx\r\n"),
        (b"To: y\r\n\r\nx\n", OURS + b"\r\nTo: y\r\n\r\nx\n"),
        (b"From a Mon\nTo: y\n", b"From a Mon\n" + OURS + b"\nTo: y\n"),
        (b"From a Mon\nTo: y\r\n", b"From a Mon\n" + OURS + b"\r\nTo: y\r\n"),
        (b"From  : a@example.com\n", OURS + b"\nFrom  : a@example.com\n"),
        (b"", OURS + b"\n"),
    ],
)
def test_the_mbox_line_stays_first_and_the_line_ending_is_the_messages_own(message, expected):
    assert splice([message], STAMP) == expected


@pytest.mark.parametrize(
    ("before", "after", "header", "tagged"),
    [
        ("[s] ", "", b"Subject: a\n b\nSubject: c\n", b"Subject: [s] a\n b\nSubject: c\n"),
        ("", " [s]", b"Subject: a\n b\nTo: y\n", b"Subject: a\n b [s]\nTo: y\n"),
        ("[s] ", "", b"To: y\n", b"To: y\nSubject: [s]\n"),
        ("[s] ", "", b"Subject: Re:\r\n [s] a\n", b"Subject: Re:\r\n [s] a\n"),
        ("", " [s]", b"Subject: =?utf-8?q?=5Bs=5D?=\n", b"Subject: =?utf-8?q?=5Bs=5D?=\n"),
        ("spam ", "", b"Subject: spammer\n", b"Subject: spam spammer\n"),
    ],
)
def test_the_subject_tag(before, after, header, tagged):
    body = b"\nSubject: in the body\n"
    assert splice([header + body], Stamp((), before, after)) == tagged + body


def test_a_value_cannot_start_a_field():
    stamp = Stamp((("X-Text-Classification", "a\r\nBcc: x"),), "[\nBcc: y] ")
    header = email.message_from_bytes(splice([b"Subject: s\n\n"], stamp))
    assert header.keys() == ["X-Text-Classification", "Subject"]


@pytest.mark.parametrize("newline", [b"\r\n", b"\n"])
def test_a_quarantine_notice_is_plain_text_with_the_original_attached(newline):
    original = (
        b"From: ann@example.com\nSubject: Offer\n folded\nX-Text-Classification: inbox\n"
        b"Content-Type: text/html\n\n<img src=x>\n"
    ).replace(b"\n", newline)
    delivered = splice(split(original, [7]), HELD)
    notice = email.message_from_bytes(delivered, policy=email.policy.default)
    text, attached = notice.iter_parts()
    assert (notice["From"], notice["Subject"]) == ("ann@example.com", "[spam] Offer folded")
    assert notice.get_all("X-Text-Classification") == ["spam"]
    assert text.get_content_type() == "text/plain"
    assert text.get_content().splitlines() == HELD.quarantine.splitlines()
    assert attached.get_content_type() == "message/rfc822"
    assert attached.is_attachment()
    assert original in delivered
    assert b"\nFrom " not in delivered
    assert unwrap(delivered) == original


def test_a_saved_notice_unwraps_from_its_first_bytes_and_with_other_line_ends():
    original = b"Subject: Offer\r\n\r\n" + b"line\r\n" * 100
    saved = b"X-Mozilla-Status: 0001\r\n" + splice([original], HELD)
    assert unwrap(saved.replace(b"\r\n", b"\n")) == original.replace(b"\r\n", b"\n")
    assert unwrap(saved[: saved.index(original) + 50]) == original[:50]


@pytest.mark.parametrize("start", [b"From ", b"Subject: "])
def test_a_boundary_that_the_sender_quotes_does_not_mislead_unwrap(start):
    check_quarantine(start + b'boundary="popfilter-quarantine-%b"\n' % (b"0" * 24), [9])


def test_other_mail_does_not_unwrap():
    forwarded = b"Subject: Fwd\r\n\r\n" + splice([b"Subject: Offer\r\n\r\n"], HELD)
    assert unwrap(forwarded) == forwarded
