"""What makes two copies one message: the key of an example, and the start that a history ID hashes.

Both are in users' databases, so nothing here may change what it gives. That is why this module
has a rough reading of its own, which improvements to the real one leave alone.
"""

import re
from contextlib import suppress
from hashlib import blake2b
from html import unescape

from fast_mail_parser import ParseError, PyLazyMail, parse_email

from popfilter.mail.original import Original, original
from popfilter.mail.prefix import BodyLimits, cut_prefix
from popfilter.scanning import count

_LIMITS = BodyLimits(lines=500, read=48 * 1024, raw=52 * 1024)
_MOST_CONTAINERS = 50  # the parser recurses for each level, on whatever stack its thread has

_END_TAGS = re.compile(r"^(?:\[[^\]]*+\] ?)++|(?: ?\[[^\[\]]*+\]){1,4}$")
_ENCODED_WORD = re.compile(r"=\?([^?\s]++)\?([bBqQ])\?([^?\s]*+)\?=")
_CONTAINER = re.compile(rb"(?i:multipart)/")
_BASE64_PART = re.compile(
    rb"(?i:(encoding:[ \t]*base64.*+(?:\n.++){0,20}+\n\n))([A-Za-z0-9+/\s]*+)(?:(?!\n--)(?s:.))*+"
)
_UNSEEN = re.compile(
    r"<(?:!--[^-]*+(?:-(?!->)[^-]*+)*(?:-->|\Z)"
    r"|(style|script)\b[^<]*+(?:<(?!/\1)[^<]*+)*(?:</\1[^>]*+>?|\Z))",
    re.IGNORECASE,
)
_BREAK = re.compile(
    r"<(?:br|/?p|/?div|t[dh]|li|/?h[1-6r]|/table|/title|/?blockquote|/?pre|option)\b[^>]*+>?",
    re.IGNORECASE | re.ASCII,
)
_TAG = re.compile(r"<[a-zA-Z/!?][^>]*+>?")
_TARGET = re.compile(r"""http(?<=[="']http)s?:[^\s"'<>]{1,200}""")
# int() refuses thousands of digits.
_HUGE_REFERENCE = re.compile(r"&#\d{20,}")


def identifying_start(prefix: bytes) -> bytes:
    return cut_prefix(prefix, whole=True, limits=_LIMITS) or b""


def message_key(message: bytes, mail: Original) -> bytes:
    """`mail` is the original of `message`."""
    if len(message) >= _LIMITS.read or not 0 < count(message, b"\n") < _LIMITS.lines:
        mail = original(message, _LIMITS)
    text, markup = _body(mail)
    text, markup = text[:8192].replace("\0", ""), markup[:2048].replace("\0", "")
    sender, subject = _value(mail.value(b"from"))[:1000], _value(mail.value(b"subject"))[:1000]
    # A list's own "[name]" cannot be told from the tag of a bucket with that name.
    bare_subject = _END_TAGS.sub("", subject) if "[" in subject else subject
    content = f"{sender}\0{bare_subject}\0{text}\0{markup}".encode()
    identity = b"\0".join((mail.value(b"message-id"), mail.value(b"date"), content))
    return blake2b(identity, digest_size=16).digest()


def _value(value: bytes) -> str:
    if value.isascii() and b"=?" not in value:
        return " ".join(value.decode().split())
    text = _decoded(value[:4000])
    return " ".join(_ENCODED_WORD.sub(_flawed_word, text).split())


def _decoded(value: bytes) -> str:
    return parse_email(b"Subject: %b\n\n" % value, mode="metadata").subject


def _flawed_word(word: re.Match[str]) -> str:
    """The parser leaves a word alone if it touches other text, lacks padding or has no charset."""
    charset, encoding, content = word.groups()
    if encoding in "bB":
        content = content.rstrip("=")
        content += "=" * (-len(content) % 4)
    for label in (charset, "utf-8"):
        mended = f"=?{label}?{encoding}?{content}?="
        if (text := _decoded(mended.encode())) != mended:
            return text
    return word[0]


def _body(source: Original) -> tuple[str, str]:
    content_type, body = source.value(b"content-type"), source.body
    encoding = source.value(b"content-transfer-encoding")
    header = b"Content-Type: %b\nContent-Transfer-Encoding: %b\n\n"
    message = header % (content_type or b"text/plain", encoding or b"8bit") + body + b"\n"
    mail = _parse(message)
    if mail is None or not (mail.text_plain or mail.text_html or mail.attachments):
        return body.decode(errors="replace"), ""
    markup = [f"{part.mimetype} {part.filename}".strip() for part in mail.attachments]
    plain = "\n".join(mail.text_plain).replace("\r", "").strip()
    if not mail.text_html:
        return plain or _attached_text(mail), "\n".join(markup)
    shown, targets = _html("\n".join(mail.text_html))
    if not (plain and b"/alternative" in message.lower()):
        shown = f"{shown}\n{plain}".strip()
    elif len(shown) * 4 < len(plain):
        # The HTML comes last, so the prefix may have ended before its text.
        shown = plain
    return shown, "\n".join(dict.fromkeys([*markup, *targets]))


def _attached_text(mail: PyLazyMail) -> str:
    """A forwarded message, a delivery report or text with a misspelt type may be all there is."""
    for part in mail.attachments:
        if part.mimetype.startswith(("text", "message/")):
            with suppress(ParseError):
                return part.content.decode(errors="replace").replace("\r", "").strip()
    return ""


def _parse(message: bytes) -> PyLazyMail | None:
    if count(message, b"\n--") > _MOST_CONTAINERS:
        containers = [found.start() for found in _CONTAINER.finditer(message)]
        if len(containers) > _MOST_CONTAINERS:
            message = message[: containers[_MOST_CONTAINERS]]
    try:
        return parse_email(message, mode="lazy")
    except ParseError:
        with suppress(ParseError):
            return parse_email(_BASE64_PART.sub(_whole_quads, message), mode="lazy")
    return None


def _whole_quads(part: re.Match[bytes]) -> bytes:
    """Mailing lists append footers to base64, and the prefix may end inside it."""
    digits = b"".join(part[2].split())
    padded = digits[:-1] if len(digits) % 4 == 1 else digits + b"A" * (-len(digits) % 4)
    return part[1] + padded


def _html(html: str) -> tuple[str, list[str]]:
    html = _UNSEEN.sub("", html)
    text = _TAG.sub("", _BREAK.sub("\0", html)).replace("&nbsp;", " ")
    text = " ".join(unescape(_HUGE_REFERENCE.sub("", text)).split())
    lines = filter(None, map(str.strip, text.split("\0")))
    return "\n".join(lines), _TARGET.findall(html)
