"""Reads the parts of a body into its text and its markup."""

import re

from popfilter.domains import host_named, host_of
from popfilter.mail.calendar import read_calendar
from popfilter.mail.headers import header_fields
from popfilter.mail.original import original
from popfilter.mail.parts import MESSAGES, MOST_PARTS, Part, attachments, parts_of
from popfilter.markup import Markup
from popfilter.spelling import INVISIBLE

TEXT_KEPT = 16 * 1024
HIDDEN_KEPT = 200
LINK_KEPT = 100  # the rest of a long link tells one recipient from another
MOST_LINKS = 30
MOST_LINKS_TO_A_HOST = 5
_MOST_MISLEADING = 3
_MOST_PROPERTIES = 100  # of an invitation
_DEEPEST_MESSAGE = 3  # of those that must be decoded first
# A multipart has text of its own only if its boundary never comes.
_SHOWN = ("text/plain", "text/html", "message/delivery-status", "multipart/")
_ENCLOSED_FIELDS = ("from", "subject")

# Senders fill the preview line of a mail program with invisible characters between spaces.
_PADDING = re.compile(
    rf"[{INVISIBLE}](?:(?<!\S.)[{INVISIBLE}]*+(?!\S)"  # alone between spaces
    rf"|[{INVISIBLE}]{{8,}}+"
    rf"|(?:[^\S\n]++[{INVISIBLE}]++){{2,}}+)"  # right after a word, and more follow
)
_SITE = re.compile(r"(?i:https?):/*+([^/?\s]++)", re.ASCII)
_AFTER_LINK = re.compile(r"[ \t-\r].*", re.DOTALL)
_URL = re.compile(r"https?://\S++")


def read_body(parts: list[Part]) -> tuple[str, Markup]:
    reader = _Reader()
    text = reader.read(parts).replace("\0", "")
    partial = reader.partial or len(text) > TEXT_KEPT or len(parts) == MOST_PARTS
    markup = Markup(attachments(parts), partial=partial)
    if reader.targets:
        markup.links, markup.shown_as = _links(reader.targets), _misleading(reader.anchors)
    if reader.hidden:
        markup.hidden = " ".join(_tidy(reader.hidden[:TEXT_KEPT]).split())[:HIDDEN_KEPT]
    return text[:TEXT_KEPT], markup


class _Reader:
    def __init__(self) -> None:
        self.targets: list[str] = []
        self.anchors: list[tuple[str, str]] = []
        self.hidden = ""
        self.partial = False

    def read(self, parts: list[Part], depth: int = 0) -> str:
        shown = [(part, self._html(part)) for part in parts if not _is_file(part)]
        in_html: dict[int, int] = {}  # the size of the text, by group of alternatives
        for part, html in shown:
            if html is not None and part.alternatives:
                in_html[part.alternatives] = in_html.get(part.alternatives, 0) + len(html)
        texts: list[str] = []
        for part, html in shown:
            if html is not None:
                texts.append(html)
            elif part.type in MESSAGES:
                texts.append(self._enclosed(part, depth))
            elif part.type == "text/calendar":
                said = "\n".join(texts)[:TEXT_KEPT]
                texts += [
                    it for it in read_calendar(part.text())[:_MOST_PROPERTIES] if it not in said
                ]
            elif part.alternatives in in_html:
                texts.append(_twin(part, in_html[part.alternatives]))
            elif part.blocks:
                texts.append(_plain(part))
        # A file or text that is meant to be hidden may be all there is.
        return "\n".join(filter(None, texts)) or self._first_file(parts) or _tidy(self.hidden)

    def _html(self, part: Part) -> str | None:
        if part.type != "text/html":
            return None
        from popfilter.mail.html import read_html  # its parser takes long to import

        page = read_html(part.text())
        self.targets += page.targets
        self.anchors += page.anchors
        self.hidden += page.hidden
        self.partial |= page.partial
        return _tidy(page.text)

    def _enclosed(self, part: Part, depth: int) -> str:
        header, text = part.enclosed_header, ""
        if part.blocks and depth < _DEEPEST_MESSAGE:
            mail = original(part.content())
            header = b"\n".join(mail.fields)
            text = self.read(parts_of(mail), depth + 1)
        fields = header_fields(header, only=_ENCLOSED_FIELDS)
        return "\n".join([*(f"{name}: {value}" for name, value in fields), text]).strip()

    def _first_file(self, parts: list[Part]) -> str:
        part = next((part for part in parts if _is_file(part) and part.may_hold_text), None)
        if part is None:
            return ""
        html = self._html(part)
        return _plain(part) if html is None else html


def _is_file(part: Part) -> bool:
    """Whether a mail program would only offer to open it. Messages and invitations it shows."""
    if part.type in MESSAGES or part.type == "text/calendar":
        return False
    return part.attached or not part.type.startswith(_SHOWN)


def _plain(part: Part) -> str:
    text = part.text().replace("\r", "")
    return (text if text.isascii() else _PADDING.sub("", text)).strip()


def _twin(part: Part, html_size: int) -> str:
    """The plain version of some HTML counts only if that is cut short, or is mostly pictures."""
    if sum(map(len, part.blocks)) <= html_size * 4:
        return ""
    text = _plain(part)
    return text if len(_URL.sub("", text)) > html_size * 4 else ""


def _tidy(text: str) -> str:
    """Without padding, and the lines that held nothing else."""
    if text.isascii() or (bare := _PADDING.sub("", text)) == text:
        return text
    return "\n".join(filter(None, map(" ".join, map(str.split, bare.split("\n")))))


def _links(targets: list[str]) -> list[str]:
    by_site: dict[str, list[str]] = {}
    for target in dict.fromkeys([target[:LINK_KEPT] for target in targets]):
        if site := _SITE.match(target):
            by_site.setdefault(site[1], []).append(target)
    links = [link for some in by_site.values() for link in some[:MOST_LINKS_TO_A_HOST]]
    return [link[:5].lower() + _AFTER_LINK.sub("", link[5:]) for link in links[:MOST_LINKS]]


def _misleading(anchors: list[tuple[str, str]]) -> list[tuple[str, str]]:
    hosts = ((host_named(text), host_of(target)) for text, target in anchors if "." in text)
    found = dict.fromkeys(
        (shown, real) for shown, real in hosts if shown and real and shown != real
    )
    return list(found)[:_MOST_MISLEADING]
