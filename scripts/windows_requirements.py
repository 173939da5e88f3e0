"""Prints what the tests need on Windows, at the versions that are installed here."""

from importlib import metadata

from packaging.requirements import Requirement

WINDOWS = {"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt"}
NOT_FOR_TESTS = {"import-linter", "mypy", "ruff"}


def main() -> None:
    pinned = dict.fromkeys(
        ["execnet", "pytest-rerunfailures", "pytest-timeout", "pytest-xdist"], ""
    )
    waiting, seen = [Requirement("popfilter[dev]")], set()
    while waiting:
        wanted = waiting.pop()
        name = wanted.name.lower().replace("_", "-")
        if name in NOT_FOR_TESTS or (key := (name, *sorted(wanted.extras))) in seen:
            continue
        seen.add(key)
        try:
            found = metadata.distribution(name)
        except metadata.PackageNotFoundError:  # it is for Windows alone
            pinned[name] = str(wanted.specifier)
            continue
        pinned[name] = f"=={found.version}"
        for needed in map(Requirement, found.requires or ()):
            places = [WINDOWS | {"extra": extra} for extra in ("", *wanted.extras)]
            if not needed.marker or any(map(needed.marker.evaluate, places)):
                waiting.append(needed)
    del pinned["popfilter"]
    print("\n".join(name + version for name, version in sorted(pinned.items())))


if __name__ == "__main__":
    main()
