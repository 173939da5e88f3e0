"""Makes the database usable: creates it, migrates it, or repairs a damaged one."""

import logging
import sqlite3
import time
from contextlib import AsyncExitStack
from pathlib import Path

from filelock import AsyncFileLock

from popfilter import files
from popfilter.invocation import command_line
from popfilter.store import copies, imap_folders, integrity, schema, state, status
from popfilter.store.salvage import salvage
from popfilter.store.sql import Sql, StoreError, is_unreadable, opened, rows, value

log = logging.getLogger(__name__)

_UNDER_REPAIR = "under-repair.db"  # so that a repair that is cut short starts again
_TAUGHT = {"labels", "examples", "buckets", "magnets"}


async def prepare(path: Path, damaged: int | None = None) -> None:
    """`damaged` is the file number of a database that has shown damage."""
    try:
        async with AsyncFileLock(path.with_suffix(".lock"), mode=0o600):
            broken = path.with_name(_UNDER_REPAIR)
            # Another process may have repaired it already.
            if path.exists() and path.stat().st_ino == damaged:
                _rename(path, broken)
            aside = _aside(path)
            if not path.exists() or not path.stat().st_size:
                await _replace(path, broken, aside)
            _rename(broken, aside)
            async with opened(path) as sql:
                found = await schema.version(sql, path)
                await rows(sql, "PRAGMA journal_mode = WAL")
                if found and not schema.is_current(found):
                    await copies.write(path, path.with_name(copies.SNAPSHOT))
                await schema.migrate(sql, found)
    except OSError as error:
        raise StoreError(
            f"Cannot set up {path} ({error.strerror}); stop any other popfilter, and check the "
            "folder's permissions and the disk."
        ) from None


async def _replace(path: Path, broken: Path, aside: Path) -> None:
    """With what is left of the damaged one, or else with the snapshot, or else with nothing."""
    news = []
    if broken.exists():
        news.append(f"The database was damaged, and is set aside as {aside}.")
    for ending in ("-shm", "-wal"):  # of a file that is gone
        path.with_name(path.name + ending).unlink(missing_ok=True)
    with files.replacing(path) as draft:
        snapshot = await _good_snapshot(path.with_name(copies.SNAPSHOT), news)
        if broken.exists() and (outcome := await _salvaged(broken, snapshot, draft)):
            news.append(outcome)
        elif snapshot:
            async with opened(draft) as sql:
                await copies.copy_into(snapshot, sql)
            news.append(
                f"The snapshot of {_taken(snapshot)} has taken over; corrections made since then "
                "need repeating."
            )
        elif news:
            news.append(_how_to_restore())
        async with opened(draft) as sql:
            await schema.migrate(sql, await schema.version(sql, path))
            if news:
                await status.add_notice(sql, " ".join(news))
                await imap_folders.distrust(sql)
                await state.raise_revision(sql)
    if news:
        log.warning("%s", " ".join(news))


async def _good_snapshot(snapshot: Path, news: list[str]) -> Path | None:
    if not snapshot.exists():
        return None
    try:
        async with opened(snapshot, read_only=True) as sql:
            await schema.version(sql, snapshot)
            await integrity.verify(sql)
    except sqlite3.Error as error:
        if not is_unreadable(error):
            raise
        _rename(snapshot, _aside(snapshot))
        news.append("The snapshot was damaged too.")
        return None
    return snapshot


async def _salvaged(broken: Path, snapshot: Path | None, draft: Path) -> str | None:
    """Says what came of it. None, and an empty draft, if nothing could be read."""
    try:
        async with AsyncExitStack() as stack:
            damaged = await stack.enter_async_context(opened(broken, read_only=True))
            # With this SQLite reads on past a broken schema, or in a file that is cut short.
            await rows(damaged, "PRAGMA writable_schema = ON")
            version = await value(damaged, "PRAGMA user_version")
            if not 0 < version <= len(schema.MIGRATIONS):
                return None
            older = await _at_version(snapshot, version, stack) if snapshot else None
            fresh = await stack.enter_async_context(opened(draft))
            tables = await salvage(damaged, version, older, fresh)
            await integrity.verify(fresh)
    except sqlite3.Error as error:
        if not is_unreadable(error):
            raise
        draft.write_bytes(b"")
        return None
    if not _TAUGHT.intersection(tables):
        return "It is repaired, and nothing that you taught was lost."
    if snapshot and older:
        return (
            f"All that could be read is kept, and the snapshot of {_taken(snapshot)} has filled "
            "the gaps. Check the corrections that you made since then."
        )
    return f"All that could be read is kept. {_how_to_restore()}"


async def _at_version(snapshot: Path, version: int, stack: AsyncExitStack) -> Sql | None:
    copy = await stack.enter_async_context(opened(stack.enter_context(files.drafting(snapshot))))
    await copies.copy_into(snapshot, copy)
    found = await schema.version(copy, snapshot)
    await schema.migrate(copy, found, version)
    return copy if found <= version else None


def _how_to_restore() -> str:
    return f"`{command_line('restore FILE')}` can bring back a backup."


def _taken(snapshot: Path) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(snapshot.stat().st_mtime))


def _aside(path: Path) -> Path:
    return path.with_name(f"damaged-{time.strftime('%Y%m%d')}-{time.time_ns()}-{path.name}")


def _rename(path: Path, target: Path) -> None:
    for ending in ("-shm", "-wal", ""):
        part = path.with_name(path.name + ending)
        if part.exists():
            files.replace(part, target.with_name(target.name + ending))
