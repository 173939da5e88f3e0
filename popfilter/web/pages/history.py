"""Searching, filtering and sorting delivered mail."""

from datetime import date
from typing import Annotated, Literal

from msgspec import Meta, Struct

from popfilter.service.accounts import account_list
from popfilter.service.reports import history
from popfilter.service.reports.history import Filter, Sort
from popfilter.web.context import Id, PageContext, PageNumber, Response
from popfilter.web.pages.filing import choices

PER_PAGE = 50

Order = Literal["newest", "oldest", "sender", "subject", "high", "low"]
_ORDERS: dict[Order, tuple[str, Sort, bool]] = {
    "newest": ("Newest first", "date", True),
    "oldest": ("Oldest first", "date", False),
    "sender": ("Sender, A to Z", "sender", False),
    "subject": ("Subject, A to Z", "subject", False),
    "high": ("Most like junk", "score", True),
    "low": ("Least like junk", "score", False),
}


class Wanted(Struct):
    q: Annotated[str, Meta(max_length=500)] = ""
    bucket: Id | None = None
    account: str | None = None
    since: date | None = None
    until: date | None = None
    unsure: bool = False
    corrected: bool = False
    sort: Order = "newest"
    page: PageNumber = 1


async def show(context: PageContext) -> Response:
    wanted = context.query(Wanted)
    chosen = Filter(
        text=wanted.q,
        bucket_id=wanted.bucket,
        account=wanted.account,
        since=wanted.since,
        until=wanted.until,
        unsure=wanted.unsure,
        corrected=wanted.corrected,
    )
    _, sort, down = _ORDERS[wanted.sort]
    offset = (wanted.page - 1) * PER_PAGE
    messages, total = await history.find(context.home, chosen, PER_PAGE, offset, sort, down)
    return await context.page(
        "history.html",
        wanted=wanted,
        filtered=chosen != Filter(text=wanted.q) or wanted.sort != "newest",
        orders=[(order, words) for order, (words, *_) in _ORDERS.items()],
        messages=messages,
        total=total,
        per_page=PER_PAGE,
        choices=await choices(context),
        accounts=await account_list.read(context.home),
    )
