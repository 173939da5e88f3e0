"""Bytes to text. w3lib follows the label, then <meta>, and otherwise detects as Firefox does."""

from w3lib.encoding import html_to_unicode

# Browsers refuse these, but mail is written in them.
_MAIL_ONLY = {"iso-2022-kr", "hz-gb-2312", "utf-7", "unicode-1-1-utf-7"}
# Programs write these by default, whatever follows.
_NO_HINT = {"us-ascii", "ascii", "ansi_x3.4-1968"}


def to_text(data: bytes, charset: str = "") -> str:
    """`charset` is the declared one, in lower case."""
    if charset in _MAIL_ONLY:
        # UTF-7 can spell half of a surrogate pair, which cannot be stored.
        return data.decode(charset, "replace").encode(errors="replace").decode()
    hint = None if charset in _NO_HINT else f"text/html; charset={charset}"
    return html_to_unicode(hint, data)[1]
