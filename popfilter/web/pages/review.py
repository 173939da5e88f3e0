"""The daily page: the verdicts that most need a look."""

from msgspec import Struct

from popfilter.service.accounts import account_list
from popfilter.service.reports import history
from popfilter.web.context import PageContext, Response
from popfilter.web.pages.filing import Batch, choices


class Wanted(Struct):
    batch: Batch = ""


async def show(context: PageContext) -> Response:
    batch = [int(seq) for seq in context.query(Wanted).batch.split("-") if seq]
    messages = await history.to_review(context.home, batch)
    offered = await choices(context)
    accounts = await account_list.read(context.home)
    # Otherwise any local program could have its own mail learned along with the owner's.
    strangers = {mailbox for mailbox, entry in accounts.items() if entry.stranger}
    confirmable = [m for m in messages if m.label_id is None and m.verdict_id in offered.every]
    return await context.page(
        "review.html",
        messages=messages,
        choices=offered,
        batch="-".join(str(m.seq) for m in messages),
        rest=[m for m in confirmable if m.account not in strangers],
        waiting=await history.waiting(context.home),
        accounts=accounts,
        has_mail=await history.has_mail(context.home),
    )
