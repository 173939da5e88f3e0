"""The templates, and the ways in which they write numbers, times and text from mail."""

import asyncio
import re
from datetime import date, datetime

import jinja2
import msgspec
from yarl import URL

from popfilter import accuracy
from popfilter.engine.policy.decision import REASONS
from popfilter.resources import resource
from popfilter.text import counted

# These reorder the letters around them, so that an address can be made to read as another.
_OVERRIDES = re.compile("[\u202a-\u202e\u2066-\u2069]")
_NAME_AND_ADDRESS = re.compile(r'"?(.*?)"? ?<([^<>]+)>')
_DAYS_WITHOUT_YEAR = 300


class Templates:
    def __init__(self) -> None:
        self._compiled: set[str] = set()
        self._environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(resource("templates")),
            autoescape=True,
            auto_reload=False,
        )
        self._environment.globals.update(link=link, reasons=REASONS)
        self._environment.filters.update(
            bound=accuracy.format_bound, interval=accuracy.format_range, json=json
        )
        self._environment.filters.update(
            count=counted, day=day, line=line, percent=percent, rate=rate, sender=sender, when=when
        )

    async def render(self, name: str, /, **values: object) -> str:
        def rendered() -> str:
            return self._environment.get_template(name).render(values)

        if name in self._compiled:
            return rendered()
        # Compiling a page and its macros takes long enough for mail to notice.
        html = await asyncio.to_thread(rendered)
        self._compiled.add(name)
        return html


def link(path: str, **query: str | int) -> str:
    return str(URL(path).with_query(query))


def json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def rate(value: float | None) -> str:
    return accuracy.format_rate(value, accuracy.digits_for(value))


def percent(value: float | None) -> str:
    """Never rounds a mistake away."""
    return "—" if value is None else f"{value:.{accuracy.digits_for(value) - 2}%}"


def day(value: date) -> str:
    recent = (date.today() - value).days < _DAYS_WITHOUT_YEAR
    return f"{value.day} {value:%b}" + ("" if recent else f" {value.year}")


def when(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds)
    today = moment.date() == date.today()
    return f"{'today' if today else day(moment.date())} {moment:%H:%M}"


def line(text: str | None) -> str:
    return _OVERRIDES.sub("", text or "")


def sender(text: str | None) -> tuple[str, str]:
    """The name and the address, either of which may be empty."""
    found = _NAME_AND_ADDRESS.fullmatch(line(text))
    return (found[1], found[2]) if found else ("", line(text))
