"""`python -m bench [NAME...]` prints the rows of each bench_NAME.py, and fails if a target is missed."""

import importlib
import os
import platform
import sys
from pathlib import Path

from support.paths import CORPUS


def main(names):
    names = names or sorted(path.stem[len("bench_") :] for path in Path(__file__).parent.glob("bench_*.py"))
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    missed = 0
    for name in names:
        module = importlib.import_module(f"bench.bench_{name}")
        if getattr(module, "NEEDS_CORPUS", False) and not CORPUS.is_dir():
            print(f"\n{name}: SKIPPED, no public images at {CORPUS} (set CORPUS)")
            continue
        print(f"\n{name}")
        for row in module.rows():
            limits = [(sign, limit) for sign, limit in (("<=", row.at_most), (">=", row.at_least))]
            target = " ".join(f"{sign} {limit:g}" for sign, limit in limits if limit is not None)
            verdict = ("ok" if row.met else "MISSED") if target else ""
            missed += not row.met
            figure = f"{row.value:8.2f} {row.unit:<14}"
            print(f"  {row.job:<52}{figure}{target:<9}{verdict:<7}{row.detail}", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
