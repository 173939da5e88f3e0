"""The HTTP client that MSAL is given. Its own would trust certifi's list, and not the system."""

import ssl
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Mapping
from typing import NamedTuple

Fields = Mapping[str, str] | None

_MAX_ANSWER = 1 << 20


class BusyError(Exception):
    """The other side says that it cannot answer just now."""


class HttpResponse(NamedTuple):
    status_code: int
    text: str
    headers: dict[str, str]

    def raise_for_status(self) -> None:
        if self.status_code >= 400:
            raise ValueError(self.status_code)


class HttpsClient:
    def __init__(self, context: ssl.SSLContext, timeout: float) -> None:
        self._context = context
        self._timeout = timeout

    def get(
        self, url: str, params: Fields = None, headers: Fields = None, **_: object
    ) -> HttpResponse:
        return self.post(url, params, None, headers)

    def post(
        self,
        url: str,
        params: Fields = None,
        data: Fields = None,
        headers: Fields = None,
        **_: object,
    ) -> HttpResponse:
        if not url.startswith("https://"):
            raise ValueError("not an https address")
        if params:
            url += ("&" if "?" in url else "?") + urllib.parse.urlencode(params)
        body = None if data is None else urllib.parse.urlencode(data).encode()
        request = urllib.request.Request(url, body, dict(headers or {}))
        try:
            reply = urllib.request.urlopen(request, timeout=self._timeout, context=self._context)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            if reply.status == 429 or reply.status >= 500:
                raise BusyError(reply.status)
            text = reply.read(_MAX_ANSWER).decode(errors="replace")
            return HttpResponse(reply.status, text, dict(reply.headers))
