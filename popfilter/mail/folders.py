"""The folder that a saved message is in, by the names of files or by Gmail's labels."""

import csv
import re
from functools import lru_cache

from msgspec import Struct

from popfilter.mail.headers import decode_value
from popfilter.mail.mailfile import CLIENT_FIELDS_WITHIN
from popfilter.scanning import find
from popfilter.special_folders import FolderRole, role_of_name, role_of_path

_CONTAINER_SUFFIX = re.compile(r"(?<=.)(?:\.(?:mbox|mbx|sbd|zip))?(?:\.gz)?$", re.IGNORECASE)
_DOTTED_PATH = re.compile(r"\.|(?:INBOX|\[Gmail\]|\[Google Mail\])\.")
_MODIFIED_UTF7 = re.compile(r"&(?:[A-Za-z0-9+,]{3,})?-")
# One below a Received field was written by the sender.
_LABELS = re.compile(rb"(?:(?!Received:)[^\r\n].*\n)*?X-Gmail-Labels:(.*(?:\n[ \t].*)*)")
# A message with several labels is in the first of these. None is a label of the user's own.
_PRECEDENCE = (
    *(FolderRole.TRASH, FolderRole.JUNK, FolderRole.DRAFTS, FolderRole.SENT, FolderRole.NOT_MAIL),
    *(None, FolderRole.INBOX, FolderRole.ARCHIVE, FolderRole.ALL),
)


class Folder(Struct, frozen=True, order=True):
    levels: tuple[str, ...]  # none for a message that was named by itself
    named: bool = False  # the user gave this very folder
    label: bool = False

    @property
    def title(self) -> str:
        return "/".join(self.levels)

    @property
    def role(self) -> FolderRole | None:
        role = role_of_path(self.levels)
        if role in (FolderRole.VIEW, FolderRole.NOT_MAIL):
            # Only Gmail's "Important" is a view. Anyone else's is a folder like any other.
            by_gmail = self.label or any(level.startswith("[G") for level in self.levels)
            return role if by_gmail else None
        return role


def levels_of(file_name: str) -> tuple[str, ...]:
    """The folder, or folder within folders, that a file or a directory stands for."""
    name = from_modified_utf7(_CONTAINER_SUFFIX.sub("", file_name, count=1))
    return tuple(filter(None, name.split("."))) if _DOTTED_PATH.match(name) else (name,)


def from_modified_utf7(name: str) -> str:
    """IMAP servers and clients write names so, to the disk too. Any other name stays as it is."""
    if not _MODIFIED_UTF7.search(name):
        return name
    from imapclient import imap_utf7

    try:
        return str(imap_utf7.decode(name.encode("ascii")))
    except UnicodeError:
        return name


def by_labels(message: bytes) -> Folder | None:
    """Google Takeout puts all mail in one file, and lists each message's labels in a field."""
    if find(message, b"X-Gmail-Labels:", 0, CLIENT_FIELDS_WITHIN) < 0:
        return None
    field = _LABELS.match(message, 0, 2 * CLIENT_FIELDS_WITHIN)
    return _labelled(field[1]) if field else None


@lru_cache(maxsize=1024)
def _labelled(value: bytes) -> Folder:
    names = next(csv.reader([decode_value(value)], skipinitialspace=True), [])
    labels = [
        Folder(tuple(name.split("/")), label=True)
        for name in names
        # "IMAP_" marks a keyword that a mail client set.
        if name and not name.startswith("IMAP_") and role_of_name(name) is not FolderRole.VIEW
    ]
    return min(
        (label for label in labels if label.role in _PRECEDENCE),
        key=lambda label: (_PRECEDENCE.index(label.role), -len(label.levels), label.levels),
        default=Folder(("Archived",), label=True),
    )
