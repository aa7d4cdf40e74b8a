import numpy as np
import pytest
from zenrig.core.kernels.astar import astar


@pytest.mark.parametrize("name", ["64room_000", "Berlin_0_256", "den520d", "maze512-4-0", "random512-25-0"])
def test_astar_matches_the_movingai_optimal_lengths(data, name):
    rows = (data / "grids" / f"{name}.map").read_text().splitlines()[4:]
    blocked = ~np.isin([list(row) for row in rows], list(".GS"))
    problems = np.loadtxt(data / "grids" / f"{name}.map.scen", skiprows=1, usecols=range(4, 9))
    for *ends, optimal in problems[:: len(problems) // 200]:
        x0, y0, x1, y1 = map(int, ends)
        route = astar(blocked, (y0, x0), (y1, x1))
        assert np.hypot(*np.diff(route, axis=0).T).sum() == pytest.approx(optimal, abs=0.011)
