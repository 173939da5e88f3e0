"""Picks from an extract the passages that features are made of."""

import re
from operator import itemgetter
from zlib import crc32

from msgspec import Struct

from popfilter.authentication import Outcome, authentication
from popfilter.domains import sender_address
from popfilter.engine.features import evidence, tokens
from popfilter.markup import Markup, as_read, attachment_line
from popfilter.models import Extract
from popfilter.scanning import find, translate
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
_NAMING_MESSAGES = (b"references", b"in-reply-to", b"message-id")
_FIELD = re.compile(
    rb"\n(%b):(.*)" % b"|".join(sorted({*evidence.FIELDS, *_PEOPLE, *_NAMING_MESSAGES}))
)
# Steps within one provider, and results that the evidence has already.
_LEFT_OUT = re.compile(rb"\n(?:Received: by|ARC-|Authentication-Results:).*")
_IN_BASE64 = re.sub(rb"[A-Za-z0-9+/_-]", b"A", bytes(range(256)))
_ENCODED = b"A" * 40
_TELLING = re.compile(rb"(?i:from|to|cc|subject|re|in-|list-|message-id|content-type)")
_START = itemgetter(slice(FIELD_READ))
_WEB_ADDRESS = re.compile(r"https?://[\w.@-]++")
_TRACKING_CODE = re.compile(r"[A-Za-z0-9_-]{20,}+")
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
    header = b"\n" + extract.header
    fields = dict(_FIELD.findall(header.lower())[::-1])
    sender, in_sender = undisguised(extract.sender[:FIELD_READ])
    subject, in_subject = undisguised(extract.subject[:FIELD_READ])
    text, in_text = undisguised(extract.text[:TEXT_WORDS_READ])
    checked = authentication(extract.header, extract.sender)
    facts = [*evidence.sender_facts(sender, checked, fields), *evidence.header_facts(fields)]
    if in_sender or in_subject or in_text:
        facts += evidence.disguise_facts(in_sender | in_subject, "the sender or subject")
        facts += evidence.disguise_facts(in_text, "the text")
    unseen, targets = b"", []
    if read := as_read(extract.markup):
        markup = Markup.parse(read)
        facts += evidence.markup_facts(markup, checked.from_domain)
        targets = markup.links
        links = _TRACKING_CODE.sub(" ", "\n".join(markup.links)[: 2 * MARKUP_READ])
        words = "\n".join([*map(attachment_line, markup.attachments), markup.hidden, links])
        unseen = tokens.wording(words[:MARKUP_READ])[:MARKUP_READ]
    if targets := targets or _WEB_ADDRESS.findall(text):
        facts += evidence.link_facts(targets, checked.from_domain)
    return Passages(
        _header(header),
        tokens.plain_wording(subject)[:FIELD_READ],
        tokens.plain_wording(text)[:TEXT_WORDS_READ],
        unseen,
        f"\nfrom: {sender}".encode(),
        f" {subject}   ".encode(),
        text[:TEXT_GRAMS_READ].encode()[:TEXT_GRAMS_READ],
        b"".join([b"\n%b:%b" % (n, fields[n][:FIELD_READ]) for n in _PEOPLE if n in fields]),
        facts,
        _thread(fields, subject),
        crc32(sender_address(extract.sender).encode()),
        _PROVEN[checked.outcome],
    )


def _header(header: bytes) -> bytes:
    """Without signatures and other encoded data, which would push the sender's fields out."""
    header = _LEFT_OUT.sub(b"", header)
    kinds, lines, done = translate(header, _IN_BASE64), [], 0
    while (found := find(kinds, _ENCODED, done)) >= 0:
        start, end = header.rindex(b"\n", 0, found), header.find(b"\n", found)
        end = len(header) if end < 0 else end
        lines += header[done : end if _TELLING.match(header, start + 1) else start].split(b"\n")[1:]
        done = end
    lines += header[done:].split(b"\n")[1:]
    header = b"\n".join([b"", *map(_START, lines)])
    return header[header.index(b"\n", -HEADER_READ) :] if len(header) > HEADER_READ else header


def _thread(fields: evidence.Fields, subject: str) -> list[str]:
    named = b"".join([fields.get(name, b"") for name in _NAMING_MESSAGES])
    ids = _MESSAGE_ID.findall(named.decode(errors="replace"))
    topic = _REPLY_MARKS.sub("", subject.lower(), count=1)
    return ids[:1] + ids[1:][-_REFERENCES_READ:] + ([topic] if topic else [])
