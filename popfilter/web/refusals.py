"""Puts a refused form back on its page, with what was typed and the reason beside it.

It edits the finished page, so that no template has to provide for it. Patterns are enough, since
the page is our own and every value in it is escaped.
"""

import re
from html import unescape

from markupsafe import escape
from msgspec import Struct

_TAG = re.compile(r"<(input|select|option)\b[^>]*>")
_ATTRIBUTE = re.compile(r'([\w-]+)="([^"]*)"')
_UNTOUCHED = ("password", "file")


class Refusal(Struct, frozen=True):
    sentence: str
    field: str
    action: str
    typed: dict[str, list[str]]
    page: str  # that the form was on


def shown_on(html: str, refusal: Refusal) -> str | None:
    """None if the page has no such form to type in."""
    action = re.escape(f'action="{escape(refusal.action)}"')
    for found in re.finditer(rf"(?s)<form\b[^>]*{action}[^>]*>.*?(?=</form>)", html):
        if _is_the_one(found[0], refusal):
            form = _with_reason(_refilled(found[0], refusal), refusal)
            return _opened(html[: found.start()] + form + html[found.end() :])
    return None


def _attributes(tag: str) -> dict[str, str]:
    return {name: unescape(value) for name, value in _ATTRIBUTE.findall(tag)}


def _is_the_one(form: str, refusal: Refusal) -> bool:
    controls = [_attributes(tag[0]) for tag in _TAG.finditer(form) if tag[1] != "option"]
    hidden = [it for it in controls if it.get("type") == "hidden"]
    return len(hidden) < len(controls) and all(
        it["name"] == "shown" or it["value"] in refusal.typed.get(it["name"], [""]) for it in hidden
    )


def _refilled(form: str, refusal: Refusal) -> str:
    name = ""  # of the last control, which an option belongs to

    def refill(tag: re.Match[str]) -> str:
        nonlocal name
        given, text = _attributes(tag[0]), tag[0][:-1]
        name = name if tag[1] == "option" else given.get("name", "")
        typed = refusal.typed.get(name, [""])
        if tag[1] == "option" or given.get("type") in ("checkbox", "radio"):
            mark = " selected" if tag[1] == "option" else " checked"
            text = re.sub(rf"{mark}\b(?=(?:[^\"]|\"[^\"]*\")*$)", "", text)
            text += mark if given.get("value") in typed else ""
        elif tag[1] == "input" and given.get("type") not in _UNTOUCHED:
            text = re.sub(r' value="[^"]*"', "", text) + f' value="{escape(typed[-1])}"'
        if name and name == refusal.field and tag[1] != "option":
            text += ' aria-invalid="true" aria-describedby="error" autofocus'
        return f"{text}>"

    return _TAG.sub(refill, form)


def _with_reason(form: str, refusal: Refusal) -> str:
    reason = f'<p class="problem" id="error" role="alert">{escape(refusal.sentence)}</p>'
    field = re.search(r'(?s)aria-invalid="true".*?</label>', form)
    place = field.end() if field else len(form)
    return form[:place] + reason + form[place:]


def _opened(html: str) -> str:
    """With every closed section around the reason open."""
    around: list[int] = []
    for tag in re.finditer(r"<details\b|</details>", html[: html.index(' id="error"')]):
        if tag[0] == "</details>":
            around.pop()
        else:
            around.append(tag.end())
    for place in reversed(around):
        html = f"{html[:place]} open{html[place:]}"
    return html
