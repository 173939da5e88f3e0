"""Both engines, replayed on the user's own mail."""

from copy import copy

from popfilter.web import charts
from popfilter.web.context import PageContext, Response


async def show(context: PageContext) -> Response:
    comparison = copy(context.site.comparison)  # it may finish while this page is being made
    points = charts.points(("engine", name, it) for name, it in comparison.results.items())
    return await context.page("engines.html", comparison=comparison, scatter=charts.scatter(points))


async def compare(context: PageContext) -> Response:
    context.site.comparison.start()
    return await context.done(to="/engines")
