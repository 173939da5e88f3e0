"""Picks from an extract the passages that features are made of."""

import re
from zlib import crc32

from msgspec import Struct

from popfilter.authentication import Outcome, authentication
from popfilter.domains import sender_address
from popfilter.engine.features import evidence, tokens
from popfilter.markup import Markup, as_read, attachment_line
from popfilter.models import Extract
from popfilter.spelling import undisguised

# Signatures and routing records grow without end, and say what they have to say at once. The end
# of the header is what the sender wrote.
FIELD_READ = 200
HEADER_READ = 3000
TEXT_WORDS_READ = 6000
TEXT_GRAMS_READ = 700  # twice as many rank no better, and neither do grams of the header
MARKUP_READ = 1000

_PEOPLE = (b"from", b"to", b"cc", b"list-id")
_PROVEN = {Outcome.PASSED: True, Outcome.FAILED: False, Outcome.UNKNOWN: None}
_NOISE = re.compile(rb"[A-Za-z0-9+/_-]{40}")
_MESSAGE_ID = re.compile(r"<[^<>\s]++>")
_REPLY_MARKS = re.compile(r"(?:\s*+(?:(?:re|fwd?|aw|wg|sv|tr)(?:\[\d++\])?\s?:|\[[^\]]*+\]))*+\s*+")
_REFERENCES_READ = 4  # the first, and the last few


class Passages(Struct, frozen=True):
    header: bytes  # each field follows a line end
    subject: bytes  # these three are ready for `tokens.words`
    text: bytes
    markup: bytes
    from_field: bytes  # these four are for grams
    title: bytes
    opening: bytes
    people: bytes
    facts: list[str]
    thread: list[str]
    sender: int
    authenticated: bool | None


def passages(extract: Extract) -> Passages:
    lines = extract.header.split(b"\n")
    fields = {
        name: value.strip()
        for name, _, value in [
            line.partition(b":") for line in extract.header.lower().split(b"\n")[::-1]
        ]
    }
    sender, in_sender = undisguised(extract.sender[:FIELD_READ])
    subject, in_subject = undisguised(extract.subject[:FIELD_READ])
    text, in_text = undisguised(extract.text[:TEXT_WORDS_READ])
    checked = authentication(extract.header, extract.sender)
    facts = [*evidence.sender_facts(sender, checked, fields), *evidence.header_facts(fields)]
    if in_sender or in_subject or in_text:
        facts += evidence.disguise_facts(in_sender | in_subject, "the sender or subject")
        facts += evidence.disguise_facts(in_text, "the text")
    unseen = b""
    if extract.markup:
        markup = Markup.parse(as_read(extract.markup))
        facts += evidence.body_facts(markup, checked.from_domain)
        words = "\n".join([*map(attachment_line, markup.attachments), *markup.links])
        unseen = tokens.wording(words[:MARKUP_READ])[:MARKUP_READ]
    return Passages(
        _header(lines),
        tokens.plain_wording(subject)[:FIELD_READ],
        tokens.plain_wording(text)[:TEXT_WORDS_READ],
        unseen,
        f"\nfrom: {sender}".encode(),
        f" {subject}   ".encode(),
        text[:TEXT_GRAMS_READ].encode()[:TEXT_GRAMS_READ],
        b"".join([b"\n%b: %b" % (n, fields[n][:FIELD_READ]) for n in _PEOPLE if n in fields]),
        facts,
        _thread(fields, subject),
        crc32(sender_address(extract.sender).encode()),
        _PROVEN[checked.outcome],
    )


def _header(lines: list[bytes]) -> bytes:
    """Without signatures and other encoded data, which would push the sender's fields out."""
    kept = [line if len(line) <= FIELD_READ else _before_noise(line) for line in lines]
    header = b"\n" + b"\n".join(kept)
    return header[header.index(b"\n", -HEADER_READ) :] if len(header) > HEADER_READ else header


def _before_noise(line: bytes) -> bytes:
    noise = _NOISE.search(line, max(line.find(b":"), 0), FIELD_READ + 40)
    return line[: min(noise.start(), FIELD_READ) if noise else FIELD_READ]


def _thread(fields: evidence.Fields, subject: str) -> list[str]:
    named = b"%b %b %b" % tuple(
        fields.get(n, b"") for n in (b"references", b"in-reply-to", b"message-id")
    )
    ids = _MESSAGE_ID.findall(named.decode(errors="replace"))
    topic = _REPLY_MARKS.sub("", subject.lower(), count=1)
    return ids[:1] + ids[1:][-_REFERENCES_READ:] + ([topic] if topic else [])
