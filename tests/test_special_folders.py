import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from popfilter import special_folders
from popfilter.service.teaching.buckets import valid_name
from popfilter.special_folders import FolderRole, bucket_name, role_of_name, role_of_path


@pytest.mark.parametrize(
    ("path", "role"),
    [
        ("Junk-E-Mail", FolderRole.JUNK),
        ("[Gmail]/Spam", FolderRole.JUNK),
        ("COURRIER INDESIRABLE", FolderRole.JUNK),
        ("Old spam 2019", FolderRole.JUNK),
        ("迷惑メール", FolderRole.JUNK),
        ("Papelera/Receipts", FolderRole.TRASH),
        ("Gelo\u0308schte Elemente", FolderRole.TRASH),
        ("INBOX/Gesendet", FolderRole.SENT),
        ("sent-mail-jan-2003", FolderRole.SENT),
        ("Черновики", FolderRole.DRAFTS),
        ("Archives/2024", FolderRole.ARCHIVE),
        ("[Gmail]/Important", FolderRole.VIEW),
        ("Category Updates", FolderRole.VIEW),
        ("Posteingang", FolderRole.INBOX),
        ("Work/Important", None),
        ("Archive/Taxes", None),
        ("Inbox/Clients", None),
        ("Not spam", None),
        ("SpamAssassin", None),
        ("2024", None),
    ],
)
def test_roles(path, role):
    assert role_of_path(path.split("/")) == role


def test_no_name_in_the_table_has_two_roles():
    for role, names in special_folders._NAMES.items():
        assert [name for name in names.split(",") if role_of_name(name) != role] == []


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("INBOX/Büro/Reisen", "buro.reisen"),
        ("Работа", "rabota"),
        ("Ann's (old) mail", "anns old mail"),
        ("SpamAssassin", "folder spamassassin"),
    ],
)
def test_bucket_names(path, name):
    assert bucket_name(path.split("/")) == name


@settings(derandomize=True)
@given(st.lists(st.text(), min_size=1, max_size=4))
def test_every_folder_gives_a_valid_bucket_name(levels):
    assert valid_name(bucket_name(levels)) == bucket_name(levels)
