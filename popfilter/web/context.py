"""One request, as a page's handler sees it."""

import contextlib
import re
from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar, get_origin
from urllib.parse import parse_qs

import msgspec
from aiohttp import web
from msgspec import Meta, Struct

from popfilter.models import PopfilterError
from popfilter.service.accounts import status
from popfilter.service.reports.history import MAX_ID
from popfilter.web.site import Flash, Site

__all__ = ["Flash", "Id", "Ids", "Page", "PageContext", "PageNumber", "Response"]

S = TypeVar("S", bound=Struct)

MAX_FORM = 64 * 1024

Id = Annotated[int, Meta(ge=0, lt=MAX_ID)]
Ids = Annotated[list[Id], Meta(max_length=200)]
PageNumber = Annotated[int, Meta(ge=1, le=1_000_000)]
Response = web.StreamResponse


class PageContext:
    def __init__(self, site: Site, request: web.Request) -> None:
        self.site = site
        self.request = request
        self.services = site.services
        self.home = site.services.home
        self.settings = self.home.settings
        self.token = request.cookies.get(site.cookie, "")
        self.user = ""  # of this computer
        self.signed_in = False

    @property
    def browser(self) -> str:
        return f"{self.user}:{self.token}"

    def query(self, kind: type[S]) -> S:
        return _fields(self.request.rel_url.raw_query_string, kind)

    async def form(self, kind: type[S]) -> S:
        if (self.request.content_length or 0) > MAX_FORM or "Transfer-Encoding" in (
            self.request.headers
        ):
            raise PopfilterError(f"A form may hold up to {MAX_FORM // 1024} KB; shorten the text.")
        return _fields((await self.request.read()).decode(errors="replace"), kind)

    async def page(self, template: str, code: int = 200, /, **values: object) -> Response:
        if self.signed_in:
            values["problems"] = self.services.problems()
            with contextlib.suppress(PopfilterError):  # this page may be about the database
                values["notices"] = await status.notices(self.home) if code < 500 else []
            # A page that is keeping itself up to date must not take another tab's news.
            if "X-Refresh" not in self.request.headers:
                values["flash"] = self.site.flashes.pop(self.token, None)
        html = await self.site.templates.render(template, context=self, **values)
        body = html.encode(errors="replace")
        return web.Response(body=body, status=code, content_type="text/html", charset="utf-8")

    async def error(self, code: int, title: str, sentence: str) -> Response:
        return await self.page("error.html", code, title=title, sentence=sentence)

    async def done(self, news: str | Flash | None = None, to: str | None = None) -> Response:
        """Ends a POST: puts the change into effect, and goes back to the page that it came from."""
        await self.services.changed()
        if news:
            self.site.flashes[self.token] = Flash(news) if isinstance(news, str) else news
        return self.redirect(to or self.came_from)

    def redirect(self, path: str) -> Response:
        return web.Response(status=303, headers={"Location": f"{self.site.origin}{path}"})

    @property
    def came_from(self) -> str:
        ours = re.escape(str(self.site.origin))
        found = re.fullmatch(rf"{ours}(/[!-~]*)", self.request.headers.get("Referer", ""))
        return found[1] if found else "/"

    def link(self, **changes: object) -> str:
        """This page's address with some of its query changed. None removes a part."""
        query = {**self.request.query, **changes}
        return str(self.request.rel_url.with_query({k: str(v) for k, v in query.items() if v}))


Page = Callable[[PageContext], Awaitable[Response]]


def _fields(encoded: str, kind: type[S]) -> S:
    """A field that is left empty takes its default."""
    lists = {
        f.encode_name
        for f in msgspec.structs.fields(kind)
        if get_origin(getattr(f.type, "__origin__", None)) is list
    }
    given = parse_qs(encoded, errors="replace")
    try:
        flat = {name: found if name in lists else found[-1] for name, found in given.items()}
        return msgspec.convert(flat, kind, strict=False)
    except msgspec.ValidationError as error:
        named = re.search(r"(?:field `|at `\$\.)(\w+)", str(error))
        what = named[1].replace("_", " ") if named else "a field"
        raise PopfilterError(
            f"The value for “{what}” is missing or out of range; correct it and try again."
        ) from None
