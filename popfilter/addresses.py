"""One spelling for each mail address, so that two can be compared."""

import contextlib
import re
import unicodedata

_PUNYCODE = re.compile(r"(?<![^@.*])xn--([a-z0-9-]{1,59})(?![^.])")


def canonical(address: str) -> str:
    """In lower case, and with the domain in Unicode."""
    if not address.isascii():
        address = unicodedata.normalize("NFC", address)
    address = address.lower()
    return _PUNYCODE.sub(_decoded, address) if "xn--" in address else address


def _decoded(label: re.Match[str]) -> str:
    with contextlib.suppress(UnicodeError):
        text = label[1].encode().decode("punycode")
        # "xn--bank-" decodes to "bank", but is another domain.
        if text.isprintable() and not text.isascii():
            return text
    return label[0]
