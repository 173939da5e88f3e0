"""What the filter has been taught: word look-up, uploads of saved mail, and the examples."""

from collections.abc import AsyncIterator
from typing import Annotated

from aiohttp import BodyPartReader
from msgspec import Meta, Struct

from popfilter.models import PopfilterError
from popfilter.service.reports import history
from popfilter.service.teaching import buckets, labelling, uploads
from popfilter.web.context import Id, Ids, PageContext, PageNumber, Response
from popfilter.web.templating import count

PER_PAGE = 50
_BLOCK = 256 * 1024


class Wanted(Struct):
    word: Annotated[str, Meta(max_length=200)] = ""
    bucket: Id | None = None
    page: PageNumber = 1


class Chosen(Struct):
    position: Ids = []


async def show(context: PageContext) -> Response:
    wanted, home = context.query(Wanted), context.home
    taught = await history.example_counts(home)
    offset = (wanted.page - 1) * PER_PAGE
    return await context.page(
        "training.html",
        wanted=wanted,
        report=context.services.classifier.judge.word(wanted.word) if wanted.word.strip() else None,
        buckets=await buckets.current(home),
        examples=await labelling.example_page(home, wanted.bucket, PER_PAGE, offset),
        total=taught.get(wanted.bucket, 0) if wanted.bucket else sum(taught.values()),
        per_page=PER_PAGE,
    )


async def upload(context: PageContext) -> Response:
    uploads.check_size(context.request.content_length or 0)
    malformed = PopfilterError("The upload did not arrive whole; choose the files and try again.")
    if context.request.content_type != "multipart/form-data":
        raise malformed
    try:
        reader = await context.request.multipart()
        first = await reader.next()
        if not (isinstance(first, BodyPartReader) and first.name == "bucket"):
            raise malformed
        bucket = (await buckets.current(context.home)).get(int(await first.read_chunk()))
        if bucket is None:
            raise PopfilterError("That bucket no longer exists; choose another.")
        async with context.site.uploads.receiving(bucket) as inbox:
            async for part in reader:
                if isinstance(part, BodyPartReader) and part.filename:
                    await inbox.add(part.filename, _blocks(part))
    except (ValueError, AssertionError):  # aiohttp raises both for a broken multipart body
        raise malformed from None
    return await context.done()


async def _blocks(part: BodyPartReader) -> AsyncIterator[bytes]:
    while not part.at_eof():
        yield await part.read_chunk(_BLOCK)


async def erase(context: PageContext) -> Response:
    positions = (await context.form(Chosen)).position
    if not positions:
        raise PopfilterError("Tick the examples to erase first.")
    await labelling.erase(context.home, positions)
    return await context.done(f"Erased {count(len(positions), 'example')}.")


async def start_afresh(context: PageContext) -> Response:
    await context.site.uploads.stop()
    await labelling.start_afresh(context.home)
    return await context.done("All training is erased.", "/training")
