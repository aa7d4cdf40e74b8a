"""Mapping from real logs, with one set of defaults."""

from functools import cache

import numpy as np
import pytest
from mapping_trials import aligned_errors_m, read_tum, real_log, relation_errors_m, run
from scipy.spatial import KDTree
from zenrig.core.nav.grid import OCCUPIED
from zenrig.core.nav.ros_map import load_ros_map
from zenrig.tools.commands.localize import localize
from zenrig.tools.commands.map import map as make_map

MAX_RMSE_M = {"intel": 0.075, "freiburg079": 0.098, "freiburg101": 0.061}
cached_log = cache(real_log)


@pytest.mark.parametrize("name", MAX_RMSE_M)
def test_the_trajectory_agrees_with_the_reference(data, tmp_path, name):
    folder = data / "laser" / name
    make_map(folder / "log.carmen.gz", output=tmp_path)
    poses = read_tum(tmp_path / "trajectory.tum")
    assert (
        np.sqrt(np.mean(aligned_errors_m(poses, read_tum(folder / "reference.tum")) ** 2)) < MAX_RMSE_M[name]
    )
    assert name != "intel" or relation_errors_m(folder, poses).mean() < 0.025


@pytest.mark.parametrize(("name", "step"), [("intel", 1), ("freiburg079", 5), ("freiburg101", 1)])
@pytest.mark.parametrize(
    "harder", [lambda log: log.thinned(2), lambda log: log.drifting(2), lambda log: log.reversed()]
)
def test_a_harder_log_breaks_no_map(data, name, step, harder):
    result = run(harder(cached_log(data / "laser" / name).thinned(step)))
    assert result.rmse_m < 0.15 and not result.false_links


def test_the_turtlebots_walls_lie_on_those_of_another_map_of_its_building(data, tmp_path):
    bag, known = data / "bag" / "turtlebot4", data / "bag" / "mac_1st_floor_final.yaml"
    localize(bag, map=str(known), output=tmp_path / "known.tum")
    make_map(bag, output=tmp_path / "out")
    theirs, ours = (read_tum(path) for path in (tmp_path / "known.tum", tmp_path / "out" / "trajectory.tum"))
    assert aligned_errors_m(ours, theirs).max() < 0.15
    walls_m, known_m = (
        grid.centres(np.argwhere(grid.cells == OCCUPIED))
        for grid in map(load_ros_map, (tmp_path / "out" / "map.yaml", known))
    )
    misses_m, _ = KDTree(known_m).query((theirs[200] @ ours[200].inverse()).apply(walls_m))
    assert np.median(misses_m) < 0.08
