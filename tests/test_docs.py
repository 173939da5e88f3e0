import re
from pathlib import Path

import pytest

from popfilter.accuracy import Figures
from popfilter.cli import app
from popfilter.config import setting_types

ROOT = Path(__file__).parent.parent
REFERENCE = (ROOT / "docs" / "reference.md").read_text("utf-8")
COMMANDS = app.commands | {
    f"{name} {inner}": command
    for name, group in app.commands.items()
    for inner, command in getattr(group, "commands", {}).items()
}
USAGES = re.findall(
    r"`([^`]+)`", "".join(re.findall(r"^\| `.*?` \|", REFERENCE.split("## JSON")[0], re.M))
)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_has_each_command_with_exactly_its_options(name):
    usages = [it for it in USAGES if re.match(r"[a-z][a-z-]*( [a-z]+)?", it)[0] == name]
    assert usages
    options = {o for p in COMMANDS[name].params for o in p.opts if o.startswith("--")}
    assert {*re.findall(r"--[\w-]+", " ".join(usages)), "--data-dir", "--config"} == options


@pytest.mark.parametrize("name", app.commands)
def test_each_command_gives_an_example(name):
    assert f"popfilter {name}" in COMMANDS[name].help


def test_the_reference_has_exactly_the_settings():
    listed = re.findall(r"`(\w+(?:\.NAME)?\.\w+)`(?=[, ])", REFERENCE.split("| Setting |")[1])
    assert sorted(listed) == sorted(setting_types())


def test_the_reference_has_every_figure():
    assert [name for name in Figures.__struct_fields__ if f"`{name}`" not in REFERENCE] == []


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
