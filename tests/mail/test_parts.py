import base64
from email.message import EmailMessage
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from popfilter.mail.extract import extract
from popfilter.mail.parts import AttachmentLister
from popfilter.mail.prefix import MAX_PREFIX
from popfilter.markup import Markup, as_read, with_attachments


def mixed(*parts, kind="mixed", boundary="b"):
    body = "".join(f"--{boundary}\n{part}\n" for part in parts)
    return f"Content-Type: multipart/{kind}; boundary={boundary}\n\n{body}--{boundary}--\n"


def file(name, size):
    data = base64.encodebytes(Random(0).randbytes(size)).decode()
    return f"Content-Type: image/png; name={name}\nContent-Transfer-Encoding: base64\n\n{data}"


def listed(message, size=4096):
    lister = AttachmentLister()
    for start in range(0, len(message), size):
        lister.feed(message[start : start + size])
    return lister.close()


LETTER = "From: Kim <kim@example.org>\nSubject: =?utf-8?q?Gr=C3=BC=C3=9Fe?=\n" + mixed(
    "\nPlain twin", "Content-Type: text/html\n\n<p>Your voucher", kind="alternative", boundary="b2"
)
ENCODED = "Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(LETTER.encode()).decode()
FORWARDED = "From: Kim <kim@example.org>\nSubject: Grüße\nYour voucher"
INVITATION = """Content-Type: text/calendar; method=REQUEST

BEGIN:VEVENT
SUMMARY;LANGUAGE=en:Lunch\\, at last
DESCRIPTION;ALTREP="cid:a":Bring the vou
 cher\\nand a pen
BEGIN:VALARM
DESCRIPTION:REMINDER
END:VALARM
END:VEVENT"""


@pytest.mark.parametrize(
    ("message", "text"),
    [
        (mixed("\nOne", file("a.png", 200_000), "\nTwo"), "One\nTwo"),
        (mixed("\nSee", f"Content-Type: message/rfc822\n\n{LETTER}"), f"See\n{FORWARDED}"),
        (mixed("\nSee", f"Content-Type: message/rfc822\n{ENCODED}"), f"See\n{FORWARDED}"),
        (mixed(f"Content-Type: application/octet-stream; name=a.EML\n{ENCODED}"), FORWARDED),
        (mixed(f"\n{LETTER}", kind="digest"), FORWARDED),
        (mixed("\nSee", INVITATION), "See\nLunch, at last\nBring the voucher\nand a pen"),
        (mixed("No header here", "\n--b and more"), "No header here\n--b and more"),
        (mixed("\nBody", "Content-Disposition: attachment\n\nA log"), "Body"),
        (mixed("Content-Disposition: attachment\n\nAll there is"), "All there is"),
        (mixed("\nWords", "Content-Type: text/html\n\n<img src=a>", kind="alternative"), "Words"),
        (mixed("Content-Type: text/html\n\n<p>One", "\nA footer"), "One\nA footer"),
        (mixed("\nOne").replace("\n\n", "\n\nA preamble\n", 1) + "An epilogue", "One"),
    ],
    ids=range(12),
)
def test_text_is_read_wherever_it_is(message, text):
    assert extract(message.encode()).text == text


@pytest.mark.parametrize(
    "parameters",
    [
        'filename="März; 1.pdf"',
        "filename*=iso-8859-1'de'M%E4rz%3B%201.pdf",
        "filename*0*=utf-8''M%C3;\n filename*1*=%A4rz; filename*2=\"; 1.pdf\"",
        'FILENAME = "=?utf-8?q?M=C3=A4rz;_1.pdf?="',
    ],
)
def test_names_are_decoded(parameters):
    part = f"Content-Type: Application/PDF\nContent-Disposition: attachment; {parameters}\n\nx"
    markup = Markup.parse(extract(mixed(part).encode()).markup)
    assert (markup.attachments, markup.partial) == ([("application/pdf", "März; 1.pdf")], False)


def test_attachments_past_the_prefix_are_listed_and_change_nothing_that_was_read():
    message = mixed("\nHi", file("a.png", MAX_PREFIX), file("a.png", 9), file("c.png", 9)).encode()
    markup = extract(message).markup
    assert Markup.parse(markup) == Markup([("image/png", "a.png")], partial=True)
    whole = with_attachments(markup, listed(message))
    assert [name for _, name in Markup.parse(whole).attachments] == ["a.png", "a.png", "c.png"]
    assert as_read(whole) == as_read(markup)
    assert with_attachments(whole, listed(message)) == whole


@given(st.integers(1, 300))
def test_blocks_of_any_size_give_the_same_list(size):
    inner, outer = EmailMessage(), EmailMessage()
    for mail, name in ((inner, "in.pdf"), (outer, "out.pdf")):
        mail.set_content("--\n-- \nHello")
        mail.add_attachment(b"%PDF" * 99, "application", "pdf", filename=name)
    outer.add_attachment(inner)
    assert listed(bytes(outer).replace(b"\n", b"\r\n"), size) == (
        "application/pdf out.pdf",
        "message/rfc822",
        "application/pdf in.pdf",
    )
