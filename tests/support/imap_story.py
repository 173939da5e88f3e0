"""Random doings in an IMAP mailbox, and what must then be true, whatever befell the sorter."""

from collections import defaultdict
from random import Random

from popfilter.service.teaching import buckets, labelling
from tests.support.imap_user import ANSWERED, DELETED, FLAGGED, SEEN
from tests.support.letters import ham, spam
from tests.support.sorting import corrections, query, subject

BUCKETS = {"INBOX": "inbox", "Junk": "spam", "Lists": "lists"}


class Story:
    """The account maps the folders of BUCKETS, and has had its first pass."""

    def __init__(self, home, user, seed):
        self.home, self.user, self.random = home, user, Random(seed)
        self.log = []
        self.flags = {raw: flags for found in user.contents().values() for raw, flags in found}
        self.seen = set(self.flags)  # by a pass that ended
        self.placed = {}  # the folder in which the user last put each
        self.chosen = defaultdict(set)  # every bucket that the user has implied, by subject
        self.spared = set()  # what the sorter has cause to leave unfiled
        self.twice = set()  # of two copies that a cut left, one went to a folder with no bucket
        self.arrived = []
        user.client.create_folder("Family")

    def note(self, *event):
        self.log.append(" ".join(subject(it) if isinstance(it, bytes) else str(it) for it in event))

    def copies(self):
        found = defaultdict(list)
        for folder, messages in self.user.contents().items():
            for raw, flags in messages:
                if DELETED not in flags:
                    found[raw].append(folder)
        return found

    def pick(self):
        """Mostly recent mail, which is what the sorter may be in the middle of moving."""
        copies = self.copies()
        recent = [it for it in self.arrived[-4:] if it in copies]
        message = self.random.choice(recent if recent and self.random.random() < 0.8 else [*copies])
        return message, self.random.choice(copies[message]), len(copies[message]) > 1

    async def happen(self):
        events = [self.arrive] * 6 + [self.move] * 5 + [self.label] * 2
        events += [self.flag, self.flag, self.delete, self.renumber, self.rename_or_delete]
        await self.random.choice(events)()

    async def arrive(self):
        message = self.random.choice([ham, spam, spam])(len(self.arrived))
        if self.random.random() < 0.2:
            message = message.replace(b"Message-ID", b"X-Other")
        folder = self.random.choice(["INBOX"] * 5 + ["Junk"] * ("Junk" in self.user.folders()))
        self._deliver(message, folder)

    def arrive_junk(self):
        self._deliver(spam(len(self.arrived)), "INBOX")

    def _deliver(self, message, folder):
        self.note("arrive", message, folder)
        self.user.deliver([message], folder)
        self.flags[message] = set()
        self.arrived.append(message)
        if folder != "INBOX":
            self.placed[message] = folder

    async def move(self):
        message, source, doubled = self.pick()
        others = [it for it in self.user.folders() if it not in (source, "Sent")]
        target = self.random.choice(others)
        if doubled and target not in BUCKETS:
            self.twice.add(message)
        self.note("move", message, source, target)
        if self.random.random() < 0.3:
            self.user.copy(message, source, target)
            self.user.delete(message, source)
        else:
            self.user.move(message, source, target)
        self.chosen[subject(message)].add(BUCKETS.get(target, "inbox"))
        self.spared.add(message)
        self.placed[message] = target
        # Nothing tells unread mail that we never saw from new mail, and two copies mean two things.
        if doubled or (target == "INBOX" and message not in self.seen):
            del self.placed[message]

    async def label(self):
        message, _, _ = self.pick()
        found = await query(
            self.home, "SELECT id FROM messages WHERE subject = ?", subject(message)
        )
        if found:
            bucket = await buckets.require_named(self.home, self.random.choice([*BUCKETS.values()]))
            undone = self.random.random() < 0.3
            self.note("label", message, bucket.name, "and undo" * undone)
            change = await labelling.label(self.home, found[0], bucket.id)
            if undone:
                await labelling.undo(self.home, change.positions)
            else:
                self.chosen[subject(message)].add(bucket.name)
                self.placed.pop(message, None)
                self.spared.add(message)

    async def flag(self):
        message, folder, _ = self.pick()
        flag = self.random.choice([SEEN, FLAGGED, ANSWERED])
        self.note("flag", message, folder, flag.decode())
        self.user.flag(message, folder, flag)
        self.flags[message] = self.flags[message] | {flag}
        self.spared.add(message)

    async def delete(self):
        message, folder, doubled = self.pick()
        if not doubled:
            self.note("delete", message, folder)
            self.user.delete(message, folder)
            del self.flags[message]

    async def renumber(self):
        folder = self.random.choice([it for it in BUCKETS if it in self.user.folders()])
        self.note("renumber", folder)
        self.user.renumber(folder)

    async def rename_or_delete(self):
        folder, new = self.random.choice(["Junk", "Lists"]), f"Kept{len(self.log)}"
        if folder not in self.user.folders():
            return
        inside = {raw: places for raw, places in self.copies().items() if folder in places}
        self.spared |= inside.keys()
        if self.random.random() < 0.5 or any(len(places) > 1 for places in inside.values()):
            self.note("rename", folder, new)
            self.user.rename(folder, new)
            for about in self.chosen.keys() & set(map(subject, inside)):
                self.chosen[about].add("inbox")  # a rescue that is found in a folder with no bucket
            self.twice |= {raw for raw, places in inside.items() if len(places) > 1}
            self.placed |= {raw: new for raw, places in inside.items() if len(places) == 1}
        else:
            self.note("delete folder", folder)
            self.user.delete_folder(folder)
            for raw in inside:
                del self.flags[raw]

    def note_pass(self):
        self.seen |= {raw for raw, places in self.copies().items() if set(places) & set(BUCKETS)}

    def note_unanswered_move(self):
        """If it was not made, and other mail then passes through its target, it may be given up."""
        self.spared |= {raw for raw, places in self.copies().items() if places == ["INBOX"]}

    async def check(self):
        """After passes that nothing has disturbed."""
        story, copies, found = "\n".join(self.log), self.copies(), defaultdict(list)
        for messages in self.user.contents().values():
            for raw, flags in messages:
                found[raw] += [flags] * (DELETED not in flags)
        for message in {*found, *self.flags}:
            wanted = [self.flags[message]] if message in self.flags else []
            if message in self.twice and found[message]:
                found[message] = [set().union(*found[message])]
            assert found[message] == wanted, f"{subject(message)} in {copies[message]}\n{story}"
        for message, folder in self.placed.items():
            assert copies[message] in ([], [folder]), (
                f"{subject(message)} in {copies[message]}\n{story}"
            )
        for about, bucket in await corrections(self.home):
            assert bucket in self.chosen[about], f"{about} is labelled {bucket}\n{story}"
        judged = await query(self.home, "SELECT subject, verdict FROM messages")
        assert len(judged) == len(dict(judged)), story
        return [
            (subject(it), copies[it], dict(judged).get(subject(it)))
            for it in self.arrived
            if copies[it] and it not in self.spared and it not in self.placed
        ]
