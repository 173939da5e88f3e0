"""Confirming a pageful of verdicts at once, which never covers a stranger's mail."""

from collections.abc import Sequence

from popfilter.service.home import Home
from popfilter.service.teaching import labelling
from popfilter.store import accounts, buckets, history
from popfilter.store.history import Message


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
    async with home.database.reading() as sql:
        messages = await history.some(sql, "id", message_ids)
    return await labelling.confirm(home, [it.id for it in await confirmable(home, messages)])
