"""Kills the sorter in the middle of its work, while the user goes on with their mail."""

import subprocess
import threading

from popfilter.config import Settings
from popfilter.service.home import open_home
from tests.support.command import Popfilter
from tests.support.imap_story import Story
from tests.support.imap_user import CuttableLink, ImapUser
from tests.support.sorting import configure, fill, sort

# Commands at which the fuse is lit. Any is reached in a pass that has junk to move.
_MOMENTS = [b"UID (MOVE|COPY)", b"UID (MOVE|COPY)", b"UID (MOVE|STORE)", b"UID FETCH", b"SELECT"]


async def kill_sorter(dovecot, folder, seed, kills):
    """`sort` and `serve` take turns. Everything is checked after each second kill, and the last."""
    popfilter = Popfilter(folder)
    with ImapUser(dovecot) as user, CuttableLink(dovecot.imap_port) as link:
        async with open_home(Settings(folder)) as home:
            fill(user)
            configure(home.settings, user, port=link.port, folders={"lists": "Lists"})
            await sort(home)
            story, killed = Story(home, user, seed), 0
            while killed < kills:
                for _ in range(story.random.randint(1, 3)):
                    await story.happen()
                story.arrive_junk()
                command = ["serve", "--pop3-port", 0, "--web-port", 0] if killed % 2 else ["sort"]
                killed += _run_until_killed(popfilter, command, link, story)
                story.note_unanswered_move()
                if killed % 2 == 0 or killed == kills:
                    await sort(home)
                    story.note_pass()
                    await story.check()


def _run_until_killed(popfilter, command, link, story):
    """False if it ended first."""
    moment, delay = story.random.choice(_MOMENTS), story.random.expovariate(1 / 0.004)
    lit = threading.Event()
    link.cut(moment, instead=lit.set)
    with popfilter.start(*command, stderr=subprocess.DEVNULL) as process:
        for _ in range(300):
            if lit.wait(0.1) or process.poll() is not None:
                break
        threading.Event().wait(delay)
        killed = process.poll() is None and lit.is_set()
        process.kill()
    link.cut(None)
    story.note(command[0], "killed" if killed else "ended", f"{delay:.4f} s after", moment.decode())
    return killed
