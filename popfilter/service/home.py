"""The user's data folder, opened. Most of the service's functions take one."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from popfilter.config import Settings
from popfilter.store import state
from popfilter.store.database import Database
from popfilter.store.schema import StrangeDatabaseError
from popfilter.store.sql import Sql, StoreError


@dataclass(frozen=True)
class Home:
    settings: Settings
    database: Database

    @asynccontextmanager
    async def teaching(self) -> AsyncIterator[Sql]:
        """A transaction that can change verdicts. Every process notices it by the revision."""
        async with self.database.writing() as sql:
            before = sql.total_changes
            yield sql
            if sql.total_changes != before:
                await state.raise_revision(sql)


@asynccontextmanager
async def open_home(settings: Settings, *, lenient: bool = False) -> AsyncIterator[Home]:
    """A `lenient` caller goes on when the database is full, locked or read-only for now."""
    database = Database(settings.data_dir)
    try:
        try:
            await database.open()
        except StoreError as error:
            if not lenient or isinstance(error, StrangeDatabaseError):
                raise
        yield Home(settings, database)
    finally:
        await database.close()
