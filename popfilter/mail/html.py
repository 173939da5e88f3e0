"""Reduces HTML to what its reader sees, and notes its links and what it hides."""

import re
from functools import lru_cache

from msgspec import Struct
from turbohtml import Document, Element, Text, parse

# A tree builder's work grows with the product of the tags left open and the tags that follow.
MOST_TAGS = 20_000

_NOT_TEXT = frozenset(("title", "style", "script", "template", "iframe", "noembed", "xml"))
# These become plain blocks, so that a layout table keeps its lines and a list gains no bullets.
_BLOCKS = frozenset(("table", "center", "option", "ul", "ol", "li", "blockquote", "caption"))
_TARGETS = {"a": "href", "area": "href", "img": "src", "form": "action", "iframe": "src"}
_ROW_EDGE, _CELL_EDGE = "\x01", "\x02"

_END = r"\s*+(?:[;!]|$)"
_ZERO = rf"\s*+:\s*+0++(?:\.0++)?(?:px|pt|r?em|%)?{_END}"
_UNSHOWN = re.compile(
    rf"(?<![\w-])(?:display\s*+:\s*+none|visibility\s*+:\s*+hidden|opacity{_ZERO})"
)
_FLAT = re.compile(rf"(?<![\w-])(?:max-)?(?:height|width){_ZERO}")
_CLIPPED = re.compile(r"overflow\s*+:\s*+hidden")
_TINY = re.compile(rf"font-size(?:{_ZERO}|\s*+:\s*+1p[xt])|(?<![\w-])color\s*+:\s*+transparent")
_NO_DISPLAY = re.compile(r"display\s*+:\s*+none")
# A rule inside @media is for some screens only.
_RULE = re.compile(
    r"/\*.*?(?:\*/|\Z)|@[^{};]*+(?:\{(?:[^{}]++|\{[^{}]*+\})*+)?|([^{}@/;]++)(?:\{([^{}]*+))?",
    re.DOTALL,
)
_SIMPLE_SELECTOR = re.compile(r"\s*+(?:<!--\s*+)?([a-z]*+[.#][a-zA-Z_][\w-]*+)\s*+", re.ASCII)
_MOST_SELECTORS = 20


class Page(Struct):
    text: str
    hidden: str
    targets: list[str]  # of links, pictures and forms, in order
    anchors: list[tuple[str, str]]  # the text and the target of each link


def read_html(html: str) -> Page:
    if len(html) > MOST_TAGS * 3 and html.count("<") > MOST_TAGS:
        html = "<".join(html.split("<", MOST_TAGS)[:-1])
    document = parse(html, positions=False, allow_declarative_shadow_roots=False)
    page = Page("", "", [], [])
    hidden, unread = [], []
    for element in list(document.iter_elements()):
        tag = element.tag
        if tag in _NOT_TEXT:
            unread.append(element)
        elif _is_hidden(element):
            hidden.append(element)
        elif tag in _BLOCKS:
            element.tag = "div"
        if tag in _TARGETS and (target := element.attr(_TARGETS[tag])):
            page.targets.append(target)
            if tag == "a":
                page.anchors.append((element.text, target))
    hidden += _hidden_by_rules(document, "".join(e.text for e in unread if e.tag == "style"))
    for element in unread:
        element.extract()
    for element in hidden:
        element.extract()
    page.hidden = " ".join(element.text for element in hidden)
    page.text = _text(document)
    return page


def _is_hidden(element: Element) -> bool:
    if style := element.attr("style"):
        hides_all, hides_own = _hiding(style[:1000])
        # Layouts set a size of 0 on a box, and another on the boxes within it.
        if hides_all or (hides_own and element.find(True) is None):
            return True
    return element.attr("hidden") is not None


@lru_cache(maxsize=1024)
def _hiding(style: str) -> tuple[bool, bool]:
    """Whether a style hides all that is in an element, and whether it hides its own text."""
    style = style.lower()
    gone = _UNSHOWN.search(style) or (_FLAT.search(style) and _CLIPPED.search(style))
    return bool(gone), bool(_TINY.search(style))


def _hidden_by_rules(document: Document, sheet: str) -> list[Element]:
    if not _NO_DISPLAY.search(sheet):
        return []
    selectors = [
        simple[1]
        for names, style in _RULE.findall(sheet)
        if "none" in style and _NO_DISPLAY.search(style)
        for name in names.split(",")
        if (simple := _SIMPLE_SELECTOR.fullmatch(name))
    ]
    found = document.select(",".join(selectors[:_MOST_SELECTORS])) if selectors else []
    return [element for element in found if "display" not in (element.attr("style") or "")]


def _text(document: Document) -> str:
    """The cells of a row share a line, even where each holds a paragraph."""
    cells = document.select("td + td, td + th, th + td, th + th")
    for cell in cells:
        cell.insert(0, Text(_CELL_EDGE))
    for row in {cell.parent for cell in cells}:
        if isinstance(row, Element):
            row.insert(0, Text(_ROW_EDGE))
            row.append(Text(_ROW_EDGE))
    text = document.to_text()
    if not cells:
        return text
    rows = (row.split(_CELL_EDGE) for row in text.split(_ROW_EDGE))
    return "\n".join(" ".join(map(str.strip, row)) for row in rows)
