import math

import numpy as np
import pytest
from rig import Rig, box_world
from zenrig.core.geometry import Pose2
from zenrig.core.messages import topics

START = Pose2(1.5, 1.2, 0.3)
EXACT = {"noise_m": 0, "dropout": 0}
OWN_DRIVER = """
import itertools
from zenrig.core.messages.sensors import LaserScan
from zenrig.hal.lidar import Lidar

class Stepping(Lidar):
    def open(self):
        self.sweeps = itertools.count()

    def read(self):
        sweep = next(self.sweeps)
        at_s = 3e7 + sweep / 10 + 3600 * (5 <= sweep < 10)
        return LaserScan(stamp_s=at_s, angle_min_rad=0, angle_step_rad=1, range_max_m=5, ranges_m=[1] * sweep)
"""


def scans(duration_s=0.05, **lidar):
    rig = Rig(box_world(start=START), nodes=["simulator", "lidar"], changes={"lidar": lidar})
    collected = rig.collect(topics.LIDAR)
    rig.run(duration_s)
    return collected


def wall_errors_m(scan):
    """How far each point lies beyond the nearest inner face of the room."""
    return (np.abs(START.apply(scan.points()) - (3, 2)) - (2.95, 1.95)).max(axis=1)


@pytest.mark.parametrize("pose", [(0, 0, 0), (0.1, -0.12, math.pi / 2), (-0.15, 0.05, math.pi)])
@pytest.mark.parametrize("upside_down", [False, True])
@pytest.mark.parametrize("clockwise", [False, True])
def test_every_mount_puts_the_points_on_the_walls(pose, upside_down, clockwise):
    (scan,) = scans(pose=pose, upside_down=upside_down, params=EXACT | {"clockwise": clockwise})
    assert wall_errors_m(scan) == pytest.approx(np.zeros(360), abs=1e-5)
    assert (scan.angle_step_rad < 0) == (upside_down != clockwise)


def test_default_scans_come_at_ten_hertz_with_centimetre_noise_and_dropouts():
    collected = scans(4.99)
    ranges_m = np.array([scan.ranges_m for scan in collected])
    assert ranges_m.shape == (50, 360)
    assert np.isnan(ranges_m).mean() == pytest.approx(0.01, rel=0.3)
    assert np.nanstd(ranges_m, axis=0).mean() == pytest.approx(0.01, rel=0.1)


def test_beam_count_field_of_view_and_rate_follow_the_params():
    collected = scans(
        1.99, params=EXACT | {"beams": 453, "beam_jitter": 3, "field_of_view_rad": 4, "rate_hz": 15}
    )
    assert len(collected) == 30 and len({len(scan.ranges_m) for scan in collected}) > 3
    for scan in collected:
        assert scan.directions()[[0, -1], 1] == pytest.approx([-math.sin(2), math.sin(2)])
        assert np.abs(wall_errors_m(scan)).max() < 1e-5


def test_a_ray_that_meets_nothing_in_range_is_inf():
    (scan,) = scans(params=EXACT | {"range_max_m": 2})
    assert np.isposinf(scan.ranges_m[180]) and 0 < scan.hits().sum() < 360


@pytest.mark.parametrize("upside_down", [False, True])
def test_the_self_mask_removes_the_robots_own_posts_and_nothing_else(upside_down):
    posts = [(-0.15, 0.0, 0.01), (0.0, 0.12, 0.01)]
    mount = {"pose": (0, 0, 1.0), "upside_down": upside_down, "params": EXACT | {"posts": posts}}
    (bare,) = scans(**mount)
    (masked,) = scans(
        **mount, self_mask=[{"from_rad": 3.05, "to_rad": -3.05}, {"from_rad": 1.47, "to_rad": 1.67}]
    )
    assert (bare.ranges_m < 0.2).sum() > 15
    assert np.abs(wall_errors_m(masked)).max() < 1e-5
    assert np.isnan(masked.ranges_m).sum() == pytest.approx(22, abs=2)


def test_a_hardware_lidars_own_clock_is_mapped_onto_the_robots(tmp_path):
    (tmp_path / "stepping_lidar.py").write_text(OWN_DRIVER)
    collected = scans(
        1.55, driver=str(tmp_path / "stepping_lidar.py"), self_mask=[{"from_rad": 0, "to_rad": 1}]
    )
    assert [scan.stamp_s for scan in collected] == pytest.approx(np.arange(1, 16) / 10, abs=1e-5)
