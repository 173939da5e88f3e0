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
    only: Literal["", "unsure", "junk", "corrected"] = ""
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
        unsure=wanted.only == "unsure",
        unreviewed_junk=wanted.only == "junk",
        corrected=wanted.only == "corrected",
    )
    _, sort, down = _ORDERS[wanted.sort]
    offset = (wanted.page - 1) * PER_PAGE
    messages, total = await history.find(context.home, chosen, PER_PAGE, offset, sort, down)
    if (last_page := context.past_the_end(wanted.page, PER_PAGE, total)) is not None:
        return last_page
    return await context.page(
        "history.html",
        wanted=wanted,
        filtered=wanted != Wanted(wanted.q, only=wanted.only, page=wanted.page),
        orders=[(order, words) for order, (words, *_) in _ORDERS.items()],
        messages=messages,
        total=total,
        per_page=PER_PAGE,
        choices=await choices(context),
        has_mail=bool(messages) or await history.has_mail(context.home),
        accounts=await account_list.read(context.home),
    )
