import base64
import re
import subprocess
import sys
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from popfilter.mail.body import TEXT_KEPT
from popfilter.mail.extract import HEADER_KEPT, extract
from popfilter.mail.headers import addresses, header_fields
from popfilter.mail.splice import Splicer
from popfilter.models import Stamp

MESSAGE = b"""\
X-Spam-Flag: YES
Received: from a.example
\tby b.example
X-Text-Classification: inbox
From: Bob <bob@example.com>
Subject: spam
 and eggs

Hello.
From here on,
>From there.
"""
OUR_FIELDS = (
    ("X-Text-Classification", "spam"),
    ("X-Spam-Flag", "YES"),
    ("X-Popfilter-Score", "0.9971"),
    ("X-POPFile-Link", "http://127.0.0.1:8080/jump_to_message?view=42"),
)
HTML = b"Content-Type: text/html\n\n"


def delivered(message, **tag):
    splicer = Splicer(Stamp(OUR_FIELDS, **tag))
    return splicer.feed(message) + splicer.close()


FORMS = {
    "CRLF": lambda m: m.replace(b"\n", b"\r\n"),
    "CR": lambda m: m.replace(b"\n", b"\r"),
    "byte-order mark": lambda m: b"\xef\xbb\xbf" + m,
    "mbox": lambda m: b"From - Sat Jan 2\n" + re.sub(rb"\n(>*From )", rb"\n>\1", m) + b"\n\n",
    "delivered": delivered,
    "delivered twice": lambda m: delivered(delivered(m)),
    "tag first": lambda m: delivered(m, subject_before="[spam] "),
    "tag last": lambda m: delivered(m, subject_after=" **spam**"),
    "Thunderbird": lambda m: (
        b"X-UIDL: 7\nX-Mozilla-Status: 0001\nX-Mozilla-Keys:  \n" + delivered(m)
    ),
    "mutt": lambda m: m.replace(b"\n\n", b"\nStatus: RO\nContent-Length: 9\nLines: 3\n\n", 1),
    "fetchmail": lambda m: b"Received: from pop\n\tby pc with POP3 (fetchmail-6.4.37)\n" + m,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize(
    "message",
    [MESSAGE, b"From: a@example.com\n\nNo subject.\n", MESSAGE + b"From far on\n" * 900],
    ids=["plain", "no subject", "long"],
)
def test_every_form_of_a_message_gives_the_same(form, message):
    assert extract(form(message)) == extract(message)


def test_the_providers_verdict_stays_and_a_forged_one_goes():
    names = [name for name, _ in header_fields(extract(delivered(MESSAGE)).header)]
    assert names == ["X-Spam-Flag", "Received", "From", "Subject"]


def test_the_key_tells_messages_apart_but_not_routes():
    key = extract(MESSAGE).key
    assert extract(b"Received: from elsewhere\n" + MESSAGE).key == key
    others = [
        b"Message-ID: <1@a>\n" + MESSAGE,
        MESSAGE + b"More.",
        MESSAGE.replace(b"eggs", b"ham"),
    ]
    assert key not in {extract(other).key for other in others}


@pytest.mark.parametrize("encoding", ["base64", "quoted-printable", "8bit"])
@pytest.mark.parametrize(("charset", "text"), [("koi8-r", "Привет"), ("shift_jis", "こんにちは")])
def test_text_subject_and_sender_are_decoded(encoding, charset, text):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = f"{text} <a@example.com>", text
    mail.set_content(f"{text}\n{text}", charset=charset, cte=encoding)
    mail.add_attachment(b"%PDF", "application", "pdf", filename="bill.pdf")
    it = extract(bytes(mail))
    assert (it.sender, it.subject, it.text) == (f"{text} <a@example.com>", text, f"{text}\n{text}")
    assert it.markup == "application/pdf bill.pdf"


def test_html_is_read_as_a_reader_sees_it_in_place_of_its_plain_twin():
    mail = EmailMessage()
    mail.set_content("A decoy.")
    mail.add_alternative(
        "<style>p {color: red}</style><P>Ch<b>ea</b><!-- x -->p&nbsp;pills\n &amp; more<br>"
        '<a href="https://pills.test/?a=1">1 < 2</a><script>alert(1)</script>',
        subtype="html",
    )
    it = extract(bytes(mail))
    assert (it.text, it.markup) == ("Cheap pills & more\n1 < 2", "https://pills.test/?a=1")


@pytest.mark.parametrize(
    "message",
    [
        b"Content-Transfer-Encoding: base64\n\n%b\n____\nA list's footer"
        % base64.b64encode(b"Hello"),
        b"Content-Transfer-Encoding: base64\n\nSGVsbG8",
        b"Content-Type: multipart/mixed; boundary=absent\n\nHello",
        b"Content-Type: TEXT/PLAIN charset=US-ASCII\n\nHello",
        b"Content-Type: text/plain; charset=nonsense\n\nHello",
        b" stray\nSubject: a\nno colon\n\nHello",
        b"Hello",
    ],
)
def test_flawed_mail_is_still_read(message):
    assert extract(message).text == "Hello"


def test_a_huge_header_keeps_the_fields_that_magnets_need():
    it = extract(b"X-Padding: " + b"x" * 30_000 + b"\n" + MESSAGE)
    assert addresses(it.header, "from") == [("Bob", "bob@example.com")]
    assert it.text.startswith("Hello.")


PIECES = [
    *(b"\n", b"\r", b"\n\n", b" ", b"\0", b"\xff", b"Subject:", b"From:", b"=?utf-8?b?", b"?="),
    *(b"Content-Type: multipart/mixed; boundary=a\n", b"\n--a\n", HTML, b"<", b"&#xd800;", b'"'),
    *(
        b"Content-Transfer-Encoding: base64\n",
        b"X-Text-Classification: (\n",
        b"a@b",
        b"=?utf-16?q?",
    ),
]


@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=6), max_size=25).map(b"".join))
def test_any_bytes_give_an_extract_that_can_be_stored_and_shown(message):
    it = extract(message)
    shown = [it.sender, it.subject, it.text, it.markup, *map("".join, header_fields(it.header))]
    shown += map("".join, addresses(it.header, "from"))
    assert not re.search("[\ud800-\udfff]", "".join(shown))
    assert len(it.header) <= HEADER_KEPT
    assert extract(message + b"\n") == it or b"\n" not in message


HOSTILE = """
import threading
from popfilter.engine.features.extraction import features
from popfilter.mail.extract import extract

html = b"Content-Type: text/html\\n\\n"
part = b"Content-Type: multipart/mixed; boundary=%d\\n\\n--%d\\n"
def read():
    for message in (
        b"X-Padding: padding\\n" * 600_000 + b"\\nHello",
        b"Subject: " + b"=?" * 5_000_000,
        b"".join(part % (n, n) for n in range(10_000)) + b"\\nHello",
        b"Content-Type: message/rfc822\\n\\n" * 10_000,
        html + b"<div>" * 100_000,
        html + b"".join(b"<b a=%d>" % n for n in range(2000)) + b"<p>x" * 6000,
        html + b"<!--<style<" * 50_000,
        html + b"<p>" + b"".join(b"<b a=%d>" % n for n in range(2000)) + b"<p>x" * 70_000,
        html + b"<table><tr><td style='font-size:0'><a href=x>y" * 9000,
        html + b"<p><a href=" + b"a" * 100_000 + b">" + b"<p>x" * 30_000,
        html + b"&#" + b"9" * 9000,
        "\\n\\n日本語".encode() * 100_000,
    ):
        it = extract(b"From: a@example.com\\n" + message)
        features("margin", it)
        print(it.sender, len(it.text))
threading.stack_size(256 * 1024)
threading.Thread(target=read).start()
"""


def test_hostile_mail_is_read_in_part_even_on_a_small_stack():
    done = subprocess.run([sys.executable, "-c", HOSTILE], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
    read = [line.split() for line in done.stdout.splitlines()]
    assert [sender for sender, _ in read] == [b"a@example.com"] * 12
    assert max(int(size) for _, size in read) <= TEXT_KEPT
