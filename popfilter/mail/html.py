"""Reduces HTML to what its reader sees, and notes its links and what it hides.

A visit to each node from Python would take twice as long as parsing, so selectors do the walking.
"""

import re
from functools import lru_cache
from itertools import compress, islice
from typing import Literal

from msgspec import Struct
from turbohtml import Document, Element, Text, parse

# A tree builder's work grows with the product of the tags left open and the tags that follow.
MOST_TAGS = 12_000
# It also repeats an open tag in each later paragraph, with attributes of any length.
_MOST_TARGETS, _MOST_STYLES, _ATTRIBUTE_READ = 1000, 4000, 1000

_NOT_TEXT = "title,style,script,template,iframe,noembed,noframes,xml"
_TARGETS = {"a": "href", "area": "href", "img": "src", "form": "action"}
_LATER_CELLS = ":is(td,th) ~ :is(td,th)"
# `to_text` would run a table's lines together, and those within an inline element. So it is given
# plain blocks alone.
_KEPT = ("div", "br", "p", "pre")
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "dl"),
    *("dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5"),
    *("h6", "header", "hr", "legend", "li", "main", "nav", "ol", "option", "section", "summary"),
    *("textarea", "tr", "ul"),
}
_INLINE = f":not({','.join(_KEPT)})"
_ROW_EDGE, _CELL_EDGE = "\x01", "\x02"

_DECLARATION = re.compile(r"(?:^|;)\s*+([\w-]++)\s*+:\s*+([^\s;!]*+)")
_ZERO = {zero + unit for zero in ("0", "0.0") for unit in ("", "px", "pt", "em", "rem", "%")}
_SIZES = ("height", "max-height", "width", "max-width")
_NO_DISPLAY = re.compile(r"display\s*+:\s*+none")
_RESTYLED = "[style],[class],font"
_CSS_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_SIMPLE_SELECTOR = re.compile(r"\s*+(?:<!--\s*+)?([a-z]*+[.#][a-zA-Z_][\w-]*+)\s*+", re.ASCII)
_MOST_RULES = 20


class Page(Struct):
    text: str = ""
    hidden: str = ""
    targets: list[str] = []  # of links, pictures and forms, in order
    anchors: list[tuple[str, str]] = []  # the text and the target of each link
    partial: bool = False


def read_html(html: str) -> Page:
    page = Page()
    if len(html) > MOST_TAGS * 3 and html.count("<") > MOST_TAGS:
        page.partial = True
        html = "<".join(html.split("<", MOST_TAGS)[:-1])
    document = parse(html, positions=False, allow_declarative_shadow_roots=False)
    links = list(islice(document.iter_elements(_TARGETS), _MOST_TARGETS))
    page.targets = [
        (element.attr(_TARGETS[element.tag]) or "").strip()[:_ATTRIBUTE_READ] for element in links
    ]
    page.anchors = [
        (element.text[:_ATTRIBUTE_READ], target)
        for element, target in zip(links, page.targets, strict=True)
        if element.tag == "a"
    ]
    cells = document.select(_LATER_CELLS)
    for element in list(document.iter_elements(_BLOCKS)):
        element.tag = "div"
    sheet = "".join([element.text for element in document.iter_elements("style")])
    document.remove(_NOT_TEXT)
    hidden = [*_hidden_by_attributes(document), *_hidden_by_rules(document, sheet)]
    for element in hidden:
        element.extract()
    page.hidden = " ".join(" ".join(element.text for element in hidden).split())
    page.text = _text(document, cells)
    return page


def _hidden_by_attributes(document: Document) -> list[Element]:
    found, styled = document.select("[hidden]"), document.select("[style]")[:_MOST_STYLES]
    styles = [(element.attr("style") or "")[:_ATTRIBUTE_READ] for element in styled]
    hidings = list(map(_hiding, styles))
    for element, hiding in compress(zip(styled, hidings, strict=True), hidings):
        # Layouts set a size of 0 on a box, and another on the boxes within it.
        if hiding == "all" or element.select_one(_RESTYLED) is None:
            found.append(element)
    return found


@lru_cache(maxsize=1024)
def _hiding(style: str) -> Literal["all", "own", ""]:
    """Whether a style hides all that is in an element, or only its own text."""
    value = dict(_DECLARATION.findall(style.lower())).get
    clipped = value("overflow") == "hidden" and any(value(size) in _ZERO for size in _SIZES)
    unshown = value("display") == "none" or value("visibility") == "hidden"
    tiny = value("font-size") in {*_ZERO, "1px", "1pt"}
    if clipped or unshown or value("opacity") in _ZERO:
        return "all"
    return "own" if tiny or value("color") == "transparent" else ""


def _hidden_by_rules(document: Document, sheet: str) -> list[Element]:
    """By a class or an ID. A rule inside another, such as @media, is for some screens only."""
    sheet, selectors = _CSS_COMMENT.sub("", sheet), []
    for found in islice(_NO_DISPLAY.finditer(sheet), _MOST_RULES):
        opening = max(sheet.rfind("{", 0, found.start()), 0)
        if sheet.count("{", 0, opening) == sheet.count("}", 0, opening):
            start = max(sheet.rfind("}", 0, opening), sheet.rfind(";", 0, opening)) + 1
            names = map(_SIMPLE_SELECTOR.fullmatch, sheet[start:opening].split(","))
            selectors += [name[1] for name in names if name]
    ruled = document.select(",".join(selectors[:_MOST_RULES])) if selectors else []
    return [
        element
        for element in ruled[:_MOST_STYLES]
        if "display" not in (element.attr("style") or "")
    ]


def _text(document: Document, cells: list[Element]) -> str:
    """The cells of a row share a line, even where each holds a paragraph. `cells` follow others."""
    for cell in cells:
        cell.insert(0, Text(_CELL_EDGE))
    for row in {cell.parent for cell in cells}:
        if isinstance(row, Element):
            row.insert(0, Text(_ROW_EDGE))
            row.append(Text(_ROW_EDGE))
    text = document.strip_tags(_INLINE).to_text().replace("\xa0", " ")
    if cells:
        cut = (row.split(_CELL_EDGE) for row in text.split(_ROW_EDGE))
        text = "\n".join(" ".join(map(str.strip, row)) for row in cut)
    lines = filter(None, map(str.strip, text.split("\n")))
    return "\n".join([" ".join(line.split()) if "  " in line else line for line in lines])
