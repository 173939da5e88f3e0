"""The notice that carries a quarantined message as an attachment, byte for byte."""

import binascii
import os
import re

from popfilter.scanning import find

_BOUNDARY = b"popfilter-quarantine-"
_DECLARED = re.compile(
    rb'^Content-Type: multipart/mixed;\s+boundary="(%b[0-9a-f]{24})"' % _BOUNDARY, re.MULTILINE
)
_BLANK_LINE = re.compile(rb"(?:\A|\n)\r?\n")
# "From :" is the obsolete spelling of a field (RFC 5322, 4.5).
_MBOX_LINE = re.compile(rb"From (?![ \t]*:)[^\r\n]*\r?\n")
_REPEATED = re.compile(
    rb"^(?:From|To|Cc|Subject|Date|Message-ID)[ \t]*:[^\r\n]*(?:\r?\n[ \t][^\r\n]*)*",
    re.IGNORECASE | re.MULTILINE,
)


def mbox_line(message: bytes) -> bytes:
    """The leading `From ` line, if there is one. It belongs to the mailbox, so it stays first."""
    found = _MBOX_LINE.match(message)
    return found[0] if found else b""


def wrapping(opening: bytes, notice: str, newline: bytes) -> tuple[bytes, bytes]:
    """What goes before and what goes after the message that begins with `opening`."""
    # A sender who could guess the boundary could break out of the attachment.
    boundary = _BOUNDARY + os.urandom(12).hex().encode()
    text = binascii.b2a_qp("\n".join(notice.splitlines()).encode(errors="replace"))
    # Neither POP3 nor an mbox file may find a line of its own in the notice.
    text = re.sub(rb"(?m)^(?:\.|F(?=rom ))", lambda first: b"=%02X" % first[0][0], text)
    lines = [
        *_REPEATED.findall(_header(opening)),
        b"MIME-Version: 1.0",
        b"Content-Type: multipart/mixed;",
        b' boundary="%b"' % boundary,
        b"Content-Transfer-Encoding: 8bit",
        b"",
        b"--" + boundary,
        b"Content-Type: text/plain; charset=utf-8",
        b"Content-Transfer-Encoding: quoted-printable",
        b"",
        *text.split(b"\n"),
        b"--" + boundary,
        b"Content-Type: message/rfc822",
        b'Content-Disposition: attachment; filename="original.eml"',
        b"Content-Transfer-Encoding: 8bit",
        b"",
    ]
    return newline.join(lines) + newline, newline + b"--" + boundary + b"--" + newline


def unwrap(message: bytes) -> bytes:
    """The original inside a saved notice, whole or cut short. Anything else comes back as it is.

    A sender can imitate a notice, so this is for the user's saved mail and not for new mail.
    """
    if find(message, _BOUNDARY) < 0 or not (declared := _DECLARED.search(_header(message))):
        return message
    delimiter = b"\n--" + declared[1]
    parts = message.split(delimiter, 3)
    if len(parts) < 3 or not (blank := _BLANK_LINE.search(parts[2], 1)):
        return message
    original = parts[2][blank.end() :]
    if len(parts) == 4 and blank[0].endswith(b"\r\n"):
        original = original.removesuffix(b"\r")
    return mbox_line(message) + original


def _header(message: bytes) -> bytes:
    blank = _BLANK_LINE.search(message)
    return message[: blank.start()] if blank else message
