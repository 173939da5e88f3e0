"""Divides saved mail into batches that separate processes can read.

A batch only says where its bytes are: some small files, or a range of a large mbox. What can only
be read from its beginning, such as a gzipped mbox, is unpacked by the process that divides.
"""

import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path
from typing import IO, cast
from zipfile import BadZipFile, ZipFile

from msgspec import Struct

from popfilter.mail import mailfile
from popfilter.mail.folders import Folder, by_labels
from popfilter.mail.mailboxes import TOO_LARGE_UNPACKED, File, Remark, unpacked_limit, unreadable
from popfilter.special_folders import FolderRole

BATCH_BYTES = 1 << 20
# A larger batch costs less to hand over, but the last one leaves the other cores idle for longer.
_FEWEST_LARGE = 64  # batches
_LARGEST = 4  # times the usual size
_BATCH_FILES = 200
# Not worth a remark when they turn out not to be mail.
_BOOKKEEPING = re.compile(
    r".*\.(dat|plist|json|html|sqlite|index|ids|lock)|table_of_contents|index"
    r"|(dovecot|courier).*|maildirfolder|maildirsize|subscriptions|thumbs\.db|desktop\.ini|\..*",
    re.IGNORECASE,
)


class Saved(Struct, frozen=True):
    path: str
    number: int  # its place in that part of the file, from 1
    start: bytes  # as much as is ever classified
    folder: Folder


class Part(Struct, frozen=True):
    """A whole file, unless it has a range or messages."""

    file: File
    size: int  # how much of the file it stands for
    offset: int | None = None  # where its range begins
    messages: list[bytes] | None = None
    whole: bool = True


class Findings(Struct):
    """What reading a batch found, apart from mail."""

    size: int = 0
    part_of: str | None = None  # the file, if the batch is one of several of it
    count: int = 0  # of messages, with the deleted ones
    deleted: dict[str, int] = {}  # by file
    remarks: list[Remark] = []


def batches(files: Collection[File], remark: Callable[[Remark], None]) -> Iterator[list[Part]]:
    share = sum(file.size for file in files) // _FEWEST_LARGE
    size = min(max(share, BATCH_BYTES), _LARGEST * BATCH_BYTES)
    waiting: list[Part] = []
    held = 0
    for part in _parts(files, size, remark):
        if waiting and not (part.whole and held < size and len(waiting) < _BATCH_FILES):
            yield waiting
            waiting, held = [], 0
        waiting.append(part)
        unpacked = sum(map(len, part.messages or ()))
        held += max(part.size, unpacked) if part.whole else size
    if waiting:
        yield waiting


def _parts(files: Iterable[File], size: int, remark: Callable[[Remark], None]) -> Iterator[Part]:
    for path, group in groupby(files, lambda file: file.path):
        with ExitStack() as stack:
            archive = None
            for file in group:
                with _remarking(file, remark):
                    if file.member:
                        archive = archive or stack.enter_context(ZipFile(path))
                        with archive.open(file.member) as stream:
                            packed = archive.getinfo(file.member).compress_size
                            yield from _unpacked(file, stream, packed)
                    elif file.single or (0 < file.size <= size and path[-3:] != ".gz"):
                        yield Part(file, file.size)
                    else:
                        yield from _divided(file, size)


def _divided(file: File, size: int) -> Iterator[Part]:
    with Path(file.path).open("rb") as stream:
        if file.size and mailfile.is_mbox(stream.peek()):
            for offset in range(0, file.size, size):
                yield Part(file, min(size, file.size - offset), offset, whole=False)
        else:
            yield from _unpacked(file, stream, file.size)


def _unpacked(file: File, stream: IO[bytes], packed: int) -> Iterator[Part]:
    messages: list[bytes] = []
    held, done, whole = 0, 0, True
    try:
        for message in _messages(file, stream, packed):
            if held >= BATCH_BYTES:
                position = stream.tell() if file.size else 0  # a pipe has neither
                yield Part(file, position - done, messages=messages, whole=False)
                messages, held, done, whole = [], 0, position, False
            messages.append(message)
            held += len(message)
    except (EOFError, zlib.error):  # what came before the damage is good
        yield Part(file, file.size - done, messages=messages, whole=False)
        raise
    yield Part(file, file.size - done, messages=messages, whole=whole)


def _messages(file: File, stream: IO[bytes], packed: int) -> Iterator[bytes]:
    def blocks() -> Iterator[bytes]:
        left = unpacked_limit(packed) if source is not stream else float("inf")
        while block := source.read(mailfile.BLOCK):
            if (left := left - len(block)) < 0:
                raise mailfile.NotMailError(TOO_LARGE_UNPACKED, may_hold_mail=True)
            yield block

    source = stream
    if stream.peek(2).startswith(mailfile.GZIP):  # type: ignore[attr-defined]
        from gzip import GzipFile

        source = cast(IO[bytes], GzipFile(fileobj=stream))
    return mailfile.messages(blocks(), single=file.single)


@contextmanager
def _remarking(file: File, remark: Callable[[Remark], None]) -> Iterator[None]:
    try:
        yield
    except mailfile.NotMailError as error:
        if file.named or not _BOOKKEEPING.fullmatch(file.name):
            remark(Remark(f"{file.title} is {error}.", file.named or error.may_hold_mail))
    except (OSError, EOFError, zlib.error, BadZipFile) as error:
        remark(unreadable(file.title, error))


def read(batch: list[Part]) -> tuple[list[Saved], Findings]:
    mail: list[Saved] = []
    findings = Findings(part_of=None if batch[0].whole else batch[0].file.title)
    for part in batch:
        file = part.file
        findings.size += part.size
        with _remarking(file, findings.remarks.append):
            messages = _read(part)
            findings.count += len(messages)
            folder = file.folder(one_message=part.whole and len(messages) == 1)
            by_itself = file.named and not folder.levels
            # Mail that was later moved to Junk or Trash still has the labels that it came with.
            discarded = not folder.named and folder.role in (FolderRole.JUNK, FolderRole.TRASH)
            for number, start in enumerate(messages, 1):
                if mailfile.is_deleted(start) and not (file.named and file.single):
                    findings.deleted[file.title] = findings.deleted.get(file.title, 0) + 1
                else:
                    labelled = None if by_itself or discarded else by_labels(start)
                    mail.append(Saved(file.title, number, start, labelled or folder))
    return mail, findings


def _read(part: Part) -> list[bytes]:
    if part.messages is not None:
        return part.messages
    with Path(part.file.path).open("rb") as stream:
        if part.offset is None:
            return list(_messages(part.file, stream, part.size))
        return list(mailfile.messages_between(stream, part.offset, part.offset + part.size))
