"""A POP3 server that can be told to misbehave. It shares no code with the proxy."""

import base64
import hashlib
import re
import time
from typing import NamedTuple

from tests.support.threaded import ThreadedServer

PASSWORD = "secret"
TIMESTAMP = "<1896.697170952@mail.example>"
FULL = ("TOP", "UIDL", "USER", "PIPELINING", "RESP-CODES")


class HangUp(NamedTuple):
    """Send this much, then close."""

    data: bytes = b""


class Stall(NamedTuple):
    """Send this much, then nothing more."""

    data: bytes = b""


class Trickle(NamedTuple):
    """Send this a byte at a time."""

    data: bytes


def letter(number, lines=3):
    """A small message, with a line that needs dot-stuffing."""
    header = f"From: ann{number}@example.com\r\nSubject: Letter {number}\r\n\r\n.dotted\r\n"
    return (header + "".join(f"line {n} of {number}\r\n" for n in range(lines))).encode()


def stuffed(message):
    """The data of a multi-line reply, with its closing dot."""
    if message and not message.endswith(b"\r\n"):
        message += b"\r\n"
    return (b"\r\n" + message).replace(b"\r\n.", b"\r\n..")[2:] + b".\r\n"


def top(message, lines):
    blank = re.search(rb"(\A|\n)\r?\n", message)
    if not blank:
        return message
    body = message[blank.end() :]
    return message[: blank.end()] + b"".join(re.findall(rb"[^\n]*\n|[^\n]+", body)[:lines])


class Pop3Server(ThreadedServer):
    """Any user logs in with PASSWORD.

    `script(line, reply)` may give other bytes, a HangUp, a Stall or a Trickle; the greeting's line
    is "". `capabilities=None` means no CAPA. `tls` is "implicit" or "stls", with `context`.
    """

    def __init__(self, messages=(), *, capabilities=FULL, script=None, tls=None, context=None):
        super().__init__()
        self.messages = {f"uid{n}": message for n, message in enumerate(messages, 1)}
        self.capabilities = capabilities
        self.script = script
        self.tls, self.context = tls, context
        self.tokens = set()  # what XOAUTH2 accepts
        self.commands = []  # every line received
        self.in_clear = []  # those of them that came without TLS
        self.seen = set()  # UIDs that were retrieved in a session that ended with QUIT

    def sent(self, *verbs):
        return [line for line in self.commands if line.split(" ")[0] in verbs]

    def serve(self, connection):
        session = Pop3Session(self)
        try:
            if encrypted := self.tls == "implicit":
                connection = self.context.wrap_socket(connection, server_side=True)
            lines = connection.makefile("rb")
            line, reply = "", f"+OK ready {TIMESTAMP}\r\n".encode()
            while self._send(connection, line, reply) and line != "QUIT":
                if line == "STLS" and self.tls == "stls":
                    lines.close()
                    connection = self.context.wrap_socket(connection, server_side=True)
                    lines, encrypted = connection.makefile("rb"), True
                if not (raw := lines.readline()):
                    break
                line = raw.decode("latin-1").removesuffix("\r\n")
                self.commands.append(line)
                if not encrypted:
                    self.in_clear.append(line)
                reply = session.answer(line)
            lines.close()
        finally:
            connection.close()

    def _send(self, connection, line, reply):
        reply = (self.script and self.script(line, reply)) or reply
        if isinstance(reply, Trickle):
            for byte in reply.data:
                connection.sendall(bytes([byte]))
                time.sleep(0.0002)
            return True
        connection.sendall(getattr(reply, "data", reply))
        if isinstance(reply, Stall):
            while connection.recv(4096):
                pass
        return isinstance(reply, bytes)


class Pop3Session:
    def __init__(self, server):
        self.server = server
        self.mail = None  # number: (UID, message), once logged in
        self.deleted, self.seen = set(), set()
        self.sasl = None

    def answer(self, line):
        verb, _, argument = line.partition(" ")
        offered = self.server.capabilities
        if verb == "CAPA" and offered is not None:
            return b"+OK\r\n" + stuffed("\r\n".join(offered).encode())
        if self.mail is None:
            return self._log_in(line, verb, argument)
        if verb in ("TOP", "UIDL") and offered is not None and verb not in offered:
            return b"-ERR unknown command\r\n"
        numbers = [int(word) for word in argument.split()]
        if numbers and numbers[0] not in self._live():
            return b"-ERR no such message\r\n"
        command = getattr(self, f"do_{verb.lower()}", lambda *_: b"-ERR unknown command\r\n")
        return command(*numbers)

    def _log_in(self, line, verb, argument):
        digest = hashlib.md5((TIMESTAMP + PASSWORD).encode()).hexdigest()
        if self.sasl == "token":
            token = re.search("auth=Bearer (.*)\x01\x01", base64.b64decode(line).decode())[1]
            if token not in self.server.tokens:
                self.sasl = "failed"
                return b"+ eyJzdGF0dXMiOiI0MDEifQ==\r\n"
        elif line == "AUTH XOAUTH2":
            self.sasl = "token"
            return b"+ \r\n"
        elif verb == "USER" or (verb == "STLS" and self.server.tls == "stls"):
            return b"+OK\r\n"
        elif verb not in ("PASS", "APOP", ""):
            return b"-ERR unknown command\r\n"
        elif line != f"PASS {PASSWORD}" and not argument.endswith(f" {digest}"):
            return b"-ERR [AUTH] Those are not the words\r\n"
        self.mail = dict(enumerate(self.server.messages.items(), 1))
        return b"+OK Logged in\r\n"

    def _live(self):
        return self.mail.keys() - self.deleted if self.deleted else self.mail

    def _listing(self, number, fact):
        if number:
            return f"+OK {number} {fact(*self.mail[number])}\r\n".encode()
        lines = [f"{n} {fact(*self.mail[n])}\r\n" for n in sorted(self._live())]
        return b"+OK\r\n" + stuffed("".join(lines).encode())

    def do_stat(self):
        sizes = [len(self.mail[number][1]) for number in self._live()]
        return b"+OK %d %d\r\n" % (len(sizes), sum(sizes))

    def do_list(self, number=None):
        return self._listing(number, lambda _, message: len(message))

    def do_uidl(self, number=None):
        return self._listing(number, lambda uid, _: uid)

    def do_retr(self, number):
        uid, message = self.mail[number]
        self.seen.add(uid)
        return b"+OK %d octets\r\n" % len(message) + stuffed(message)

    def do_top(self, number, lines):
        return b"+OK\r\n" + stuffed(top(self.mail[number][1], lines))

    def do_dele(self, number):
        self.deleted.add(number)
        return b"+OK marked\r\n"

    def do_noop(self):
        return b"+OK\r\n"

    def do_rset(self):
        self.deleted, self.seen = set(), set()
        return b"+OK\r\n"

    def do_quit(self):
        for number in self.deleted:
            self.server.messages.pop(self.mail[number][0], None)
        self.server.seen |= self.seen
        return b"+OK bye\r\n"
