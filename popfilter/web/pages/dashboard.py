"""How well the filter does, and how we know."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from popfilter.accuracy import Figures, digits_for
from popfilter.service.accounts import account_list
from popfilter.service.reports import dashboard, history
from popfilter.service.reports.dashboard import Scope
from popfilter.web import charts
from popfilter.web.charts import Kind, Point
from popfilter.web.context import Id, PageContext, Response

_PUBLISHED = Point(
    "published", "POPFile, by John Graham-Cumming", 0.9982, 0.0008, "someone else's mail, 2004"
)


class Wanted(Struct):
    period: Literal["7", "30", "all", "reset"] = "all"
    account: str | None = None


class Reset(Struct):
    epoch: Id


async def show(context: PageContext) -> Response:
    wanted, home = context.query(Wanted), context.home
    accounts, last_reset = await account_list.read(home), await dashboard.last_reset(home)
    periods = {
        "7": ("7 days", dashboard.last_days(7)),
        "30": ("30 days", dashboard.last_days(30)),
        "all": ("All time", Scope()),
        **({"reset": ("Since the reset", Scope(since_reset=True))} if last_reset else {}),
    }
    period = wanted.period if wanted.period in periods else "all"
    scope = replace(periods[period][1], account=wanted.account)
    found, timeline = await dashboard.breakdown(home, scope), await dashboard.timeline(home, scope)
    titles = {
        mailbox: accounts[mailbox].title if mailbox in accounts else account_list.title(mailbox)
        for mailbox in filter(None, [*found.accounts, wanted.account])
    }

    compared: list[tuple[Kind, str, Figures]] = []
    for key, (title, other) in periods.items():
        mine = replace(other, account=wanted.account)
        figures = found.overall if key == period else await dashboard.overall(home, mine)
        compared.append(("period", title, figures))
    if len(found.accounts) > 1:
        compared += [("account", titles[mailbox], it) for mailbox, it in found.accounts.items()]

    return await context.page(
        "dashboard.html",
        wanted=wanted,
        period=period,
        periods=periods,
        last_reset=last_reset,
        found=found,
        it=found.overall,
        per=10 ** digits_for(found.overall.hit_rate, found.overall.strike_rate),
        titles=titles,
        is_set_up=bool(accounts) or await history.has_mail(home),
        timeline=timeline,
        hits=charts.trend([step.hit_rate for step in timeline.steps.values()], best=1),
        strikes=charts.trend([step.strike_rate for step in timeline.steps.values()], best=0),
        scatter=charts.scatter([*charts.points(compared), _PUBLISHED]),
    )


async def reset(context: PageContext) -> Response:
    await dashboard.reset(context.home)
    return await context.done("A new count begins. Nothing was erased.", "/dashboard?period=reset")


async def undo_reset(context: PageContext) -> Response:
    await dashboard.undo_reset(context.home, (await context.form(Reset)).epoch)
    return await context.done("The reset is undone.", "/dashboard?period=reset")
