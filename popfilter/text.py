"""What several layers need to know about text."""

import re

# Thai, Lao, Japanese and Chinese put no spaces between words. This fits in a character class.
UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"

_SPACED_LETTER = rf"[^\W_{UNSPACED}]"


def printable(text: str) -> str:
    """Text from outside must not start a line, move a cursor or reorder what is shown."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " for c in text)


def whole_words(*phrases: str) -> str:
    """A pattern for any of these, except where it would begin or end inside a word."""
    edge = rf"(?:(?<!{_SPACED_LETTER})|(?!{_SPACED_LETTER}))"
    longest_first = sorted(filter(None, phrases), key=len, reverse=True)
    return f"{edge}(?:{'|'.join(map(re.escape, longest_first))}){edge}"


def counted(number: float, noun: str = "", plural: str = "") -> str:
    """Like "1,200", or "1,200 messages" with a noun."""
    word = noun if number == 1 or not noun else plural or f"{noun}s"
    return f"{number:,.0f} {word}".strip()
