import sqlite3
from contextlib import closing

import keyring
import pytest

from popfilter.config import Settings
from popfilter.mail.extract import extract
from popfilter.models import PopfilterError
from popfilter.service.accounts import secrets
from popfilter.service.admin import popfile
from popfilter.service.learning.learner import current_judge
from popfilter.service.learning.magnet_matching import MagnetMatcher
from popfilter.service.teaching import buckets, labelling, magnets
from popfilter.store import state
from tests.support.letters import deliver, ham, spam, stamp_of

TABLES = """
CREATE TABLE buckets (id INTEGER PRIMARY KEY, userid, name, pseudo);
INSERT INTO buckets VALUES (1, 1, 'unclassified', 1), (2, 1, 'personal', 0), (3, 1, 'junk', 0);
CREATE TABLE bucket_template (id INTEGER PRIMARY KEY, name, def);
INSERT INTO bucket_template VALUES (1, 'subject', '1'), (6, 'quarantine', '0'),
    (8, 'color', 'black');
CREATE TABLE bucket_params (id INTEGER PRIMARY KEY, bucketid, btid, val);
INSERT INTO bucket_params VALUES (1, 2, 1, '0'), (2, 3, 6, '1'), (3, 3, 8, 'red');
CREATE TABLE magnet_types (id INTEGER PRIMARY KEY, mtype);
INSERT INTO magnet_types VALUES (1, 'from'), (2, 'to'), (3, 'subject'), (4, 'cc');
CREATE TABLE magnets (id INTEGER PRIMARY KEY, bucketid, mtid, val);
INSERT INTO magnets VALUES (0, 0, 0, ''), (1, 2, 1, '@Family.example'), (2, 2, 1, 'Grandma'),
    (3, 3, 3, '[ADV]'), (4, 3, 2, 'undisclosed');
CREATE TABLE words (id INTEGER PRIMARY KEY, word);
CREATE TABLE matrix (wordid, bucketid, times);
CREATE TABLE history (id);
"""


@pytest.fixture
def folder(tmp_path):
    with closing(sqlite3.connect(tmp_path / "popfile.db")) as sql, sql:
        sql.executescript(TABLES)
        for bucket, make in ((2, ham), (3, spam)):
            texts = b" ".join(make(n).partition(b"\r\n\r\n")[2] for n in range(9))
            for word in sorted({*texts.split(), b"gr\xfc\xdfe%d" % bucket}):
                row = sql.execute("INSERT INTO words VALUES (NULL, CAST(? AS TEXT))", [word])
                sql.execute("INSERT INTO matrix VALUES (?, ?, 300)", [row.lastrowid, bucket])
    (tmp_path / "popfile.cfg").write_bytes(
        b"pop3_port 2110\r\npop3_separator #\r\nbayes_subject_mod_left {\r\n"
        b"bayes_subject_mod_right }\r\nbayes_subject_mod_pos -1\r\nhtml_port 8080\r\n"
        b"pop3_secure_server pop.example.com\r\nimap_enabled 1\r\n"
    )
    return tmp_path


async def bring(home, path):
    source = await popfile.read(path)
    return await popfile.bring(home, source, await popfile.likely_junk(home, source))


async def test_what_is_brought_changed_and_left(home, folder):
    before = (folder / "popfile.db").read_bytes()
    report = await bring(home, folder)
    personal, junk = list((await buckets.current(home)).values())[2:]
    assert (personal.name, personal.junk, personal.subject_tag) == ("personal", False, False)
    assert (junk.junk, junk.subject_tag, junk.quarantine, junk.colour) == (
        True,
        True,
        True,
        "#ff0000",
    )
    assert [(m.field, m.value) for m in await magnets.current(home)] == [
        ("from", "*grandma*"),
        ("from", "@family.example"),
        ("subject", "*[adv]*"),
        ("to", "*undisclosed*"),
    ]
    config = Settings(home.settings.data_dir).current
    assert (config.proxy.port, config.proxy.separator, config.web.port) == (2110, "#", None)
    assert any("@Family" in line for line in report.changed)
    for loss in ("imap_enabled", "pop.example.com#USER"):
        assert any(loss in line for line in report.left)
    assert (folder / "popfile.db").read_bytes() == before


@pytest.mark.parametrize(
    ("kind", "text", "header", "fits"),
    [
        (1, "noreply@", "From: shop-noreply@shop.example", True),
        (1, "amazon.", "From: orders@amazon.de", True),
        (1, "@amazon.co", "From: orders@amazon.co.uk", True),
        (1, "john.smith", "From: john.smith@example.com", True),
        (1, "ann@gmail", "From: ann@gmail.com", True),
        (1, "-owner@example.org", "From: dev-owner@example.org", True),
        (1, "J. Smith", 'From: "J. Smith" <js@example.com>', True),
        (1, "<ann@", "From: Ann <ann@example.com>", True),
        (1, "<ann@", "From: Jo <joann@example.com>", False),
        (1, "Ann <ann@example.com>", "From: Ann <ann@example.com>", True),
        (1, "paypal.com", "From: a@mail.paypal.com", True),
        (1, "paypal.com", "From: a@paypal.com.evil.example", False),
        (2, "ilug", "To: a@example.com, ilug@linux.example", True),
        (3, "invoice", "Subject: Two invoices", True),
        (3, "***SPAM***", "Subject: ***SPAM*** Hello", True),
        (3, "***SPAM***", "Subject: About spam", False),
        (4, "team", "Cc: Sales Team <sales@example.com>", True),
    ],
)
async def test_a_magnet_matches_what_it_did(home, folder, kind, text, header, fits):
    with closing(sqlite3.connect(folder / "popfile.db")) as sql, sql:
        sql.execute("DELETE FROM magnets")
        sql.execute("INSERT INTO magnets VALUES (1, 2, ?, ?)", [kind, text])
    await bring(home, folder)
    matcher = MagnetMatcher(await magnets.current(home), await buckets.current(home))
    assert bool(matcher.match(extract(f"{header}\n\nText.\n".encode()))) == fits


async def test_a_pop3_port_that_is_the_usual_web_port_is_brought(home, folder):
    (folder / "popfile.cfg").write_text("pop3_port 8080\nhtml_port 8081\n")
    await bring(home, folder)
    assert (home.settings.current.proxy.port, home.settings.current.web.port) == (8080, 8081)


IMAP = """imap_hostname mail.example.com
imap_port 993
imap_use_ssl 1
imap_login ann
imap_password two words
imap_enabled 1
imap_expunge 1
imap_watched_folders INBOX-->Work-->
imap_bucket_folder_mappings junk-->Junk-->personal-->Pers&APY-nlich-->unclassified-->Unsure-->
html_password 0123secret
logger_level 2
"""


async def test_the_imap_account_is_brought_and_every_other_setting_is_named(
    home, folder, monkeypatch
):
    monkeypatch.setattr(keyring, "set_password", None)  # as on a computer that has none
    (folder / "popfile.cfg").write_text(IMAP)
    report = await bring(home, folder)
    (account,) = Settings(home.settings.data_dir).current.accounts.values()
    assert (account.protocol, account.host, account.user) == ("imap", "mail.example.com", "ann")
    assert (account.port, account.tls, account.sort) == (993, "implicit", True)
    assert account.folders == {"junk": "Junk", "personal": "Persönlich"}
    assert secrets.read(home.settings, account) == "two words"
    left = "\n".join(report.left)
    for loss in ("Work", "Unsure", "imap_expunge", "html_password", "logger_level"):
        assert loss in left
    for unsaid in ("two words", "0123secret", "imap_hostname"):
        assert unsaid not in left + "".join(report.brought) + home.settings.text()

    before = home.settings.text()
    await bring(home, folder)
    assert home.settings.text() == before


async def test_importing_twice_changes_nothing(home, folder):
    async def everything():
        async with home.database.reading() as sql:
            return await state.read(sql), home.settings.text()

    await bring(home, folder)
    before = await everything()
    await bring(home, folder / "popfile.db")
    assert await everything() == before


async def test_the_import_decides_at_once_and_can_be_corrected(services, folder):
    await bring(services.home, folder)
    await current_judge(services.home)  # as the command does
    bad, good = await deliver(services, [spam(1), ham(1)])
    assert (bad.verdict.name, good.verdict.name) == ("junk", "personal")
    assert stamp_of(services, bad).subject_after == " {junk}"
    assert services.classifier.judge.word("grüße3").counts[bad.verdict.bucket.id] == 300
    await labelling.label(services.home, [bad.id], good.verdict.bucket.id)
    (like_it,) = await deliver(services, [spam(1).replace(b"<1@", b"<2@")])
    assert like_it.verdict.name == "personal"


async def test_another_file_is_refused(tmp_path):
    with pytest.raises(PopfilterError, match=r"name popfile\.db"):
        await popfile.read(tmp_path)
    (tmp_path / "popfile.db").write_text("rubbish" * 99)
    with pytest.raises(PopfilterError, match="as a database of POPFile"):
        await popfile.read(tmp_path)
