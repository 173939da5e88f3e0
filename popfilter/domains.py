"""Which domains belong together, by the Public Suffix List. Nothing is looked up on the network."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

# A browser takes a backslash for a slash, and what stands before an @ for a user's name.
_URL_HOST = re.compile(
    r"https?:[/\\]*+(?:[^/\\?#@]*+@)*+(?:www\.)?([^/\\?#:\s]{1,253})", re.IGNORECASE
)
_BARE_HOST = re.compile(r"(?:www\.)?((?:[\w-]{1,63}+\.){1,8}+[a-z]{2,24}+)(?:/\S*+)?")


def host_of(url: str) -> str:
    """Of a web address, in lower case and without "www."."""
    return found[1].lower() if (found := _URL_HOST.match(url)) else ""


def host_named(text: str) -> str:
    """The host, if the whole of a text looks like a web address."""
    text = text.strip().lower()
    return host_of(text) or (found[1] if (found := _BARE_HOST.fullmatch(text)) else "")


def sender_address(sender: str) -> str:
    """The last address of a From field, in lower case, since a display name may look like one."""
    if "<" in sender:
        return sender.rpartition("<")[2].partition(">")[0].strip().lower()
    return sender.partition("(")[0].strip().lower()


def domain_of(address: str) -> str:
    return address.rpartition("@")[2].strip('<>". ').lower()


@lru_cache(maxsize=4096)
def organisation(domain: str) -> str:
    """The part that someone registered: example.co.uk for news.example.co.uk."""
    if domain.count(".") < 2 or domain[-1].isdigit():  # the last is an IP address
        return domain
    return _suffixes().privatesuffix(domain) or domain


def aligned(one: str, other: str) -> bool:
    """Whether two lower-case domains have one owner, as in DMARC's relaxed alignment."""
    return bool(one) and (one == other or organisation(one) == organisation(other))


@cache
def _suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    # Encoding the list's few international suffixes would double the time that it takes to load.
    return PublicSuffixList(accept_encoded_idn=False)
