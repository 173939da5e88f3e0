"""A logged-in IMAP session. Messages are named by UID alone, and read without marking them.

It has no bare EXPUNGE and no CLOSE, which would destroy what another client flagged as deleted.
"""

import asyncio
import contextlib
import heapq
import re
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from popfilter.remote.errors import ServerError
from popfilter.remote.imap.connection import (
    CommandRefusedError,
    ImapConnection,
    NotImapError,
    Reply,
    quoted,
)
from popfilter.remote.imap.fetched import FACTS, Fetched, parse_fetched
from popfilter.remote.imap.folders import (
    INBOX,
    FolderState,
    ServerFolder,
    encoded,
    listed_folders,
)
from popfilter.remote.imap.responses import Response
from popfilter.remote.imap.uids import parse_uids, uid_sets

_STATE_ITEMS = ("UIDVALIDITY", "UIDNEXT", "MESSAGES", "HIGHESTMODSEQ")
_ALL = re.compile(rb"\bALL ([\d:,]+)", re.IGNORECASE)
_PROBES = 3  # messages, since one of them may be unreadable too


class NewPlace(Struct, frozen=True):
    uidvalidity: int
    uid: int


class ImapSession:
    def __init__(self, connection: ImapConnection, capabilities: frozenset[str]) -> None:
        self.capabilities = capabilities
        self.folders: dict[str, ServerFolder] = {}  # as last listed
        self.selected: str | None = None
        self._connection = connection
        self._delimiter = "/"
        self._opened_as = FolderState(0, 0, 0)  # the selected folder
        self._writable = False

    @property
    def can_move(self) -> bool:
        return bool({"MOVE", "UIDPLUS"} & self.capabilities)

    @property
    def moves_by_copying(self) -> bool:
        return "MOVE" not in self.capabilities

    @property
    def is_gmail(self) -> bool:
        return "X-GM-EXT-1" in self.capabilities

    @property
    def has_modseq(self) -> bool:
        return bool({"CONDSTORE", "QRESYNC"} & self.capabilities)

    def close(self) -> None:
        self._connection.send(b"LOGOUT")
        self._connection.stream.close()

    async def list_folders(self) -> dict[str, ServerFolder]:
        extended = {"SPECIAL-USE", "LIST-EXTENDED"} <= self.capabilities
        command = b'LIST "" "*"' + b" RETURN (SPECIAL-USE)" * extended
        reply = await self._connection.ask(command, "list the folders")
        entries = [response.values() for response in reply.all("LIST")]
        with self._parsing():
            self.folders = listed_folders(entries)
            self._delimiter = next((it[1].decode("latin-1") for it in entries if it[1]), "/")
        return self.folders

    async def create(self, path: str) -> None:
        """`path` has "/" between its levels. The server's own prefix and separator are put in."""
        name = encoded(path.replace("/", self._delimiter))
        if "NAMESPACE" in self.capabilities:
            reply = await self._connection.ask(b"NAMESPACE", "say where folders go")
            with self._parsing():
                personal = reply.all("NAMESPACE")[0].values()[0]
                prefix = personal[0][0] if personal else b""
            name = name if name.upper().startswith(prefix.upper()) else prefix + name
        await self._connection.ask(b"CREATE " + quoted(name), f"create the folder {path}")
        # Most mail clients show only the folders that are subscribed.
        await self._connection.replies([b"SUBSCRIBE " + quoted(name)])
        await self.list_folders()

    async def states(self, names: Iterable[str]) -> dict[str, FolderState]:
        """Leaves out a folder that the server refuses, and the selected one (RFC 3501, 6.3.10)."""
        by_wire_name = {self.folders[n].wire_name: n for n in names if n != self.selected}
        items = " ".join(_STATE_ITEMS[: 4 if self.has_modseq else 3]).encode()
        commands = [b"STATUS %b (%b)" % (quoted(name), items) for name in by_wire_name]
        states = {}
        for reply in await self._connection.replies(commands):
            for response in reply.all("STATUS"):
                with self._parsing():
                    atom, pairs = response.values()
                    found = dict(zip(map(bytes.upper, pairs[::2]), pairs[1::2], strict=True))
                    state = FolderState(*(int(found.get(it.encode(), 0)) for it in _STATE_ITEMS))
                if name := by_wire_name.get(atom or b"NIL"):
                    states[name] = state
        return states

    async def select(self, name: str, *, writable: bool = False) -> FolderState:
        self.selected = None
        verb = b"SELECT" if writable else b"EXAMINE"
        command = b"%b %b%b" % (verb, self._named(name), b" (CONDSTORE)" * self.has_modseq)
        reply = await self._connection.ask(command, f"open the folder {name}")
        self.selected = name
        if writable and self._keeps_its_mail(reply):
            raise CommandRefusedError(f"The folder {name} is read-only, so no mail can leave it.")
        with self._parsing():
            uidnext, modseq = (
                int([b"0", *reply.codes(code)][-1]) for code in ("UIDNEXT", "HIGHESTMODSEQ")
            )
            uidvalidity, count = int(reply.codes("UIDVALIDITY")[-1]), reply.all("EXISTS")[-1].number
        self._opened_as = FolderState(uidvalidity, uidnext, count, modseq if self.has_modseq else 0)
        self._writable = writable
        return self._opened_as

    async def has_open(self, name: str, uidvalidity: int | None) -> bool:
        """Opens the folder unless it is open. False if its UIDs are not those that we know."""
        if name != self.selected:
            await self.select(name)
        return self._opened_as.uidvalidity == uidvalidity

    async def search(self, *criteria: str) -> list[set[int]]:
        """The UIDs for each. Mind that "UID n:*" always holds the last message, even below n."""
        compact = b"RETURN (ALL) " * ("ESEARCH" in self.capabilities)
        commands = [b"UID SEARCH %b%b" % (compact, it.encode()) for it in criteria]
        if compact:
            replies = await self._connection.replies(commands)
        else:  # a plain result does not say which command it answers, so they take turns
            replies = [(await self._connection.replies([it]))[0] for it in commands]
        data = [response for reply in replies for response in reply.data]
        results = []
        for reply in replies:
            self._connection.accepted(reply, f"search the folder {self.selected}")
            tag = b'"%b"' % reply.status.tag
            texts = [it.text.partition(b"(")[0] for it in reply.all("SEARCH")]
            for response in data:
                if response.kind == "ESEARCH" and tag in response.text:
                    texts += _ALL.findall(response.text)
            with self._parsing():
                results.append(set(parse_uids(b" ".join(texts))))
        return results

    async def fetch(self, uids: Iterable[int], section: str = "") -> AsyncIterator[Fetched]:
        """Leaves out what has gone, or what the server cannot read. The caller takes them all.

        `section` is what follows BODY.PEEK, like "[]<0.1000>".
        """
        wanted = set(uids)
        try:
            async for message in self._fetch(wanted, section):
                yield message
        except CommandRefusedError:
            # If other mail comes, the fault is in these, and waiting for them would never end.
            if not (await self._sends_other(wanted, section) or await self._sends_inbox(section)):
                raise
            with contextlib.suppress(CommandRefusedError):  # the trouble may just have passed
                async for message in self._fetch(wanted, section):
                    yield message

    async def _sends_other(self, uids: set[int], section: str) -> bool:
        others = heapq.nsmallest(_PROBES, (await self.search("UNDELETED"))[0] - uids)
        return bool([it.uid async for it in self._fetch(others, section)])

    async def _sends_inbox(self, section: str) -> bool:
        """It then opens the selected folder again. False if that has been renumbered meanwhile."""
        name, writable, before = self.selected or INBOX, self._writable, self._opened_as
        if name == INBOX:
            return False
        await self.select(INBOX)
        sends = await self._sends_other(set(), section)
        again = await self.select(name, writable=writable)
        return sends and again.uidvalidity == before.uidvalidity

    async def _fetch(self, uids: Iterable[int], section: str) -> AsyncIterator[Fetched]:
        """Raises a refusal only if no message came."""
        waiting, refusal = set(uids), None
        asked = len(waiting)
        items = b" ".join(FACTS) + b" X-GM-MSGID" * self.is_gmail
        items += f" BODY.PEEK{section}".encode() if section else b""
        commands = [b"UID FETCH %b (%b)" % (it, items) for it in uid_sets(waiting)]
        gathered: dict[int, dict[bytes, Any]] = {}
        async for response in self._connection.each(commands):
            if response.tag != b"*" and response.kind != "OK":
                refusal = response
            elif response.kind == "EXPUNGE":
                gathered.clear()  # the sequence numbers have changed
            elif response.kind == "FETCH":
                # One message's items may come in several responses, among news of others' flags.
                message = None
                with contextlib.suppress(NotImapError), self._parsing():
                    found = gathered.setdefault(response.number, {})
                    found |= _items(response)
                    message = parse_fetched(found, with_content=bool(section))
                if message:
                    del gathered[response.number]
                    if message.uid in waiting:
                        waiting.remove(message.uid)
                        yield message
        if refusal and len(waiting) == asked:
            self._connection.accepted(Reply(refusal, []), f"send mail from {self.selected}")

    async def transfer(self, uids: Collection[int], target: str) -> dict[int, NewPlace]:
        """One MOVE, or else one COPY, of a few hundred at most. Gives what the server reports.

        A refused COPY has copied nothing, but a refused MOVE may have moved some (RFC 6851, 3.3).
        """
        verb = b"COPY" if self.moves_by_copying else b"MOVE"
        command = b"UID %b %b %b" % (verb, b",".join(uid_sets(uids)), self._named(target))
        reply = await self._connection.ask(command, f"move mail to {target}")
        with self._parsing():
            return {uid: place for uid, place in _new_places(reply) if uid in uids}

    async def add_flags(self, uid: int, flags: Iterable[bytes]) -> None:
        """Only ever those that the user gave to another copy, which is about to be removed."""
        command = b"UID STORE %d +FLAGS.SILENT (%b)" % (uid, b" ".join(flags))
        await self._connection.ask(command, f"keep a message's flags in {self.selected}")

    async def remove(self, uids: Collection[int]) -> set[int]:
        """Only ever for a message that has a copy. Gives those that were still there."""
        flagged, what = set(), f"take a moved message out of {self.selected}"
        for uid_set in uid_sets(uids):
            reply = await self._connection.ask(b"UID STORE %b +FLAGS (\\Deleted)" % uid_set, what)
            await self._connection.ask(b"UID EXPUNGE " + uid_set, what)
            with self._parsing():
                flagged |= {int(_items(it).get(b"UID", 0)) for it in reply.all("FETCH")}
        return {uid for uid in uids if uid in flagged}

    async def idle(self, wake: asyncio.Event, seconds: float) -> bool:
        """Waits for `wake`, or for mail to come or go in the selected folder. False if neither."""
        connection = self._connection
        (tag,), news = connection.send(b"IDLE"), False
        while (response := await connection.receive()).tag != b"+":
            if response.tag == tag:
                self.capabilities -= {"IDLE"}
                return True
            news |= self._is_news(response)
        if not news:
            waits = [asyncio.create_task(self._news()), asyncio.create_task(wake.wait())]
            try:
                done, _ = await asyncio.wait(waits, timeout=seconds, return_when="FIRST_COMPLETED")
            finally:
                for task in waits:
                    task.cancel()
                outcomes = await asyncio.gather(*waits, return_exceptions=True)
            if isinstance(outcomes[0], Exception):
                raise outcomes[0]
            news = bool(done)
        connection.stream.write(b"DONE\r\n")
        while (await connection.receive()).tag != tag:
            pass
        return news

    async def _news(self) -> None:
        while not self._is_news(response := await self._connection.receive(timed=False)):
            if response.tag != b"*":
                raise ServerError(f"{self._connection.host} stopped watching for new mail.")

    def _is_news(self, response: Response) -> bool:
        """A server may repeat the count at any time, for instance to keep the connection alive."""
        if response.kind == "EXISTS":
            return response.number != self._opened_as.count
        deleted = response.kind == "FETCH" and b"\\deleted" in response.text.lower()
        return deleted or response.kind == "EXPUNGE"

    def _named(self, name: str) -> bytes:
        return quoted(self.folders[name].wire_name if name in self.folders else encoded(name))

    def _keeps_its_mail(self, selected: Reply) -> bool:
        """A copy from such a folder would double the message."""
        permanent = b" ".join(selected.codes("PERMANENTFLAGS")).lower() or b"\\deleted"
        undeletable = self.moves_by_copying and b"\\deleted" not in permanent
        return undeletable or bool(selected.codes("READ-ONLY"))

    @contextlib.contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, LookupError, AttributeError):
            raise NotImapError(self._connection.host) from None


def _items(response: Response) -> dict[bytes, Any]:
    pairs: Sequence[Any] = response.values()[0]
    return dict(zip(map(bytes.upper, pairs[::2]), pairs[1::2], strict=True))


def _new_places(reply: Reply) -> Iterator[tuple[int, NewPlace]]:
    for arguments in reply.codes("COPYUID"):
        uidvalidity, *sets = arguments.split()
        old, new = (parse_uids(it) for it in sets) if len(sets) == 2 else ([], [])
        if len(old) == len(new):
            yield from zip(old, (NewPlace(int(uidvalidity), uid) for uid in new), strict=True)
