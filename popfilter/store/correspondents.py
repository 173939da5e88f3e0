"""The addresses that the user has written to, and from."""

from collections.abc import Iterable

from popfilter.store.sql import Sql, rows, with_table


async def add(sql: Sql, addresses: Iterable[str], *, own: bool) -> None:
    statement = "INSERT OR IGNORE INTO correspondents {table}"
    await with_table(sql, statement, [(address, own) for address in addresses])


async def read(sql: Sql, *, own: bool) -> list[str]:
    query = "SELECT address FROM correspondents WHERE own = ?"
    return [address for (address,) in await rows(sql, query, [own])]


async def forget(sql: Sql) -> None:
    await rows(sql, "DELETE FROM correspondents")
