"""Which domains belong together, by the Public Suffix List. Nothing is looked up on the network."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList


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
    if domain.count(".") < 2:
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
