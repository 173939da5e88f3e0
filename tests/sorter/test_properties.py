"""Whatever happens, in whatever order: no message is lost, doubled or fought over."""

import os
import re

import pytest

from popfilter.models import PopfilterError
from tests.support.imap_server import ImapServer
from tests.support.imap_story import BUCKETS, Story
from tests.support.sorting import sort

SEEDS = range(*map(int, os.environ.get("IMAP_SEEDS", "0:3").split(":")))
KINDS = ["whole", "no-move", "scripted MOVE", "scripted UIDPLUS", "scripted UIDPLUS CONDSTORE"]
CUTS = [b"", b"", b"UID (MOVE|COPY)", b"UID (MOVE|COPY)", b"UID (MOVE|STORE)", b"UID EXPUNGE"]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
async def test_any_story_ends_well(home, server, user, link, kind, seed):
    home.settings.update({("accounts", "home", "folders", "spam"): "Junk"})
    story = Story(home, user, f"{kind} {seed}")
    random = story.random
    for _ in range(12):
        for _ in range(random.randint(1, 4)):
            await story.happen()
        if isinstance(server, ImapServer):
            server.full = random.random() < 0.15
        if random.random() < 0.6:
            pattern, done = random.choice(CUTS), random.random() < 0.7
            link.cut(pattern or b".", done=done, skip=0 if pattern else random.randrange(25))
        try:
            story.note("pass:", (await sort(home)).summary())
            story.note_pass()
        except PopfilterError as error:
            story.note("pass failed:", error, "" if link.armed else link.last_cut)
            if re.search("COPY|MOVE", story.log[-1]):
                story.note_unanswered_move()
        link.cut(None)
    server.full = False
    await sort(home)
    assert (await sort(home)).summary() == ""
    for about, folders, verdict in await story.check():
        wanted = next((name for name, it in BUCKETS.items() if it == verdict), "INBOX")
        assert (folders, bool(verdict)) == ([wanted], True), "\n".join([about, *story.log])
