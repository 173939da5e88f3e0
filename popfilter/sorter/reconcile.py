"""Explains what the scans found: new mail, our own moves, and the user's. It does no I/O."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from popfilter.remote.imap.fetched import DELETED
from popfilter.service.sorting.folder_map import FolderMap
from popfilter.sorter.scan import Appearance, Look, Scan
from popfilter.store.imap_folders import DISTRUSTED
from popfilter.store.imap_messages import Task, TrackedMessage

MASS_MOVE = 200  # so many at once are a migration or a tidying, and no corrections
_DISORDER = 600  # seconds by which new mail may seem older than mail that came before it


@dataclass(frozen=True)
class Double:
    """What a move by copying has left when it was cut short."""

    surplus: Appearance
    kept: Appearance


@dataclass
class Outcome:
    changed: list[TrackedMessage] = field(default_factory=list)
    merged: list[TrackedMessage] = field(default_factory=list)  # rows that are no longer needed
    doubles: list[Double] = field(default_factory=list)
    unusable: list[int] = field(default_factory=list)  # history rows that were not left alone


class Reconciler:
    def __init__(
        self, folder_map: FolderMap, scans: Mapping[int, Scan], now: float, *, by_copying: bool
    ) -> None:
        self._map = folder_map
        self._scans = scans
        self._now = now
        self._by_copying = by_copying
        self._outcome = Outcome()
        self._vanished: dict[TrackedMessage, int] = {}  # in this pass, with the UID that it had
        self._corrected: list[TrackedMessage] = []
        self._new = self._new_in_inbox()

    def run(self, known: Iterable[TrackedMessage], recent_user_moves: int) -> Outcome:
        """`known` are all rows with the identity of a message that went, came or is in flight."""
        groups: defaultdict[object, tuple[list[TrackedMessage], list[Appearance]]]
        groups = defaultdict(lambda: ([], []))
        for message in known:
            groups[message.identity or object()][0].append(message)
        # The inbox comes last, so that what a server's rule put in two places is not new there.
        for scan in sorted(self._scans.values(), key=lambda it: it.folder.id == self._map.inbox_id):
            for appearance in scan.appeared:
                groups[appearance.identity or object()][1].append(appearance)
        for messages, appeared in groups.values():
            self._explain(messages, appeared)
        if len(self._corrected) + recent_user_moves >= MASS_MOVE:
            for message in self._corrected:
                self._lose_track(message)
                message.task = None
        self._doubt_migration()
        return self._outcome

    def _explain(self, messages: list[TrackedMessage], appeared: list[Appearance]) -> None:
        """The copies of one message, as they were known and as they have now appeared."""
        for message in messages:
            scan = self._scans.get(message.folder_id)
            if scan and message.uid in scan.gone:
                self._vanish(message)
        self._renumber(messages, appeared)
        for message in messages:
            if message.in_flight and (self._is_present(message) or message in self._vanished):
                self._settle_our_move(message, appeared)
        for appearance in appeared:
            if absent := self._likeliest(messages, appearance):
                self._moved(absent, appearance)
            elif self._is_watched(appearance.folder_id):
                messages.append(self._first_sight(appearance, messages))
        for message in [it for it in messages if it.uid is None and it in self._vanished]:
            self._left(message, messages)
        self._outcome.changed += messages

    def _vanish(self, message: TrackedMessage) -> None:
        self._vanished[message], message.uid = message.uid or 0, None

    def _renumber(self, messages: list[TrackedMessage], appeared: list[Appearance]) -> None:
        """In a folder whose UIDs mean nothing now, a message that is still there has not moved."""
        for message in sorted(messages, key=lambda it: it.in_flight):
            look = self._look(message.folder_id)
            here = [it for it in appeared if it.folder_id == message.folder_id]
            if message in self._vanished and look is not Look.USUAL and here:
                same = min(here, key=lambda it: it.arrived != message.arrived)
                appeared.remove(same)
                del self._vanished[message]
                message.uid, message.arrived = same.uid, same.arrived
                self._scans[message.folder_id].flags[same.uid] = same.flags
                if look is Look.FIRST:
                    message.task = self._learning(message.folder_id)

    def _settle_our_move(self, message: TrackedMessage, appeared: list[Appearance]) -> None:
        """We sent a move, or were about to, and never saw how it ended."""
        target_id = message.target_id or 0
        target = self._scans.get(target_id)
        # The user may have moved it on already. A UID that the target has used up shows that.
        arrived = any(it.folder_id == target_id for it in appeared)
        arrived |= bool(target and target.passed_unseen)
        unknown = self._look(target_id) is not Look.USUAL
        if arrived or (unknown and self._by_copying):
            self._remove_second_copy(message, appeared)
        ours = next((it for it in appeared if it.folder_id == target_id), None)
        if message.uid:
            message.in_flight = False
            renumbered = self._look(message.folder_id) is not Look.USUAL
            if ours or (arrived and (self._by_copying or renumbered)):
                self._lose_track(message)  # a second try might double it, or undo the user's move
                message.target_id = None
        elif ours:
            appeared.remove(ours)
            self._place(message, ours)
        elif arrived:
            message.folder_id, message.in_flight = target_id, False

    def _remove_second_copy(self, message: TrackedMessage, appeared: list[Appearance]) -> None:
        """Of two copies, the one stays that the user has moved or flagged, or else the new one."""
        scan, target_id = self._scans[message.folder_id], message.target_id
        uid = message.uid or self._vanished[message]
        copies = [it for it in appeared if (it.arrived, it.size) == (message.arrived, message.size)]
        if not self._by_copying:  # a MOVE leaves two only if the server itself was cut short
            copies = [it for it in copies if it.folder_id == target_id][:1]
        flags = scan.flags.get(uid, frozenset()) - {DELETED}
        original = Appearance(message.folder_id, uid, flags=flags)
        if copies and uid in scan.deleted:
            self._outcome.doubles.append(Double(original, copies[0]))
            return
        # What a folder with no bucket shows may be no copy, but a view of the one that would go.
        if not all(self._is_watched(it.folder_id) for it in copies):
            copies = [it for it in copies if self._is_watched(it.folder_id)]
            self._lose_track(message)
        copies += [original] * bool(message.uid)
        copies.sort(
            key=lambda it: (
                it is not original and it.folder_id != target_id,
                len(it.flags),
                it is not original,
            )
        )
        if len(copies) < 2:
            return
        self._outcome.doubles.append(Double(copies[0], copies[-1]))
        if copies[0] is original:
            self._vanish(message)
        else:
            appeared.remove(copies[0])

    def _likeliest(
        self, messages: list[TrackedMessage], appearance: Appearance
    ) -> TrackedMessage | None:
        """A move keeps the date of arrival, except by a client that uploads the message anew."""
        absent = [
            it
            for it in messages
            if not self._is_present(it)
            and (it.arrived == appearance.arrived or it in self._vanished)
        ]
        return min(
            absent,
            key=lambda it: (
                it.arrived != appearance.arrived,
                it not in self._vanished,
                it.folder_id != appearance.folder_id,
            ),
            default=None,
        )

    def _moved(self, message: TrackedMessage, appearance: Appearance) -> None:
        source, destination = message.folder_id, appearance.folder_id
        ours = message.in_flight and message.target_id == destination
        self._place(message, appearance)
        message.cleaned_up, message.moved_by_user = False, source != destination
        if message.label_position == 0 and source != destination:
            message.unlabelled_folder_id = source
        message.label_position = message.latest_label  # the user's move outranks a waiting label
        if not ours and self._is_correction(source, destination):
            message.task = Task.CORRECT
            self._corrected.append(message)
        elif self._look(destination) is Look.FIRST:
            self._lose_track(message)
            message.task = self._learning(destination)
        elif source != destination or message.task is Task.JUDGE:
            self._lose_track(message)
            message.task = None

    def _place(self, message: TrackedMessage, appearance: Appearance) -> None:
        message.folder_id, message.uid = appearance.folder_id, appearance.uid
        message.arrived, message.size = appearance.arrived, appearance.size
        message.target_id, message.in_flight, message.is_copy = None, False, False
        message.since = self._now

    def _is_correction(self, source: int, destination: int) -> bool:
        before, after = self._look(source), self._look(destination)
        renamed = before is Look.MISSING or Look.USUAL not in (before, after)
        if renamed or after in (Look.FIRST, Look.DISTRUSTED) or not self._map.teaches(destination):
            return False
        if not self._is_watched(destination):
            return before is Look.USUAL and self._map.is_junk(source)
        return self._map.bucket_of(source) != self._map.bucket_of(destination)

    def _first_sight(self, appearance: Appearance, known: list[TrackedMessage]) -> TrackedMessage:
        folder_id, look = appearance.folder_id, self._look(appearance.folder_id)
        message = TrackedMessage(None, folder_id, appearance.uid, appearance.identity)
        self._place(message, appearance)
        twins = [it for it in known if self._is_present(it) and it.folder_id != folder_id]
        # Some clients move by copying first. It becomes a move if the original then goes.
        message.is_copy = bool(twins) and look is Look.USUAL
        if appearance.identity is None or any(it.arrived == appearance.arrived for it in twins):
            return message
        if appearance in self._new:
            message.task = Task.JUDGE
        elif look is Look.FIRST or (look is Look.USUAL and folder_id != self._map.inbox_id):
            message.task = None if twins else self._learning(folder_id)
        return message

    def _left(self, message: TrackedMessage, messages: list[TrackedMessage]) -> None:
        copy = next((it for it in messages if it.is_copy and self._is_present(it)), None)
        if copy and not message.is_copy:
            messages.remove(copy)
            self._outcome.merged.append(copy)
            there = Appearance(copy.folder_id, copy.uid or 0, None, copy.arrived, copy.size)
            self._moved(message, there)
            return
        if not self._map.is_junk(message.folder_id):
            self._lose_track(message)
        if not (message.task is Task.CORRECT and message.message_id):
            message.task = None
        message.target_id = message.target_id if message.in_flight else None
        message.since = self._now

    def _lose_track(self, message: TrackedMessage) -> None:
        """It did not stay where its verdict put it, so it is no mail that was left alone."""
        if message.message_id and message.task not in (None, Task.LEARN):
            self._outcome.unusable.append(message.message_id)

    def _new_in_inbox(self) -> set[Appearance]:
        """Mail that the user brings back from elsewhere has a new UID too, but an old date."""
        inbox = self._scans.get(self._map.inbox_id)
        if inbox is None or inbox.look not in (Look.USUAL, Look.RENUMBERED):
            return set()
        newest = max(folder.newest for folder in self._map.watched)
        # What has passed through Junk unseen may be a rescue, so then the order must be exact.
        rescues = any(it.passed_unseen for n, it in self._scans.items() if self._map.is_junk(n))
        slack = 0 if rescues or inbox.look is Look.RENUMBERED else _DISORDER
        new = set()
        for appearance in inbox.appeared:
            if appearance.uid >= inbox.first_new_uid and appearance.arrived >= newest - slack:
                new.add(appearance)
                newest = max(newest, min(appearance.arrived, int(self._now))) if rescues else newest
        return new

    def _doubt_migration(self) -> None:
        """If a renumbered inbox has lost hundreds, its unknown mail may be those, rewritten."""
        inbox_id = self._map.inbox_id
        lost = sum(it.uid is None and it.folder_id == inbox_id for it in self._vanished)
        if self._look(inbox_id) is Look.RENUMBERED and lost >= MASS_MOVE:
            for message in self._outcome.changed:
                message.task = None if message.task is Task.JUDGE else message.task

    def _learning(self, folder_id: int) -> Task | None:
        return Task.LEARN if self._map.teaches(folder_id) else None

    def _look(self, folder_id: int) -> Look:
        if folder_id in self._scans:
            return self._scans[folder_id].look
        still_missing = self._map.folders[folder_id].uidvalidity == DISTRUSTED
        return Look.DISTRUSTED if still_missing else Look.USUAL

    def _is_watched(self, folder_id: int) -> bool:
        return self._map.folders[folder_id].bucket_id is not None

    def _is_present(self, message: TrackedMessage) -> bool:
        return message.uid is not None and self._is_watched(message.folder_id)
