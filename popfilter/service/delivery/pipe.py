"""Tags one message between two streams, for procmail, maildrop and getmail."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial
from typing import BinaryIO

from popfilter.config import DEFAULT_WEB_PORT, Settings
from popfilter.mail.prefix import MAX_PREFIX, cut_prefix
from popfilter.mail.splice import Splicer
from popfilter.models import Delivery, Stamp
from popfilter.service import daemon_file
from popfilter.service.admin import upkeep
from popfilter.service.home import open_home
from popfilter.store import messages, quick_reads

log = logging.getLogger(__name__)

ACCOUNT = "filter"
_BLOCK = 1 << 16


def pipe(source: BinaryIO, sink: BinaryIO, find_settings: Callable[[], Settings]) -> None:
    """Only a failure of the streams themselves raises."""
    start, delivery = source.read(MAX_PREFIX), None
    if not start:
        return
    try:
        settings = find_settings()
        delivery = asyncio.run(_tag(settings, cut_prefix(start, whole=True) or start))
    except Exception as error:
        log.warning("The message passes through untagged. %s", error)
    # Even then a forged verdict field is renamed.
    splicer = Splicer(delivery.stamp if delivery else Stamp(()))
    sink.write(splicer.feed(start))
    while block := source.read(_BLOCK):
        sink.write(splicer.feed(block))
    sink.write(splicer.close())
    sink.flush()
    try:
        if delivery:
            asyncio.run(_record(settings, delivery))
    except Exception as error:
        log.warning("The message is tagged, but not in the history. %s", error)


async def _tag(settings: Settings, prefix: bytes) -> Delivery:
    # Imported here, since even a broken NumPy must not stop mail.
    from popfilter.service.delivery.tagging import Tagger
    from popfilter.service.learning.learner import current_judge

    config, daemon = settings.current, daemon_file.running(settings.data_dir)
    usual_url = config.network.web_url(config.web.port or DEFAULT_WEB_PORT)
    async with open_home(settings) as home:
        earlier = partial(quick_reads.earlier, home.database)
        tagger = Tagger(
            ACCOUNT, earlier, daemon.web_url if daemon else usual_url, config.subject_tag
        )
        return tagger.tag(await current_judge(home), None, prefix)


async def _record(settings: Settings, delivery: Delivery) -> None:
    async with open_home(settings) as home:
        async with home.database.writing() as sql:
            await messages.add(sql, [delivery])
        await upkeep.stand_in(home, purging=True)
