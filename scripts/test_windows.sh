#!/usr/bin/env bash
# Runs the tests on Windows' own Python and wheels, under Wine. Arguments go to pytest.
# Needs micromamba, and Debian's wine, wine64 and gcc-mingw-w64-x86-64-win32.
set -euo pipefail
cd "$(dirname "$0")/.."

for program in micromamba wine wineserver x86_64-w64-mingw32-gcc .venv/bin/pip; do
    command -v "$program" >/dev/null || { echo "Testing for Windows needs $program." >&2; exit 1; }
done

root=$PWD/.venv/windows
python=$root/python
export WINEPREFIX=$root/wine WINEDEBUG=-all WINEPATH="Z:$python/Library/bin"
# NumPy needs the C runtime that conda brings. The others would ask to be installed, or wait.
export WINEDLLOVERRIDES="ucrtbase=n,b;winedbg.exe,mscoree,mshtml,winemenubuilder.exe=d"

if ! cmp -s pyproject.toml "$root/installed"; then
    [ -d "$python" ] || micromamba create --yes --quiet --prefix "$python" --platform win-64 \
        --channel conda-forge python=3.11
    # pip reads environment markers as Linux's, so it gets the finished list for Windows.
    .venv/bin/python scripts/windows_requirements.py >"$root/requirements.txt"
    .venv/bin/pip install --quiet --upgrade --no-deps --only-binary :all: --platform win_amd64 \
        --python-version 3.11 --target "$python/Lib/site-packages" -r "$root/requirements.txt"
    wineboot --init 2>&1 | cat
    wine winecfg -v win10
    # Rust extensions take random bytes from this DLL, which Wine 8 lacks.
    x86_64-w64-mingw32-gcc -shared -x c - -ladvapi32 \
        -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll" <<'C'
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
    return SystemFunction036(data, (ULONG)size);
}
C
    cp pyproject.toml "$root/installed"
fi

# A test that kills a process can leave a half-started child behind, which would hold the pipe below
# open for good. So whatever still runs in this Wine prefix ends with the tests.
run_tests() (
    trap 'wineserver --kill || true' EXIT
    # Wine can stall when it is busy, so a test that fails gets a second try, which the summary names.
    PYTHONPATH="Z:$PWD" timeout --foreground --verbose 45m wine "$python/python.exe" -m pytest \
        -p no:cacheprovider -n auto --timeout 300 --reruns 1 -rfER "$@"
)

# Under Wine, Python starts only if its standard streams are pipes.
: | run_tests "$@" 2>&1 | cat
