"""What the filter has been taught: word look-up and the examples."""

from typing import Annotated

from msgspec import Meta, Struct

from popfilter.models import PopfilterError
from popfilter.service.learning import correspondents
from popfilter.service.reports import history
from popfilter.service.teaching import buckets, labelling
from popfilter.text import counted
from popfilter.web.context import Id, Ids, PageContext, PageNumber, Response

PER_PAGE = 50


class Wanted(Struct):
    word: Annotated[str, Meta(max_length=200)] = ""
    bucket: Id | None = None
    page: PageNumber = 1


class Chosen(Struct):
    position: Ids = []


async def show(context: PageContext) -> Response:
    wanted, home, classifier = context.query(Wanted), context.home, context.services.classifier
    taught = await history.example_counts(home)
    total = taught.get(wanted.bucket, 0) if wanted.bucket else sum(taught.values())
    if (last := context.past_the_end(wanted.page, PER_PAGE, total)) is not None:
        return last
    report, upload = None, context.site.uploads.latest
    # An upload changes the training all the time, and takes it into effect when it ends.
    if not (upload and upload.busy):
        await classifier.refresh()
        if wanted.word.strip():
            await classifier.settled()
    if wanted.word.strip():
        report = classifier.judge.word(wanted.word)
    offset = (wanted.page - 1) * PER_PAGE
    return await context.page(
        "training.html",
        wanted=wanted,
        report=report,
        buckets=await buckets.current(home),
        examples=await labelling.example_page(home, wanted.bucket, PER_PAGE, offset),
        total=total,
        per_page=PER_PAGE,
        left_alone=classifier.judge.model.left_alone,
        rebuilding=classifier.rebuilding,
        written_to=await correspondents.count(home),
    )


async def erase(context: PageContext) -> Response:
    positions = (await context.form(Chosen)).position
    if not positions:
        raise PopfilterError("Tick the examples to erase first.")
    await labelling.erase(context.home, positions)
    return await context.done(f"Erased {counted(len(positions), 'example')}.")


async def start_afresh(context: PageContext) -> Response:
    await context.site.uploads.dismiss()
    await labelling.start_afresh(context.home)
    return await context.done("All training is erased.", "/training")
