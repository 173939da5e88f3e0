"""What the store's modules share: connecting, reading rows as values, and errors in plain words."""

import asyncio
import sqlite3
import traceback
import zlib
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from itertools import chain
from pathlib import Path, PurePath
from typing import Any, TypeVar, cast

import aiosqlite
import msgspec

from popfilter.models import PopfilterError

Sql = aiosqlite.Connection
Parameters = Sequence[object] | Mapping[str, object]
T = TypeVar("T")

LOCK_WAIT = 10.0  # seconds
_MAX_PARAMETERS = 30_000  # SQLite allows 32,766 in a statement
# No value of ours is too big, but a damaged length can be.
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_TOOBIG)
_REMEDIES = {
    sqlite3.SQLITE_FULL: "has no room to grow; free some disk space",
    sqlite3.SQLITE_BUSY: "is locked by another program; close that and try again",
    sqlite3.SQLITE_READONLY: "is read-only; give yourself permission to write it",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check its permissions and its folder's",
    sqlite3.SQLITE_IOERR: "cannot be read or written; check the disk and its free space",
}


class StoreError(PopfilterError):
    pass


class UnexplainedError(StoreError):
    """Damage that SQLite has not noticed is one possible cause."""


def file_uri(path: PurePath) -> str:
    """SQLite refuses a host in the URI, so a Windows network path keeps it in the path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else "file://" + uri.removeprefix("file:")


def connect(
    path: Path, *, read_only: bool = False, wait: float | None = None
) -> sqlite3.Connection:
    uri = f"{file_uri(path.absolute())}?mode={'ro' if read_only else 'rw'}"
    timeout = LOCK_WAIT if wait is None else wait
    raw = sqlite3.connect(
        uri, timeout=timeout, isolation_level=None, check_same_thread=False, uri=True
    )
    raw.create_function("crc32", 1, zlib.crc32, deterministic=True)
    raw.execute("PRAGMA fullfsync = ON")  # macOS's plain fsync leaves data in the drive's cache
    return raw


def opened(path: Path, *, read_only: bool = False) -> AbstractAsyncContextManager[Sql]:
    return threaded(connect(path, read_only=read_only))


class _Unthreaded:
    def __init__(self, raw: sqlite3.Connection) -> None:
        self._raw = raw

    async def execute_fetchall(self, query: str, parameters: Any) -> list[Any]:
        return self._raw.execute(query, parameters).fetchall()


def unthreaded(raw: sqlite3.Connection) -> Sql:
    """For `rows` and what is built on it. Each query runs at once, in the caller's thread.

    Every trip to aiosqlite's thread costs two turns of the event loop, and a busy loop's are long.
    """
    return cast(Sql, _Unthreaded(raw))


@asynccontextmanager
async def threaded(raw: sqlite3.Connection) -> AsyncIterator[Sql]:
    # When aiosqlite's own opening fails or is cancelled, its thread can outlive the event loop.
    sql = Sql(lambda: raw, iter_chunk_size=64)
    opening = asyncio.ensure_future(sql)
    try:
        yield await asyncio.shield(opening)
    except asyncio.CancelledError:
        raw.interrupt()  # or closing would wait for a long query
        raise
    finally:
        await opening
        await sql.close()


async def rows(sql: Sql, query: str, parameters: Parameters = ()) -> list[Any]:
    try:
        return list(await sql.execute_fetchall(query, parameters))
    except UnicodeDecodeError:  # SQLite's own message quotes a damaged schema
        raise damage("its schema is broken") from None
    except sqlite3.Error as error:
        # The traceback holds the cursor, which keeps the file open, so Windows could not move it.
        traceback.clear_frames(error.__traceback__)
        raise


async def value(sql: Sql, query: str, parameters: Parameters = ()) -> Any:
    found = await rows(sql, query, parameters)
    return found[0][0] if found else None


async def values(sql: Sql, kind: type[T], query: str, parameters: Parameters = ()) -> list[T]:
    """Rows as Structs. The query's columns are in the order of the Struct's fields."""
    names = kind.__struct_fields__  # type: ignore[attr-defined]
    return [
        msgspec.convert(dict(zip(names, row, strict=True)), kind, strict=False)
        for row in await rows(sql, query, parameters)
    ]


async def many(sql: Sql, kind: type[T], query: str, parameters: Parameters = ()) -> list[T]:
    """Thousands of rows with no BLOB, as array-like Structs.

    They come as one JSON text, since each row would have to wait for Python's global lock.
    """
    columns = ", ".join(f'"{name}"' for name in kind.__struct_fields__)  # type: ignore[attr-defined]
    whole = f"""WITH found ({columns}) AS ({query})
        SELECT json_group_array(json_array({columns})) FROM found"""
    return msgspec.json.decode(await value(sql, whole, parameters), type=list[kind])  # type: ignore[valid-type]


async def with_table(sql: Sql, statement: str, table: Sequence[Sequence[object]]) -> list[Any]:
    """Run a statement in which `{table}` is a VALUES list.

    `executemany` takes Python's global lock again for every row, which starves it in a busy proxy.
    """
    found = []
    width = len(table[0]) if table else 1
    step = _MAX_PARAMETERS // width
    for start in range(0, len(table), step):
        part = table[start : start + step]
        marks = ",".join([f"({','.join('?' * width)})"] * len(part))
        found += await rows(sql, statement.format(table=f"VALUES {marks}"), [*chain(*part)])
    return found


def error_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def sqlite_error(code: int, text: str) -> sqlite3.Error:
    error = sqlite3.DatabaseError(text)
    error.sqlite_errorcode = code
    return error


def damage(finding: str) -> sqlite3.Error:
    return sqlite_error(sqlite3.SQLITE_CORRUPT, finding)


def is_damage(error: sqlite3.Error) -> bool:
    # Python's error for a broken text has no code, and quotes the text, so it is never shown.
    broken_text = str(error).startswith("Could not decode")
    return broken_text or error_code(error) in _DAMAGE


def is_unreadable(error: sqlite3.Error) -> bool:
    """In a file that is known to be damaged, only the errors with a remedy have another cause."""
    return error_code(error) not in _REMEDIES


def explained(error: sqlite3.Error, path: Path) -> StoreError:
    if remedy := _REMEDIES.get(error_code(error)):
        return StoreError(f"The database {path} {remedy}.")
    reason = "it is damaged" if is_damage(error) else error
    return UnexplainedError(f"The database {path} cannot be used ({reason}).")
