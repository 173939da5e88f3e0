"""Uploading saved mail, from the Training page or the guide."""

from collections.abc import AsyncIterator
from typing import Annotated

from aiohttp import BodyPartReader
from msgspec import Meta, Struct

from popfilter.models import PopfilterError
from popfilter.web.context import PageContext, Response

_BLOCK = 256 * 1024


class Answer(Struct):
    id: str = ""
    # Each is a row's number in the plan, a colon and a bucket's name.
    row: Annotated[list[str], Meta(max_length=10_000)] = []


async def receive(context: PageContext) -> Response:
    uploads = context.site.uploads
    uploads.check_size(context.request.content_length or 0)
    malformed = PopfilterError("The upload did not arrive whole; choose the files and try again.")
    if context.request.content_type != "multipart/form-data":
        raise malformed
    try:
        reader = await context.request.multipart()
        first = await reader.next()
        if not (isinstance(first, BodyPartReader) and first.name == "bucket"):
            raise malformed
        chosen = await first.read_chunk()
        async with uploads.receiving(None if chosen == b"folders" else int(chosen)):
            async for part in reader:
                if isinstance(part, BodyPartReader) and part.filename:
                    await uploads.add(part.filename, _blocks(part))
    except (ValueError, AssertionError):  # aiohttp raises both for a broken multipart body
        raise malformed from None
    return await context.done()


async def _blocks(part: BodyPartReader) -> AsyncIterator[bytes]:
    while not part.at_eof():
        yield await part.read_chunk(_BLOCK)


async def accept(context: PageContext) -> Response:
    answer = await context.form(Answer)
    rows = (row.partition(":") for row in answer.row)
    names = {
        int(number): name for number, _, name in rows if number.isdecimal() and len(number) < 9
    }
    await context.site.uploads.accept(answer.id, names)
    return await context.done()


async def close(context: PageContext) -> Response:
    await context.site.uploads.close((await context.form(Answer)).id)
    return await context.done()
