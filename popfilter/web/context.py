"""One request, as a page's handler sees it."""

import contextlib
import math
import re
from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

from aiohttp import web
from msgspec import Meta, Struct

from popfilter.invocation import command_line
from popfilter.models import FieldError, PopfilterError
from popfilter.service.reports.history import MAX_ID
from popfilter.web import forms, refusals
from popfilter.web.refusals import Refusal
from popfilter.web.site import BrowserState, Flash, Site

__all__ = ["Flash", "Id", "Ids", "Page", "PageContext", "PageNumber", "Response"]

S = TypeVar("S", bound=Struct)

MAX_FORM = 64 * 1024
_REFUSED = "That did not work"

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
        self._typed: forms.Typed = {}

    @property
    def browser(self) -> str:
        return f"{self.user}:{self.token}"

    @property
    def state(self) -> BrowserState:
        return self.site.browsers[self.token]

    def query(self, kind: type[S]) -> S:
        return forms.parsed(forms.typed(self.request.rel_url.raw_query_string), kind)

    async def form(self, kind: type[S]) -> S:
        if (self.request.content_length or 0) > MAX_FORM or "Transfer-Encoding" in (
            self.request.headers
        ):
            raise PopfilterError(f"A form may hold up to {MAX_FORM // 1024} KB; shorten the text.")
        self._typed = forms.typed((await self.request.read()).decode(errors="replace"))
        return forms.parsed(self._typed, kind)

    def changed(self, form: Struct) -> dict[str, object]:
        """What the user changed in this request's form. An old tab must not save the rest."""
        return forms.changed(form, self._typed)

    async def page(self, template: str, code: int = 200, /, **values: object) -> Response:
        refusal = None
        if self.signed_in:
            values["problems"] = self.services.problems()
            with contextlib.suppress(PopfilterError):  # this page may be about the database
                values["notices"] = await self.services.notices() if code < 500 else []
            # A page that is keeping itself up to date must not take another tab's news.
            if "X-Refresh" not in self.request.headers:
                values["flash"], refusal = self.state.take_news()
        html = await self.site.templates.render(template, context=self, **values)
        if refusal:
            if not (refilled := refusals.shown_on(html, refusal)):
                return await self.page(
                    "error.html", 400, title=_REFUSED, sentence=refusal.sentence, back=refusal.page
                )
            html, code = refilled, 400
        body = html.encode(errors="replace")
        return web.Response(body=body, status=code, content_type="text/html", charset="utf-8")

    async def error(self, code: int, title: str, sentence: str, field: str = "") -> Response:
        return await self.page("error.html", code, title=title, sentence=sentence, field=field)

    async def refuse(self, error: PopfilterError) -> Response:
        """Says why beside the field at fault, and keeps what was typed."""
        sentence, field = str(error), ""
        if isinstance(error, FieldError) and self.request.method == "POST":
            sentence, field = error.plain, error.setting or ""
        # The script leaves the form on the screen, and needs only the reason.
        can_go_back = self.signed_in and self._typed and self.came_from != "/"
        if "X-Script" in self.request.headers or not can_go_back:
            return await self.error(400, _REFUSED, sentence, field)
        self._typed.pop("password", None)
        action = self.request.rel_url.raw_path_qs
        self.state.refusal = Refusal(sentence, field, action, self._typed, self.came_from)
        return self.redirect(self.came_from)

    async def done(self, news: str | Flash | None = None, to: str | None = None) -> Response:
        """Ends a POST: puts the change into effect, and goes back to the page that it came from."""
        await self.services.changed()
        if news:
            self.state.flash = Flash(news) if isinstance(news, str) else news
        return self.redirect(to or self.came_from)

    def past_the_end(self, page: int, per_page: int, total: int) -> Response | None:
        """The way to the last page of a list that has become too short for this one."""
        last = max(1, math.ceil(total / per_page))
        return self.redirect(self.link(page=last)) if page > last else None

    def command(self, words: str) -> str:
        """A popfilter command, spelt so that it works on this computer."""
        return command_line(words, self.settings)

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
