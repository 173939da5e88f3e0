"""The list of magnets, with a form that makes or changes one and shows what it would catch."""

from msgspec import Struct
from msgspec.structs import replace

from popfilter.models import Magnet, MagnetField, PopfilterError
from popfilter.service.reports import history
from popfilter.service.teaching import buckets, magnets
from popfilter.web.context import Id, PageContext, PageNumber, Response

PER_PAGE = 200


class Wanted(Struct):
    edit: Id | None = None
    message: Id | None = None  # propose a magnet for this one
    page: PageNumber = 1
    # The form, when it is only tried.
    id: Id | None = None
    field: MagnetField = MagnetField.FROM
    value: str = ""
    bucket: Id | None = None
    account: str = ""


class Edited(Struct):
    field: MagnetField
    bucket: Id
    value: str = ""
    account: str = ""
    id: Id | None = None

    @classmethod
    def of(cls, magnet: Magnet) -> "Edited":
        return cls(magnet.field, magnet.bucket_id, magnet.value, magnet.account, magnet.id)


class One(Struct):
    id: Id


async def show(context: PageContext) -> Response:
    wanted, home = context.query(Wanted), context.home
    every, among = await magnets.current(home), await buckets.current(home)
    if (last := context.past_the_end(wanted.page, PER_PAGE, len(every))) is not None:
        return last
    draft = stored = next((it for it in every if it.id == (wanted.edit or wanted.id)), None)
    offers, preview, problem = {}, None, ""
    if wanted.bucket is not None:
        number = stored.id if stored else 0
        draft = Magnet(number, wanted.field, wanted.value, wanted.bucket, wanted.account)
    elif wanted.message is not None:
        message, extract = await history.message(home, wanted.message)
        offers = magnets.proposals(extract) if extract else {}
        bucket_id = message.label_id or message.verdict_id or 0
        bucket_id = bucket_id if bucket_id in among else min(among)
        draft = Magnet(0, wanted.field, offers.get(wanted.field, ""), bucket_id)
    if draft and draft.value.strip():
        try:
            preview = await magnets.preview(home, draft)
        except PopfilterError as error:
            problem = str(error)
    return await context.page(
        "magnets.html",
        magnets=every[(wanted.page - 1) * PER_PAGE :][:PER_PAGE],
        total=len(every),
        per_page=PER_PAGE,
        wanted=wanted,
        draft=draft,
        stored=stored and Edited.of(stored),
        offers=offers,
        preview=preview,
        problem=problem,
        buckets=among,
        accounts=await magnets.account_titles(home),
    )


async def save(context: PageContext) -> Response:
    form = await context.form(Edited)
    if stored := next((m for m in await magnets.current(context.home) if m.id == form.id), None):
        form = replace(Edited.of(stored), **context.changed(form))
    await magnets.save(context.home, form.field, form.value, form.bucket, form.id, form.account)
    return await context.done("Saved the magnet. It decides from the next message on.", "/magnets")


async def delete(context: PageContext) -> Response:
    await magnets.delete(context.home, (await context.form(One)).id)
    return await context.done("Deleted the magnet.", "/magnets")
