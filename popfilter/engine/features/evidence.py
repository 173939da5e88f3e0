"""Facts about who sent a message and how, each in words fit to show. No fact has a set weight."""

import re
from collections.abc import Iterator

from popfilter.authentication import Authentication, Outcome
from popfilter.domains import aligned, host_of, organisation, sender_address
from popfilter.markup import Markup
from popfilter.spelling import Disguise

Fields = dict[bytes, bytes]  # the first value of each name, both in lower case

_METHODS = {"spf": "SPF", "dkim": "DKIM", "dmarc": "DMARC", "compauth": "Microsoft's sender"}
_OUTCOMES = {Outcome.PASSED: "proven", Outcome.FAILED: "disproven", Outcome.UNKNOWN: "unproven"}
_PRESENT = {
    b"list-id": "comes from a mailing list",
    b"list-unsubscribe": "has a field for unsubscribing",
    b"list-unsubscribe-post": "offers to unsubscribe in one click",
    b"feedback-id": "the sender tracks complaints",
    b"auto-submitted": "says that a program sent it",
    b"x-yahoofilteredbulk": "the provider calls it bulk mail",
}
_CALLED_SPAM = {b"x-spam-flag", b"x-spam-status", b"x-spam", b"x-rspamd-action", b"x-apple-action"}
_SPAM_WORDS = (b"yes", b"true", b"spam", b"high", b"junk", b"add header", b"reject")
_SCORE = re.compile(rb"(?:^\s*+|score=|hits=|\[)(-?\d{1,4})")
_SPAM_SCORES = {
    b"x-spam-score": ("spam score", _SCORE),
    b"x-spam-status": ("spam score", _SCORE),
    b"x-rspamd-score": ("spam score", _SCORE),
    b"x-spamd-result": ("spam score", _SCORE),
    b"x-pm-spamscore": ("spam score", _SCORE),
    b"x-icl-score": ("spam score", _SCORE),
    b"x-gmx-antispam": ("spam score", _SCORE),
    b"x-ms-exchange-organization-scl": ("spam level", _SCORE),
    b"x-forefront-antispam-report": ("spam level", re.compile(rb"scl:(-?\d)")),
    b"x-microsoft-antispam": ("bulk level", re.compile(rb"bcl:(\d)")),
}
_SCORE_STEPS = (1, 3, 5, 8)
FIELDS = (
    *(b"to", b"subject", b"return-path", b"reply-to", b"message-id", b"in-reply-to", b"references"),
    *(*_PRESENT, *_CALLED_SPAM, *_SPAM_SCORES),
)
_DISGUISES = {
    Disguise.INVISIBLE.value: "invisible characters inside words",
    Disguise.STYLED.value: "styled letters in place of plain ones",
    Disguise.LOOK_ALIKE.value: "look-alike letters from another alphabet",
}

_DOMAIN_IN_NAME = re.compile(
    r"(?:@|\bwww\.)([\w.-]+\.[a-z]{2,})|([\w-]{2,}+\.(?:com|net|org|gov))\b"
)
_DOMAIN = re.compile(rb"@([^\s<>@,;()\"]++)[^<]*+$")  # of the last address in a field
_NAME_WORD = re.compile(r"[a-z]{3,}")
_REPLY = re.compile(rb"\s*+(?:re|aw|sv):")
_ADDRESS_READ = 400
_MOST_NAMED = 4  # domains and attachments


def sender_facts(sender: str, checked: Authentication, fields: Fields) -> Iterator[str]:
    domain = checked.from_domain
    owner = organisation(domain)
    if checked.results:
        proof = _OUTCOMES[checked.outcome]
        yield f"the From domain is {proof}"
        yield f"{proof} mail from {owner}"
        yield f"{proof} mail from {sender_address(sender)}"
        yield from (f"{_METHODS[m]} check: {r}" for m, r in checked.results if m in _METHODS)
        for signer in checked.signing_domains[:_MOST_NAMED]:
            yield f"signed by {_whose(signer, domain)}"
            yield f"signed by {organisation(signer)}"
    if "." not in domain:
        yield "the sender has no proper address"
        return
    yield f"mail from {owner}"
    yield f"the From domain ends in .{owner.partition('.')[2]}"
    if returns := checked.return_domain or _domain(fields.get(b"return-path")):
        yield f"bounces go to {_whose(returns, domain)}"
    if replies := _domain(fields.get(b"reply-to")):
        yield f"replies go to {_whose(replies, domain)}"
        if not aligned(replies, domain):
            yield f"replies go to {organisation(replies)}"
    if maker := _domain(fields.get(b"message-id")):
        yield f"the message ID names {_whose(maker, domain)}"
    yield from _name_facts(sender.rpartition("<")[0].lower(), domain)


def _name_facts(name: str, domain: str) -> Iterator[str]:
    claim = _DOMAIN_IN_NAME.search(name) if "." in name else None
    if claim and not aligned(claim[1] or claim[2], domain):
        yield "the sender's name claims another domain"
    elif words := _NAME_WORD.findall(name):
        owner = organisation(domain).partition(".")[0]
        matches = any(word in owner for word in words)
        yield f"the sender's name {'matches' if matches else 'is unlike'} the From domain"


def header_facts(fields: Fields) -> Iterator[str]:
    if b"@" not in fields.get(b"to", b""):
        yield "addressed to nobody in particular"
    if _REPLY.match(fields.get(b"subject", b"")):
        answers = b"in-reply-to" in fields or b"references" in fields
        yield "answers an earlier message" if answers else "looks like a reply, but answers nothing"
    for name, value in fields.items():
        if name in _PRESENT:
            yield _PRESENT[name]
        if name in _CALLED_SPAM:
            is_spam = value.lstrip().startswith(_SPAM_WORDS)
            yield f"the provider {'calls' if is_spam else 'does not call'} it spam"
        if name in _SPAM_SCORES:
            yield from _score_facts(*_SPAM_SCORES[name], value)


def _score_facts(what: str, pattern: re.Pattern[bytes], value: bytes) -> list[str]:
    if not (found := pattern.search(value)):
        return []
    steps = [f"{step} or more" for step in _SCORE_STEPS if int(found[1]) >= step]
    return [f"the provider's {what} is {step}" for step in steps or ["below 1"]]


def link_facts(targets: list[str], domain: str) -> Iterator[str]:
    hosts = dict.fromkeys(map(host_of, targets))
    owners = list(dict.fromkeys([organisation(host.rstrip(".")) for host in hosts]))
    share = "none" if organisation(domain) not in owners else "some" if owners[1:] else "all"
    yield f"{share} of its links lead to the From domain"
    if any(host.replace(".", "").isdigit() for host in hosts):
        yield "a link leads to a bare IP address"
    yield from (f"links to {owner}" for owner in owners[:_MOST_NAMED])


def markup_facts(markup: Markup, domain: str) -> Iterator[str]:
    for shown, target in markup.shown_as:
        if not aligned(shown, target):
            yield f"a link shows one address and leads to {_whose(target, domain)}"
    if markup.hidden:
        yield "has hidden text"
    for kind, _ in markup.attachments[:_MOST_NAMED]:
        yield f"has an attachment of type {kind}"


def disguise_facts(disguises: int, where: str) -> Iterator[str]:
    return (f"{fact} in {where}" for flag, fact in _DISGUISES.items() if disguises & flag)


def _domain(value: bytes | None) -> str:
    found = _DOMAIN.search(value, 0, _ADDRESS_READ) if value else None
    return found[1].decode(errors="replace") if found else ""


def _whose(other: str, domain: str) -> str:
    return "the From domain" if aligned(other, domain) else "another domain"
