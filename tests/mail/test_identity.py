"""The expected values come from the first release, whose users have them in their databases."""

from hashlib import sha256

import pytest

from popfilter.mail.extract import extract
from popfilter.mail.identity import identifying_start
from popfilter.mail.prefix import cut_prefix

HEADER = b"From: Jo <jo@example.org>\nDate: Mon, 4 May 2026 09:00:00 +0000\n"
HTML = HEADER + b"Content-Type: text/html\n\n"
MESSAGES = {
    "plain": HEADER + b"Subject: [list] Lunch\n\nAt noon?\n",
    "misread": HEADER + "Subject: =?utf-8?b?ZsM=?= =?utf-8?b?vHI=?=\n\nПривет\n".encode(),
    "html": HTML + b"<title>A</title><a href='http://a.example/?b&amp;c'>D</a><!-->E\n",
    "many lines": HTML + b"<style>\n" + b"p {}\n" * 600 + b"</style>Booked\n",
    "many bytes": HEADER + b"\n" + (b"word " * 60 + b"\n") * 3000,
}
STORED = {
    "plain": ("e064aeac638a7244e41da9cd83690de8", "cd4d1e50918976f5"),
    "misread": ("ce116bd536db314e479254cd3871f1ac", "52519413f7f880ce"),
    "html": ("6546c96d1195e9b58511fa56429b6c33", "9945dbed5ba093f3"),
    "many lines": ("e3cca189d1855ec949ff6ca23d519e19", "9dfcbd14e5b998b3"),
    "many bytes": ("9d2e647f096753e28598345459fa8c15", "c8e420b33a0d632f"),
}


@pytest.mark.parametrize("name", MESSAGES)
def test_a_message_keeps_the_key_and_the_start_that_were_stored(name):
    message = MESSAGES[name].replace(b"\n", b"\r\n")
    prefix = cut_prefix(message, whole=True)
    start = sha256(identifying_start(prefix)).hexdigest()[:16]
    assert (extract(prefix).key.hex(), start) == STORED[name]
    assert extract(MESSAGES[name]).key == extract(prefix).key
