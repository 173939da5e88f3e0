"""Adds our fields to a message as it streams by. Nothing is parsed and written back."""

import re

from popfilter.mail import quarantine
from popfilter.mail.headers import header_fields
from popfilter.mail.prefix import BLANK_LINE
from popfilter.models import RENAMED_FIELDS, Stamp
from popfilter.text import printable, whole_words

# The mbox line, the line ending and the fields that a quarantine notice repeats come from here.
_OPENING = 64 * 1024
# A line that is longer than this has shown its whole field name.
_NAME_ROOM = 64

_NEW_NAMES = {old.lower().encode(): new.encode() for old, new in RENAMED_FIELDS.items()}
# Some clients start a line at a bare CR, and the colon may come after spaces or a fold.
_FORGED = re.compile(rb"([\r\n])(%b)(?![!-9;-~])" % b"|".join(_NEW_NAMES), re.IGNORECASE)
_SUBJECT = re.compile(rb"\nSubject[ \t]{0,32}:[ \t]?", re.IGNORECASE)
_FIELD_END = re.compile(rb"\r?\n(?![ \t])")


class Splicer:
    """`feed` takes a message in blocks of any size, and `close` gives the rest of the result.

    The message may be dot-stuffed, since no line that is added or changed begins with a dot.
    New lines end in `newline`, or else as the message's first header line does.
    """

    def __init__(self, stamp: Stamp, newline: bytes | None = None) -> None:
        self._stamp = stamp
        self._newline = newline
        self._opening = bytearray()
        self._editor: _HeaderEditor | None = None
        self._closing = b""

    def feed(self, block: bytes) -> bytes:
        if self._editor:
            return self._editor.feed(block)
        searched = max(len(self._opening) - 2, 0)
        self._opening += block
        if len(self._opening) < _OPENING and not BLANK_LINE.search(self._opening, searched):
            return b""
        return self._begin()

    def close(self) -> bytes:
        begun = b"" if self._editor else self._begin()
        assert self._editor
        return begun + self._editor.close() + self._closing

    def _begin(self) -> bytes:
        message = bytes(self._opening)
        self._opening.clear()
        envelope = quarantine.mbox_line(message[:_OPENING])
        newline = self._newline or _line_ending(message[:_OPENING], len(envelope))
        message = message[len(envelope) :]
        if self._stamp.quarantine:
            opening = message[: _OPENING - len(envelope)]
            notice, self._closing = quarantine.wrapping(opening, self._stamp.quarantine, newline)
            message = notice + message
        fields = [_plain(f"{name}: {value}") + newline for name, value in self._stamp.fields]
        tagged = _has_tag(message[: _OPENING - len(envelope)], self._stamp)
        self._editor = _HeaderEditor(Stamp(()) if tagged else self._stamp, newline)
        return b"".join([envelope, *fields, self._editor.feed(message)])


class _HeaderEditor:
    """Renames forged fields and tags the subject, in a header of any length."""

    def __init__(self, stamp: Stamp, newline: bytes) -> None:
        self._newline = newline
        self._before, self._after = _plain(stamp.subject_before), _plain(stamp.subject_after)
        self._wants_subject = bool(self._before or self._after)
        self._in_subject = False
        self._done = False
        # The text in hand begins with the end of the line before. For the first line that end
        # is made up, and is left out of the result.
        self._held = newline
        self._made_up = len(newline)

    def feed(self, block: bytes) -> bytes:
        if self._done:
            return block
        text = self._held + block
        if blank := BLANK_LINE.search(text):
            return self._finish(text, _with_cr(text, blank.start()))
        recent = max(len(text) - _NAME_ROOM, 0)
        cut = _with_cr(text, text.rfind(b"\n", recent))
        if cut < 0:
            cut = text.rfind(b"\r", recent)
        if cut < 0:
            cut = len(text)
        self._held = text[cut:]
        return self._give(self._edit(text[:cut]))

    def close(self) -> bytes:
        if self._done:
            return b""
        text = self._held
        end = _with_cr(text, len(text) - 1) if text.endswith(b"\n") else len(text)
        return self._finish(text, end)

    def _finish(self, text: bytes, end: int) -> bytes:
        """`end` is where the line ending of the header's last line begins."""
        self._done = True
        header = self._edit(text[:end])
        if self._in_subject:
            header += self._after
        elif self._wants_subject:
            header += self._newline + b"Subject: " + (self._before + self._after).strip()
        return self._give(header + text[end:])

    def _edit(self, text: bytes) -> bytes:
        lowered = text.lower()
        if any(name in lowered for name in _NEW_NAMES):  # several times as quick as the pattern
            text = _FORGED.sub(lambda field: field[1] + _NEW_NAMES[field[2].lower()], text)
        value = 0
        if self._wants_subject and (subject := _SUBJECT.search(text)):
            self._wants_subject, self._in_subject = False, True
            value = subject.end()
            text = text[:value] + self._before + text[value:]
        if self._in_subject and (end := _FIELD_END.search(text, value)):
            self._in_subject = False
            text = text[: end.start()] + self._after + text[end.start() :]
        return text

    def _give(self, text: bytes) -> bytes:
        if text and self._made_up:
            text, self._made_up = text[self._made_up :], 0
        return text


def _has_tag(opening: bytes, stamp: Stamp) -> bool:
    """A reply brings our tag back, and so does mail that passes through twice."""
    if not (tag := (stamp.subject_before + stamp.subject_after).strip()):
        return False
    header = BLANK_LINE.split(b"\n" + opening, 1)[0]
    subjects = header_fields(header, only=("subject",))
    return bool(subjects and re.search(whole_words(tag), subjects[0][1]))


def _with_cr(text: bytes, line_feed: int) -> int:
    """Where the line ending begins that has its LF at `line_feed`."""
    return line_feed - 1 if line_feed > 0 and text[line_feed - 1] == 0x0D else line_feed


def _line_ending(opening: bytes, start: int) -> bytes:
    line_feed = opening.find(b"\n", start)
    if line_feed < 0:
        line_feed = start - 1
    return b"\r\n" if _with_cr(opening, line_feed) < line_feed else b"\n"


def _plain(text: str) -> bytes:
    """No value may start a field of its own."""
    return printable(text).encode()
