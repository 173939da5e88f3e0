"""The user's rules, which decide before the engine does."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence

from popfilter.models import Magnet, MagnetField, PopfilterError
from popfilter.text import whole_words

ADDRESS_FIELDS = (MagnetField.FROM, MagnetField.TO, MagnetField.CC)
MAX_LENGTH = 200

_DOMAIN = r"[\w-]+(?:\.[\w-]+)*"
_ADDRESS_FORMS = re.compile(rf"(?:[^\s@<>,]*@|\.){_DOMAIN}|[\w-]+\.{_DOMAIN}")
_IN_ANGLES = re.compile(r"<([^<>]*)>[^<>]*$")


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).lower().split())


def _identifier(text: str) -> str:
    """The address or list in `Name <identifier>`."""
    enclosed = _IN_ANGLES.search(text)
    return enclosed[1].strip() if enclosed else text


def normalised(field: MagnetField, typed: str) -> str:
    """A magnet's value as it is stored and matched."""
    value = _folded(typed)
    if field not in (MagnetField.SUBJECT, MagnetField.NAME):
        value = _identifier(value).removeprefix("mailto:").removeprefix("*")
    if not value or len(value) > MAX_LENGTH or "\0" in value:
        raise PopfilterError(f"Give the magnet some text to match, up to {MAX_LENGTH} characters.")
    if field in ADDRESS_FIELDS and not _ADDRESS_FORMS.fullmatch(value):
        raise PopfilterError(
            f"{typed!r} is not an address or a domain; write ann@example.com or example.com, "
            "or make a magnet on the sender's name."
        )
    return value


class Magnets:
    def __init__(self, magnets: Iterable[Magnet]) -> None:
        self._by_value = {(m.field, m.value): m for m in magnets}
        self._phrases = [
            m for m in self._by_value.values() if m.field in (MagnetField.SUBJECT, MagnetField.NAME)
        ]
        self.fields = {field for field, _ in self._by_value}

    def match(self, seen: Mapping[MagnetField, Sequence[str]]) -> Magnet | None:
        """The most specific magnet that fits a message's addresses, names, subject or list."""
        texts = {field: [_folded(text) for text in seen[field]] for field in seen}
        fitting = [
            magnet
            for field in (*ADDRESS_FIELDS, MagnetField.LIST_ID)
            for text in texts.get(field, ())
            for form in _forms(_identifier(text) if field is MagnetField.LIST_ID else text)
            if (magnet := self._by_value.get((field, form)))
        ]
        fitting += [
            magnet
            for magnet in self._phrases
            for text in texts.get(magnet.field, ())
            if magnet.value in text and re.search(whole_words(magnet.value), text)
        ]
        return max(fitting, key=_specificity, default=None)


def _forms(address: str) -> Iterator[str]:
    """Every magnet value that covers an address or a list's identifier."""
    domain = address.rpartition("@")[2]
    yield from (address, f"@{domain}", domain)
    for dot in re.finditer(r"\.", domain[:255]):
        yield from (domain[dot.start() :], domain[dot.end() :])


def _specificity(magnet: Magnet) -> tuple[int, ...]:
    """An address beats a list, then a domain, a name and a subject. Longer beats shorter."""
    value, precedence = magnet.value, -list(MagnetField).index(magnet.field)
    if magnet.field is MagnetField.SUBJECT:
        return (0, len(value))
    if magnet.field is MagnetField.NAME:
        return (1, len(value))
    if magnet.field is not MagnetField.LIST_ID and value.find("@") > 0:
        return (4, precedence)
    depth = value.lstrip("@.").count(".")
    return (3 if magnet.field is MagnetField.LIST_ID else 2, depth, value[0] in "@.", precedence)
