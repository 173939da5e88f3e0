"""Filing messages and taking that back, from any page that lists them."""

from typing import Annotated

from msgspec import Meta, Struct

from popfilter.models import Bucket, Method, PopfilterError
from popfilter.service.reports import history
from popfilter.service.teaching import buckets, labelling, magnets
from popfilter.web.context import Flash, Id, Ids, PageContext, Response
from popfilter.web.templating import count

_QUICK = 4  # buckets that have a button in every row

# The messages on the review page. Once one is filed the same ones stay, so that nothing moves under
# the pointer, and "The rest are right" covers no message that arrived meanwhile.
Batch = Annotated[str, Meta(pattern=r"\A[0-9]{1,15}(-[0-9]{1,15}){0,100}\Z")]


class Choices(Struct):
    every: dict[int, Bucket]
    quick: list[Bucket]
    others: list[Bucket]


async def choices(context: PageContext) -> Choices:
    """The oldest buckets get the buttons, so that a key keeps its meaning. One is for junk."""
    every = await buckets.current(context.home)
    oldest = list(every.values())
    leaders = {bucket.junk: bucket for bucket in reversed(oldest)}.values()
    quick = [*dict.fromkeys([*leaders, *oldest])][:_QUICK]
    others = [bucket for bucket in oldest if bucket not in quick]
    return Choices(
        every, sorted(quick, key=lambda b: b.id), sorted(others, key=lambda b: b.name.lower())
    )


class Chosen(Struct, kw_only=True):
    id: Ids = []
    batch: Batch = ""

    @property
    def back(self) -> str | None:
        return f"/review?batch={self.batch}" if self.batch else None


class Filing(Chosen):
    bucket: Id


class Undoing(Struct):
    start: Id
    stop: Id


async def file(context: PageContext) -> Response:
    form = await context.form(Filing)
    if not form.id:
        raise PopfilterError("Tick the messages to file first.")
    change = await labelling.label(context.home, form.id, form.bucket)
    name = (await buckets.current(context.home))[form.bucket].name
    text = f"Filed {count(len(change.positions), 'message')} under {name}."
    if not change.positions:
        text = f"Already filed under {name}."
    elif change.untrainable:
        text += " Where the text is gone, that counts but teaches nothing."
    link = await _overruled_magnet(context, form)
    if link:
        text += " A magnet put it elsewhere, and will do so again."
    return await context.done(Flash(text, change.positions or None, link), form.back)


async def _overruled_magnet(context: PageContext, form: Filing) -> tuple[str, str] | None:
    wrong = {m.id for m in await magnets.current(context.home) if m.bucket_id != form.bucket}
    for message in await history.some(context.home, form.id) if wrong else []:
        if message.method is Method.MAGNET and message.magnet_id in wrong:
            return "Edit the magnet", f"/magnets?edit={message.magnet_id}"
    return None


async def confirm(context: PageContext) -> Response:
    change = await labelling.confirm(context.home, (await context.form(Chosen)).id)
    text = f"Confirmed and learned {count(len(change.positions), 'verdict')}."
    return await context.done(Flash(text, change.positions or None), "/review")


async def undo(context: PageContext) -> Response:
    form = await context.form(Undoing)
    undone = await labelling.undo(context.home, range(form.start, form.stop))
    return await context.done("Undone." if undone else "That was undone already.")


async def withdraw(context: PageContext) -> Response:
    form = await context.form(Chosen)
    for number in form.id:
        await labelling.withdraw(context.home, number)
    return await context.done("Undone. The filter's own verdict stands again.", form.back)
