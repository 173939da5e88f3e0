"""Buckets and their magnets."""

from msgspec.structs import astuple

from popfilter.models import Bucket, Extract, Magnet
from popfilter.store.sql import Sql, rows, value, values

_SELECT = "SELECT id, name, junk, colour, subject_tag, quarantine FROM buckets"


async def current(sql: Sql) -> dict[int, Bucket]:
    """Oldest first."""
    return {b.id: b for b in await values(sql, Bucket, f"{_SELECT} WHERE NOT deleted ORDER BY id")}


async def ever(sql: Sql) -> dict[int, Bucket]:
    """With the deleted ones, which old verdicts and labels still name."""
    return {b.id: b for b in await values(sql, Bucket, f"{_SELECT} ORDER BY id")}


async def add(sql: Sql, name: str, junk: bool, colour: str) -> Bucket:
    query = "INSERT INTO buckets (name, junk, colour) VALUES (?, ?, ?) RETURNING id"
    return Bucket(await value(sql, query, [name, junk, colour]), name, junk, colour)


async def save(sql: Sql, bucket: Bucket) -> None:
    await rows(
        sql,
        "UPDATE buckets SET (name, junk, colour, subject_tag, quarantine) = (?, ?, ?, ?, ?) "
        "WHERE id = ?",
        [bucket.name, bucket.junk, bucket.colour, bucket.subject_tag, bucket.quarantine, bucket.id],
    )


async def repoint(sql: Sql, source: int, target: int) -> None:
    """A delivered verdict keeps its name, whether it was junk and whether it was corrected."""
    for table, column in [
        ("magnets", "bucket_id"),
        ("labels", "bucket_id"),
        ("messages", "label_id"),
        ("messages", "verdict_id"),
    ]:
        await rows(sql, f"UPDATE {table} SET {column} = ? WHERE {column} = ?", [target, source])


async def delete(sql: Sql, bucket_id: int) -> None:
    await rows(sql, "DELETE FROM magnets WHERE bucket_id = ?", [bucket_id])
    await rows(sql, "UPDATE buckets SET deleted = 1 WHERE id = ?", [bucket_id])


async def magnets(sql: Sql) -> list[Magnet]:
    query = "SELECT id, field, value, bucket_id, account FROM magnets ORDER BY id"
    return await values(sql, Magnet, query)


async def save_magnet(sql: Sql, magnet: Magnet) -> int:
    """The ID 0 makes a new one. Returns the ID."""
    query = "REPLACE INTO magnets VALUES (nullif(?, 0), ?, ?, ?, ?) RETURNING id"
    return int(await value(sql, query, astuple(magnet)))


async def delete_magnet(sql: Sql, magnet_id: int) -> bool:
    return bool(await rows(sql, "DELETE FROM magnets WHERE id = ? RETURNING id", [magnet_id]))


async def recent_headers(sql: Sql, limit: int) -> list[tuple[int, str, Extract]]:
    """The ID and account of the newest messages, with as much of each as a magnet looks at."""
    query = """SELECT id, account, header, sender, subject FROM texts JOIN messages USING (seq)
        WHERE subject IS NOT NULL ORDER BY texts.seq DESC LIMIT ?"""
    return [
        (number, account, Extract(b"", header, sender, subject, "", ""))
        for number, account, header, sender, subject in await rows(sql, query, [limit])
    ]
