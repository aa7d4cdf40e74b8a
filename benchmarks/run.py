"""`make bench` rewrites docs/performance.md. Names pick sections of it, or single jobs, which only print."""

import os
import sys

# Every contender gets one thread. These must be set before the libraries load.
for variable in ("OMP", "OPENBLAS", "MKL", "PARLAY", "NUMBA"):
    os.environ[f"{variable}_NUM_THREADS"] = "1"

import importlib  # noqa: E402
from pathlib import Path  # noqa: E402

from report import describe, publish  # noqa: E402

# Each section of docs/performance.md, and its jobs.
SECTIONS = {
    "kernels": ("dbscan", "icp", "ik", "astar", "bus"),
    "rover": ("stack", "console"),
    "mapping": ("slam", "explore"),
    "driving": ("planning", "control"),
    "trials": ("barn", "people"),
    "arms": ("arm_motion", "arm_simulator", "calibration", "perception"),
    "picking": ("picking",),
    "weeds": ("weeds",),
    "weed_models": ("weed_learning",),
    "weeder": ("weeder",),
    "agent": ("halt", "language"),
    "fetcher": ("fetch",),
    "drivers": ("drivers", "feetech", "arm_drivers", "bases", "cameras", "teleop"),
    "bringup": ("bringup",),
}
ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    data = Path(os.environ.get("ZENRIG_DATA", ROOT.parent / "shared" / "data"))
    if not data.is_dir():
        sys.exit(f"{data} is missing; set ZENRIG_DATA to the data folder (docs/development.md)")
    jobs = [job for section in SECTIONS.values() for job in section]
    if unknown := set(sys.argv[1:]) - {*SECTIONS, *jobs}:
        sys.exit(f"unknown benchmark {unknown.pop()!r}; choose from {', '.join((*SECTIONS, *jobs))}")
    for name in sys.argv[1:] or SECTIONS:
        results = []
        for job in SECTIONS.get(name, (name,)):
            for result in importlib.import_module(f"bench_{job}").run(data):
                print(describe(result), flush=True)
                results.append(result)
        if name in SECTIONS:
            publish(name, results, ROOT / "docs")


if __name__ == "__main__":
    main()
