"""Brings POPFile's buckets, word counts, magnets and settings over."""

import contextlib
from collections.abc import Collection
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace
from publicsuffixlist import PublicSuffixList

from popfilter.engine.policy.magnets import (
    ADDRESS_FIELDS,
    is_address_or_domain,
    literal,
    normalised,
)
from popfilter.models import Bucket, Magnet, MagnetField, PopfilterError
from popfilter.service.admin import popfile_imap, popfile_settings
from popfilter.service.home import Home
from popfilter.service.teaching.buckets import add, named, sounds_like_junk
from popfilter.store import buckets, imported, popfile
from popfilter.store.popfile import PopfileBucket
from popfilter.store.sql import Sql

# POPFile's palette, but for its default of black, which tells no buckets apart.
_COLOURS = {
    "red": "#ff0000", "green": "#008000", "blue": "#0000ff", "brown": "#a52a2a",
    "orange": "#ffa500", "purple": "#800080", "magenta": "#ff00ff", "gray": "#808080",
    "plum": "#dda0dd", "silver": "#c0c0c0", "pink": "#ffc0cb", "lightgreen": "#90ee90",
    "lightblue": "#add8e6", "lightcyan": "#e0ffff", "lightcoral": "#f08080",
    "lightsalmon": "#ffa07a", "lightgrey": "#d3d3d3", "darkorange": "#ff8c00",
    "darkcyan": "#008b8b", "feldspar": "#d19275",
}  # fmt: skip
_RESERVED_DOMAINS = ("example", "invalid", "local", "localhost", "test")


class Popfile(Struct, frozen=True):
    buckets: list[PopfileBucket]
    pseudo_buckets: list[PopfileBucket]
    history: int
    settings: dict[str, str] | None  # None without a popfile.cfg


class Report(Struct):
    brought: list[str] = []
    changed: list[str] = []  # magnets whose meaning changed
    left: list[str] = []


async def read(path: Path) -> Popfile:
    database = path / "popfile.db" if path.is_dir() else path
    if not database.is_file():
        raise PopfilterError(
            f"There is no {database}; name popfile.db or the folder that holds it."
        )
    settings = popfile_settings.read(database.with_name("popfile.cfg"))
    found, history = await popfile.read(database, popfile_settings.charset(settings))
    real, pseudo = ([b for b in found if b.pseudo == kind] for kind in (False, True))
    return Popfile(real, pseudo, history, settings)


async def likely_junk(home: Home, source: Popfile) -> list[str]:
    """A bucket that exists already stays what it is."""
    async with home.database.reading() as sql:
        ours = (await buckets.current(sql)).values()
    twins = {b.name: named(ours, b.name) for b in source.buckets}
    return [name for name, twin in twins.items() if (twin.junk if twin else sounds_like_junk(name))]


async def bring(home: Home, source: Popfile, junk: Collection[str]) -> Report:
    report = Report()
    async with home.teaching() as sql:
        words = {}
        for theirs in source.buckets:
            bucket = await _bring_bucket(sql, theirs, theirs.name in junk, report)
            await _bring_magnets(sql, theirs, bucket, report)
            words[bucket.id] = theirs.words
        if all(bucket.junk for bucket in (await buckets.current(sql)).values()):
            raise PopfilterError("Good mail needs a bucket that is not junk; name fewer as junk.")
        had = await imported.read(sql)
        if new := {n: counts for n, counts in words.items() if had.get(n, {}) != counts}:
            await imported.replace(sql, new)
    for pseudo in source.pseudo_buckets:
        if pseudo.magnets or pseudo.options.get("quarantine") == "1":
            report.left.append(f"the magnets or quarantine of {pseudo.name}, which is no bucket")
    tag_unsure = any(b.options.get("subject") == "1" for b in source.pseudo_buckets)
    popfile_settings.bring(home.settings, source.settings, tag_unsure, report.brought, report.left)
    settings = source.settings or {}
    used = await popfile_imap.bring(home, settings, report.brought, report.left)
    report.left.append(f"POPFile's history ({source.history} messages) and statistics")
    report.left += popfile_settings.left_behind(settings, used)
    if sum(map(len, (b.magnets for b in source.buckets))) > 1:
        report.changed.append("where several magnets fit, the most specific one now wins")
    return report


async def _bring_bucket(sql: Sql, theirs: PopfileBucket, junk: bool, report: Report) -> Bucket:
    ours = named((await buckets.current(sql)).values(), theirs.name)
    ours = ours or await add(sql, theirs.name, junk)
    wanted = replace(
        ours,
        name=theirs.name,  # client rules know this spelling
        junk=junk,
        colour=_COLOURS.get(theirs.options.get("color", ""), ours.colour),
        subject_tag=theirs.options.get("subject") == "1",
        quarantine=theirs.options.get("quarantine") == "1",
    )
    if wanted != ours:
        await buckets.save(sql, wanted)
    options = {"junk": junk, "subject tag": wanted.subject_tag, "quarantine": wanted.quarantine}
    traits = "".join(f", {name}" for name, on in options.items() if on)
    report.brought.append(f"bucket {wanted.name}: {len(theirs.words):,} words{traits}")
    if "0" in (theirs.options.get("xtc"), theirs.options.get("xpl")):
        report.left.append(f"{wanted.name}'s choice of no added fields; all mail gets them")
    return wanted


async def _bring_magnets(sql: Sql, theirs: PopfileBucket, bucket: Bucket, report: Report) -> None:
    existing = {
        (m.field, m.value): m.bucket_id for m in await buckets.magnets(sql) if not m.account
    }
    for kind, text in theirs.magnets:
        title = f"magnet {kind}: {text} → {bucket.name}"
        try:
            field = MagnetField(kind)
            value = _magnet_value(field, text)
        except (ValueError, PopfilterError):
            report.left.append(f"{title}, which is empty or too long")
            continue
        if (field, value) not in existing:
            await buckets.save_magnet(sql, Magnet(0, field, value, bucket.id))
        if existing.setdefault((field, value), bucket.id) != bucket.id:
            report.left.append(f"{title}, since the same magnet points to another bucket")
        elif "*" in value:
            report.brought.append(f"{title}, written {value}")
        else:
            report.brought.append(title)
            report.changed.append(f"{title} now matches only that whole address or domain")


def _magnet_value(field: MagnetField, text: str) -> str:
    """POPFile finds a magnet's text anywhere in the field.

    A whole address or domain was meant as just that. Found anywhere, paypal.com would let in mail
    from paypal.com.evil.example.
    """
    if not text.strip():
        raise ValueError
    if field in ADDRESS_FIELDS:
        with contextlib.suppress(PopfilterError):
            value = normalised(field, literal(text))
            if is_address_or_domain(value) and not value.startswith("-") and _ends_a_domain(value):
                return value
        # "<ann@" is how POPFile's users say "begins with".
        if "@" in text and " " not in text and text.strip("<>") != text:
            start, end = "" if text[0] == "<" else "*", "" if text[-1] == ">" else "*"
            return normalised(field, f"{start}{literal(text.strip('<>'))}{end}")
    return normalised(field, f"*{literal(text.strip())}*")


def _ends_a_domain(value: str) -> bool:
    """Neither "john.smith" nor "ann@gmail" does, and "amazon.co" stands for .com and .co.uk."""
    _, dot, last = value.rpartition("@")[2].rpartition(".")
    known = last in _RESERVED_DOMAINS or _suffixes().is_public(last)
    return bool(dot) and last != "co" and known


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList(accept_unknown=False)
