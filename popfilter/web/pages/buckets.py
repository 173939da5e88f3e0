"""The list of buckets, and the page of each."""

from msgspec import Struct
from msgspec.structs import replace

from popfilter.models import Bucket, PopfilterError
from popfilter.service.teaching import buckets, magnets
from popfilter.web.context import Id, PageContext, Response


class One(Struct):
    id: Id


class New(Struct):
    name: str = ""
    junk: bool = False


class Edited(One):
    name: str = ""
    colour: str = ""
    junk: bool = False
    subject_tag: bool = False
    quarantine: bool = False


class Merging(One):
    into: Id


async def show(context: PageContext) -> Response:
    return await context.page("buckets.html", **await _facts(context))


async def show_one(context: PageContext) -> Response:
    bucket = await _require(context, context.query(One).id)
    return await context.page("bucket.html", bucket=bucket, **await _facts(context))


async def create(context: PageContext) -> Response:
    form = await context.form(New)
    bucket = await buckets.create(context.home, form.name, form.junk)
    return await context.done(f"Created {bucket.name}. File some mail there to teach it.")


async def save(context: PageContext) -> Response:
    form = await context.form(Edited)
    old = await _require(context, form.id)
    wanted = replace(old, **context.changed(form))
    name = wanted.name.strip()
    await buckets.change(context.home, wanted)
    news = f"Saved {name}."
    if name != old.name:
        news = f"Renamed. Change any mail client rule that looks for “{old.name}” to “{name}”."
    return await context.done(news, "/buckets")


async def merge(context: PageContext) -> Response:
    form = await context.form(Merging)
    source, target = await _require(context, form.id), await _require(context, form.into)
    await buckets.merge(context.home, source.id, target.id)
    news = f"Merged into {target.name}. Mail client rules on “{source.name}” no longer match."
    return await context.done(news, "/buckets")


async def empty(context: PageContext) -> Response:
    bucket = await _require(context, (await context.form(One)).id)
    await buckets.empty(context.home, bucket.id)
    return await context.done(f"Erased the training of {bucket.name}.", "/buckets")


async def delete(context: PageContext) -> Response:
    bucket = await _require(context, (await context.form(One)).id)
    await buckets.delete(context.home, bucket.id)
    return await context.done(f"Deleted {bucket.name}.", "/buckets")


async def _require(context: PageContext, bucket_id: int) -> Bucket:
    if found := (await buckets.current(context.home)).get(bucket_id):
        return found
    raise PopfilterError("That bucket no longer exists; choose another under Buckets.")


async def _facts(context: PageContext) -> dict[str, object]:
    return {
        "buckets": await buckets.current(context.home),
        "sizes": await buckets.sizes(context.home),
        "magnets": await magnets.current(context.home),
    }
