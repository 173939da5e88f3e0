"""The open database: one writer, and readers that never wait for it."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct

from popfilter.files import make_private_folder
from popfilter.models import PopfilterError
from popfilter.store import integrity, schema
from popfilter.store.sql import (
    Sql,
    StoreError,
    UnexplainedError,
    connect,
    explained,
    is_damage,
    opened,
    rows,
    threaded,
    unthreaded,
)

FILE = "popfilter.db"


T = TypeVar("T")


class RepairedError(StoreError):
    pass


class _Connections(Struct):
    raw_writer: sqlite3.Connection
    writer: Sql
    reader: Sql
    quick_reader: sqlite3.Connection
    closer: AsyncExitStack


class Database:
    """SQLite's errors leave it as StoreError, and damage is repaired when it shows."""

    def __init__(self, data_dir: Path) -> None:
        self.path = data_dir / FILE
        self._open: _Connections | None = None
        self._file_number: int | None = None
        self._opening = asyncio.Lock()
        self._writing = asyncio.Lock()

    async def open(self) -> None:
        """After a failure, each use tries again."""
        schema.require_sqlite()
        make_private_folder(self.path.parent)
        try:
            await self._connections()
        except sqlite3.Error as error:
            if not is_damage(error):
                raise explained(error, self.path) from None
            await self._replace_damaged(self._file_number)

    @asynccontextmanager
    async def reading(self) -> AsyncIterator[Sql]:
        async with self.guarded():
            yield (await self._connections()).reader

    @asynccontextmanager
    async def consistent(self) -> AsyncIterator[Sql]:
        """A reader that sees no change made after its first query. It runs in this thread."""
        async with self.reading():  # with those connections open, no writer can lock a reader out
            with closing(connect(self.path, wait=0.1)) as raw:
                raw.execute("BEGIN")
                yield unthreaded(raw)

    async def despite_damage(self, work: Callable[[], Awaitable[T]]) -> T:
        """Damage can make any error. If it did, the work is done again after the repair."""
        try:
            return await work()
        except RepairedError:
            pass
        except Exception as error:
            if isinstance(error, PopfilterError) and not isinstance(error, UnexplainedError):
                raise
            with suppress(RepairedError):
                await self.verify()
                raise
        return await work()

    @asynccontextmanager
    async def exclusive(self) -> AsyncIterator[Sql]:
        """The writer, outside any transaction."""
        async with self._writing, self.guarded():
            yield (await self._connections()).writer

    @asynccontextmanager
    async def writing(self) -> AsyncIterator[Sql]:
        """One transaction, on the disk when the block ends."""
        async with self.exclusive() as sql:
            try:
                await rows(sql, "BEGIN IMMEDIATE")
                yield sql
                await sql.commit()
            except BaseException:
                await asyncio.shield(sql.rollback())
                raise

    async def write_in_one_go(self, work: Callable[[Sql], Coroutine[Any, Any, None]]) -> None:
        """One transaction, all in another thread. The work may await nothing but its queries."""
        async with self.exclusive():
            raw = (await self._connections()).raw_writer
            running = asyncio.get_running_loop().run_in_executor(None, _transact, raw, work)
            try:
                await asyncio.shield(running)
            except asyncio.CancelledError:
                await asyncio.wait([running])
                raise

    async def verify(self) -> None:
        """Read it all, on a connection that nobody waits for."""
        async with self.reading(), opened(self.path) as sql:
            await integrity.verify(sql)
            await integrity.verify_search(sql)

    def quick_rows(self, query: str, *parameters: object) -> list[Any]:
        """A few rows by their keys, at once. No lock is waited for, so mail can afford it."""
        if self._open is None or self._file_on_disk() != self._file_number:
            raise StoreError(f"The database {self.path} is not open.")
        try:
            return self._open.quick_reader.execute(query, parameters).fetchall()
        except sqlite3.Error as error:
            raise explained(error, self.path) from None

    @asynccontextmanager
    async def guarded(self) -> AsyncIterator[None]:
        file_number = self._file_number
        try:
            yield
        except sqlite3.Error as error:
            if not is_damage(error):
                raise explained(error, self.path) from None
            await self._replace_damaged(file_number)
            raise RepairedError(
                "The database was damaged and has been repaired; try again."
            ) from None

    async def _replace_damaged(self, file_number: int | None) -> None:
        from popfilter.store import recovery

        try:
            async with self._opening:
                await self.close()
                await recovery.prepare(self.path, damaged=file_number)
            await self._connections()
        except sqlite3.Error as error:
            raise explained(error, self.path) from None

    async def _connections(self) -> _Connections:
        async with self._opening:
            # Another process may have set the file aside, and writes to that one would be lost.
            if self._open is None or self._file_on_disk() != self._file_number:
                await self.close()
                self._open = await self._connect()
            return self._open

    async def _connect(self) -> _Connections:
        self._file_number = self._file_on_disk()
        if self._file_number is None or not schema.is_current(await _version(self.path)):
            from popfilter.store import recovery

            await recovery.prepare(self.path)
            self._file_number = self._file_on_disk()
        async with AsyncExitStack() as stack:
            raw_writer = connect(self.path)
            writer = await stack.enter_async_context(threaded(raw_writer))
            await writer.executescript(
                "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
                "PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 33554432"
            )
            reader = await stack.enter_async_context(opened(self.path))
            await reader.executescript("PRAGMA query_only = ON; PRAGMA temp_store = MEMORY")
            quick_reader = stack.enter_context(closing(sqlite3.connect(self.path, timeout=0)))
            return _Connections(raw_writer, writer, reader, quick_reader, stack.pop_all())

    def _file_on_disk(self) -> int | None:
        try:
            return self.path.stat().st_ino
        except OSError:
            return None

    async def close(self) -> None:
        connections, self._open = self._open, None
        if connections:
            await connections.closer.aclose()


def _transact(raw: sqlite3.Connection, work: Callable[[Sql], Coroutine[Any, Any, None]]) -> None:
    with raw:
        raw.execute("BEGIN IMMEDIATE")
        with suppress(StopIteration):
            work(unthreaded(raw)).send(None)
            raise RuntimeError("The work waited for something other than a query.")


async def _version(path: Path) -> int:
    # Read-only, so that a refused or damaged file stays exactly as it was.
    async with opened(path, read_only=True) as sql:
        return await schema.version(sql, path)


async def check(data_dir: Path) -> None:
    """Raise StoreError unless the database, if there is one, is whole and writable."""
    schema.require_sqlite()
    path = data_dir / FILE
    if not path.exists():
        return
    try:
        await _version(path)
        async with opened(path) as sql:
            await integrity.verify(sql)
            await integrity.verify_search(sql)
    except sqlite3.Error as error:
        if is_damage(error):
            raise StoreError(
                f"The database {path} is damaged; restart popfilter, and it is repaired."
            ) from None
        raise explained(error, path) from None
