"""Takes a message back to what the server holds, whatever delivery and storage did to it."""

import re

from msgspec import Struct

from popfilter.mail.prefix import (
    BODY,
    HEADER_BYTES,
    HEADER_READ,
    BodyLimits,
    cut_at_line,
    cut_prefix,
)
from popfilter.models import FLAG_FIELD, RENAMED_FIELDS, SCORE_FIELD, VERDICT_FIELD
from popfilter.scanning import count, find


def _names(*names: str) -> tuple[bytes, ...]:
    return tuple(name.lower().encode() for name in names)


_VERDICTS = _names(VERDICT_FIELD, RENAMED_FIELDS[VERDICT_FIELD])
_OURS = (VERDICT_FIELD, FLAG_FIELD, SCORE_FIELD)
_OUR_BLOCKS = [[*_names(*_OURS)], [*_names(*(RENAMED_FIELDS.get(name, name) for name in _OURS))]]
_ADDED = frozenset(
    _names(
        *RENAMED_FIELDS,
        *RENAMED_FIELDS.values(),
        *("X-Mozilla-Status", "X-Mozilla-Status2", "X-Mozilla-Keys", "X-Account-Key", "X-UIDL"),
        *("Status", "X-Status", "X-Keywords", "X-Label", "X-UID", "X-IMAP", "X-IMAPbase"),
        *("Content-Length", "Lines", "X-Evolution", "X-Evolution-Source", "X-Fetchmail-Warning"),
        *("X-getmail-retrieved-from-mailbox", "X-Gmail-Labels", "X-GM-THRID"),
    )
)
_FETCHER = re.compile(rb"\((?:fetchmail|mpop|getmail)[-\d ]")
_FOLD = re.compile(rb"\n[ \t]++")
_FIELD_EARLY = re.compile(rb"(?:.*+\n){0,2}?[!-9;-~]++[ \t]*:")
_MBOX_LINES = re.compile(rb"(?:\xef\xbb\xbf)?(?:>?From (?![ \t]*:).*\n)*")
_QUOTED_FROM = re.compile(rb"\n>++From ")
_BRACKET = rb"[^\w\s]{1,24}"  # the brackets are a setting, and one of them may be empty
_MOST_TAGS = 4


class Original(Struct):
    fields: list[bytes]  # unfolded
    names: list[bytes]  # of the fields, in lower case
    body: bytes  # its start, with LF line ends
    partial: bool  # the body goes on

    def value(self, name: bytes) -> bytes:
        """Of the first field with this name."""
        if name not in self.names:
            return b""
        return self.fields[self.names.index(name)].partition(b":")[2].strip()

    def drop(self, places: list[int]) -> None:
        for place in sorted(places, reverse=True):
            del self.fields[place], self.names[place]


def original(message: bytes, limits: BodyLimits = BODY) -> Original:
    header, body, partial = _header_and_body(message, limits)
    fields = _FOLD.sub(b" ", header).split(b"\n") if header else []
    names = [field.partition(b":")[0].rstrip().lower() for field in fields]
    mail = Original(fields, names, body, partial)
    verdicts = [] if _ADDED.isdisjoint(mail.names) else _drop_added(mail)
    if _FETCHER.search(header):
        received = [place for place, name in enumerate(mail.names) if name == b"received"]
        mail.drop([place for place in received if _FETCHER.search(fields[place])])
    if b"subject" in mail.names:
        place = mail.names.index(b"subject")
        # Adding a tag may change the spacing, or add the field.
        if subject := _untagged(b" ".join(mail.value(b"subject").split()), verdicts):
            fields[place] = b"Subject: " + subject
        else:
            mail.drop([place])
    if len(header) > HEADER_READ and len(whole := b"\n".join(fields)) > HEADER_READ:
        fields = whole[:HEADER_READ].split(b"\n")
        return Original(fields, mail.names[: len(fields)], b"", partial=True)
    return mail


def _header_and_body(message: bytes, limits: BodyLimits) -> tuple[bytes, bytes, bool]:
    data = message[: HEADER_BYTES + limits.raw]
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    size = len(data)
    long = size >= limits.raw or (size >= limits.lines and count(data, b"\n") >= limits.lines)
    if long:
        data = cut_prefix(data, whole=True, limits=limits) or b""
    data = data.replace(b"\r", b"")
    if envelope := _MBOX_LINES.match(data):
        data = data[envelope.end() :]
    if data.startswith(b"\n"):
        header, body = b"", data[1:]
    else:
        blank = find(data, b"\n\n")
        header, body = (data, b"") if blank < 0 else (data[:blank], data[blank + 2 :])
        if not _FIELD_EARLY.match(header):
            header, body = b"", data
    if find(body, b">From ") >= 0:
        body = _QUOTED_FROM.sub(b"\nFrom ", b"\n" + body)[1:]
    partial = len(body) >= limits.read or (long and count(body, b"\n") >= limits.lines)
    return header.rstrip(), cut_at_line(body, limits.read).rstrip(), partial


def _drop_added(mail: Original) -> list[bytes]:
    """Gives the verdicts that were there."""
    added = [place for place, name in enumerate(mail.names) if name in _ADDED]
    verdicts = [mail.fields[place] for place in added if mail.names[place] in _VERDICTS]
    # Only our own flag stands right between our verdict and our score.
    mail.drop(
        added + [place + 1 for place in added if mail.names[place : place + 3] in _OUR_BLOCKS]
    )
    return [verdict.partition(b":")[2].strip() for verdict in verdicts[:_MOST_TAGS]]


def _untagged(subject: bytes, verdicts: list[bytes]) -> bytes:
    for name in verdicts:
        if 0 < len(name) < 1000 and name in subject:
            word = re.escape(name)
            tag = rb"(?:%b%b(?:%b)?|%b%b)" % (_BRACKET, word, _BRACKET, word, _BRACKET)
            subject = re.sub(rb"^%b(?: |$)| %b$" % (tag, tag), b"", subject, count=1)
    return subject
