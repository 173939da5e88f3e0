"""Every address under /api/, who may call it, and its errors. No cookie counts here."""

import logging
import re
from collections.abc import Awaitable, Callable

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError

from popfilter.models import PopfilterError
from popfilter.service.admin import api_tokens
from popfilter.service.reports.history import StoreError, UnknownMessageError
from popfilter.service.teaching.buckets import UnknownBucketError
from popfilter.service.teaching.one_message import NoMessageError
from popfilter.web.api import calls
from popfilter.web.api.calls import Call
from popfilter.web.site import Site

log = logging.getLogger(__name__)

Handler = Callable[[Call], Awaitable[object]]

ROUTES: dict[str, tuple[str, Handler]] = {
    "/api/v1/health": ("GET", calls.health),
    "/api/v1/status": ("GET", calls.show_status),
    "/api/v1/stats": ("GET", calls.stats),
    "/api/v1/history": ("GET", calls.list_history),
    "/api/v1/buckets": ("GET", calls.buckets),
    "/api/v1/magnets": ("GET", calls.magnets),
    "/api/v1/classify": ("POST", calls.classify),
    "/api/v1/train": ("POST", calls.train),
    "/api/v1/history/ID/bucket": ("PUT", calls.correct),
}
# The first that fits gives the status and the code.
_ERRORS: list[tuple[type[PopfilterError], int, str]] = [
    (calls.TooLargeError, 413, "too_large"),
    (NoMessageError, 400, "not_mail"),
    (UnknownBucketError, 400, "unknown_bucket"),
    (UnknownMessageError, 404, "unknown_message"),
    (StoreError, 503, "database_unavailable"),
    (PopfilterError, 400, "invalid_request"),
]
_ID = re.compile(r"(?<=/)[0-9]{1,20}(?=/)")


async def answer(site: Site, request: web.Request) -> web.Response:
    method, handler = ROUTES.get(_ID.sub("ID", request.path), ("", None))
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    data_dir = site.services.home.settings.data_dir
    if handler is not calls.health and not (
        scheme.lower() == "bearer" and api_tokens.is_valid(data_dir, token.strip())
    ):
        sentence = "Send a token from `popfilter token`, as `Authorization: Bearer TOKEN`."
        return _error(401, "unauthorized", sentence, {"WWW-Authenticate": "Bearer"})
    if handler is None:
        return _error(404, "not_found", "The API has no such address.")
    if request.method != method and (request.method, method) != ("HEAD", "GET"):
        return _error(405, "method_not_allowed", f"Use {method}.", {"Allow": method})
    number = _ID.search(request.path)
    call = Call(site, request, int(number[0]) if number else 0)
    try:
        return _json(200, await handler(call), call.headers)
    except PopfilterError as error:
        status, code = next(row[1:] for row in _ERRORS if isinstance(error, row[0]))
        return _error(status, code, str(error))
    except (ConnectionError, HttpProcessingError, web.RequestPayloadError):
        return _error(400, "invalid_request", "The body did not arrive whole.")
    except Exception:
        log.exception("The call %s failed.", handler.__name__)
        return _error(500, "internal_error", "The call failed, and the log says why.")


def _error(
    status: int, code: str, sentence: str, headers: dict[str, str] | None = None
) -> web.Response:
    response = _json(status, {"code": code, "error": sentence}, headers)
    if status in (401, 413):
        response.force_close()  # rather than wait for a body that nobody wants
    return response


def _json(status: int, content: object, headers: dict[str, str] | None) -> web.Response:
    body = msgspec.json.encode(content) + b"\n"
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")
