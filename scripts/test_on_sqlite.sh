#!/usr/bin/env bash
# Runs the tests of the database on the oldest SQLite that popfilter accepts, and on 3.44, whose
# integrity check writes. It needs Linux, micromamba, and a Python that links SQLite dynamically.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for package in sqlite=3.37.0 libsqlite=3.44.2; do
    version=${package#*=}
    micromamba create -q -y -p "$scratch/$version" -c conda-forge --no-deps "$package"
    export LD_LIBRARY_PATH="$scratch/$version/lib"
    .venv/bin/python -c "import sqlite3; assert sqlite3.sqlite_version == '$version'"
    .venv/bin/python -m pytest -q -n auto tests/store tests/service "$@"
done
