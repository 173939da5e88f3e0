"""What the provider found when it checked the sender: Authentication-Results (RFC 8601).

A sender can write that field too, so only the first counts, and only if it stands above the hop
that brought the message in from outside, or names the host that took it in.
"""

import re
from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct

from popfilter.domains import aligned, domain_of, organisation, sender_address

_RESULTS = "authentication-results"
_FIELD_READ = 4000
# Providers whose results and hosts go by different names. iCloud's hosts may have no domain.
_GOOGLE, _MICROSOFT = "google.com", "outlook.com"
_ALIASES = {"microsoft.com": _MICROSOFT, "office365.com": _MICROSOFT, "me.com": "icloud.com"}
_ICLOUD_HOST = re.compile(r"p\d++-icloudmta-[^.]*+")
_WRITE_ONE_FIELD = (_GOOGLE, _MICROSOFT)
# A provider that writes several fields has written them all before any of these.
_BELOW_RESULTS = {"received", "dkim-signature", "from", "to", "subject", "date", "message-id"}
_DOMAIN_PROPERTIES = {
    "dkim": ("header.d", "header.i"),
    "spf": ("smtp.mailfrom", "smtp.mail"),
    "dmarc": ("header.from",),
}
_PROOFS = {("dmarc", "pass"), ("dkim", "pass"), ("spf", "pass")}
_DOUBTS = {("spf", "fail"), ("spf", "softfail"), ("dkim", "fail")}

_FROM = re.compile(rb"\nfrom[ \t]*+:")
_HOP = re.compile(r"\s*+from\s(.*)\sby\s++([^\s;(]++)(.*)")
_IP_ADDRESS = re.compile(r"[\[(](?:ipv6:)?(\d++\.[\d.]++|[\da-f]*+:[\da-f:.]++)[\])]")
_PRIVATE = re.compile(
    r"(?:::ffff:)?(?:10|127|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.|::1$|f[cde][\da-f]{2}:"
)
_QUOTED_OR_COMMENT = re.compile(r'"((?:[^"\\]|\\.)*+)"|\((?:[^()\\]|\\.|\([^()]*+\))*+\)')
_DELIMITERS = re.compile(r"[\s;=]")
_PAIR = re.compile(r"(?<![^\s])([\w.-]++)(?:/\d++)?\s*+=\s*+(\S*+)")


class Outcome(StrEnum):
    PASSED = "passed"  # the From domain sent it
    FAILED = "failed"  # the provider has reason to think that it did not
    UNKNOWN = "unknown"


class Authentication(Struct, frozen=True):
    outcome: Outcome = Outcome.UNKNOWN
    from_domain: str = ""
    signing_domains: tuple[str, ...] = ()  # of the DKIM signatures that held
    return_domain: str = ""  # the one that SPF was checked for
    results: tuple[tuple[str, str], ...] = ()  # methods and results, such as ("spf", "softfail")


class _Result(Struct):
    method: str
    result: str
    domain: str


def authentication(header: bytes, sender: str) -> Authentication:
    """Of an extract's `header` and `sender`."""
    from_domain = domain_of(sender_address(sender))
    lowered = header.lower()
    if _RESULTS.encode() not in lowered:
        return Authentication(from_domain=from_domain)
    fields = lowered.decode(errors="replace").split("\n")
    found: list[_Result] = []
    for value in _providers_fields(fields):
        # Only DKIM has several results. Of any other method, a later field cannot add one.
        reported = {result.method for result in found} - {"dkim"}
        found += [result for result in _results(value) if result.method not in reported]
    outcome = _outcome(found, from_domain)
    if outcome == Outcome.PASSED and len(_FROM.findall(b"\n" + lowered)) > 1:
        outcome = Outcome.UNKNOWN  # the provider may have checked the other one
    return Authentication(
        outcome,
        from_domain,
        tuple(r.domain for r in found if r.method == "dkim" and r.result == "pass" and r.domain),
        next((r.domain for r in found if r.method == "spf" and r.domain), ""),
        tuple((r.method, r.result) for r in found),
    )


def _providers_fields(fields: list[str]) -> Iterator[str]:
    receiver = provider = None
    for field in fields:
        name, _, value = field[:_FIELD_READ].partition(":")
        if name == _RESULTS:
            value = _QUOTED_OR_COMMENT.sub(_plain, value)
            writer = _writer(value)
            if writer != (provider or receiver or writer):
                return
            yield value
            if (provider := writer) in _WRITE_ONE_FIELD:
                return
        elif provider and name in _BELOW_RESULTS:
            return
        elif name == "received" and not receiver:
            receiver = _receiver_from_outside(value)


def _plain(found: re.Match[str]) -> str:
    """Comments and quoted strings repeat what the sender said, which must not pose as a result."""
    return " " if found[1] is None else _DELIMITERS.sub("", found[1])


def _writer(value: str) -> str:
    """Microsoft leaves out the name that the field should begin with."""
    name = value.partition(";")[0].strip()
    return _MICROSOFT if "=" in name else _provider(name.partition(" ")[0].partition("/")[0])


def _provider(host: str) -> str:
    name = "icloud.com" if _ICLOUD_HOST.fullmatch(host) else organisation(host.rstrip("."))
    return _ALIASES.get(name, name) or "?"


def _receiver_from_outside(received: str) -> str | None:
    """Who took the message in, unless this hop is within the provider's own network."""
    if not (hop := _HOP.match(received)):
        return None
    source, host, rest = hop.groups()
    addresses = _IP_ADDRESS.findall(source)
    inside = all(map(_PRIVATE.match, addresses)) if addresses else "." not in source
    return None if inside or "with lmtp" in rest else _provider(host)


def _results(value: str) -> Iterator[_Result]:
    for clause in value.split(";"):
        if pairs := _PAIR.findall(clause):
            (method, result), properties = pairs[0], dict(pairs[1:])
            names = _DOMAIN_PROPERTIES.get(method, ())
            domain = next((properties[name] for name in names if name in properties), "")
            yield _Result(method, result, domain_of(domain))


def _outcome(found: list[_Result], from_domain: str) -> Outcome:
    """DMARC decides. A domain that has no policy is judged as DMARC would judge it."""
    said = {(r.method, r.result) for r in found}
    own = {(r.method, r.result) for r in found if aligned(r.domain, from_domain)}
    if ("dmarc", "fail") in said:
        return Outcome.FAILED
    if own & _PROOFS or (from_domain and _Result("dmarc", "pass", "") in found):
        return Outcome.PASSED
    return Outcome.FAILED if own & _DOUBTS or ("compauth", "fail") in said else Outcome.UNKNOWN
