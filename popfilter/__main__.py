"""The entry point. `filter` runs once for every message, so it goes round the slow imports."""

import os
import sys

_OPTIONS = ("--data-dir", "--config")


def main() -> None:
    if sys.argv[1:2] == ["filter"] and (options := _options(sys.argv[2:])) is not None:
        try:
            _filter(options.get("--data-dir"), options.get("--config"))
        except OSError as error:
            sys.exit(f"Cannot use a file or stream ({error.strerror}); the message is not whole.")
    else:
        from popfilter import cli

        cli.main()


def _options(words: list[str]) -> dict[str, str] | None:
    """None for anything else, which Click then explains."""
    parts = [p for word in words for p in (word.split("=", 1) if word[:2] == "--" else [word])]
    options = dict(zip(parts[::2], parts[1::2], strict=False))
    return options if len(parts) % 2 == 0 and all(name in _OPTIONS for name in options) else None


def _filter(data_dir: str | None, config: str | None) -> None:
    from popfilter.handover import MAX_MESSAGE, Handover

    source, sink = sys.stdin.buffer, sys.stdout.buffer
    start = source.read(MAX_MESSAGE)
    if 0 < len(start) < MAX_MESSAGE:
        try:
            folder = os.path.expanduser(data_dir or usual_data_dir())  # noqa: PTH111
            daemon = Handover(folder, config or f"{folder}/config.toml")
            tagged = daemon.tagged(start)
        except (OSError, ValueError):
            pass
        else:
            sink.write(tagged)
            sink.flush()
            daemon.confirm()
            return
    _filter_alone(start, data_dir, config)


def _filter_alone(start: bytes, data_dir: str | None, config: str | None) -> None:
    source, sink = sys.stdin.buffer, sys.stdout.buffer
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        from popfilter.service.delivery.pipe import pipe, settings_at
    except Exception as error:
        print(f"The message passes through untagged. {error}", file=sys.stderr)
        while start:
            sink.write(start)
            start = source.read(1 << 16)
        sink.flush()
    else:
        pipe(source, sink, lambda: settings_at(data_dir, config), start)


def usual_data_dir() -> str:
    """Where platformdirs would look. A wrong guess finds no daemon, and only costs time."""
    if chosen := os.environ.get("POPFILTER_DATA_DIR"):
        return chosen
    if sys.platform == "win32":
        return os.environ.get("LOCALAPPDATA", "") + "\\popfilter"
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    return (os.environ.get("XDG_DATA_HOME", "").strip() or usual) + "/popfilter"


if __name__ == "__main__":
    main()
