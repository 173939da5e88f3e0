"""Which user of this computer is at the other end of a connection.

A browser gives its cookie for 127.0.0.1 to every port there, another user's server included. So a
sign-in holds only for the user who made it.
"""

import contextlib
import ipaddress
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

from popfilter.service.admin.access import ANOTHER_USER, this_user

Address = tuple[str, int]

_TABLES = {4: Path("/proc/net/tcp"), 6: Path("/proc/net/tcp6")}
_ESTABLISHED = "01"
_TRIES = 3  # the table can skip a line when it changes during the reading


def local_user(peer: Address, ours: Address) -> str:
    """A user's name or number, or ANOTHER_USER. It is "" for a peer on another computer."""
    address = ipaddress.ip_address(peer[0])
    if not address.is_loopback:
        return ""
    if sys.platform == "linux" and _TABLES[address.version].exists():
        return _from_table(_TABLES[address.version], peer, ours)
    return this_user() if is_own_connection(peer[:2], ours[:2]) else ANOTHER_USER


def _from_table(table: Path, peer: Address, ours: Address) -> str:
    """Linux names every socket's user, even that of a sandboxed browser or a tunnel."""
    wanted = f"{_spelt(peer)} {_spelt(ours)} {_ESTABLISHED} "
    with contextlib.suppress(PermissionError):
        for _ in range(_TRIES):
            with table.open(encoding="ascii") as lines:
                if found := next((line for line in lines if wanted in line), None):
                    return found.split()[7]
    return ""


def _spelt(address: Address) -> str:
    """As the table has it: words in the machine's byte order, and then the port."""
    words = struct.iter_unpack("=I", ipaddress.ip_address(address[0]).packed)
    return "".join(f"{word:08X}" for (word,) in words) + f":{address[1]:04X}"


def is_own_connection(peer: Address, ours: Address) -> bool:
    """Whether a process of the user who runs popfilter holds the peer's end."""
    import psutil

    me = psutil.Process().username()
    for pid in _holders(peer, ours):
        with contextlib.suppress(psutil.Error):
            if psutil.Process(pid).username() == me:
                return True
    return False


def _holders(peer: Address, ours: Address) -> Iterator[int]:
    import psutil

    try:
        every = psutil.net_connections("tcp")
    except psutil.AccessDenied:
        # macOS shows the sockets of one's own processes only, and one process at a time.
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if any((it.laddr, it.raddr) == (peer, ours) for it in process.net_connections()):
                    yield process.pid
    else:
        yield from (it.pid for it in every if it.pid and (it.laddr, it.raddr) == (peer, ours))
