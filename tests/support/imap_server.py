"""An IMAP server in memory, with the habits of providers that cannot be tried live.

It is strict: a command that popfilter must never send, such as CLOSE, is answered with BAD.
"""

import base64
import itertools
import re
import select
import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from imapclient.response_parser import parse_response

from tests.support.dovecot import PASSWORD
from tests.support.threaded import ThreadedServer

DATE = "%d-%b-%Y %H:%M:%S %z"


class RefusalError(Exception):
    pass


@dataclass(eq=False)
class Stored:
    raw: bytes
    flags: set
    date: bytes
    number: int


@dataclass
class Folder:
    uidvalidity: int
    mark: str = ""
    uidnext: int = 1
    modseq: int = 1
    messages: dict = field(default_factory=dict)  # by UID

    def add(self, message):
        self.messages[self.uidnext] = message
        self.uidnext += 1
        self.modseq += 1
        return self.uidnext - 1

    def remove(self, uid):
        del self.messages[uid]
        self.modseq += 1


class ImapServer(ThreadedServer):
    """Every user has the same mailbox. `commands` are those of every login but "owner"."""

    before_login = "IMAP4rev1 AUTH=PLAIN"
    marks = (("Junk", "\\Junk"), ("Sent", "\\Sent"), ("Trash", "\\Trash"))

    def __init__(self, capabilities="MOVE UIDPLUS IDLE CONDSTORE"):
        super().__init__()
        self.imap_port = self.port
        self.capabilities = capabilities
        self.lock = threading.RLock()
        self.numbers = itertools.count(1)
        marks = [("INBOX", ""), *self.marks]
        self.folders = {name: Folder(next(self.numbers), mark) for name, mark in marks}
        self.full = False
        self.unreadable = lambda raw, item: False  # FETCH leaves such mail out, and ends with NO
        self.refusals = []  # the words with which the next logins are refused
        self.logins = 0
        self.commands = []
        self.epoch = 0  # raising it ends every session but the owner's
        self.keeps_modseq = True  # False is NOMODSEQ, which a server may say of any folder
        self.silent = False  # IDLE reports nothing
        self.repeats_count = False  # IDLE begins with an EXISTS that tells nothing new

    def renumber(self, _, name):
        with self.lock:
            old = self.folders[name]
            new = self.folders[name] = Folder(next(self.numbers), old.mark)
            for message in reversed(old.messages.values()):
                new.add(message)

    def accepts(self, mechanism, message):
        return mechanism == "PLAIN" and message.endswith(b"\0" + PASSWORD.encode())

    def append(self, folder, message):
        folder.add(message)

    def copy(self, message, target):
        return target.add(Stored(message.raw, set(message.flags), message.date, message.number))

    def serve(self, connection):
        _Session(self, connection).run()


class Gmail(ImapServer):
    """Folders are labels on one message, and All Mail holds all but Spam and Trash."""

    marks = (
        ("[Gmail]/All Mail", "\\All"),
        ("[Gmail]/Spam", "\\Junk"),
        ("[Gmail]/Sent Mail", "\\Sent"),
        ("[Gmail]/Trash", "\\Trash"),
        ("[Gmail]/Important", "\\Important"),
    )

    def __init__(self):
        super().__init__("MOVE UIDPLUS IDLE CONDSTORE X-GM-EXT-1")

    def append(self, folder, message):
        self.copy(message, folder)

    def copy(self, message, target):
        alone = target.mark in ("\\Junk", "\\Trash")
        for folder in self.folders.values():
            if folder is not target and (alone or folder.mark in ("\\Junk", "\\Trash")):
                for uid in [uid for uid, it in folder.messages.items() if it is message]:
                    folder.remove(uid)
        if not alone:
            self._label(message, self.folders["[Gmail]/All Mail"])
        return self._label(message, target)

    def _label(self, message, folder):
        known = (uid for uid, it in folder.messages.items() if it is message)
        return next(known, None) or folder.add(message)


class Microsoft(ImapServer):
    """Takes only tokens, lists MOVE only after the login, and rebuilds a message that moves."""

    before_login = "IMAP4 IMAP4rev1 AUTH=XOAUTH2 UIDPLUS IDLE"
    marks = (("Junk Email", "\\Junk"), ("Sent Items", "\\Sent"), ("Deleted Items", "\\Trash"))

    def __init__(self, authority):
        super().__init__("MOVE UIDPLUS IDLE")
        self._authority = authority

    def accepts(self, mechanism, message):
        token = re.search(rb"auth=Bearer (.*?)\x01", message)
        return mechanism == "XOAUTH2" and token[1].decode() in self._authority.access_tokens

    def copy(self, message, target):
        raw = re.sub(rb"(?m)^From: (\S+@\S+)\r$", rb'From: "\1"\r\n\t<\1>\r', message.raw)
        raw = re.sub(rb"(?m)^Subject: (\w+) ", rb"Subject: =?utf-8?Q?\1?=\r\n ", raw)
        raw = b"X-MS-Has-Attach:\r\n" + raw.replace(b"Message-ID: ", b"Message-Id:\r\n ")
        return target.add(Stored(raw, set(message.flags), message.date, message.number))


class _Session:
    def __init__(self, server, connection):
        self.server, self.connection, self.file = server, connection, connection.makefile("rb")
        self.epoch = server.epoch
        self.user = self.folder = None
        self.writable = False

    def send(self, line):
        self.connection.sendall((line.encode() if isinstance(line, str) else line) + b"\r\n")

    def run(self):
        self.send("* OK ready")
        while line := self.read():
            tag, verb, *arguments = parse_response(line)
            verb = verb.decode().upper()
            if verb == "UID":
                verb = f"UID_{arguments.pop(0).decode().upper()}"
            if self.user != b"owner":
                self.server.commands.append(verb)
            if verb == "LOGOUT" or self.is_over():
                return self.send(b"* BYE Session invalidated\r\n%b OK bye" % tag)
            try:
                if verb in ("IDLE", "AUTHENTICATE"):
                    code = getattr(self, f"do_{verb.lower()}")(*arguments)
                else:
                    with self.server.lock:
                        code = getattr(self, f"do_{verb.lower()}", self.unknown)(*arguments)
                self.send(b"%b OK %b done" % (tag, (code or "").encode()))
            except RefusalError as refusal:
                self.send(b"%b %b" % (tag, str(refusal).encode()))
        return None

    def is_over(self):
        gone = self.folder and all(it is not self.folder for it in self.server.folders.values())
        return self.user != b"owner" and (gone or self.epoch != self.server.epoch)

    def read(self):
        parts = []
        while literal := re.search(rb"\{(\d+)\}$", line := self.file.readline().rstrip(b"\r\n")):
            self.send("+ go on")
            parts.append((line, self.file.read(int(literal[1]))))
        return [*parts, line] if parts or line else None

    def unknown(self, *_):
        raise RefusalError("BAD unknown")

    def named(self, name):
        name = str(name) if isinstance(name, int) else name.decode()
        if name not in self.server.folders:
            raise RefusalError("NO [NONEXISTENT] no such folder")
        return self.server.folders[name]

    def chosen(self, uid_set):
        text = str(uid_set) if isinstance(uid_set, int) else uid_set.decode()
        text = text.replace("*", str(max(self.folder.messages, default=0)))
        ranges = [sorted(map(int, part.split(":"))) for part in text.split(",")]
        found = self.folder.messages.items()
        return {uid: it for uid, it in found if any(r[0] <= uid <= r[-1] for r in ranges)}

    def place(self, uid):
        return list(self.folder.messages).index(uid) + 1

    def offers(self, capability):
        return self.user == b"owner" or capability in self.server.capabilities.split()

    def do_capability(self):
        after = "MOVE UIDPLUS" if self.user == b"owner" else self.server.capabilities
        self.send(f"* CAPABILITY {self.server.before_login} {after if self.user else ''}".strip())

    def do_login(self, user, password):
        if user == b"owner":
            self.user = user
        else:
            self.log_in("PLAIN", b"\0%b\0%b" % (user, password))

    def do_authenticate(self, mechanism):
        self.send("+ ")
        self.log_in(mechanism.decode(), base64.b64decode(self.file.readline()))

    def log_in(self, mechanism, message):
        self.server.logins += 1
        if self.server.refusals:
            raise RefusalError(f"NO {self.server.refusals.pop(0)}")
        if not self.server.accepts(mechanism, message):
            raise RefusalError(f"NO [AUTHENTICATIONFAILED] Not {message.split(bytes(1))[-1]}")
        self.user = b"ann"

    def do_list(self, *_):
        for name, folder in self.server.folders.items():
            self.send(f'* LIST ({folder.mark}) "/" "{name}"')

    def do_create(self, name):
        if name.startswith(b"["):
            raise RefusalError("NO [CANNOT] That name is reserved")
        self.server.folders.setdefault(name.decode(), Folder(next(self.server.numbers)))

    def do_subscribe(self, _):
        pass

    def do_delete(self, name):
        del self.server.folders[name.decode()]

    def do_rename(self, old, new):
        self.server.folders[new.decode()] = self.server.folders.pop(old.decode())

    def do_status(self, name, items):
        folder = self.named(name)
        values = {
            b"UIDVALIDITY": folder.uidvalidity,
            b"UIDNEXT": folder.uidnext,
            b"MESSAGES": len(folder.messages),
            b"HIGHESTMODSEQ": folder.modseq * self.server.keeps_modseq,
        }
        pairs = b" ".join(b"%b %d" % (item, values[item]) for item in items)
        self.send(b'* STATUS "%b" (%b)' % (name, pairs))

    def do_examine(self, name, *options):
        self.folder, self.writable = None, False
        if options and not self.offers("CONDSTORE"):
            self.unknown()
        folder = self.folder = self.named(name)
        self.known = folder.uidnext, len(folder.messages)
        self.send(f"* {len(folder.messages)} EXISTS\r\n* OK [UIDVALIDITY {folder.uidvalidity}] .")
        modseq = f"HIGHESTMODSEQ {folder.modseq}" if self.server.keeps_modseq else "NOMODSEQ"
        self.send(f"* OK [UIDNEXT {folder.uidnext}] .\r\n* OK [{modseq}] .")
        return "[READ-ONLY]"

    def do_select(self, *arguments):
        self.do_examine(*arguments)
        self.writable = True
        return "[READ-WRITE]"

    def do_append(self, name, *arguments):
        *options, raw = arguments
        flags = next((set(it) for it in options if isinstance(it, tuple)), set())
        now = datetime.now(UTC).strftime(DATE).encode()
        date = next((it for it in options if isinstance(it, bytes)), now)
        self.server.append(self.named(name), Stored(raw, flags, date, next(self.server.numbers)))

    def do_uid_search(self, *criteria):
        found = self.chosen(criteria[1]) if criteria[0] == b"UID" else self.folder.messages
        for word, flag in ((b"DELETED", b"\\Deleted"), (b"SEEN", b"\\Seen")):
            if word in criteria or b"UN" + word in criteria:
                found = {
                    n: it for n, it in found.items() if (flag in it.flags) == (word in criteria)
                }
        self.send(" ".join(["* SEARCH", *map(str, found)]))

    def do_uid_fetch(self, uid_set, items):
        refused = False
        for uid, message in self.chosen(uid_set).items():
            if self.user != b"owner" and any(
                self.server.unreadable(message.raw, it) for it in items
            ):
                refused = True
                continue
            facts = b'UID %d FLAGS (%b) INTERNALDATE "%b" RFC822.SIZE %d'
            facts %= (uid, b" ".join(message.flags), message.date, len(message.raw))
            if b"X-GM-MSGID" in items:
                facts += b" X-GM-MSGID %d" % message.number
            for item in items:
                if section := re.fullmatch(rb"BODY(\.PEEK)?\[(.*)\](?:<0\.(\d+)>)?", item):
                    if not section[1]:
                        message.flags.add(b"\\Seen")
                    content = _section(message.raw, section[2])[: int(section[3] or 1 << 30)]
                    name = b"BODY[%b]%b" % (section[2], b"<0>" * bool(section[3]))
                    facts += b" %b {%d}\r\n%b" % (name, len(content), content)
            self.send(b"* %d FETCH (%b)" % (self.place(uid), facts))
        if refused:
            raise RefusalError("NO Server error while fetching messages")

    def do_uid_copy(self, uid_set, name):
        target, found = self.named(name), self.chosen(uid_set)
        if self.server.full and self.user != b"owner":
            raise RefusalError("NO [OVERQUOTA] Quota exceeded")
        new = [self.server.copy(message, target) for message in found.values()]
        sets = " ".join(",".join(map(str, uids)) for uids in (found, new))
        return f"[COPYUID {target.uidvalidity} {sets}]" if new and self.offers("UIDPLUS") else ""

    def do_uid_move(self, uid_set, name):
        if not (self.writable and self.offers("MOVE")):
            self.unknown()
        found = self.chosen(uid_set)
        self.send(f"* OK {self.do_uid_copy(uid_set, name)} moved")
        self.expunge(found.keys() & self.folder.messages.keys())

    def do_uid_store(self, uid_set, how, flags):
        if not self.writable:
            self.unknown()
        for uid, message in self.chosen(uid_set).items():
            message.flags = message.flags | set(flags) if how[:1] == b"+" else set(flags)
            facts = self.place(uid), uid, b" ".join(message.flags)
            self.send(b"* %d FETCH (UID %d FLAGS (%b))" % facts)
        for folder in self.server.folders.values():
            folder.modseq += 1

    def do_uid_expunge(self, uid_set):
        if not (self.writable and self.offers("UIDPLUS")):
            self.unknown()
        self.expunge([n for n, it in self.chosen(uid_set).items() if b"\\Deleted" in it.flags])

    def expunge(self, uids):
        places = sorted(map(self.place, uids), reverse=True)
        for uid in uids:
            self.folder.messages[uid].flags.discard(b"\\Deleted")  # which other labels lack
            self.folder.remove(uid)
        for place in places:
            self.send(f"* {place} EXPUNGE")

    def do_idle(self):
        self.send("+ idling")
        if self.server.repeats_count:
            self.send(f"* {self.known[1]} EXISTS")
        while not select.select([self.connection], [], [], 0)[0]:
            now = self.folder.uidnext, len(self.folder.messages)
            if self.is_over():
                self.send("* BYE Session invalidated - AccessTokenExpired")
                raise ConnectionResetError
            if now != self.known and not self.server.silent:
                self.known = now
                self.send(f"* {now[1]} EXISTS")
            time.sleep(0.01)
        self.file.readline()


def _section(raw, name):
    if not name:
        return raw
    wanted = name.partition(b"(")[2].rstrip(b")").lower().split()
    fields = re.findall(rb"(?m)^\S.*\n(?:[ \t].*\n)*", raw.partition(b"\r\n\r\n")[0] + b"\r\n")
    return b"".join(it for it in fields if it.partition(b":")[0].lower() in wanted) + b"\r\n"
