import json
import subprocess
from urllib.request import ProxyHandler, Request, build_opener

from tests.support.letters import ham, mail
from tests.support.programs import posix_only


def said(popfilter, *arguments):
    return popfilter.run(*arguments).stdout.decode()


def test_status_follows_the_daemon_and_its_problems(popfilter):
    def status(code):
        return json.loads(popfilter.run("status", "--json", status=code).stdout)

    assert status(1)["running"] is False
    with popfilter.serving() as daemon:
        assert (status(0)["ok"], status(0)["pop3_port"]) == (True, daemon.pop3_port)
        token = said(popfilter, "token").strip()
        asking = Request(
            f"{daemon.web_url}/api/v1/stats", None, {"Authorization": f"Bearer {token}"}
        )
        with build_opener(ProxyHandler({})).open(asking) as answer:
            assert [json.load(answer)] == popfilter.json("stats")
        (popfilter.data_dir / "config.toml").write_text(
            '[accounts.home]\nhost = "a.test"\nuser = "a"'
        )
        assert [(it["name"], it["state"]) for it in status(0)["accounts"]] == [("home", "waiting")]
    assert b"not running" in popfilter.run("status", status=1).stdout


def test_tokens_are_listed_and_revoked(popfilter, tmp_path):
    other = ("--data-dir", tmp_path / "other")
    token = said(popfilter, "token", "--name", "monitor", *other).strip()
    assert popfilter.json("token", "list") == []
    (listed,) = popfilter.json("token", *other, "list")
    assert (listed["name"], token in str(listed)) == ("monitor", False)
    popfilter.run("token", "revoke", listed["id"], *other)
    assert "no such token" in popfilter.error("token", "revoke", token, *other)


def test_buckets_and_magnets(popfilter):
    popfilter.run("buckets", "add", "Shop")
    assert "noreply@* under Shop" in said(popfilter, "magnets", "add", "From", "noreply@", "shop")
    tagged = popfilter.run("filter", stdin=mail(sender="noreply@a.example")).stdout
    assert b"X-Text-Classification: Shop" in tagged
    assert "--into" in popfilter.error("buckets", "remove", "shop")
    popfilter.run("buckets", "remove", "shop", "--into", "inbox")
    assert [it["name"] for it in popfilter.json("buckets")] == ["inbox", "spam"]
    (magnet,) = popfilter.json("magnets", "list")
    assert magnet["bucket"] == "inbox"
    popfilter.run("magnets", "remove", magnet["id"])
    assert "no magnet" in popfilter.error("magnets", "remove", magnet["id"])
    assert "no account" in popfilter.error("magnets", "add", "to", "*", "spam", "--account", "x")


def test_history_is_narrowed(trained):
    for message in (ham(1), mail("Tulips in May"), ham(2)):
        trained.run("filter", stdin=message)
    (newest,) = trained.json("history", "--limit", 1)
    assert newest["subject"].endswith(" 2")
    trained.run("reclassify", newest["id"], "spam")
    assert [it["id"] for it in trained.json("history", "--bucket", "SPAM")] == [newest["id"]]
    assert [it["subject"] for it in trained.json("history", "--search", "tulips")] == [
        "Tulips in May"
    ]


@posix_only
def test_bash_completes_commands(popfilter):
    subprocess.run(["bash", "-n"], input=popfilter.run("completion", "bash").stdout, check=True)
    words = {"COMP_WORDS": "popfilter magnets re", "COMP_CWORD": "2"}
    popfilter.env |= words | {"_POPFILTER_COMPLETE": "bash_complete"}
    assert said(popfilter).split() == ["plain,remove"]
