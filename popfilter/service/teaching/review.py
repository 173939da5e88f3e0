"""Reviewing verdicts a pageful at a time. Confirming a page never covers a stranger's mail."""

from collections.abc import Sequence

from msgspec import Struct

from popfilter.service.home import Home
from popfilter.service.teaching import labelling, magnets
from popfilter.store import accounts, buckets, history
from popfilter.store.history import Message

_SCREENFUL = 20


class ReviewQueue(Struct, frozen=True):
    messages: list[Message]
    waiting: int  # these and all the others that can still be reviewed


async def queue(home: Home, batch: Sequence[int] = ()) -> ReviewQueue:
    """A screenful, unsure ones first; or the same again, by their order of arrival."""
    async with home.database.reading() as sql:
        ignored = await accounts.removed_strangers(sql, home.settings.current)
        waiting = await history.waiting(sql, ignored)
        if batch:
            return ReviewQueue(await history.some(sql, "seq", batch), waiting)
        unsure = await history.to_review(sql, ignored, unsure=True, limit=_SCREENFUL)
        # A backlog of unsure mail must not hide a good message that was called junk.
        room = max(_SCREENFUL - len(unsure), _SCREENFUL // 2)
        decided = await history.to_review(sql, ignored, unsure=False, limit=room)
    return ReviewQueue(unsure + decided, waiting)


async def confirmable(home: Home, messages: Sequence[Message]) -> list[Message]:
    async with home.database.reading() as sql:
        owned = await accounts.owned(sql, home.settings.current)
        current = await buckets.current(sql)
    return [
        it
        for it in messages
        if it.label_id is None and it.verdict_id in current and it.account in owned
    ]


async def confirm_the_rest(home: Home, message_ids: Sequence[int]) -> labelling.Change:
    messages = await confirmable(home, await _messages(home, message_ids))
    return await labelling.confirm(home, [it.id for it in messages])


async def overruled_magnet(home: Home, message_ids: Sequence[int], bucket_id: int) -> int | None:
    """The ID of a magnet that decided one of these, and still points to another bucket."""
    wrong = {it.id for it in await magnets.current(home) if it.bucket_id != bucket_id}
    messages = await _messages(home, message_ids) if wrong else []
    return next((it.magnet_id for it in messages if it.magnet_id in wrong), None)


async def _messages(home: Home, message_ids: Sequence[int]) -> list[Message]:
    async with home.database.reading() as sql:
        return await history.some(sql, "id", message_ids)
