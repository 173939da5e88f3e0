"""Fetches messages that the sorter knows of, from wherever they lie."""

import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence

from popfilter.mail.extract import extract
from popfilter.mail.prefix import MAX_PREFIX, cut_prefix
from popfilter.models import Extract
from popfilter.remote.imap.fetched import Fetched
from popfilter.remote.imap.session import ImapSession
from popfilter.store.imap_folders import TrackedFolder
from popfilter.store.imap_messages import TrackedMessage

log = logging.getLogger(__name__)

# Of one pass or preview. Gmail allows 2,500 MB a day, and 20,000 examples are kept in all.
MAX_MESSAGES = 10_000
MAX_BYTES = 300_000_000

_START = f"[]<0.{MAX_PREFIX}>"


async def download(
    session: ImapSession, folders: Mapping[int, TrackedFolder], messages: Iterable[TrackedMessage]
) -> AsyncIterator[tuple[TrackedMessage, Fetched]]:
    """Folder by folder, leaving out what is no longer there. The caller takes them all."""
    places: defaultdict[int, dict[int, TrackedMessage]] = defaultdict(dict)
    for message in messages:
        if message.uid:
            places[message.folder_id][message.uid] = message
    for folder_id, wanted in places.items():
        folder = folders[folder_id]
        if folder.name in session.folders and await session.has_open(
            folder.name, folder.uidvalidity
        ):
            async for fetched in session.fetch(wanted, _START):
                yield wanted[fetched.uid], fetched


def prefix(fetched: Fetched) -> bytes:
    return cut_prefix(fetched.content, whole=True) or b""


def read(fetched: Fetched) -> Extract | None:
    try:
        return extract(prefix(fetched)) if fetched.content else None
    except Exception as error:  # its own text might quote the message
        log.error("A message was passed over after a %s.", type(error).__name__)
        return None


def within_limit(messages: Iterable[TrackedMessage]) -> list[TrackedMessage]:
    """As many of the first as one job may download."""
    return list(next(portions(list(messages), MAX_MESSAGES, MAX_BYTES), []))


def _cost(message: TrackedMessage) -> int:
    return min(message.size, MAX_PREFIX)


def portions(
    messages: Sequence[TrackedMessage], most: int, most_bytes: int
) -> Iterator[Sequence[TrackedMessage]]:
    start, size = 0, 0
    for end, message in enumerate(messages, 1):
        size += _cost(message)
        if end - start >= most or size >= most_bytes or end == len(messages):
            yield messages[start:end]
            start, size = end, 0
