"""The daemon's side of `popfilter filter`. `popfilter.handover` describes the exchange."""

import asyncio
import contextlib
import hmac
import logging
import os
import secrets
from collections.abc import AsyncIterator

from msgspec.structs import replace

from popfilter import handover
from popfilter.files import write_private
from popfilter.listening import accepting, bind
from popfilter.mail.parts import AttachmentLister
from popfilter.mail.prefix import cut_prefix
from popfilter.mail.splice import Splicer
from popfilter.models import PopfilterError
from popfilter.service.delivery.fetch import Deliveries

log = logging.getLogger(__name__)

_SECRET_SECONDS = 2.0  # any local user can connect, and must not be able to hold descriptors
_MESSAGE_SECONDS = 600.0  # what reads the command's output may be slow


@contextlib.asynccontextmanager
async def taking_handovers(deliveries: Deliveries) -> AsyncIterator[None]:
    theirs, ours = (secrets.token_hex(16).encode() for _ in range(2))
    under_way: set[asyncio.Task[None]] = set()

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            async with asyncio.timeout(_SECRET_SECONDS):
                shown = await reader.readexactly(len(theirs))
            if hmac.compare_digest(shown, theirs):
                writer.write(ours)
                async with asyncio.timeout(_MESSAGE_SECONDS):
                    await _tag(deliveries, reader, writer)
        except (OSError, EOFError):
            pass  # the command goes on by itself
        except Exception as error:
            log.error("A message from `filter` was handed back after a %s.", type(error).__name__)
        finally:
            writer.transport.abort()

    def begin(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        under_way.add(task := asyncio.create_task(serve(reader, writer)))
        task.add_done_callback(under_way.discard)

    settings, sockets = deliveries.settings, bind("127.0.0.1", 0)
    path, config = settings.data_dir / handover.FILE, os.fsencode(os.path.realpath(settings.path))
    with contextlib.suppress(PopfilterError):  # on a full disk the command works alone
        write_private(path, b"%d\n%b\n%b\n%b" % (sockets[0].getsockname()[1], theirs, ours, config))
    try:
        async with accepting(
            sockets, lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader(), begin)
        ):
            yield
    finally:
        with contextlib.suppress(OSError):
            path.unlink()
        for task in under_way:
            task.cancel()
        await asyncio.gather(*under_way, return_exceptions=True)


async def _tag(
    deliveries: Deliveries, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    size = int.from_bytes(await reader.readexactly(4))
    if size > handover.MAX_MESSAGE:
        return
    message = await reader.readexactly(size)
    await deliveries.refresh()
    fetch, prefix = deliveries.begin_filter(), cut_prefix(message, whole=True) or message
    (delivery,) = await fetch.judge([fetch.arrival(None, prefix)])
    splicer = Splicer(fetch.stamp(delivery))
    writer.write(handover.framed(splicer.feed(message) + splicer.close()))
    await reader.readexactly(len(handover.DELIVERED))
    if len(prefix) < size:
        lister = AttachmentLister()
        lister.feed(message)
        delivery = replace(delivery, attachments=lister.close())
    fetch.record(delivery)
    await fetch.finish()
