import pytest

from popfilter.config import Account, Settings
from popfilter.service.admin import autostart
from tests.support.letters import INBOX, spam
from tests.support.web import record


async def test_settings_apply_at_once_and_keep_the_files_comments(taught):
    ui = taught
    ui.settings.replace("# My note\n[history]\ndays = 30  # a month\n")
    page = await ui.get("/settings")
    answer = await ui.submit(page, "/settings/save", engine="graham", enabled=None)
    assert "Classifying is off" in answer.text
    await ui.deliver(spam(1))
    assert "classifying was off" in (await ui.get("/history")).text
    assert ui.services.classifier.judge.model.engine == "graham"
    await ui.submit(page, "/settings/history", days=60)
    assert ui.settings.text().startswith("# My note\n[history]\ndays = 60  # a month\n")
    assert Settings(ui.settings.data_dir).current == ui.settings.current


async def test_an_old_tab_saves_only_what_was_changed_in_it(ui):
    ui.settings.update({("accounts", "home"): {"host": "127.0.0.1", "user": "ann"}})
    settings, cutoffs = await ui.get("/settings"), await ui.get("/cutoffs")
    account, bucket = await ui.get("/account", name="home"), await ui.get("/bucket", id=INBOX)
    ui.settings.update(
        {
            ("history", "days"): 365,
            ("classifier", "starter"): False,
            ("classifier", "spam_cutoff"): 0.9,
            ("accounts", "home", "port"): 1995,
        }
    )
    await ui.submit(bucket, "/bucket/save", quarantine="true")

    await ui.submit(settings, "/settings/history")
    await ui.submit(settings, "/settings/save", learn_left_alone=None)
    await ui.submit(cutoffs, "/settings/cutoffs", ham_cutoff="0,25")
    await ui.submit(account, "/account", user="bob", untested="true")
    answer = await ui.submit(bucket, "/bucket/save", name="mail")
    config, classifier = ui.settings.current, ui.settings.current.classifier
    assert config.history.days == 365
    assert (classifier.starter, classifier.learn_left_alone) == (False, False)
    assert (classifier.ham_cutoff, classifier.spam_cutoff) == (0.25, 0.9)
    assert config.accounts == {"home": Account("127.0.0.1", "bob", 1995)}
    assert answer.read(".row")[0].startswith("mail 0 examples quarantine")


async def test_a_shorter_history_asks_first_with_the_count(ui):
    await record(ui, ("old", INBOX, 0.1), ("old", INBOX, 0.1), days_ago=20)
    question = await ui.submit(await ui.get("/settings"), "/settings/history", days=7)
    assert question.read("#erased") == ["2 messages"]
    assert ui.settings.current.history.days == 30
    await record(ui, ("older still", INBOX, 0.1), days_ago=25)
    question = await ui.submit(question, "/settings/history")
    assert question.read("#erased") == ["3 messages"]
    await ui.submit(question, "/settings/history")
    assert ui.settings.current.history.days == 7


@pytest.mark.parametrize("typed", [".25", "0,25", ",25", " 0.250 ", "25%"])
async def test_a_cutoff_is_taken_as_people_write_it(ui, typed):
    await ui.submit(await ui.get("/cutoffs"), "/settings/cutoffs", ham_cutoff=typed)
    assert ui.settings.current.classifier.ham_cutoff == 0.25


@pytest.mark.parametrize(
    ("typed", "reason"),
    [(".9", "would overlap"), ("2", "1 or less"), ('"><b>', "like .25"), ("nan", "0 or more")],
)
async def test_a_refusal_keeps_what_was_typed_and_points_at_the_field(ui, typed, reason):
    answer = await ui.submit(await ui.get("/cutoffs"), "/settings/cutoffs", ham_cutoff=typed)
    assert (answer.status, answer.url.path) == (400, "/cutoffs")
    assert answer.values("[aria-invalid]") == [typed]
    assert reason in answer.read("#error")[0]
    assert ui.settings.text() == ""


async def test_a_bad_file_is_reported(ui):
    ui.settings.path.write_text("[history]\ndayz = 1\n")
    assert "the nearest is 'history.days'" in (await ui.get("/settings")).text


async def test_start_at_login_is_switched(ui, monkeypatch):
    state = []
    monkeypatch.setattr(autostart, "is_enabled", lambda: bool(state))
    monkeypatch.setattr(autostart, "enable", lambda settings: state.append(settings) or "On now.")
    monkeypatch.setattr(autostart, "disable", lambda: state.clear() or "Off now.")
    assert "Stop starting" in (await ui.post("/settings/autostart", "/settings", on="true")).text
    assert state == [ui.settings]
    assert "Off now." in (await ui.post("/settings/autostart", "/settings", on="false")).text
