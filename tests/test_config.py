import re
import threading
import tomllib

import msgspec
import pytest

from popfilter.config import Account, Config, Network, Settings, parse_config
from popfilter.models import PopfilterError
from popfilter.resources import resource
from popfilter.service.services import open_services


def test_the_example_documents_every_setting_with_its_default():
    example = resource("config.example.toml").read_text("utf-8")
    assert parse_config(example, "example") == Config()
    uncommented = re.sub(r"^# (\w+ = |\[accounts)", r"\1", example, flags=re.MULTILINE)
    shown = tomllib.loads(uncommented)
    shown["accounts"] = shown["accounts"]["home"]
    kinds = {f.name: f.type for f in msgspec.structs.fields(Config)} | {"accounts": Account}
    for section, kind in kinds.items():
        assert set(shown[section]) == set(kind.__struct_fields__)
        for field in msgspec.structs.fields(kind):
            if field.default not in (None, msgspec.NODEFAULT):
                assert shown[section][field.name] == field.default


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("[proxy]\nprot = 1", "'proxy.prot'; the nearest is 'proxy.port'"),
        ("[histroy]\ndays = 1", "the nearest is 'history'"),
        ("engine = 'graham'", "the nearest is 'classifier.engine'"),
        ("[accounts.a]\nhots = 'x'", "the nearest is 'accounts.NAME.host'"),
        ("[proxy]\nport = 'x'", "in proxy.port, expected int"),
        ("[proxy]\nport = 70000", "<= 65535"),
        ("[classifier]\nengine = 'gram'", "'graham'"),
        ("[classifier]\nham_cutoff = 0.9", "ham_cutoff must not be above spam_cutoff"),
        ("[network]\nlisten = '0.0.0.0'", "needs public_host, cert_file and key_file"),
        ('[subject_tag]\nleft = "\\r\\nX:"', "line break"),
        ("[accounts.a]\nhost = 'h'\nuser = 'u'\nsort = false", 'need protocol = "imap"'),
        ("[accounts.a]\nhost = 'h'\nuser = 'u'\nprotocol = 'IMAP4'", "'imap'"),
        ("[proxy\n", "line 1"),
        ('[network]\ncert_file = "C:\\Users\\ann.pem"', "single quotes"),
    ],
)
def test_a_bad_setting_is_named(text, advice):
    with pytest.raises(PopfilterError, match=re.escape(advice)):
        parse_config(text, "config.toml")


def test_a_file_saved_by_notepad_loads(tmp_path):
    (tmp_path / "config.toml").write_bytes("\ufeff# café\r\n[history]\r\ndays = 7\r\n".encode())
    assert Settings(tmp_path).current.history.days == 7


def test_utf16_is_named_as_the_cause(tmp_path):
    (tmp_path / "config.toml").write_text("[history]", encoding="utf-16")
    with pytest.raises(PopfilterError, match="save it again as UTF-8"):
        Settings(tmp_path)


def test_saving_keeps_comments_and_edits_made_meanwhile(tmp_path):
    settings = Settings(tmp_path)
    settings.path.write_text("# mine\n[history]\ndays = 7  # a week\n[proxy]\nport = 1\n")
    settings.update({("history", "days"): 9, ("accounts", "a.b"): {"host": "h", "user": "u"}})
    assert "# mine\n[history]\ndays = 9  # a week\n" in settings.path.read_text()
    again = Settings(tmp_path).current
    assert (again.proxy.port, again.accounts) == (1, {"a.b": Account("h", "u")})


def test_a_bad_value_is_not_saved(tmp_path):
    settings = Settings(tmp_path)
    with pytest.raises(PopfilterError):
        settings.update({("history", "days"): -1})
    assert (settings.current, settings.path.exists()) == (Config(), False)


def test_a_file_that_vanishes_is_a_bad_edit(tmp_path):
    settings = Settings(tmp_path)
    settings.path.write_text("[history]\ndays = 365")
    settings.refresh()
    settings.path.unlink()
    for attempt in (settings.refresh, lambda: settings.update({("proxy", "port"): 1})):
        with pytest.raises(PopfilterError, match="has vanished"):
            attempt()
    assert (settings.current.history.days, settings.path.exists()) == (365, False)


async def test_a_vanished_file_is_missed_at_the_next_start_too(tmp_path):
    path = tmp_path / "config.toml"
    path.write_text("[history]\ndays = 365")
    async with open_services(Settings(tmp_path), "http://127.0.0.1:8080"):
        pass
    path.unlink()
    with pytest.raises(PopfilterError, match="has vanished"):
        Settings(tmp_path)
    path.touch()
    assert Settings(tmp_path).current == Config()


async def test_no_file_is_needed_where_there_never_was_one(services):
    assert Settings(services.home.settings.data_dir).current == Config()


def test_a_tilde_that_names_no_user_is_part_of_the_path(tmp_path):
    assert Settings(tmp_path).resolve("~certs/ca.pem").parts[-1] == "ca.pem"


def test_one_mailbox_however_spelt():
    spellings = [
        Account("POP.gmail.com.", "recent:Ann@x.org", 995),
        Account("pop.gmail.com", "ann@x.org"),
    ]
    assert {account.mailbox for account in spellings} == {"pop.gmail.com:ann@x.org"}


def test_the_link_uses_the_public_address():
    public = Config(network=Network("0.0.0.0", "Filter.example.com", "cert.pem", "key.pem"))
    assert public.web_url(8080) == "https://filter.example.com:8080"
    assert public.web_url(443) == "https://filter.example.com"
    assert Config().web_url(8080) == "http://127.0.0.1:8080"


@pytest.mark.parametrize(
    ("typed", "origin"),
    [
        ("https://NAS.example:8443/", "https://nas.example:8443"),
        ("https://nas.example:443", "https://nas.example"),
        ("https://straße.example", "https://xn--strae-oqa.example"),
        ("http://[::1]:9000", "http://[::1]:9000"),
    ],
)
def test_the_public_url_is_spelt_as_browsers_send_it(typed, origin):
    assert parse_config(f'[web]\npublic_url = "{typed}"', "").web_url(8080) == origin


@pytest.mark.parametrize(
    "line",
    [
        'public_url = "nas.example"',
        'public_url = "https://nas.example/mail"',
        'public_url = "https://nas.example:99999"',
        'listen = "0.0.0.0"',
    ],
)
def test_a_web_address_that_cannot_work_is_refused(line):
    with pytest.raises(PopfilterError, match="public_url"):
        parse_config(f"[web]\n{line}", "")


def test_once_bound_the_addresses_ignore_edits(tmp_path):
    settings = Settings(tmp_path)
    settings.replace('[network]\nlisten="::"\npublic_host="a"\ncert_file="b"\nkey_file="c"')
    settings.pin_listeners()
    settings.path.write_text("[history]\ndays = 5")
    settings.refresh()
    assert (settings.current.network.public, settings.current.history.days) == (True, 5)


def test_a_refresh_does_not_take_back_what_another_thread_has_just_saved(tmp_path, monkeypatch):
    settings = Settings(tmp_path)
    saving = threading.Thread(target=settings.update, args=[{("history", "days"): 3}])

    def overtaken():
        monkeypatch.undo()
        text = settings.text()
        saving.start()
        saving.join(0.5)
        return text

    monkeypatch.setattr(settings, "text", overtaken)
    settings.refresh()
    saving.join()
    assert settings.current.history.days == 3
