"""The one row that describes the database as a whole."""

import time

from msgspec import Struct

from popfilter.store.sql import Sql, rows, values


class State(Struct, frozen=True):
    revision: int
    import_digest: str
    epoch: int
    scrub_due: bool
    snapshot_revision: int
    trusted_time: float | None
    claimed_time: float | None


async def read(sql: Sql) -> State:
    return (await values(sql, State, f"SELECT {', '.join(State.__struct_fields__)} FROM state"))[0]


async def update(sql: Sql, **columns: object) -> None:
    await rows(sql, f"UPDATE state SET {', '.join(f'{c} = :{c}' for c in columns)}", columns)


async def raise_revision(sql: Sql) -> None:
    # It follows the clock, so that a restored database never repeats a number.
    await rows(sql, "UPDATE state SET revision = max(revision + 1, ?)", [time.time_ns()])
