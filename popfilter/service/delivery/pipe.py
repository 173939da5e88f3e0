"""Tags one message between two streams with no daemon, for procmail, maildrop and getmail.

All but the splicer is imported late, since even a Python with no sqlite3 must pass the mail on.
"""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from msgspec.structs import replace

from popfilter.mail.parts import AttachmentLister
from popfilter.mail.prefix import MAX_PREFIX, cut_prefix
from popfilter.mail.splice import Splicer
from popfilter.models import Delivery, Stamp
from popfilter.text import printable

if TYPE_CHECKING:
    from popfilter.config import Settings

log = logging.getLogger(__name__)

_BLOCK = 1 << 16


def settings_at(data_dir: str | None, config: str | None) -> "Settings":
    from popfilter.config import Settings

    return Settings(Path(data_dir) if data_dir else None, Path(config) if config else None)


def pipe(
    source: BinaryIO, sink: BinaryIO, find_settings: Callable[[], "Settings"], start: bytes = b""
) -> None:
    """`start` has been read from `source` already. Only a failure of the streams raises."""
    start += source.read(max(MAX_PREFIX - len(start), 0))
    if not start:
        return
    delivery, stamp = None, Stamp(())  # even with no verdict, a forged field is renamed
    try:
        import asyncio

        settings = find_settings()
        delivery, stamp = asyncio.run(_judge(settings, cut_prefix(start, whole=True) or start))
    except Exception as error:
        log.warning("The message passes through untagged. %s", printable(str(error)))
    splicer, lister, block = Splicer(stamp), AttachmentLister(), start
    while block:
        sink.write(splicer.feed(block))
        lister.feed(block)
        block = source.read(_BLOCK)
    sink.write(splicer.close())
    sink.flush()
    try:
        if delivery:
            asyncio.run(_record(settings, replace(delivery, attachments=lister.close())))
    except Exception as error:
        log.warning("The message is tagged, but not in the history. %s", printable(str(error)))


async def _judge(settings: "Settings", prefix: bytes) -> tuple[Delivery, Stamp]:
    from popfilter.config import DEFAULT_WEB_PORT
    from popfilter.service import daemon_file
    from popfilter.service.delivery import identity, judging, stamps
    from popfilter.service.home import open_home
    from popfilter.service.learning.learner import current_judge
    from popfilter.store.accounts import FILTER

    config, daemon = settings.current, daemon_file.running(settings.data_dir)
    web_url = daemon.web_url if daemon else config.web_url(config.web.port or DEFAULT_WEB_PORT)
    arrival = judging.Arrival(
        identity.message_id(FILTER, None, prefix), FILTER, time.time(), prefix
    )
    async with open_home(settings) as home:
        (delivery,) = judging.judged_once(await current_judge(home), [arrival], home.database, {})
    return delivery, stamps.stamp(delivery.verdict, delivery.id, web_url, config.subject_tag)


async def _record(settings: "Settings", delivery: Delivery) -> None:
    from popfilter.service.admin import upkeep
    from popfilter.service.home import open_home
    from popfilter.store import attachments, messages

    async with open_home(settings) as home:
        async with home.database.writing() as sql:
            await messages.add(sql, [delivery])
            await attachments.complete(sql, [delivery])
        await upkeep.tidy_without_daemon(home, purging=True)
