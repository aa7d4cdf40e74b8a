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
    "search": ("search",),
    "weeds": ("weeds",),
    "weed_models": ("weed_learning",),
    "weeder": ("weeder",),
    "agent": ("halt", "language"),
    "agents": ("agents",),
    "memory": ("memory",),
    "library": ("library",),
    "fetcher": ("fetch",),
    "drivers": ("drivers", "feetech", "arm_drivers", "bases", "cameras", "teleop"),
    "rehearsal": ("rehearsal",),
    "demos": ("demos",),
    "bringup": ("bringup",),
}
# The same for docs/reliability.md. These take long, run only when named, and exit 1 if a target is missed.
TRIALS = {
    "chaos": ("chaos",),
    "live_chaos": ("live_chaos",),
    "floods": ("floods",),
    "storage": ("storage",),
    "network": ("network",),
    "soak": ("soak",),
    "live_soak": ("live_soak",),
    "checkpoints": ("checkpoints",),
    "gates": ("gates",),
    "bombs": ("bombs",),
}
ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests" / "support"))  # the jobs borrow the tests' rigs


def main() -> None:
    data = Path(os.environ.get("ZENRIG_DATA", ROOT.parent / "shared" / "data"))
    if not data.is_dir() and not (sys.argv[1:] and {*sys.argv[1:]} <= {*TRIALS}):
        sys.exit(f"{data} is missing; set ZENRIG_DATA to the data folder (docs/development.md)")
    sections, missed = SECTIONS | TRIALS, False
    known = dict.fromkeys((*sections, *(job for jobs in sections.values() for job in jobs)))
    if unknown := set(sys.argv[1:]) - {*known}:
        sys.exit(f"unknown benchmark {unknown.pop()!r}; choose from {', '.join(known)}")
    for name in sys.argv[1:] or SECTIONS:
        results = []
        for job in sections.get(name, (name,)):
            for result in importlib.import_module(f"bench_{job}").run(data):
                print(describe(result), flush=True)
                results.append(result)
        if name in sections:
            publish(name, results, ROOT / "docs" / ("reliability.md" if name in TRIALS else "performance.md"))
        missed |= name in TRIALS and not all(result.met for result in results)
    sys.exit(missed)


if __name__ == "__main__":
    main()
