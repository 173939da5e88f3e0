"""The settings in popfile.cfg that client rules and logins depend on."""

import os
from pathlib import Path

from popfilter.config import DEFAULT_WEB_PORT, Settings
from popfilter.models import PopfilterError

_FIRST_UNPRIVILEGED_PORT = 1024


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
    if server := theirs.get("pop3_secure_server"):
        login = f"{server}{wanted['proxy', 'separator']}USER"
        left.append(f"the default server; change your client's user name to {login}")
    if theirs.get("pop3_local") == "0":
        left.append("serving other machines, which needs a certificate; see [network]")
    if theirs.get("pop3_socks_server"):
        left.append("the SOCKS proxy; popfilter connects directly")
    others = [
        name.upper() for name in ("imap", "smtp", "nntp") if theirs.get(f"{name}_enabled") == "1"
    ]
    if others:
        left.append(f"{' and '.join(others)}; popfilter speaks POP3 only")
    return wanted
