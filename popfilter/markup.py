"""The format of an extract's `markup`: what a message holds beside its visible text.

Each line is an attachment ("application/pdf bill.pdf"), a link target, or a note that begins with
"#". Attachments come first and notes last, except that the attachments which lie past the part
that was read follow the note "#partial".
"""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

_HIDDEN, _SHOWN_AS, _PARTIAL = "#hidden ", "#shown-as ", "#partial"


class Markup(Struct):
    attachments: list[tuple[str, str]] = []  # types and names; a name may be empty
    links: list[str] = []
    hidden: str = ""  # the start of the text that a reader is not shown
    shown_as: list[tuple[str, str]] = []  # the host in a link's text, and the other one it leads to
    partial: bool = False  # the message has more than was read

    @classmethod
    def parse(cls, markup: str) -> "Markup":
        found = cls()
        for line in markup.split("\n"):
            if line.startswith(("http:", "https:")):
                found.links.append(line)
            elif line.startswith(_HIDDEN):
                found.hidden = line.removeprefix(_HIDDEN)
            elif line.startswith(_SHOWN_AS):
                found.shown_as.append(_pair(line.removeprefix(_SHOWN_AS)))
            elif line == _PARTIAL:
                found.partial = True
            elif line:
                found.attachments.append(_pair(line))
        return found

    def lines(self) -> str:
        lines = [*map(attachment_line, self.attachments), *self.links]
        lines += [f"{_SHOWN_AS}{shown} {target}" for shown, target in self.shown_as]
        if self.hidden:
            lines.append(_HIDDEN + self.hidden)
        if self.partial:
            lines.append(_PARTIAL)
        return "\n".join(lines)


def attachment_line(attachment: tuple[str, str]) -> str:
    return " ".join(attachment).rstrip()


def as_read(markup: str) -> str:
    """Without what was added after the verdict, which must not change the message's features."""
    return f"\n{markup}".partition(f"\n{_PARTIAL}")[0][1:]


def with_attachments(markup: str, every: Iterable[str]) -> str:
    """Adds those of a whole message's attachment lines that are not there yet."""
    found = Markup.parse(markup)
    missing = Counter(every) - Counter(map(attachment_line, found.attachments))
    if not missing:
        return markup
    return "\n".join(filter(None, [markup, "" if found.partial else _PARTIAL, *missing.elements()]))


def _pair(line: str) -> tuple[str, str]:
    first, _, rest = line.partition(" ")
    return first, rest
