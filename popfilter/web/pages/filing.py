"""Filing messages and taking that back, from any page that lists them."""

from typing import Annotated

from msgspec import Meta, Struct

from popfilter.models import Bucket, PopfilterError
from popfilter.service.teaching import buckets, labelling, review
from popfilter.service.teaching.labelling import Change
from popfilter.text import counted
from popfilter.web.context import Flash, Id, Ids, PageContext, Response
from popfilter.web.site import UndoStep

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


class Undoing(Chosen):
    """Some messages' latest change, one change by its labels, or else this browser's latest."""

    start: Id = 0
    stop: Id = 0


async def file(context: PageContext) -> Response:
    form = await context.form(Filing)
    if not form.id:
        raise PopfilterError("Tick the messages to file first.")
    change = await labelling.label(context.home, form.id, form.bucket)
    name = (await buckets.current(context.home))[form.bucket].name
    what = f"{counted(len(change.positions), 'message')} under {name}"
    text = f"Filed {what}." if change.positions else f"Already filed under {name}."
    if change.untrainable:
        text += " Where the text is gone, that counts but teaches nothing."
    link = None
    if magnet_id := await review.overruled_magnet(context.home, form.id, form.bucket):
        link = "Edit the magnet", f"/magnets?edit={magnet_id}"
        text += " A magnet put it elsewhere, and will do so again."
    return await context.done(undoable(context, change, text, f"filing {what}", link), form.back)


def undoable(
    context: PageContext, change: Change, text: str, what: str, link: tuple[str, str] | None = None
) -> Flash:
    if change.positions:
        context.state.undo_steps.append(UndoStep(change.positions, what))
    if change.dropped:
        text += f" {counted(change.dropped, 'old example')} made room."
    return Flash(text, change.positions or None, link)


async def confirm_the_rest(context: PageContext) -> Flash | None:
    change = await review.confirm_the_rest(context.home, (await context.form(Chosen)).id)
    what = counted(len(change.positions), "verdict")
    text = f"Confirmed and learned {what}."
    return undoable(context, change, text, f"confirming {what}") if change.positions else None


async def confirm(context: PageContext) -> Response:
    return await context.done(await confirm_the_rest(context), "/review")


async def undo(context: PageContext) -> Response:
    """Every Undo takes back one change, and uncovers what was there before it."""
    form, steps = await context.form(Undoing), context.state.undo_steps
    if form.id or form.stop:
        undone = await (
            labelling.undo_latest(context.home, form.id)
            if form.id
            else labelling.undo(context.home, range(form.start, form.stop))
        )
        return await context.done("Undone." if undone else "That was undone already.", form.back)
    while steps:
        latest = steps.pop()
        if await labelling.undo(context.home, latest.positions):
            return await context.done(f"Undone: {latest.what}.")
    return await context.done("There is nothing more to undo.")
