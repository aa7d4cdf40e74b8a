"""`make bench` runs every benchmark and rewrites docs/performance.md. Names pick some, and only print."""

import os
import sys

# Every contender gets one thread. These must be set before the libraries load.
for variable in ("OMP", "OPENBLAS", "MKL", "PARLAY", "NUMBA"):
    os.environ[f"{variable}_NUM_THREADS"] = "1"

import importlib  # noqa: E402
from pathlib import Path  # noqa: E402

from report import describe, publish  # noqa: E402

JOBS = (
    "dbscan",
    "icp",
    "ik",
    "astar",
    "bus",
    "stack",
    "console",
    "planning",
    "slam",
    "control",
    "barn",
    "people",
    "explore",
)
ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    data = Path(os.environ.get("ZENRIG_DATA", ROOT.parent / "shared" / "data"))
    if not data.is_dir():
        sys.exit(f"{data} is missing; set ZENRIG_DATA to the data folder (docs/development.md)")
    if unknown := set(sys.argv[1:]) - set(JOBS):
        sys.exit(f"unknown benchmark {unknown.pop()!r}; choose from {', '.join(JOBS)}")
    results = []
    for job in sys.argv[1:] or JOBS:
        for result in importlib.import_module(f"bench_{job}").run(data):
            print(describe(result), flush=True)
            results.append(result)
    if not sys.argv[1:]:
        publish(results, ROOT / "docs")


if __name__ == "__main__":
    main()
