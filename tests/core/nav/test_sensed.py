import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from rig import box_world
from routes import ROVER
from zenrig.core.geometry import ORIGIN, Pose2
from zenrig.core.messages.sensors import LaserScan
from zenrig.core.nav.layers import costmap_for
from zenrig.core.nav.sensed import SensedObstacles
from zenrig.hal.sim.solids import cast_rays

GRID = box_world(10, 6).site.grid
HERE, BOX = Pose2(2.0, 3.0, 0.3), (4.0, 3.0, 0.3)


class Watcher:
    def __init__(self, mount=ORIGIN, step_rad=math.tau / 360):
        self.sensed, self.now_s, self.mount, self.step_rad = SensedObstacles(), 0.0, mount, step_rad
        self.look()

    def look(self, *circles, pose=HERE, fill=None, movers=(), times=1):
        ranges_m = cast_rays(GRID, list(circles), pose @ self.mount, self.step_rad, 360, 12.0)
        scan = LaserScan(
            angle_min_rad=0,
            angle_step_rad=self.step_rad,
            range_max_m=12,
            ranges_m=ranges_m if fill is None else np.full(360, fill),
            base_from_lidar=self.mount,
        )
        for _ in range(times):
            self.now_s += 0.1
            self.sensed.add(scan, pose, self.now_s, costmap_for(GRID, ROVER), np.array(movers).reshape(-1, 3))
        return self.sensed.points_m


@pytest.mark.parametrize("step_rad", [math.tau / 360, -math.tau / 360])
@pytest.mark.parametrize("mount", [Pose2(0, 0), Pose2(0.1, -0.05, 2.0)])
def test_what_is_on_no_map_is_marked_on_its_surface_and_cleared_when_it_has_gone(mount, step_rad):
    watcher = Watcher(mount, step_rad)
    points_m = watcher.look(BOX, times=8)
    assert len(points_m) > 8
    assert np.hypot(*(points_m - BOX[:2]).T) == pytest.approx(BOX[2], abs=0.01)
    assert not len(watcher.look())


@pytest.mark.parametrize(("fill", "clears"), [(math.inf, True), (12, True), (math.nan, False), (0, False)])
def test_only_a_clear_ray_clears(fill, clears):
    watcher = Watcher()
    count = len(watcher.look(BOX, times=8))
    assert len(watcher.look(fill=fill, times=50)) == (0 if clears else count)


def test_what_is_hidden_is_remembered_until_it_is_forgotten():
    watcher = Watcher()
    watcher.look(BOX, times=8)
    assert (watcher.look((3.0, 3.0, 0.4), times=100)[:, 0] > 3.6).any()
    watcher.sensed.forget(watcher.now_s - 5)
    assert 0 < watcher.sensed.points_m[:, 0].max() < 3.1


def test_a_thin_post_survives_beams_that_miss_it_but_not_its_removal():
    watcher, post = Watcher(), (5.0, 3.0, 0.01)
    watcher.look(post, pose=Pose2(2, 3, 0), times=8)
    for yaw_rad in np.linspace(0.005, 0.012, 30):
        assert len(watcher.look(post, pose=Pose2(2, 3, yaw_rad))) == 1
    assert not len(watcher.look(pose=Pose2(2, 3, 0), times=5))


def test_a_walker_leaves_no_trail_and_a_tracked_one_is_an_obstacle_only_while_standing():
    watcher = Watcher()
    for y_m in np.arange(1, 5, 0.1):
        assert (np.abs(watcher.look((4.0, y_m, 0.2))[:, 1] - y_m) < 0.3).all()
    assert not len(watcher.look(BOX, movers=[(4.0, 3.0, 0.45)], times=5))
    assert len(watcher.look(BOX, times=5))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    arrays(np.float32, st.integers(0, 12)),
    st.floats(-math.tau, math.tau),
    st.tuples(*[st.floats(-1e8, 1e8) | st.floats(0, 6)] * 3),
)
def test_any_scan_from_anywhere_leaves_finite_marks(ranges_m, step_rad, pose):
    watcher, costmap = Watcher(), costmap_for(GRID, ROVER).copy()
    watcher.look(BOX, times=3)
    scan = LaserScan(angle_min_rad=pose[2], angle_step_rad=step_rad, range_max_m=1e4, ranges_m=ranges_m)
    watcher.sensed.add(scan, Pose2(*pose), 100.0, costmap, np.empty((0, 3)))
    costmap.mark(costmap.to_cells(watcher.sensed.points_m))
    assert np.isfinite(watcher.sensed.marks).all() and np.isfinite(costmap.room_m).all()
