"""The API's calls. Each reads its request, calls the service, and returns what goes into JSON."""

from typing import Annotated, TypeVar

import msgspec
from aiohttp import web
from msgspec import Meta, Struct
from msgspec.structs import replace

from popfilter.models import PopfilterError
from popfilter.service.admin import listings, status
from popfilter.service.reports import dashboard, history
from popfilter.service.reports.history import MAX_ID
from popfilter.service.teaching import one_message, saved_mail
from popfilter.web.site import Site

S = TypeVar("S", bound=Struct)

MAX_MESSAGE = 50 * 1024**2
MAX_JSON = 4096

Count = Annotated[int, Meta(ge=0, lt=MAX_ID)]


class TooLargeError(PopfilterError):
    pass


class Call:
    def __init__(self, site: Site, request: web.Request, message_id: int = 0) -> None:
        self.services = site.services
        self.home = site.services.home
        self.request = request
        self.message_id = message_id
        self.headers: dict[str, str] = {}  # of the answer

    def query(self, kind: type[S]) -> S:
        try:
            return msgspec.convert(dict(self.request.query), kind, strict=False)
        except msgspec.ValidationError as error:
            raise PopfilterError(f"Correct the query: {error}.") from None

    async def body(self, limit: int, kept: int) -> bytes:
        """Only its start is held."""
        too_large = TooLargeError(f"The body may hold up to {limit:,} bytes.")
        if (self.request.content_length or 0) > limit:
            raise too_large
        start, size = bytearray(), 0
        async for block in self.request.content.iter_any():
            if (size := size + len(block)) > limit:
                raise too_large
            start += block[: kept - len(start)]
        return bytes(start)


class HistoryQuery(Struct, forbid_unknown_fields=True):
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100
    offset: Count = 0
    before: Count | None = None
    bucket: str = ""
    search: Annotated[str, Meta(max_length=200)] = ""


class TrainQuery(Struct, forbid_unknown_fields=True):
    bucket: str
    junk: bool = False


class Correction(Struct):
    bucket: str


async def health(_: Call) -> object:
    return {"status": "ok"}


async def show_status(call: Call) -> object:
    await call.services.deliveries.refresh()
    return await status.read(call.home, call.services.problems())


async def stats(call: Call) -> object:
    return await dashboard.overall(call.home, dashboard.Scope())


async def buckets(call: Call) -> object:
    return await listings.bucket_records(call.home)


async def magnets(call: Call) -> object:
    return await listings.magnet_records(call.home)


async def list_history(call: Call) -> object:
    query = call.query(HistoryQuery)
    chosen = await listings.history_filter(call.home, query.bucket, query.search)
    page, total = await history.find(
        call.home, replace(chosen, before_seq=query.before), query.limit, query.offset
    )
    if query.offset + len(page) < total:
        rest = call.request.rel_url.without_query_params("offset").update_query(before=page[-1].seq)
        call.headers["Link"] = f'<{rest}>; rel="next"'
    return [listings.message_record(message) for message in page]


async def classify(call: Call) -> object:
    message = one_message.as_saved(await call.body(MAX_MESSAGE, one_message.BYTES_READ))
    await call.services.deliveries.refresh()
    return saved_mail.verdicts(call.services.classifier.judge, [message])[0]._asdict()


async def train(call: Call) -> object:
    start = await call.body(MAX_MESSAGE, one_message.BYTES_READ)
    query, message = call.query(TrainQuery), one_message.as_saved(start)
    trained = await one_message.train(call.home, message, query.bucket, junk=query.junk)
    await call.services.changed()
    return trained


async def correct(call: Call) -> object:
    body = await call.body(MAX_JSON, MAX_JSON)
    try:
        wanted: Correction | str = msgspec.json.decode(body, type=Correction | str)
    except (msgspec.DecodeError, UnicodeError):
        if not body.strip() or body.lstrip().startswith((b"{", b"[")):
            raise PopfilterError(
                'Send the bucket\'s name, or JSON like {"bucket": "spam"}.'
            ) from None
        wanted = body.decode(errors="replace")
    name = wanted if isinstance(wanted, str) else wanted.bucket
    await one_message.reclassify(call.home, call.message_id, name)
    await call.services.changed()
    return listings.message_record((await history.some(call.home, [call.message_id]))[0])
