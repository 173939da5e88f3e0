"""How `popfilter filter` hands a message to the daemon, which has the model in memory.

The daemon names a loopback port and two random secrets in a private file. The command shows the
first secret, and sends no mail until it has been shown the second: after a crash, another user
may hold that port. Each message travels as its length in four bytes and then its content. The
command says DELIVERED once it has written the result, and the daemon hangs up once that is in the
history.

This module is imported for every message, so it uses only what the interpreter starts with.
"""

import _socket  # `socket` takes half as long to import as the interpreter does to start
import os

FILE = "daemon.filter"  # the port, the two secrets and the configuration's path, a line each
MAX_MESSAGE = 8 * 1024 * 1024  # the command holds it until the answer is whole
DELIVERED = b"."

_GREETING_SECONDS = 2.0
_ANSWER_SECONDS = 20.0


def framed(message: bytes) -> bytes:
    return len(message).to_bytes(4) + message


class Handover:
    """Each step but `confirm` raises OSError or ValueError if the daemon does not play its part."""

    def __init__(self, data_dir: str, config: str) -> None:
        with open(os.path.join(data_dir, FILE), "rb") as file:  # noqa: PTH118, PTH123
            port, ours, theirs, its_config = file.read().split(b"\n", 3)
        if os.path.realpath(config) != os.fsdecode(its_config):
            raise ValueError("the daemon has another configuration")
        self._socket = _socket.socket()
        self._socket.settimeout(_GREETING_SECONDS)
        self._socket.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        self._socket.connect((b"127.0.0.1", int(port)))  # text would import the IDNA codec
        self._socket.sendall(ours)
        if self._read(len(theirs)) != theirs:
            raise ValueError("another program holds the port")

    def tagged(self, message: bytes) -> bytes:
        self._socket.settimeout(_ANSWER_SECONDS)
        self._socket.sendall(framed(message))
        return self._read(int.from_bytes(self._read(4)))

    def confirm(self) -> None:
        try:
            self._socket.sendall(DELIVERED)
            self._socket.recv(1)
        except OSError:
            pass  # the mail is out, and only its history row is in doubt
        self._socket.close()

    def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            if not (block := self._socket.recv(min(size - len(data), 1 << 18))):
                raise ConnectionError
            data += block
        return bytes(data)
