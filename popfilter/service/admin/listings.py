"""The history, buckets and magnets as the commands and the API both give them in JSON."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from popfilter.models import UNCLASSIFIED
from popfilter.service.home import Home
from popfilter.service.reports import history
from popfilter.service.reports.history import Filter, Message
from popfilter.service.teaching import buckets, magnets

Record = dict[str, Any]

_CHUNK = 1000


async def history_filter(home: Home, bucket: str, search: str) -> Filter:
    unsure = bucket.strip().lower() == UNCLASSIFIED
    chosen = await buckets.require_named(home, bucket) if bucket and not unsure else None
    bucket_id = chosen.id if chosen else None
    return Filter(text=search.strip(), bucket_id=bucket_id, unsure=unsure, purged_too=True)


async def messages(home: Home, chosen: Filter, limit: int | None) -> AsyncIterator[Message]:
    """Newest first. Mail that arrives meanwhile repeats none."""
    while limit is None or limit > 0:
        page, _ = await history.find(home, chosen, min(limit or _CHUNK, _CHUNK))
        for message in page:
            yield message
        if len(page) < _CHUNK:
            return
        chosen, limit = replace(chosen, before_seq=page[-1].seq), limit and limit - len(page)


def iso_time(at: float) -> str:
    return datetime.fromtimestamp(at).astimezone().isoformat(timespec="seconds")


def message_record(it: Message) -> Record:
    return {
        "id": it.id,
        "time": iso_time(it.at),
        "account": it.account,
        "from": it.sender,
        "subject": it.subject,
        "verdict": it.verdict,
        "bucket": it.bucket,
        "score": it.score,
        "method": it.method,
        "reviewed": it.label_id is not None,
    }


async def bucket_records(home: Home) -> list[Record]:
    taught = await history.example_counts(home)
    return [
        {
            "name": it.name,
            "junk": it.junk,
            "examples": taught.get(it.id, 0),
            "colour": it.colour,
            "subject_tag": it.subject_tag,
            "quarantine": it.quarantine,
        }
        for it in (await buckets.current(home)).values()
    ]


async def magnet_records(home: Home) -> list[Record]:
    every, among = await magnets.current(home), await buckets.current(home)
    return [
        {
            "id": it.id,
            "field": it.field,
            "value": it.value,
            "bucket": among[it.bucket_id].name,
            "account": it.account or None,
        }
        for it in every
        if it.bucket_id in among
    ]
