"""The list of magnets, with a form that makes or changes one."""

from msgspec import Struct

from popfilter.models import Magnet, MagnetField
from popfilter.service.learning.judge import magnet_texts
from popfilter.service.reports import history
from popfilter.service.teaching import buckets, magnets
from popfilter.web.context import Id, PageContext, PageNumber, Response

PER_PAGE = 200


class Wanted(Struct):
    edit: Id | None = None
    message: Id | None = None  # propose a magnet for this one
    field: MagnetField = MagnetField.FROM
    page: PageNumber = 1


class Edited(Struct):
    field: MagnetField
    bucket: Id
    value: str = ""
    id: Id | None = None


class One(Struct):
    id: Id


async def show(context: PageContext) -> Response:
    wanted = context.query(Wanted)
    every = sorted(
        await magnets.current(context.home), key=lambda m: (m.bucket_id, m.field, m.value)
    )
    draft = next((magnet for magnet in every if magnet.id == wanted.edit), None)
    offers = {}
    if wanted.message is not None:
        message, extract = await history.message(context.home, wanted.message)
        found = {field: magnet_texts(extract, field) for field in MagnetField} if extract else {}
        offers = {field: texts[0] for field, texts in found.items() if texts and texts[0]}
        bucket_id = message.label_id or message.verdict_id or 0
        draft = Magnet(0, wanted.field, offers.get(wanted.field, ""), bucket_id)
    return await context.page(
        "magnets.html",
        magnets=every[(wanted.page - 1) * PER_PAGE :][:PER_PAGE],
        total=len(every),
        per_page=PER_PAGE,
        wanted=wanted,
        draft=draft,
        offers=offers,
        buckets=await buckets.current(context.home),
    )


async def save(context: PageContext) -> Response:
    form = await context.form(Edited)
    await magnets.save(context.home, form.field, form.value, form.bucket, form.id)
    return await context.done("Saved the magnet. It decides from the next message on.", "/magnets")


async def delete(context: PageContext) -> Response:
    await magnets.delete(context.home, (await context.form(One)).id)
    return await context.done("Deleted the magnet.", "/magnets")
