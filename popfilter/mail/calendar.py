"""The words of an invitation (iCalendar, RFC 5545)."""

import re

_FOLD = re.compile(r"\n[ \t]")
_ALARM = re.compile(r"^BEGIN:VALARM.*?(?:^END:VALARM|\Z)", re.MULTILINE | re.DOTALL | re.IGNORECASE)
_PROPERTY = re.compile(
    r'^(?:SUMMARY|LOCATION|DESCRIPTION|COMMENT|URL)(?:;(?:[^":\n]|"[^"\n]*+")*+)?:(.*)',
    re.MULTILINE | re.IGNORECASE,
)
_ESCAPE = re.compile(r"\\(.)")


def read_calendar(calendar: str) -> list[str]:
    """Its title, place and description."""
    lines = _ALARM.sub("", _FOLD.sub("", calendar.replace("\r", "")))
    return [_ESCAPE.sub(_unescaped, value) for value in _PROPERTY.findall(lines)]


def _unescaped(escape: re.Match[str]) -> str:
    return "\n" if escape[1] in "nN" else escape[1]
