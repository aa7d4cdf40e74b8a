import numpy as np
import pytest
from routes import ROVER, length_m, route
from zenrig.core.nav.costmap import reachable_cells
from zenrig.core.nav.ros_map import load_ros_map


@pytest.mark.parametrize("file", ["maps/depot.yaml", "maps/warehouse.yaml", "laser/intel/map.yaml"])
def test_both_planners_join_reachable_cells_of_real_maps_by_routes_of_like_length(data, file):
    grid = load_ros_map(data / file)
    middle = grid.centres(np.array(np.unravel_index(grid.clearance_m.argmax(), grid.cells.shape)))
    cells = np.argwhere(reachable_cells(grid, ROVER, tuple(middle)))
    ratios = [
        length_m(route(grid, start, tuple(goal), "rrt_star")) / length_m(route(grid, start, tuple(goal)))
        for start, goal in grid.centres(np.random.default_rng(0).choice(cells, (100, 2))).tolist()
    ]
    print(f"{file}: RRT*'s routes are {np.mean(ratios):.3f} times as long as A*'s")
    assert np.mean(ratios) < 1.1
