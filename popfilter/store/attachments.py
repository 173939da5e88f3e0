"""Completes the history's list of attachments, once the whole of a long message has passed."""

from collections.abc import Sequence

from popfilter.markup import with_attachments
from popfilter.models import Delivery
from popfilter.store import search
from popfilter.store.sql import Sql, rows


async def complete(sql: Sql, deliveries: Sequence[Delivery]) -> None:
    query = "SELECT seq, markup FROM texts JOIN messages USING (seq) WHERE id = ?"
    for delivery in (delivery for delivery in deliveries if delivery.attachments):
        for seq, markup in await rows(sql, query, [delivery.id]):
            if (whole := with_attachments(markup, delivery.attachments)) != markup:
                await search.remove(sql, [(seq,)])
                await rows(sql, "UPDATE texts SET markup = ? WHERE seq = ?", [whole, seq])
                await search.restore(sql, [(seq,)])
