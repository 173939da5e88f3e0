"""The daily page: the verdicts that most need a look."""

from msgspec import Struct

from popfilter.service.accounts import account_list
from popfilter.service.reports import history
from popfilter.service.teaching import review
from popfilter.web.context import PageContext, Response
from popfilter.web.pages.filing import Batch, choices


class Wanted(Struct):
    batch: Batch = ""


async def show(context: PageContext) -> Response:
    batch = [int(seq) for seq in context.query(Wanted).batch.split("-") if seq]
    queue = await review.queue(context.home, batch)
    messages = queue.messages
    return await context.page(
        "review.html",
        messages=messages,
        choices=await choices(context),
        batch="-".join(str(m.seq) for m in messages),
        rest=await review.confirmable(context.home, messages),
        waiting=queue.waiting,
        accounts=await account_list.read(context.home),
        has_mail=bool(messages) or await history.has_mail(context.home),
    )
