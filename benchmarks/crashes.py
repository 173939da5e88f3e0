"""Kills popfilter at random moments, and checks its data after each kill.

python -m benchmarks.crashes [KILLS]

As many again hit the IMAP sorter, which needs Dovecot.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

from benchmarks import imap
from tests.support import crashes


def main():
    kills = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    survived = Counter()
    with tempfile.TemporaryDirectory() as folder:
        prepared = Path(folder, "prepared")
        crashes.prepare(prepared)
        for seed in range(kills):
            kind = crashes.KINDS[seed % len(crashes.KINDS)]
            crashes.crash(kind, prepared, Path(folder, f"{kind}-{seed}"), Random(seed))
            survived[kind] += 1
        for kind, count in survived.items():
            print(f"{kind}: {count} kills, every check passed")
        imap.kills(None, Path(folder), kills)


if __name__ == "__main__":
    main()
