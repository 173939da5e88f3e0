"""The spot check's page."""

from msgspec import Struct

from popfilter.service.accounts import account_list
from popfilter.service.reports import spot_check
from popfilter.service.teaching import review
from popfilter.web.context import Id, PageContext, Response
from popfilter.web.pages import filing
from popfilter.web.templating import link


class Wanted(Struct):
    number: Id = 0


async def begin(context: PageContext) -> Response:
    return context.redirect(link("/spot-check", number=await spot_check.begin(context.home)))


async def show(context: PageContext) -> Response:
    messages = await spot_check.messages(context.home, context.query(Wanted).number)
    return await context.page(
        "spot_check.html",
        messages=messages,
        rest=await review.confirmable(context.home, messages),
        choices=await filing.choices(context),
        accounts=await account_list.read(context.home),
    )


async def finish(context: PageContext) -> Response:
    return await context.done(await filing.confirm_the_rest(context), "/dashboard")
