"""Reads what a form or an address holds into a Struct."""

import re
from typing import TypeVar, get_args, get_origin
from urllib.parse import parse_qs

import msgspec
from msgspec import Struct

from popfilter.models import FieldError

S = TypeVar("S", bound=Struct)

Typed = dict[str, list[str]]


def typed(encoded: str) -> Typed:
    return parse_qs(encoded, errors="replace")


def parsed(given: Typed, kind: type[S]) -> S:
    """A field that is left empty takes its default."""
    values: dict[str, object] = {}
    for field in msgspec.structs.fields(kind):
        if texts := given.get(field.encode_name):
            values[field.encode_name] = _value(texts, field.type)
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        raise _in_plain_words(str(error)) from None


def changed(form: Struct, given: Typed) -> dict[str, object]:
    """The fields that differ from what the page showed, which it sends along as `shown`."""
    try:
        shown = msgspec.json.decode(given.get("shown", ["{}"])[-1], type=dict[str, object])
    except msgspec.DecodeError:
        raise FieldError("The form is damaged; reload the page and try again.") from None
    now = msgspec.structs.asdict(form)
    return {name: it for name, it in now.items() if name not in shown or it != shown[name]}


def _value(texts: list[str], kind: object) -> object:
    if _holds(kind, list):
        return texts
    if _holds(kind, float) or _holds(kind, int):
        # As people write numbers: .25, 0,25 and 25%.
        found = re.fullmatch(r"\s*([0-9]*)(?:[.,]([0-9]*))?\s*(%?)\s*", texts[-1])
        if found and (found[1] or found[2]) and _holds(kind, float):
            return float(f"0{found[1]}.{found[2] or 0}e{-2 if found[3] else 0}")
        return texts[-1].strip()
    return texts[-1]


def _holds(kind: object, wanted: type) -> bool:
    return wanted in (kind, get_origin(kind)) or any(_holds(it, wanted) for it in get_args(kind))


def _in_plain_words(problem: str) -> FieldError:
    named = re.search(r"(?:field `|at `\$\.)(\w+)", problem)
    bound = re.match(r"Expected `(?:int|float)` ([<>])= ([\d.]+)", problem)
    if bound:
        advice = f"Give {float(bound[2]):,g} or {'less' if bound[1] == '<' else 'more'}."
    elif "missing" in problem:
        advice = "Fill this in."
    elif problem.startswith("Expected `float"):
        advice = "Give a number, like .25."
    elif problem.startswith("Expected `int"):
        advice = "Give a whole number."
    else:
        advice = "Correct it and try again."
    what = named[1].replace("_", " ") if named else "a field"
    return FieldError(
        f"That value does not fit. {advice}", named and named[1], f"The field is “{what}”."
    )
