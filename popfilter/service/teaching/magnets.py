"""Creating, changing and deleting magnets."""

from popfilter.engine.policy.magnets import normalised
from popfilter.models import Magnet, MagnetField, PopfilterError
from popfilter.service.home import Home
from popfilter.service.teaching.buckets import require_bucket
from popfilter.store import buckets


async def current(home: Home) -> list[Magnet]:
    async with home.database.reading() as sql:
        return await buckets.magnets(sql)


async def save(
    home: Home, field: MagnetField, typed: str, bucket_id: int, magnet_id: int | None = None
) -> None:
    """Change the magnet with this ID, or create one."""
    value = normalised(field, typed)
    async with home.teaching() as sql:
        await require_bucket(sql, bucket_id)
        existing = {(m.field, m.value): m.id for m in await buckets.magnets(sql)}
        if existing.get((field, value), magnet_id) != magnet_id:
            raise PopfilterError(f"There is already a magnet for {value!r}; change that one.")
        if magnet_id in existing.values() and magnet_id is not None:
            await buckets.save_magnet(sql, Magnet(magnet_id, field, value, bucket_id))
        else:
            await buckets.add_magnet(sql, field, value, bucket_id)


async def delete(home: Home, magnet_id: int) -> None:
    async with home.teaching() as sql:
        await buckets.delete_magnet(sql, magnet_id)
