"""Creating, changing, merging and deleting buckets."""

import re
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from popfilter.models import UNCLASSIFIED, Bucket, FieldError, PopfilterError
from popfilter.service.home import Home
from popfilter.store import buckets, examples, imported, left_alone
from popfilter.store.sql import Sql

# The name goes into a header field that client rules compare byte for byte.
_NAME = re.compile(r"[A-Za-z0-9 ._+&-]{1,64}")
_COLOUR = re.compile(r"#[0-9a-fA-F]{6}")
_PALETTE = ("#16a34a", "#9333ea", "#d97706", "#0891b2", "#db2777", "#65a30d", "#7c3aed", "#b45309")


class UnknownBucketError(PopfilterError):
    pass


class BucketSize(Struct, frozen=True):
    examples: int
    imported_words: int


def sounds_like_junk(name: str) -> bool:
    return name.lower() == "junk" or name.lower().startswith("spam")


async def current(home: Home) -> dict[int, Bucket]:
    async with home.database.reading() as sql:
        return await buckets.current(sql)


async def sizes(home: Home) -> dict[int, BucketSize]:
    async with home.database.reading() as sql:
        taught, words = await examples.counts(sql), await imported.sizes(sql)
        return {
            n: BucketSize(taught.get(n, 0), words.get(n, 0)) for n in await buckets.current(sql)
        }


def named(among: Iterable[Bucket], name: str) -> Bucket | None:
    return next((b for b in among if b.name.lower() == name.strip().lower()), None)


async def require_named(home: Home, name: str) -> Bucket:
    among = (await current(home)).values()
    if found := named(among, name):
        return found
    names = ", ".join(bucket.name for bucket in among)
    raise UnknownBucketError(f"There is no bucket {name!r}; choose one of {names}.")


async def require_bucket(sql: Sql, bucket_id: int) -> Bucket:
    if found := (await buckets.current(sql)).get(bucket_id):
        return found
    raise PopfilterError("That bucket no longer exists; choose another.")


def valid_name(typed: str) -> str:
    name = typed.strip()
    if name.lower() == UNCLASSIFIED:
        raise FieldError(
            f"{UNCLASSIFIED!r} is what unsure mail is called; choose another name.", setting="name"
        )
    if not name.strip("."):
        raise FieldError("Give the bucket a name.", setting="name")
    if not _NAME.fullmatch(name):
        raise FieldError(
            f"{typed[:80]!r} cannot go in a mail header; name the bucket with up to 64 unaccented "
            "letters, digits, spaces and . _ - + &.",
            setting="name",
        )
    return name


async def create(home: Home, name: str, junk: bool) -> Bucket:
    async with home.teaching() as sql:
        return await add(sql, name, junk)


async def find_or_create(home: Home, name: str, junk: bool) -> tuple[Bucket, bool]:
    """And whether it is new. A new one is also junk if its name says so."""
    async with home.teaching() as sql:
        if found := named((await buckets.current(sql)).values(), name):
            return found, False
        return await add(sql, name, junk or sounds_like_junk(name.strip())), True


async def add(sql: Sql, name: str, junk: bool) -> Bucket:
    existing = await buckets.current(sql)
    name = _free_name(name, existing.values())
    return await buckets.add(sql, name, junk, _PALETTE[(len(existing) - 2) % len(_PALETTE)])


async def change(home: Home, wanted: Bucket) -> None:
    """Save a bucket's name, colour and options."""
    if not _COLOUR.fullmatch(wanted.colour):
        raise PopfilterError("Write the colour as # and six hexadecimal digits, like #2563eb.")
    async with home.teaching() as sql:
        others = await _others(sql, wanted.id, must_have_ham=wanted.junk)
        await buckets.save(sql, replace(wanted, name=_free_name(wanted.name, others)))


async def merge(home: Home, source: int, target: int) -> None:
    """The target takes over the source's training, magnets and history."""
    if source == target:
        raise PopfilterError("Choose another bucket to merge this one into.")
    async with home.teaching() as sql:
        await require_bucket(sql, target)
        await _others(sql, source, must_have_ham=True)
        await buckets.repoint(sql, source, target)
        await imported.merge(sql, source, target)
        await buckets.delete(sql, source)


async def empty(home: Home, bucket_id: int) -> None:
    """Forget what was taught about a bucket."""
    async with home.teaching() as sql:
        await require_bucket(sql, bucket_id)
        await _empty(sql, bucket_id)


async def delete(home: Home, bucket_id: int) -> None:
    """Its training and magnets go. The counters keep the mail that was filed there."""
    async with home.teaching() as sql:
        await _others(sql, bucket_id, must_have_ham=True)
        await _empty(sql, bucket_id)
        await buckets.delete(sql, bucket_id)


async def _empty(sql: Sql, bucket_id: int) -> None:
    await examples.erase_bucket(sql, bucket_id)
    inbox = next(b for b in (await buckets.current(sql)).values() if not b.junk)
    await left_alone.forget(sql, bucket_id, unsure_too=bucket_id == inbox.id)
    await imported.replace(sql, {bucket_id: {}})


async def _others(sql: Sql, bucket_id: int, *, must_have_ham: bool) -> list[Bucket]:
    await require_bucket(sql, bucket_id)
    others = [b for b in (await buckets.current(sql)).values() if b.id != bucket_id]
    if must_have_ham and all(bucket.junk for bucket in others):
        raise PopfilterError("Good mail needs a bucket that is not junk; create another one first.")
    return others


def _free_name(typed: str, taken: Iterable[Bucket]) -> str:
    name = valid_name(typed)
    if twin := named(taken, name):
        raise FieldError(
            f"There is already a bucket {twin.name!r}; choose another name.", setting="name"
        )
    return name
