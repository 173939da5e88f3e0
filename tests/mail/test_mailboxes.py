import gzip
import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from popfilter.mail import batches, mailboxes, mailfile
from popfilter.mail.extract import extract
from popfilter.mail.mailboxes import find
from popfilter.mail.prefix import MAX_PREFIX
from tests.support.letters import ham, mail, mbox


def lay_out(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def saved(*paths):
    remarks, found = [], []
    files = find({path: str(path) for path in paths}, remarks.append)
    for batch in batches.batches(files, remarks.append):
        mail, findings = batches.read(batch)
        found += mail
        remarks += findings.remarks
    return found, remarks


def read(*paths):
    found, remarks = saved(*paths)
    return [extract(it.start) for it in found], remarks


def subjects(*paths):
    return sorted(found.subject for found in read(*paths)[0])


def folders(*paths):
    return {extract(it.start).subject: it.folder.title for it in saved(*paths)[0]}


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


MESSAGE = mail("Plans", "One.\n\nFrom here on, two.\nThree.")
UNIX = MESSAGE.replace(b"\r\n", b"\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("A.EML", UNIX),
        ("a.eml", b"\xef\xbb\xbf" + MESSAGE),
        ("a.eml", b"\r\n" + MESSAGE),
        ("a.eml", MESSAGE.replace(b"\r\n", b"\r")),
        ("a.emlx", b"%d   \n%s<?xml?><plist/>" % (len(UNIX), UNIX)),
        ("Inbox", mbox([MESSAGE])),
        ("Inbox", b"From \r\nX-Mozilla-Status: 0001\r\n" + MESSAGE),
        ("Inbox", mbox([MESSAGE]).replace(b"\r\n", b"\r")),
        ("quoted.mbox", mbox([MESSAGE.replace(b"\nFrom here", b"\n>From here")])),
        ("Plans.mbox/mbox", mbox([UNIX])),
        ("Maildir/cur/1.host:2,S", UNIX),
        ("Maildir/cur/1.host,S=90:2,S", gzip.compress(UNIX, mtime=0)),
        ("a.eml.gz", gzip.compress(MESSAGE, mtime=0)),
        ("Inbox.gz", gzip.compress(mbox([MESSAGE]), mtime=0)),
        ("Inbox", gzip.compress(mbox([MESSAGE]), mtime=0)),
        ("export.zip", zipped({"Mail/a.eml": MESSAGE, "__MACOSX/._a.eml": b"x", "a.html": b"x"})),
        ("export.zip", zipped({"Mail\\Inbox.mbox.gz": gzip.compress(mbox([MESSAGE]))})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_message_is_the_same_in_every_form(tmp_path, name, content):
    lay_out(tmp_path, {name: content})
    assert read(tmp_path) == ([extract(MESSAGE)], [])


@given(st.lists(st.integers(1, 700), min_size=1, max_size=20))
def test_an_mbox_splits_the_same_in_any_blocks(sizes):
    messages = [ham(n) for n in range(30)]
    data = mbox(messages)
    blocks, data = [data[:200]], data[200:]
    while data:
        size = sizes[len(blocks) % len(sizes)]
        blocks.append(data[:size])
        data = data[size:]
    assert list(mailfile.messages(blocks, single=False)) == [m + b"\r\n" for m in messages]


@given(st.integers(20, 3000))
def test_an_mbox_splits_the_same_in_any_ranges(size):
    messages = [ham(n) for n in range(12)]
    data = mbox(messages)
    found = [
        message
        for start in range(0, len(data), size)
        for message in mailfile.messages_between(io.BytesIO(data), start, start + size)
    ]
    assert found == [m + b"\r\n" for m in messages]


@pytest.mark.parametrize("name", ["box.gz", "box.zip"])
def test_an_archive_that_unpacks_to_too_much_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(mailboxes, "UNPACKED_AT_LEAST", 1000)
    content = mbox([mail("big", "x" * 3_000_000)])
    packed = gzip.compress(content) if name == "box.gz" else zipped({"box": content})
    lay_out(tmp_path, {name: packed})
    found, (remark,) = saved(tmp_path)
    assert (found, remark.failure, "too large" in remark.sentence) == ([], True, True)


@pytest.mark.parametrize("name", ["box.gz", "box.zip"])
def test_an_archive_that_was_cut_short_is_named(tmp_path, name):
    content = mbox(map(ham, range(50)))
    packed = gzip.compress(content) if name == "box.gz" else zipped({"box": content})
    lay_out(tmp_path, {name: packed[:-40], "good.eml": MESSAGE})
    found, (remark,) = read(tmp_path)
    assert "Plans" in [it.subject for it in found]
    assert (remark.failure, f"{name} is damaged" in remark.sentence) == (True, True)


def test_only_the_start_of_a_huge_message_is_held(tmp_path):
    lay_out(tmp_path, {"box": mbox([mail("big", "x" * 3_000_000), mail("small")])})
    found = saved(tmp_path)[0]
    assert [len(it.start) for it in found] == [MAX_PREFIX, len(mail("small")) + 2]


@pytest.mark.parametrize(
    "line",
    [
        b"From ",
        b"From MAILER-DAEMON",
        b"From a@b  Sat Jan 2 2027",
        b'From "a b"@c 2027-01-02 09:00',
    ],
)
def test_separators_as_programs_write_them(tmp_path, line):
    letter = line + b"\n" + mail("Hi", "From the top, Monday\nNote: this is text.")
    lay_out(tmp_path, {"box": letter * 2, "box.msf": b"// index"})
    found, remarks = read(tmp_path / "box", tmp_path / "box.msf")
    assert ([it.subject for it in found], remarks) == (["Hi", "Hi"], [])


def test_an_eml_file_is_never_split(tmp_path):
    lay_out(tmp_path, {"a.eml": mbox([mail("outer"), mail("quoted")])})
    assert subjects(tmp_path) == ["outer"]


def test_a_thunderbird_profile(tmp_path):
    moved = mail("moved", extra="X-Mozilla-Status: 0009\n")
    local = "Mail/Local Folders"
    lay_out(
        tmp_path,
        {
            "prefs.js": b"// settings",
            "places.sqlite": b"SQLite",
            f"{local}/Inbox": mbox([mail("kept", extra="X-Mozilla-Status: 0001\n"), moved]),
            f"{local}/Inbox.msf": b"// <!-- <mdb:mork",
            f"{local}/Inbox.sbd/Dovecot": mbox([mail("nested")]),
            f"{local}/Empty": b"",
            f"{local}/msgFilterRules.dat": b'version="9"',
            f"{local}/Trash.sbd/Old": mbox([mail("old")]),
            **{f"{local}/{n}": mbox([mail(n)]) for n in ("Junk", "Trash", "Sent", "Drafts")},
        },
    )
    assert saved(tmp_path)[1] == []
    assert folders(tmp_path / local) == {
        "kept": "Inbox",
        "nested": "Inbox/Dovecot",
        "old": "Trash/Old",
        **{name: name for name in ("Junk", "Trash", "Sent", "Drafts")},
    }


def test_a_maildir(tmp_path):
    names = ["cur/1:2,S", "cur/2:2,ST", "new/3", "tmp/4", ".Lists/cur/5", ".INBOX.Junk/cur/6"]
    lay_out(tmp_path, {name: mail(name) for name in names} | {"dovecot-uidlist": b"3 V1"})
    lay_out(tmp_path, {".Entw&APw-rfe/cur/unnumbered": mail("draft")})
    assert folders(tmp_path) == {
        "cur/1:2,S": "Inbox",
        "new/3": "Inbox",
        ".Lists/cur/5": "Lists",
        ".INBOX.Junk/cur/6": "INBOX/Junk",
        "draft": "Entwürfe",
    }


def test_a_directory_of_messages_is_one_folder(tmp_path):
    apple = "Trips.mbox/0A1B2C3D-0000-4000-8000-0123456789AB/Data/1"
    lay_out(
        tmp_path,
        {
            "Work/17": mbox([mail("numbered")]),
            "Work/Plan.eml": mail("typed"),
            "Archives/2024": mbox([mail("first"), mail("second")]),
            f"{apple}/Messages/1.emlx": mail("apple"),
            f"{apple}/Attachments/1/a.eml": mail("attached"),
        },
    )
    assert folders(tmp_path) == {
        **dict.fromkeys(["numbered", "typed"], "Work"),
        **dict.fromkeys(["first", "second"], "Archives/2024"),
        "apple": "Trips",
    }


@pytest.mark.parametrize(
    ("fields", "folder"),
    [
        ("X-Gmail-Labels: Important,Inbox,Opened,Category Personal", "Inbox"),
        ("X-Gmail-Labels: Opened,IMAP_$NotJunk", "Archived"),
        ('X-Gmail-Labels: Inbox,"Bills, paid",Starred', "Bills, paid"),
        ("X-Gmail-Labels: Work,\n Work/Clients", "Work/Clients"),
        ("X-Gmail-Labels: Work,Spam", "Spam"),
        ("X-Gmail-Labels: Work,Sent", "Sent"),
        ("X-Gmail-Labels: =?UTF-8?Q?Papierkorb,Ge=C3=B6ffnet?=", "Papierkorb"),
        ("Received: by mx.example\nX-Gmail-Labels: Sent", "export"),
    ],
)
def test_takeout_labels(tmp_path, fields, folder):
    lay_out(tmp_path, {"export.mbox": mbox([f"{fields}\n".encode() + mail("Hi")])})
    assert folders(tmp_path) == {"Hi": folder}


def test_what_is_not_mail_is_named_and_the_rest_go_on(tmp_path):
    files = {
        "a.pst": b"!BDN\0",
        "b.msg": b"\xd0\xcf\x11\xe0",
        "c.txt": b"Note: hi",
        "d.eml": ham(1),
    }
    lay_out(tmp_path, files)
    (tmp_path / "loop").symlink_to(tmp_path)
    found, remarks = read(tmp_path, tmp_path / "missing")
    assert len(found) == 1
    assert [r.failure for r in remarks] == [True, True, True, False]
    for remark, advice in zip(
        remarks, ["check the path", "readpst", ".eml", "not mail"], strict=True
    ):
        assert advice in remark.sentence


def test_much_mail_is_read_whole_in_larger_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_BYTES", 500)
    messages = [ham(n) for n in range(1000)]
    lay_out(tmp_path, {"box": mbox(messages)})
    divided = list(batches.batches(find({tmp_path / "box": "box"}, print), print))
    assert {part.size for (part,) in divided[:-1]} == {2000}
    assert [it.start for it in saved(tmp_path / "box")[0]] == [m + b"\r\n" for m in messages]
