"""The owner of an IMAP mailbox, at another mail client, and a link that can be cut."""

import contextlib
import itertools
import re
import socket
import threading
from datetime import UTC, datetime, timedelta

from imapclient import IMAPClient

from tests.support.dovecot import PASSWORD, Dovecot
from tests.support.threaded import ThreadedServer

SEEN, FLAGGED, ANSWERED, DELETED = b"\\Seen", b"\\Flagged", b"\\Answered", b"\\Deleted"

_users = (f"user{number}" for number in itertools.count())


class ImapUser:
    """Messages are named by their bytes. Each delivery is a second later than the last."""

    def __init__(self, server, name=None):
        self.server = server
        self.name = name or next(_users)
        self.clock = datetime.now(UTC) - timedelta(hours=6)
        self._connect()

    def _connect(self):
        self.client = IMAPClient("127.0.0.1", self.server.imap_port, ssl=False, timeout=60)
        self.client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.client.login(self.name if isinstance(self.server, Dovecot) else "owner", PASSWORD)
        # It is popfilter that a server's capabilities are hidden from.
        self.client._cached_capabilities = (*self.client.capabilities(), b"MOVE", b"UIDPLUS")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.shutdown()

    def account(self, **more):
        port = self.server.imap_port
        return {"protocol": "imap", "host": "127.0.0.1", "port": port, "user": self.name} | more

    def deliver(self, messages, folder="INBOX", flags=(), when=None):
        for message in messages:
            self.clock += timedelta(seconds=1)
            self.client.append(folder, message, flags, when or self.clock)

    def folders(self):
        return [name for marks, _, name in self.client.list_folders() if b"\\Noselect" not in marks]

    def messages(self, folder):
        """The bytes and the flags of each, by UID."""
        if not self.client.select_folder(folder)[b"EXISTS"]:
            return {}
        found = self.client.fetch(self.client.search(), ["FLAGS", "BODY.PEEK[]"])
        return {
            uid: (it[b"BODY[]"], set(it[b"FLAGS"]) - {b"\\Recent"})
            for uid, it in found.items()
            if it.get(b"BODY[]")  # the daemon may have moved it just now
        }

    def contents(self):
        return {folder: list(self.messages(folder).values()) for folder in self.folders()}

    def where(self, message):
        """Every folder that it is in, once for each copy."""
        contents = self.contents().items()
        return sorted(name for name, found in contents for raw, _ in found if _same(raw, message))

    def _uid(self, message, folder):
        found = self.messages(folder).items()
        return next(
            uid for uid, (raw, flags) in found if _same(raw, message) and DELETED not in flags
        )

    def move(self, message, source, target):
        self.client.move(self._uid(message, source), target)

    def copy(self, message, source, target):
        self.client.copy(self._uid(message, source), target)

    def flag(self, message, folder, flag):
        self.client.add_flags(self._uid(message, folder), [flag])

    def delete(self, message, folder):
        uid = self._uid(message, folder)
        self.client.add_flags(uid, [DELETED])
        self.client.uid_expunge([uid])

    def rename(self, old, new):
        self.client.select_folder("INBOX")
        self.client.rename_folder(old, new)

    def delete_folder(self, folder):
        self.client.select_folder("INBOX")
        self.client.delete_folder(folder)

    def renumber(self, folder):
        self.client.shutdown()
        self.server.renumber(self.name, folder)
        self._connect()


def _same(raw, message):
    """The scripted Microsoft rebuilds the header."""
    return raw == message or (
        raw.startswith(b"X-MS-") and raw.endswith(message.split(b"\r\n\r\n")[1])
    )


class CuttableLink(ThreadedServer):
    """Passes IMAP on to a loopback port, and drops the connection at a chosen command."""

    def __init__(self, port):
        super().__init__()
        self._target = port
        self.last_cut = None
        self.cut(None)

    def cut(self, pattern, *, done=False, skip=0, instead=None):
        """At the next command that matches: before the server gets it, or once it is `done`.

        With `instead`, that is called at the command, and the connection goes on.
        """
        self._pattern, self._done, self._skip, self._instead = pattern, done, skip, instead

    @property
    def armed(self):
        return self._pattern is not None

    def serve(self, client):
        with socket.create_connection(("127.0.0.1", self._target)) as server:
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            last = []
            down = threading.Thread(target=self._down, args=(server, client, last), daemon=True)
            down.start()
            for line in client.makefile("rb"):
                if (due := self._is_due(line)) and self._instead:
                    self._instead()
                elif due:
                    if self._done:
                        last.append(line.split()[0])
                        server.sendall(line)
                        down.join()
                    break
                server.sendall(line)
            with contextlib.suppress(OSError):
                server.shutdown(socket.SHUT_RDWR)
            client.shutdown(socket.SHUT_RDWR)

    def _is_due(self, line):
        if self._pattern and re.match(rb"p\d+ (?!AUTH|LOGOUT|IDLE)" + self._pattern, line):
            self._skip -= 1
            if self._skip < 0:
                self._pattern, self.last_cut = None, ("after" if self._done else "before", line)
                return True
        return False

    def _down(self, server, client, last):
        with contextlib.suppress(OSError):
            for line in server.makefile("rb"):
                if not last:
                    client.sendall(line)
                elif line.startswith(last[0] + b" "):
                    return
            client.shutdown(socket.SHUT_RDWR)
