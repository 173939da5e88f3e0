"""A server's folders: their names, what they are for, and how far each has got."""

import unicodedata
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from popfilter.special_folders import FolderRole, role_of_path

INBOX = "INBOX"

_MARKS = {  # RFC 6154 and RFC 8457, then those of Gmail's older XLIST
    b"\\junk": FolderRole.JUNK,
    b"\\trash": FolderRole.TRASH,
    b"\\sent": FolderRole.SENT,
    b"\\drafts": FolderRole.DRAFTS,
    b"\\archive": FolderRole.ARCHIVE,
    b"\\all": FolderRole.ALL,
    b"\\flagged": FolderRole.VIEW,
    b"\\important": FolderRole.VIEW,
    b"\\spam": FolderRole.JUNK,
}


class ServerFolder(Struct, frozen=True):
    name: str
    wire_name: bytes  # kept, since not every server's names survive decoding and encoding
    levels: tuple[str, ...]
    role: FolderRole | None
    marked: bool  # the role is the server's word, and no guess from the name


class FolderState(Struct, frozen=True):
    """While this is the same, no message has come or gone. With a modseq, no flag has changed."""

    uidvalidity: int
    uidnext: int
    count: int
    modseq: int = 0


def listed_folders(entries: Sequence[list[Any]]) -> dict[str, ServerFolder]:
    """Those that can hold mail, by name, from the values of LIST responses."""
    folders = {INBOX: ServerFolder(INBOX, b"INBOX", (INBOX,), FolderRole.INBOX, True)}
    for attributes, delimiter, atom, *_ in entries:
        marks = [attribute.lower() for attribute in attributes]
        wire_name = b"NIL" if atom is None else atom
        name = _decoded(wire_name)
        if name.upper() == INBOX or {b"\\noselect", b"\\nonexistent"} & set(marks):
            continue
        levels = tuple(name.split(delimiter.decode("latin-1")) if delimiter else [name])
        marked = next((_MARKS[mark] for mark in marks if mark in _MARKS), None)
        role = marked or role_of_path(levels)
        role = None if role is FolderRole.INBOX else role
        folders[name] = ServerFolder(name, wire_name, levels, role, bool(marked))
    return folders


def encoded(name: str) -> bytes:
    from imapclient import imap_utf7  # 2 MB, which a daemon with no IMAP account is spared

    wire_name: bytes = imap_utf7.encode(name)
    return wire_name


def _decoded(wire_name: bytes) -> str:
    from imapclient import imap_utf7

    name = wire_name.decode(errors="replace")
    try:
        decoded: str = imap_utf7.decode(wire_name)
        name = decoded if encoded(decoded) == wire_name else name
    except UnicodeError:
        pass
    return unicodedata.normalize("NFC", name)
