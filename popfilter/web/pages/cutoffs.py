"""The two cut-offs, with a preview of what moving them would change."""

from msgspec import Struct

from popfilter.config import Probability
from popfilter.models import FieldError
from popfilter.service.admin import preferences
from popfilter.service.reports import cutoffs
from popfilter.web.context import PageContext, Response


class Cutoffs(Struct):
    ham_cutoff: Probability
    spam_cutoff: Probability


async def show(context: PageContext) -> Response:
    tried, problem = None, None
    try:
        if context.request.query:
            wanted = context.query(Cutoffs)
            preferences.check_cutoffs(wanted.ham_cutoff, wanted.spam_cutoff)
            tried = wanted.ham_cutoff, wanted.spam_cutoff
    except FieldError as error:
        problem = error
    return await context.page(
        "cutoffs.html",
        tried=tried,
        problem=problem,
        effects=await cutoffs.effects(context.home, tried),
        recent=cutoffs.RECENT,
    )


async def save(context: PageContext) -> Response:
    changed = context.changed(await context.form(Cutoffs))
    await preferences.change_classifier(context.home, changed)
    news = "Saved the cut-offs. They apply to new mail." if changed else "Nothing was changed."
    return await context.done(news, "/cutoffs")
