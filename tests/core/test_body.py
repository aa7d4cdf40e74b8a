import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rig import Rig, box_world
from zenrig import Velocity, topics
from zenrig.core.body import Body
from zenrig.core.errors import ConfigError
from zenrig.core.geometry import Pose2, arc
from zenrig.core.nav.grid import OCCUPIED, Grid
from zenrig.core.robot import Robot, load_robot
from zenrig.core.safety.sweep import Twist, corner_speed_mps, free_travel_m, nearest
from zenrig.hal.sim.solids import gap_to_map_m

FORK = [
    [0.5, 0.25],
    [-0.2, 0.25],
    [-0.2, -0.25],
    [0.5, -0.25],
    [0.5, -0.18],
    [0.12, -0.18],
    [0.12, 0.18],
    [0.5, 0.18],
]


def star(rng):
    """Concave and lopsided, with its corners in either order."""
    count = rng.integers(5, 12)
    angles = (np.arange(count) + rng.uniform(0, 0.8, count)) * math.tau / count * rng.choice((-1, 1))
    return Body(
        footprint=(rng.uniform(0.15, 0.5, (count, 1)) * np.c_[np.cos(angles), np.sin(angles)]).tolist()
    )


def gap_m(body, points):
    corners = body.corners_m.astype(np.float32)
    return min(-cv2.pointPolygonTest(corners, point, measureDist=True) for point in points.tolist())


@given(st.integers(0, 2**32))
def test_a_polygon_stops_where_opencv_finds_the_margin(seed):
    rng = np.random.default_rng(seed)
    body, twist, points = star(rng), Twist(*rng.uniform(-1, 1, 2)), rng.uniform(-1.2, 1.2, (10, 2))
    assert nearest(body, points)[0] == pytest.approx(gap_m(body, points), abs=1e-5)
    points = points[[gap_m(body, point[None]) > 0.06 for point in points]]
    travel_m = free_travel_m(body, points, twist, 0.05, 1.0)
    times_s = np.append(np.linspace(0, travel_m, 60), travel_m + 0.004) / corner_speed_mps(body, twist)
    *before, after = (gap_m(body, arc(*twist.scaled(time_s)).inverse().apply(points)) for time_s in times_s)
    assert min(before) > 0.048 and (travel_m == 1.0 or after < 0.0501)


@given(st.integers(0, 2**32))
def test_the_simulator_measures_a_polygons_gap_to_a_cell(seed):
    rng = np.random.default_rng(seed)
    body, pose, cells = (
        star(rng),
        Pose2(*rng.uniform(1, 2.1, 2), rng.uniform(-3, 3)),
        np.zeros((31, 31), np.int8),
    )
    cells[15, 15] = OCCUPIED
    edge = np.linspace(1.5, 1.6, 51)
    rim = np.array([point for side in (1.5, 1.6) for at in edge for point in ((at, side), (side, at))])
    if (expected_m := gap_m(body, pose.inverse().apply(rim))) > 0:
        assert gap_to_map_m(Grid(cells, 0.1), body, pose, 0.3) == pytest.approx(
            min(expected_m, 0.3), abs=2e-3
        )


def test_a_fork_straddles_a_post_that_would_stop_its_bounding_rectangle():
    world = box_world(blocks=[(2.0, 1.95, 2.05, 2.05)])
    rig = Rig(world, ("simulator", "lidar", "drive"), changes={"body": {"footprint": FORK}})
    states = rig.collect(topics.SIM_STATE)
    for _ in range(150):
        rig.publish(topics.CMD_VELOCITY, Velocity(linear_mps=0.3))
        rig.run(0.05)
    assert 0.1 < 2.0 - states[-1].pose.x_m - 0.12 < 0.22 and not states[-1].contacts


def test_a_footprint_replaces_an_inherited_rectangle_and_survives_a_recordings_manifest(tmp_path):
    (tmp_path / "robot.yaml").write_text(f"extends: rover\nbody: {{footprint: {[*FORK, FORK[0]]}}}")
    robot = load_robot(tmp_path)
    assert robot.body.corners_m.tolist() == FORK and robot.body.front_m == pytest.approx(0.5)
    assert Robot.model_validate_json(robot.model_dump_json()) == robot


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{footprint: [[1, 1], [-1, -1], [1, -1], [-1, 1]]}", "edges cross"),
        ("{footprint: [[1, 1], [2, 1], [2, 2]]}", r"must enclose \(0, 0\)"),
        ("{footprint: [[200, 160], [-200, 160], [0, -160]]}", "in metres"),
        ("{footprint: [[1, 1], [-1, 1]]}", "at least 3"),
        (f"{{footprint: {FORK}, width_m: 1}}", "either a footprint"),
    ],
)
def test_a_bad_footprint_is_refused_with_its_line(tmp_path, body, cause):
    (tmp_path / "robot.yaml").write_text(f"extends: rover\nbody: {body}")
    with pytest.raises(ConfigError, match=f"robot.yaml:2: .*{cause}"):
        load_robot(tmp_path)
