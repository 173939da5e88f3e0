"""Both engines, replayed on the user's own mail."""

from popfilter.web import charts
from popfilter.web.context import PageContext, Response


async def show(context: PageContext) -> Response:
    await context.services.deliveries.refresh()  # the cut-offs may have been edited by hand
    comparison = context.site.comparison
    results = comparison.results
    return await context.page(
        "engines.html",
        progress=(comparison.done, comparison.total or 1) if comparison.running else None,
        problem=comparison.problem,
        results=results,
        scatter=charts.scatter(charts.points(("engine", *it) for it in results.items())),
    )


async def compare(context: PageContext) -> Response:
    context.site.comparison.start()
    return await context.done(to="/engines")
