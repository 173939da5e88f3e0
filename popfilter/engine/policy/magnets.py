"""The user's rules, which decide before the engine does."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence

from popfilter.addresses import canonical
from popfilter.models import FieldError, Magnet, MagnetField
from popfilter.text import whole_words

ADDRESS_FIELDS = (MagnetField.FROM, MagnetField.TO, MagnetField.CC)
PHRASE_FIELDS = (MagnetField.SUBJECT, MagnetField.NAME)
MAX_LENGTH = 200

_DOMAIN = r"[\w-]+(?:\.[\w-]+)*"
_DOMAIN_FORMS = re.compile(rf"[@.]{_DOMAIN}|[\w-]+\.{_DOMAIN}")
_ADDRESS = re.compile(rf"[^\s@<>,]+@{_DOMAIN}")
_IN_ANGLES = re.compile(r"<([^<>]*)>[^<>]*$")
_WILDCARD = re.compile(r"(?<!\\)\*")
_WORD_EDGE = whole_words()
_ORDER = list(MagnetField)
_ROW_OF_ASTERISKS = re.compile(r"(?<![\\*])\*{2,}")

Mailbox = tuple[str, str]  # a display name and an address; other fields have only the second


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).lower().split())


def _identifier(text: str) -> str:
    """The address or list in `Name <identifier>`."""
    enclosed = _IN_ANGLES.search(text)
    return enclosed[1].strip() if enclosed else text


def is_address_or_domain(value: str) -> bool:
    return bool(_ADDRESS.fullmatch(value) or _DOMAIN_FORMS.fullmatch(value))


def literal(text: str) -> str:
    """The value that matches this text, even if it holds an asterisk."""
    return text.replace("*", r"\*")


def normalised(field: MagnetField, typed: str) -> str:
    """A magnet's value as it is stored and matched."""
    # Nobody means wildcards by "***SPAM***".
    value = _ROW_OF_ASTERISKS.sub(lambda row: literal(row[0]), _folded(typed))
    if field not in PHRASE_FIELDS:
        value = value if value.endswith("*") else _identifier(value)
        value = canonical(value.removeprefix("mailto:"))
        if value.startswith("*") and _DOMAIN_FORMS.fullmatch(value[1:]):
            value = value[1:]
        elif value.endswith("@") and value != "@":
            value += "*"
    if not value or len(value) > MAX_LENGTH or "\0" in value:
        raise FieldError(
            f"Give the magnet some text to match, up to {MAX_LENGTH} characters.", "value"
        )
    if field in ADDRESS_FIELDS and not (_WILDCARD.search(value) or is_address_or_domain(value)):
        raise FieldError(
            f"{typed!r} is not an address or a domain; write ann@example.com or example.com, "
            f"or *{value}* to find that text anywhere in the field.",
            "value",
        )
    return value


class _Pattern:
    """A magnet with wildcards, or a phrase."""

    def __init__(self, magnet: Magnet, value: str) -> None:
        self.magnet = magnet
        parts = [part.replace(r"\*", "*") for part in _WILDCARD.split(value)]
        self._longest = max(parts, key=len)
        # Anyone can put an address in a display name, so only plain text is looked for there.
        anywhere = len(parts) > 1 and not (parts[0] or parts[-1])
        self._reads_names = anywhere and ("@" not in value or " " in value)
        pieces = [re.escape(part) for part in parts]
        if magnet.field in PHRASE_FIELDS:
            pieces[0] = f".*?{_WORD_EDGE}{pieces[0]}"
            pieces[-1] += _WORD_EDGE
        else:
            pieces[-1] += r"\Z"
        # Each piece keeps its first place, so that many wildcards cost no more than a few.
        self._regex = re.compile(f"(?>{pieces[0]})" + "".join(f"(?>.*?{it})" for it in pieces[1:]))

    def fits(self, name: str, text: str) -> bool:
        if name and self._reads_names:
            text = f"{name} <{text}>"
        return self._longest in text and bool(self._regex.match(text))


class Magnets:
    def __init__(self, magnets: Iterable[Magnet]) -> None:
        self.fields: set[MagnetField] = set()
        self._exact: dict[tuple[MagnetField, str], list[Magnet]] = {}
        self._patterns: dict[MagnetField, list[_Pattern]] = {}
        for magnet in magnets:
            self.fields.add(field := magnet.field)
            value = magnet.value if field in PHRASE_FIELDS else canonical(magnet.value)
            if field in PHRASE_FIELDS or _WILDCARD.search(value):
                self._patterns.setdefault(field, []).append(_Pattern(magnet, value))
            else:
                self._exact.setdefault((field, value.replace(r"\*", "*")), []).append(magnet)

    def fitting(self, seen: Mapping[MagnetField, Sequence[Mailbox]]) -> list[Magnet]:
        """Those that fit a message's addresses, names, subject or list, most specific first."""
        found: list[Magnet] = []
        for field, mailboxes in seen.items():
            for name, text in mailboxes:
                name, text = _folded(name), _folded(text)
                if field is MagnetField.LIST_ID:
                    text = _identifier(text)
                if field not in PHRASE_FIELDS:
                    text = canonical(text)
                    for form in _forms(text):
                        found += self._exact.get((field, form), ())
                found += [it.magnet for it in self._patterns.get(field, ()) if it.fits(name, text)]
        return sorted(found, key=_specificity, reverse=True)


def _forms(address: str) -> Iterator[str]:
    """Every value without a wildcard that covers an address or a list's identifier."""
    domain = address.rpartition("@")[2]
    yield from (address, f"@{domain}", domain)
    for dot in re.finditer(r"\.", domain[:255]):
        yield from (domain[dot.start() :], domain[dot.end() :])


def _specificity(magnet: Magnet) -> tuple[int, ...]:
    """As the table in docs/teaching.md has it. Between equals, one account's own magnet wins."""
    value, field = magnet.value, magnet.field
    size: tuple[int, ...] = (len(value.replace("*", "")),)
    if field in PHRASE_FIELDS:
        kind = 2 if field is MagnetField.NAME else 1
    elif _WILDCARD.search(value):
        # "news-*@example.com" says more than the domain does, and "*example*" less.
        kind = 5 if _ADDRESS.fullmatch(value) else 3
    elif field is not MagnetField.LIST_ID and value.find("@") > 0:
        kind, size = 7, ()
    else:
        kind = 6 if field is MagnetField.LIST_ID else 4
        size = (value.lstrip("@.").count("."), value[0] in "@.")
    return (0 if value == "*" else kind, *size, bool(magnet.account), -_ORDER.index(field))
