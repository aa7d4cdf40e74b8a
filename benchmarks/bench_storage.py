"""SIGKILL and a full disk, while saving and while recording."""

from collections.abc import Iterator
from pathlib import Path

from harness import Measure
from storage_trial import trial

KILLS, FILLS = 16, 2


def run(data: Path) -> Iterator[Measure]:
    saves = trial("saving")
    print(*saves["damage"], sep="\n")
    what = f"Files damaged by {saves['kills']} kills and {saves['refusals']} full disks while saving"
    yield Measure(what, len(saves["damage"]), "", 0)
    seen = trial("recording", KILLS, FILLS)
    print(*seen["faults"], sep="\n")
    kills_s, disk = seen["lost_s"]["kill"], "a full tmpfs" if seen["real_disk"] else "a limit on file size"
    yield Measure(f"Recording lost to a kill, the most of {len(kills_s)}", 1e3 * max(kills_s), "ms", 250)
    yield Measure(
        f"Recording lost from before {disk}, the most", 1e3 * max(seen["lost_s"]["full"]), "ms", 250
    )
    yield Measure(
        "Recording lost after there was room again, the most", 1e3 * max(seen["resumed_s"]), "ms", 250
    )
    what = "Faults of the patrol, the latch, the warnings or the replay meanwhile"
    yield Measure(what, len(seen["faults"]), "", 0)
