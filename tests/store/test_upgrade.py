"""A data folder and a backup that commit 57200dc wrote open whole. Never regenerate them.

Beside them the archive holds the generated mail that went in, and what `history --json` and
`stats --json` printed then. It has purged mail, a stranger's mail, a message longer than that
release read, magnets, imported words, hidden labels, and a merged and a deleted bucket.
"""

import json
import tarfile
from pathlib import Path

import pytest

from popfilter.config import Settings
from popfilter.service.admin import upkeep
from popfilter.service.admin.backup import restore
from popfilter.service.home import open_home
from popfilter.service.reports import history
from popfilter.service.services import open_services
from popfilter.service.teaching import buckets, labelling
from popfilter.store.database import check
from tests.support.command import Popfilter
from tests.support.letters import INBOX, SPAM, deliver, ham, mail, spam, teach


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).with_name("released-57200dc.tar.xz")) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            path = tmp_path / member.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    return json.loads((tmp_path / "expected.json").read_bytes())


@pytest.fixture(params=["data folder", "backup", "snapshot"])
async def upgraded(request, released, tmp_path):
    folder = tmp_path / "data"
    if request.param == "snapshot":
        (folder / "popfilter.db").unlink()
    elif request.param == "backup":
        folder = tmp_path / "new"
        async with open_home(Settings(folder)) as home:
            await restore(home, tmp_path / "popfilter.backup")
    async with open_services(Settings(folder), "http://127.0.0.1") as services:
        yield services
        await upkeep.tidy(services.home)
    await check(folder)
    assert not list(folder.glob("damaged-*"))


def test_the_history_and_the_counters_read_as_they_did(released, tmp_path):
    def picked(found, keys):
        return {key: found[key] for key in keys.split()}

    popfilter = Popfilter(tmp_path / "data")
    keys = "id account from subject verdict bucket score method"
    assert [picked(row, keys) for row in popfilter.json("history")] == [
        picked(row, keys) for row in released["history"]
    ]
    keys = "messages corrections unsure spam spam_hit ham ham_struck by_magnet batting_average"
    assert picked(popfilter.json("stats")[0], keys) == picked(released["stats"], keys)


async def test_what_was_taught_is_in_effect(upgraded, released):
    home = upgraded.home
    among, sizes = await buckets.current(home), await buckets.sizes(home)
    assert {among[n].name: size.examples for n, size in sizes.items()} == released["examples"]
    assert (sizes[SPAM].imported_words, among[SPAM].subject_tag) == (2, True)
    assert home.settings.current.classifier.spam_cutoff == 0.7
    assert (await history.find(home, history.Filter(text="chess"), 9))[1] == 3
    found = await deliver(upgraded, [ham(900), spam(900), mail("Summer sale")])
    assert [(it.verdict.name, it.verdict.method) for it in found] == [
        ("inbox", "engine"),
        ("spam", "engine"),
        ("spam", "magnet"),
    ]
    (booking,) = (row["id"] for row in released["history"] if row["subject"] == "Your booking")
    await labelling.undo_latest(home, [booking])
    assert (await history.message(home, booking))[0].bucket == "spam"


async def test_mail_that_comes_again_is_known(upgraded, released):
    again = await deliver(upgraded, [text.encode() for text in released["delivered"]])
    assert [it.id for it in reversed(again)] == [row["id"] for row in released["history"][1:]]
    for bucket_id, name in ((INBOX, "inbox"), (SPAM, "spam")):
        trained = [text.encode() for text in released["trained"][name]]
        assert (await teach(upgraded.home, bucket_id, trained)).learned == 0
