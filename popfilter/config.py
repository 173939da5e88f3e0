"""The settings, as `config.example.toml` documents them, and the file that holds them."""

import contextlib
import difflib
import ipaddress
import os
import re
import threading
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from popfilter.files import write_private
from popfilter.models import PopfilterError
from popfilter.resources import resource

Port = Annotated[int, Meta(ge=0, le=65535)]
Probability = Annotated[float, Meta(ge=0, le=1)]
Text = Annotated[str, Meta(min_length=1, max_length=255)]
Bracket = Annotated[str, Meta(max_length=8)]
EngineName = Literal["margin", "graham"]

DEFAULT_WEB_PORT = 8080
_REACHED_AT = {"localhost": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


def is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


def _split_url(url: str) -> tuple[str, str, int | None]:
    """Scheme, host and port, spelt as a browser sends them."""
    found = re.fullmatch(r"(https?)://(\[[\da-f:]+\]|[\w.-]+)(?::(\d{1,5}))?/?", url.lower())
    if not found or not 0 < int(found[3] or 1) < 65536:
        raise ValueError("public_url must be like https://nas.example:8443, with no path")
    host = found[2].strip("[]")
    if not host.isascii():
        import idna

        host = idna.encode(host, uts46=True).decode()
    return found[1], host, int(found[3]) if found[3] else None


def _join_url(scheme: str, host: str, port: int | None) -> str:
    host = f"[{host}]" if ":" in host else host
    # Browsers leave the scheme's own port out of the origin that they send.
    usual = port in (None, 443 if scheme == "https" else 80)
    return f"{scheme}://{host}" if usual else f"{scheme}://{host}:{port}"


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    def __post_init__(self) -> None:
        # Text settings end up in POP3 commands and header fields.
        for name, value in msgspec.structs.asdict(self).items():
            if isinstance(value, str) and not value.isprintable():
                raise ValueError(f"{name} holds a line break or another control character")


class Account(Section, frozen=True):
    host: Text
    user: Text
    port: Port | None = None
    tls: Literal["auto", "implicit", "stls", "none"] = "auto"
    apop: bool = False
    ca_file: Text | None = None
    oauth_client_id: Text | None = None
    oauth_authority: Text = "https://login.microsoftonline.com/common"
    protocol: Literal["pop3", "imap"] = "pop3"
    password_file: Text | None = None
    password_command: Annotated[str, Meta(min_length=1)] | None = None
    sort: bool = True
    folders: dict[str, Text] = {}  # by bucket

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.password_file and self.password_command:
            raise ValueError("give password_file or password_command, not both")
        for_imap = self.password_file or self.password_command or self.folders or not self.sort
        if for_imap and self.protocol != "imap":
            raise ValueError('a stored password, sort and folders need protocol = "imap"')
        if self.apop and self.protocol == "imap":
            raise ValueError("apop is for POP3 accounts only")
        if not all(map(str.isprintable, self.folders.values())):
            raise ValueError("a folder's name holds a line break or another control character")

    @property
    def mailbox(self) -> str:
        """One name for a mailbox, however its login is spelt."""
        scheme = "imap://" if self.protocol == "imap" else ""
        host = self.host.lower().rstrip(".")
        return f"{scheme}{host}:{self.user.lower().removeprefix('recent:')}"


class Proxy(Section, frozen=True):
    enabled: bool = True
    port: Port = 1110
    separator: Annotated[str, Meta(min_length=1, max_length=1)] = ":"
    read_ahead: bool = True
    timeout: Annotated[float, Meta(gt=0)] = 60.0


class Web(Section, frozen=True):
    port: Port | None = None  # unset: DEFAULT_WEB_PORT, or the next free one
    listen: Text | None = None  # unset: network.listen
    public_url: Text | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.public_url:
            _split_url(self.public_url)
        elif self.listen and not is_loopback(self.listen):
            raise ValueError(
                "listen beyond loopback is in clear, for a reverse proxy, so it needs public_url"
            )


class Network(Section, frozen=True):
    listen: Text = "localhost"
    public_host: Text | None = None
    cert_file: Text | None = None
    key_file: Text | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.public and not (self.public_host and self.cert_file and self.key_file):
            raise ValueError("listening beyond loopback needs public_host, cert_file and key_file")

    @property
    def public(self) -> bool:
        return not is_loopback(self.listen)


class Classifier(Section, frozen=True):
    enabled: bool = True
    engine: EngineName = "margin"
    starter: bool = True
    ham_cutoff: Probability = 0.30
    spam_cutoff: Probability = 0.60
    learn_left_alone: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ham_cutoff > self.spam_cutoff:
            raise ValueError("ham_cutoff must not be above spam_cutoff")


class History(Section, frozen=True):
    days: Annotated[int, Meta(ge=0, le=36500)] = 30


class SubjectTag(Section, frozen=True):
    left: Bracket = "["
    right: Bracket = "]"
    position: Literal["start", "end"] = "start"
    unclassified: bool = False


class Config(Section, frozen=True):
    proxy: Proxy = Proxy()
    web: Web = Web()
    network: Network = Network()
    classifier: Classifier = Classifier()
    history: History = History()
    subject_tag: SubjectTag = SubjectTag()
    accounts: dict[str, Account] = {}

    @property
    def web_listen(self) -> str:
        return self.web.listen or self.network.listen

    @property
    def web_tls(self) -> bool:
        return self.network.public and not self.web.listen

    @property
    def web_is_local(self) -> bool:
        """Whether the browser is on this computer, and connects directly."""
        return is_loopback(self.web_listen) and not self.web.public_url

    def web_url(self, port: int) -> str:
        """The address that people use, for a UI that is bound to `port`."""
        if self.web.public_url:
            return _join_url(*_split_url(self.web.public_url))
        return self.direct_url(port)

    def direct_url(self, port: int) -> str:
        """The address that reaches the UI with no reverse proxy between."""
        if self.web_tls:
            return _join_url("https", str(self.network.public_host).lower(), port)
        host = self.web_listen.lower()
        return _join_url("http", _REACHED_AT.get(host, host), port)


def parse_config(text: str, source: object) -> Config:
    """`source` names the text in an error."""
    try:
        return msgspec.convert(tomllib.loads(text), Config)
    except tomllib.TOMLDecodeError as error:
        hint = "; a Windows path goes in single quotes" if re.search(r'"\w:\\', text) else ""
        raise PopfilterError(f"Correct the TOML in {source}: {error}{hint}.") from None
    except msgspec.ValidationError as error:
        raise PopfilterError(f"Correct {source}: {_in_plain_words(error)}.") from None


def setting_types() -> dict[str, Any]:
    """Every setting, by its dotted name."""
    sections: dict[str, Any] = {f.name: f.type for f in msgspec.structs.fields(Config)}
    del sections["accounts"]
    return {
        f"{name}.{field.name}": field.type
        for name, section in (sections | {"accounts.NAME": Account}).items()
        for field in msgspec.structs.fields(section)
    }


def _choices(setting: str) -> str:
    return "; choose " + " or ".join(map(repr, get_args(setting_types()[setting])))


def _in_plain_words(error: msgspec.ValidationError) -> str:
    problem, _, path = str(error).partition(" - at ")
    where = path.strip("`$.").replace("[...]", ".NAME")
    unknown = re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL)
    if not unknown:
        problem += _choices(where) if "enum" in problem else ""
        problem = problem.removeprefix("Object ").replace("`", "").replace("enum ", "")
        return f"in {where}, {problem[0].lower()}{problem[1:]}"
    typed = f"{where}.{unknown[1]}".lstrip(".")
    candidates = [*setting_types(), *Config.__struct_fields__]
    nearest = difflib.get_close_matches(typed.lower(), candidates, n=1, cutoff=0)[0]
    return f"there is no setting {typed!r}; the nearest is {nearest!r}"


class Settings:
    """Where the data folder and the configuration file are, and what the file says now."""

    # The daemon saves in a thread. It is on the class, since settings are pickled for processes.
    _lock = threading.RLock()

    def __init__(self, data_dir: Path | None = None, path: Path | None = None) -> None:
        self.data_dir = data_folder(data_dir)
        self.path = _expanded(path or self.data_dir / "config.toml").absolute()
        if path and not self.path.exists():
            raise PopfilterError(f"There is no file {path}; check the path given to --config.")
        # In the data folder this outlives the file, so that even the next start misses it.
        self._marker = None if path else self.data_dir / "config.expected"
        self._expected = self._marker is None or os.path.exists(self._marker)  # noqa: PTH110
        self._pinned = False
        self._text = self.text()
        self.current = parse_config(self._text, self.path)

    def text(self) -> str:
        try:
            # Notepad may begin the file with a byte-order mark.
            text = self.path.read_text(encoding="utf-8-sig")
        except (FileNotFoundError, NotADirectoryError):
            if not self._expected:
                return ""
            raise PopfilterError(
                f"{self.path} has vanished; put it back, or make an empty file of that name to "
                "use the default settings."
            ) from None
        except UnicodeDecodeError:
            raise PopfilterError(f"{self.path} is not UTF-8; save it again as UTF-8.") from None
        except OSError as error:
            raise PopfilterError(
                f"Cannot read {self.path} ({error.strerror}); check its path and permissions."
            ) from None
        self._expected = True
        return text

    def expect_file(self) -> None:
        """If there is a file, later starts will not take its absence for the default settings."""
        if self._marker and self._expected:
            with contextlib.suppress(OSError):
                self._marker.touch(0o600)

    def refresh(self) -> None:
        """Take up edits to the file. After a bad one, the last good settings stay in force."""
        with self._lock:
            text = self.text()
            if text != self._text:
                self._take(parse_config(text, self.path))
                self._text = text

    def update(self, changes: Mapping[tuple[str, ...], object]) -> None:
        """Save settings, named like `("history", "days")`, keeping comments. None removes one."""
        import tomlkit

        with self._lock:
            self.refresh()
            document = tomlkit.parse(
                self._text or resource("config.example.toml").read_text("utf-8")
            )
            for (*sections, key), value in changes.items():
                table: Any = document
                for section in sections:
                    table = table.setdefault(section, {})
                if value is None:
                    table.pop(key, None)
                else:
                    table[key] = value
            self.replace(tomlkit.dumps(document))

    def replace(self, text: str) -> None:
        config = parse_config(text, "the settings")
        with self._lock:
            write_private(self.path, text.encode())
            self._take(config)
            self._text, self._expected = text, True
        self.expect_file()

    def pin_listeners(self) -> None:
        """Call before binding. The guards read `current`, and must follow what is bound."""
        self._pinned = True

    def _take(self, config: Config) -> None:
        if self._pinned:
            bound, replace = self.current, msgspec.structs.replace
            network = replace(
                bound.network,
                cert_file=config.network.cert_file or bound.network.cert_file,
                key_file=config.network.key_file or bound.network.key_file,
            )
            proxy = replace(config.proxy, enabled=bound.proxy.enabled, port=bound.proxy.port)
            config = replace(config, network=network, web=bound.web, proxy=proxy)
        self.current = config

    def resolve(self, name: str) -> Path:
        """A relative path in the configuration starts at the file's own folder."""
        return self.path.parent / _expanded(name)


def _expanded(path: str | Path) -> Path:
    # Path.expanduser raises for a name such as ~certs, which is no user's.
    return Path(os.path.expanduser(path))  # noqa: PTH111


def data_folder(chosen: Path | None = None) -> Path:
    if not chosen and (named := os.environ.get("POPFILTER_DATA_DIR")):
        chosen = Path(named)
    return _expanded(chosen or platform_data_folder()).absolute()


def platform_data_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("popfilter", appauthor=False)
