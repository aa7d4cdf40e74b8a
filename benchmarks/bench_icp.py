"""ICP beside small_gicp, on pairs of clouds with a known transform.

The peer runs at several settings. It is timed at the quickest whose errors come near ours, or else at its
most accurate. A scan goes to it flat and extruded in z; flat, it is quicker but far less accurate.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import small_gicp
from harness import OURS, Race, race, require
from icp_cases import (
    Pair,
    consecutive_scans,
    error_m,
    halves,
    made_clouds,
    made_scans,
    read_cloud,
    read_depth,
    read_scans,
)
from zenrig.core.kernels.icp import icp_2d, icp_3d

LOST_M = 0.15
NEAR = 1.25  # times our median error
PLANAR = np.ix_((0, 1, 3), (0, 1, 3))

Solver = Callable[[], list[np.ndarray]]


class Trial(NamedTuple):
    solve: Solver
    seconds: float
    median_m: float
    lost: int

    def __str__(self) -> str:
        return f"{self.median_m * 1e3:.2f} mm" + (f" ({self.lost} lost)" if self.lost else "")


def run(data: Path) -> Iterator[Race]:
    rng = np.random.default_rng(0)
    for beams in (360, 1080):
        yield _planar(f"made, {beams:,} beams", [made_scans(rng, beams) for _ in range(30)])
    for name in ("intel", "freiburg079", "freiburg101"):
        yield _planar(f"real, {name}, consecutive", consecutive_scans(rng, data / "laser" / name, 60))
    scans = read_scans(data / "bag" / "turtlebot4")[::10]
    yield _planar("real, TurtleBot, halves", [halves(rng, scan) for scan in scans])

    clouds = [read_cloud(data / "clouds" / name) for name in ("source.ply", "target.ply")]
    yield _solid("real, lidar, halves of 69k", [halves(rng, cloud) for cloud in 2 * clouds], 0.25, 1.0)
    frames = [read_depth(path) for path in sorted((data / "rgbd" / "tabletop").glob("*-depth.png"))]
    yield _solid("real, depth, halves of 307k", [halves(rng, frame) for frame in frames], 0.02, 0.3)
    yield _solid("made, 1.5k", [made_clouds(rng, 2_000, 4) for _ in range(20)], 0.25, 1.0)
    yield _solid("made, 160k", [made_clouds(rng, 200_000, 15) for _ in range(3)], 0.25, 1.0)


def _planar(case: str, pairs: list[Pair]) -> Race:
    def peer(layers: int, voxel_m: float) -> Trial:
        def lift(points: np.ndarray) -> np.ndarray:
            return np.vstack([np.insert(points, 2, (z + 0.5) * voxel_m, axis=1) for z in range(layers)])

        clouds = [(lift(pair.source), lift(pair.target)) for pair in pairs]
        return _try(lambda: [found[PLANAR] for found in _align(clouds, "GICP", voxel_m, 1.0)], pairs)

    ours = _try(lambda: [icp_2d(pair.source, pair.target).transform for pair in pairs], pairs)
    trials = {setting: peer(*setting) for setting in product((1, 2, 3), (0.1, 0.15, 0.25))}
    return _race(
        "ICP 2D", case, pairs, ours, list(trials.values()), 20, {"small_gicp, flat": trials[1, 0.25]}
    )


def _solid(case: str, pairs: list[Pair], voxel_m: float, reach_m: float) -> Race:
    clouds = [pair[:2] for pair in pairs]
    ours = _try(lambda: [icp_3d(*both, None, voxel_m, reach_m).transform for both in clouds], pairs)
    peers = [_try(partial(_align, clouds, kind, voxel_m, reach_m), pairs) for kind in ("GICP", "PLANE_ICP")]
    return _race("ICP 3D", case, pairs, ours, peers, 3, {})


def _align(
    clouds: list[tuple[np.ndarray, ...]], kind: str, voxel_m: float, reach_m: float
) -> list[np.ndarray]:
    settings = {"downsampling_resolution": voxel_m, "max_correspondence_distance": reach_m, "num_threads": 1}
    return [
        small_gicp.align(target, source, registration_type=kind, **settings).T_target_source
        for source, target in clouds
    ]


def _try(solve: Solver, pairs: list[Pair]) -> Trial:
    began_s, transforms = time.thread_time(), solve()
    seconds, errors_m = time.thread_time() - began_s, np.array(list(map(error_m, pairs, transforms)))
    return Trial(solve, seconds, float(np.median(errors_m)), int((errors_m > LOST_M).sum()))


def _race(
    job: str,
    case: str,
    pairs: list[Pair],
    ours: Trial,
    peers: list[Trial],
    target: float,
    aside: dict[str, Trial],
) -> Race:
    spare = len(pairs) // 30  # a consecutive pair's reference may itself be off
    near = [
        peer for peer in peers if peer.median_m <= NEAR * ours.median_m and peer.lost <= ours.lost + spare
    ]
    peer = (
        min(near, key=lambda trial: trial.seconds) if near else min(peers, key=lambda trial: trial.median_m)
    )
    agreement = f"median error {ours} against {peer}" + "".join(f"; flat {flat}" for flat in aside.values())
    require(ours.median_m <= 1.05 * peer.median_m and ours.lost <= peer.lost + spare, f"{case}: {agreement}")
    trials = {OURS: ours, "small_gicp": peer, **aside}
    seconds = race({name: trial.solve for name, trial in trials.items()}, calls=len(pairs), budget_s=1.0)
    return Race(job, case, seconds, target, agreement, tuple(aside))
