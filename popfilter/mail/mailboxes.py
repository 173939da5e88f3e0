"""Finds saved mail as people have it: files, mboxes, Maildirs, clients' folders and zip exports."""

import os
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from popfilter.mail import mailfile
from popfilter.mail.folders import Folder, levels_of
from popfilter.special_folders import role_of_name

# Mail packs to a fifth or so. An archive that unpacks to far more is made to waste time.
UNPACKED_AT_LEAST = 256 * 1024**2
UNPACKED_RATIO = 100
TOO_LARGE_UNPACKED = (
    f"too large: it unpacks to over {UNPACKED_AT_LEAST >> 20} MB and over {UNPACKED_RATIO} times "
    "its size; unpack it yourself if it is really mail"
)

_SINGLE_MESSAGE = re.compile(r"(?i:\.emlx?(?:\.gz)?)$|(?:^|[/\\])(?:cur|new)[/\\]\d[^/\\]*$")
_TRASHED_IN_MAILDIR = re.compile(r"[:;!]2,[A-Z]*T[A-Za-z]*$")
_INDEXES = (".msf", ".mozmsgs")  # Thunderbird's, which quote mail
_DEEPEST = 50  # directories in an archive
_NUMBERED_OR_TYPED = re.compile(r"[\d.]")


class Remark(Struct, frozen=True):
    sentence: str
    failure: bool = False  # mail that was asked for could not be read


class File(Struct, frozen=True):
    path: str
    member: str  # of the zip archive at `path`, or empty
    title: str  # what the user calls it
    size: int
    named: bool
    single: bool  # it is one message, whatever its body says
    around: Folder  # of the directory that it is in
    above: tuple[str, ...]  # the levels above its own, if it turns out to be a folder
    name: str

    def folder(self, *, one_message: bool) -> Folder:
        """A mailbox called Work is a folder even with one message. A file called 17 is not."""
        if self.single or self.name == "mbox":  # Apple Mail and readpst name the directory instead
            return self.around
        levels = levels_of(self.name)
        like_message = _NUMBERED_OR_TYPED.search(self.name) and levels == (self.name,)
        if one_message and like_message and not role_of_name(self.name):
            return self.around
        return Folder(self.above + levels, self.named)


_Archived: TypeAlias = "dict[str, _Archived] | zipfile.ZipInfo"


class _Entry(Struct, frozen=True):
    """A file or a directory, on the disk or in an archive."""

    path: str
    title: str
    name: str
    archived: "_Archived | None" = None
    in_maildir: bool = False  # its cur or new, or a message in those


def unpacked_limit(packed: int) -> int:
    return max(UNPACKED_AT_LEAST, UNPACKED_RATIO * packed)


def unreadable(title: str, error: Exception) -> Remark:
    if isinstance(error, OSError) and error.strerror:
        return Remark(
            f"Cannot read {title} ({error.strerror}); check the path and permissions.", True
        )
    return Remark(f"{title} is damaged or cut short; export or download it again.", True)


def find(paths: Mapping[Path, str], remark: Callable[[Remark], None]) -> list[File]:
    """`paths` gives what the user calls each, which for an upload is not its place on the disk."""
    finder = _Finder(remark, several=len(paths) > 1)
    nowhere = Folder((), named=True)
    return [
        file
        for path, title in paths.items()
        # abspath gives "." and ".." a name, and unlike resolve() leaves a link its own.
        for file in finder.find(
            _Entry(str(path), title, Path(os.path.abspath(title)).name),  # noqa: PTH100
            nowhere,
            (),
            named=True,
        )
    ]


class _Finder:
    def __init__(self, remark: Callable[[Remark], None], *, several: bool) -> None:
        self._remark = remark
        self._several = several
        self._visited: set[Path] = set()

    def find(
        self, entry: _Entry, around: Folder, above: tuple[str, ...], *, named: bool = False
    ) -> Iterator[File]:
        if entry.name.endswith(_INDEXES):
            return
        try:
            if (children := self._children(entry, named)) is not None:
                yield from self._walk(entry, children, around, above, named)
            elif file := self._file(entry, around, above, named):
                yield file
        except OSError as error:
            self._remark(unreadable(entry.title, error))
        except mailfile.NotMailError as error:
            self._remark(Remark(f"{entry.title} is {error}.", True))

    def _file(
        self, entry: _Entry, around: Folder, above: tuple[str, ...], named: bool
    ) -> File | None:
        if entry.archived is None or isinstance(entry.archived, dict):
            member, size = "", Path(entry.path).stat().st_size
        else:
            member, size = entry.archived.filename, entry.archived.file_size
        if not (size or named):  # Thunderbird keeps an empty file for an empty folder
            return None
        single = entry.in_maildir or bool(_SINGLE_MESSAGE.search(entry.title))
        return File(entry.path, member, entry.title, size, named, single, around, above, entry.name)

    def _children(self, entry: _Entry, named: bool) -> dict[str, _Entry] | None:
        """None for a file."""
        tree = entry.archived
        if tree is None and (path := Path(entry.path)).is_dir():
            if (real := path.resolve()) in self._visited:
                return {}
            self._visited.add(real)
            return {
                child.name: _Entry(str(child), str(child), child.name)
                for child in sorted(path.iterdir(), key=str)
            }
        if tree is None and (named or entry.name.lower().endswith(".zip")) and _is_zip(entry.path):
            tree = _zip_tree(entry.path)
        if not isinstance(tree, dict):
            return None
        return {
            name: _Entry(entry.path, f"{entry.title}/{name}", name, tree[name])
            for name in sorted(tree)
        }

    def _walk(
        self,
        entry: _Entry,
        children: dict[str, _Entry],
        around: Folder,
        above: tuple[str, ...],
        named: bool,
    ) -> Iterator[File]:
        # A zip may lack the directories that were empty.
        maildir = "cur" in children or children.keys() - {"tmp"} == {"new"}
        if named or not _is_mere_storage(entry):
            own = above + levels_of(entry.name)
            # The one folder that was named is where paths begin, and is no part of them.
            around, above = Folder(own, named), () if named and not self._several else own
            is_account = maildir and any(
                name.startswith(".") and name[1:2].isalnum() for name in children
            )
            if (is_account or entry.name.lower().lstrip(".") == "maildir") and not around.role:
                around = Folder((*above, "Inbox"), named and not is_account)
        if "prefs.js" in children:  # a Thunderbird profile
            children = {name: it for name, it in children.items() if name in ("Mail", "ImapMail")}
        for name, child in children.items():
            # A Maildir's subfolders begin with a dot, and its tmp holds unfinished mail.
            hidden = name == "tmp" if maildir else name.startswith((".", "__MACOSX"))
            attachments = name == "Attachments" and "Messages" in children  # Apple Mail's
            if not (hidden or attachments or _TRASHED_IN_MAILDIR.search(name)):
                if entry.in_maildir or (maildir and name in ("cur", "new")):
                    child = replace(child, in_maildir=True)
                yield from self.find(child, around, above)


def _is_mere_storage(directory: _Entry) -> bool:
    """Maildirs, and Apple Mail within an .mbox, spread one folder over several directories."""
    in_apple_mailbox = any(part.endswith(".mbox") for part in Path(directory.title).parts[:-1])
    return directory.in_maildir or (
        in_apple_mailbox and bool(re.fullmatch(r"Data|Messages|\d|[0-9A-F-]{36}", directory.name))
    )


def _is_zip(path: str) -> bool:
    if not Path(path).is_file():  # what is read from a pipe is gone
        return False
    with Path(path).open("rb") as file:
        return file.read(len(mailfile.ZIP)) == mailfile.ZIP


def _zip_tree(path: str) -> "dict[str, _Archived]":
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise mailfile.NotMailError("damaged or cut short; export or download it again") from None
    if sum(member.file_size for member in members) > unpacked_limit(Path(path).stat().st_size):
        raise mailfile.NotMailError(TOO_LARGE_UNPACKED)
    root: dict[str, _Archived] = {}
    for member in members:
        # zipfile bounds the memory of no other method.
        plain = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if member.flag_bits & 1 or not plain:
            raise mailfile.NotMailError("encrypted, or packed in an unusual way; unpack it first")
        *directories, name = re.split(r"[/\\]+", member.filename.removeprefix("./").lstrip("/"))
        node: _Archived = root
        for directory in directories[:_DEEPEST]:
            node = node.setdefault(directory, {}) if isinstance(node, dict) else node
        if isinstance(node, dict):
            node[name] = member
    return root
