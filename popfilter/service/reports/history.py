"""Looking through delivered mail."""

from collections.abc import AsyncIterator, Sequence

from msgspec.structs import replace

from popfilter.invocation import command_line
from popfilter.models import Extract, PopfilterError
from popfilter.service.home import Home
from popfilter.store import examples, history, search
from popfilter.store.history import Filter, Message, Sort
from popfilter.store.sql import Sql, StoreError

__all__ = ["Filter", "Message", "Sort", "StoreError"]

MAX_ID = 2**53
_CHUNK = 500
_ALL = Filter(purged_too=True)


async def index_some(home: Home) -> bool:
    """Extend the search index by a short step. False when it was complete already."""
    async with home.database.reading() as sql:
        if not await search.is_behind(sql):
            return False
    async with home.database.writing() as sql:
        await search.extend(sql, _CHUNK // 4)
    return True


async def find(
    home: Home, chosen: Filter, limit: int, offset: int = 0, sort: Sort = "date", down: bool = True
) -> tuple[list[Message], int]:
    """One page, and how many messages fit in all."""
    await _index_for(home, chosen)
    async with home.database.reading() as sql:
        page = await history.find(sql, chosen, limit, offset, sort, down)
        return page, await history.count(sql, chosen)


async def everything(
    home: Home, chosen: Filter = _ALL, limit: int | None = None
) -> AsyncIterator[Message]:
    """Newest first. Mail that arrives meanwhile repeats none."""
    await _index_for(home, chosen)
    while limit != 0:
        async with home.database.reading() as sql:
            page = await history.find(sql, chosen, min(limit or _CHUNK, _CHUNK))
        if not page:
            return
        for message in page:
            yield message
        chosen, limit = replace(chosen, before_seq=page[-1].seq), limit and limit - len(page)


async def _index_for(home: Home, chosen: Filter) -> None:
    while chosen.text and await index_some(home):
        pass


async def has_mail(home: Home) -> bool:
    async with home.database.reading() as sql:
        return await history.has_mail(sql)


async def some(home: Home, message_ids: Sequence[int]) -> list[Message]:
    async with home.database.reading() as sql:
        return await history.some(sql, "id", message_ids)


async def example_counts(home: Home) -> dict[int, int]:
    """By bucket."""
    async with home.database.reading() as sql:
        return await examples.counts(sql)


async def message(home: Home, message_id: int) -> tuple[Message, Extract | None]:
    """A delivered message, with its text unless that is purged."""
    async with home.database.reading() as sql:
        return await require(sql, message_id), await history.extract(sql, message_id)


class UnknownMessageError(PopfilterError):
    pass


async def require(sql: Sql, message_id: int) -> Message:
    found = await history.some(sql, "id", [message_id]) if 0 <= message_id < MAX_ID else []
    if not found:
        raise UnknownMessageError(
            f"There is no message {message_id}; `{command_line('history')}` lists the IDs."
        )
    return found[0]
