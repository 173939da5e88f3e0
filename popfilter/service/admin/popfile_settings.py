"""The settings in popfile.cfg: those that have an equivalent, and a list of the rest."""

import os
from collections.abc import Collection
from pathlib import Path

from popfilter.config import DEFAULT_WEB_PORT, Settings
from popfilter.models import PopfilterError

_FIRST_UNPRIVILEGED_PORT = 1024
_BROUGHT = {"pop3_port", "html_port", "pop3_separator"} | {
    f"bayes_subject_mod_{part}" for part in ("left", "right", "pos")
}
# Why the others stay behind, by their name or their module.
_REASONS = {
    "pop3_secure_server": "change your client's user name to {value}{separator}USER",
    "pop3_socks_server": "popfilter connects directly",
    "pop3_local": "serving other machines needs a certificate; see [network]",
    "history_history_days": "popfilter keeps text for history.days",
    "html_password": "`popfilter open` signs you in",
    "bayes_unclassified_weight": "the cut-offs say what is unsure",
    "imap_update_interval": "the server says when mail has come",
    "imap_expunge": "a move leaves no copy behind",
    "imap_training_mode": "the first pass always learns from the folders",
    "smtp": "popfilter has no SMTP proxy",
    "nntp": "popfilter has no news proxy",
    "xmlrpc": "scripts use the JSON API",
}


def read(path: Path) -> dict[str, str] | None:
    try:
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise PopfilterError(
            f"Cannot read {path} ({error.strerror}); check its permissions."
        ) from None
    return {key: value.strip() for key, _, value in (line.partition(" ") for line in lines)}


def charset(theirs: dict[str, str] | None) -> str:
    """POPFile converts words to one charset for these two languages, and for no other."""
    language = (theirs or {}).get("html_language", "")
    return {"Nihongo": "euc_jp", "Korean": "euc_kr"}.get(language, "cp1252")


def bring(
    settings: Settings,
    theirs: dict[str, str] | None,
    tag_unsure: bool,
    brought: list[str],
    left: list[str],
) -> None:
    wanted: dict[tuple[str, str], object] = {("subject_tag", "unclassified"): tag_unsure}
    if theirs is None:
        left.append("the port, login separator and tag brackets: no popfile.cfg is beside it")
    else:
        wanted |= _equivalents(theirs, left)
    for (section, key), value in wanted.items():
        try:
            if getattr(getattr(settings.current, section), key) != value:
                settings.update({(section, key): value})
            brought.append(f"setting {section}.{key} = {value}")
        except PopfilterError as error:
            left.append(f"setting {section}.{key} = {value}. {error}")


def _equivalents(theirs: dict[str, str], left: list[str]) -> dict[tuple[str, str], object]:
    at_end = theirs.get("bayes_subject_mod_pos", "1").startswith(("-", "0"))
    wanted: dict[tuple[str, str], object] = {
        ("proxy", "separator"): theirs.get("pop3_separator", ":"),
        ("subject_tag", "left"): theirs.get("bayes_subject_mod_left", "["),
        ("subject_tag", "right"): theirs.get("bayes_subject_mod_right", "]"),
        ("subject_tag", "position"): "end" if at_end else "start",
    }
    unprivileged = hasattr(os, "geteuid") and os.geteuid() != 0
    for section, key in (("proxy", "pop3_port"), ("web", "html_port")):
        if not theirs.get(key, "").isdecimal():
            continue
        port = int(theirs[key])
        if unprivileged and port < _FIRST_UNPRIVILEGED_PORT:
            left.append(f"{key} {port}, which only root may use; point your client at popfilter's")
        elif (section, port) != ("web", DEFAULT_WEB_PORT):  # unset, the UI may move when busy
            wanted[section, "port"] = port
    return wanted


def left_behind(theirs: dict[str, str], also_brought: Collection[str]) -> list[str]:
    """Every other setting that has a value. The values are not shown, since some are secret."""
    groups: dict[tuple[str, str], list[str]] = {}
    for key, value in sorted(theirs.items()):
        if value and key not in _BROUGHT and key not in also_brought:
            module = key.partition("_")[0]
            reason = _REASONS.get(key) or _REASONS.get(module, "not used")
            reason = reason.format(value=value, separator=theirs.get("pop3_separator", ":"))
            groups.setdefault((module, reason), []).append(key)
    # Those that call for a word of advice come first.
    ordered = sorted(groups.items(), key=lambda group: group[1][0] not in _REASONS)
    return [f"{', '.join(keys)}: {reason}" for (_, reason), keys in ordered]
