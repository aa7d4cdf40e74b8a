"""Localization on real logs, with one set of defaults. Run with -s to see the figures."""

import math
import time

import numpy as np
import pytest
from scipy.spatial import KDTree
from zenrig.core.geometry import ORIGIN, Pose2
from zenrig.core.nav.grid import OCCUPIED
from zenrig.core.world_file import load_world
from zenrig.tools.commands.localize import localize
from zenrig.tools.logs.readings import ScanReading, WheelReading
from zenrig.tools.logs.sensor_log import read_log
from zenrig.tools.logs.trajectory import Trajectory

SETS = ["intel", "freiburg079", "freiburg101"]


class LaserSet:
    def __init__(self, folder):
        self.folder, self.site = folder, load_world(folder / "map.yaml").site
        readings = list(read_log(folder / "log.carmen.gz"))
        self.wheels = [reading for reading in readings if isinstance(reading, WheelReading)]
        self.scans = [reading for reading in readings if isinstance(reading, ScanReading)]
        self.tum = np.loadtxt(folder / "reference.tum")
        self.reference = [
            Pose2(x, y, 2 * math.atan2(qz, qw)) for _, x, y, _, _, _, qz, qw in self.tum.tolist()
        ]
        self.travel_m = np.r_[0, np.hypot(*np.diff(self.tum[:, 1:3], axis=0).T).cumsum()]

    def errors_m(self, trajectory, indices):
        pairs = zip(trajectory.entries, indices, strict=False)
        return np.array([entry.pose.distance_to(self.reference[index]) for entry, index in pairs])


@pytest.fixture(scope="module", params=SETS)
def laser(request, data):
    return LaserSet(data / "laser" / request.param)


def test_from_the_references_start_the_median_error_is_at_most_25_mm(laser, tmp_path):
    began_s, start = time.process_time(), ",".join(map(str, laser.reference[0]))
    localize(
        laser.folder / "log.carmen.gz",
        map=str(laser.folder / "map.yaml"),
        start=start,
        output=tmp_path / "out.tum",
    )
    cpu_s, tum = time.process_time() - began_s, np.loadtxt(tmp_path / "out.tum")
    errors_m = np.hypot(*(tum - laser.tum)[:, 1:3].T)
    print(f"{laser.folder.name}: median {np.median(errors_m):.4f}, max {errors_m.max():.2f} m, {cpu_s:.2f} s")
    assert (tum[:, 0] == laser.tum[:, 0]).all()
    assert np.median(errors_m) <= 0.025 and errors_m.max() <= 0.5


def test_without_a_start_it_finds_itself_within_20_m_from_anywhere(laser):
    travels_m = []
    for first in np.linspace(0, 0.9 * len(laser.scans), 40).astype(int):
        trajectory, indices = Trajectory(laser.site, None), range(first, len(laser.scans))
        for index in indices:
            trajectory.add(laser.wheels[index])
            trajectory.add(laser.scans[index])
            if trajectory.found:
                break
        assert trajectory.found and laser.errors_m(trajectory, indices).max() <= 0.5
        travels_m.append(laser.travel_m[index] - laser.travel_m[first])
    print(f"{laser.folder.name}: found after {np.median(travels_m):.1f} m, at worst {max(travels_m):.1f} m")
    assert max(travels_m) <= 20


@pytest.mark.parametrize("seed", range(3))
def test_scans_over_a_metre_apart_with_drifting_odometry_are_tracked(laser, seed):
    """On top of the log's own errors: 5% in scale, 0.03 rad/m in heading, and noise of the same size."""
    indices = range(seed, len(laser.scans), math.ceil(len(laser.scans) / laser.travel_m[-1]))
    trajectory = Trajectory(laser.site, laser.reference[seed], seed)
    rng, drifted, previous = np.random.default_rng(seed), ORIGIN, laser.wheels[seed].pose
    for index in indices:
        (x_m, y_m, turn_rad), previous = (
            previous.inverse() @ laser.wheels[index].pose,
            laser.wheels[index].pose,
        )
        step_m = math.hypot(x_m, y_m)
        noise = rng.standard_normal(3) * (0.05 * step_m, 0.05 * step_m, 0.04 * step_m + 0.08 * abs(turn_rad))
        drifted @= Pose2(*(noise + np.array((1.05 * x_m, y_m, 0.95 * turn_rad + 0.03 * step_m))))
        trajectory.add(laser.wheels[index]._replace(pose=drifted))
        trajectory.add(laser.scans[index])
    errors_m = laser.errors_m(trajectory, indices)
    print(f"{laser.folder.name}, sparse: median {np.median(errors_m):.4f} m, worst {errors_m.max():.2f} m")
    assert np.median(errors_m) <= 0.03 and errors_m.max() <= 0.5 and not trajectory.times_lost


def test_a_log_is_not_placed_on_another_buildings_map(laser, data):
    other = SETS[SETS.index(laser.folder.name) - 1]
    trajectory = Trajectory(load_world(data / "laser" / other / "map.yaml").site, None)
    for index in laser.travel_m.searchsorted(np.arange(40.0)):
        trajectory.add(laser.wheels[index])
        trajectory.add(laser.scans[index])
    assert not trajectory.found


@pytest.mark.parametrize("name", ["mac_1st_floor_9_23", "mac_1st_floor_final"])
@pytest.mark.parametrize("start", [None, Pose2(6.65, -8.6, 1.73)])
def test_the_turtlebots_scans_lie_on_the_walls(data, name, start):
    site = load_world(data / "bag" / f"{name}.yaml").site
    trajectory = Trajectory(site, start)
    for reading in read_log(data / "bag" / "turtlebot4"):
        trajectory.add(reading)
    hits = np.vstack(
        [trajectory.entries[i].pose.apply(scan.points()) for i, scan in trajectory.kept_scans.items()]
    )
    to_wall_m = KDTree(site.grid.centres(np.argwhere(site.grid.cells == OCCUPIED))).query(hits)[0]
    print(f"{name}: {(to_wall_m < 0.1).mean():.0%} within 0.1 m, median {np.median(to_wall_m):.3f} m")
    assert len(trajectory.entries) == 357 and all(entry.tracked for entry in trajectory.entries[8:])
    assert np.median(to_wall_m) < 0.05 and (to_wall_m < 0.1).mean() > 0.75
