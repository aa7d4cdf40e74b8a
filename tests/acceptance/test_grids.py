import numpy as np
import pytest
from grid_routes import MOVINGAI, cheapest_by_dijkstra, cost_of, read_movingai
from zenrig import astar


@pytest.mark.parametrize("name", MOVINGAI)
def test_astar_matches_every_movingai_optimal_length(data, name):
    blocked, problems = read_movingai(data / "grids", name)
    lengths = [cost_of(astar(blocked, start, goal), blocked, start, goal) for start, goal, _ in problems]
    print(f"{name}: {len(problems)} problems")
    assert lengths == pytest.approx([optimal for *_, optimal in problems], abs=0.011)


@pytest.mark.parametrize("name", MOVINGAI)
def test_astar_with_costs_matches_dijkstra_on_the_movingai_maps(data, name):
    blocked, problems = read_movingai(data / "grids", name)
    costs, start = np.random.default_rng(0).uniform(1, 10, blocked.shape), problems[-1][0]
    least = cheapest_by_dijkstra(blocked, start, costs)
    for _, goal, _ in problems[:: len(problems) // 50]:
        route = astar(blocked, start, goal, costs)
        assert cost_of(route, blocked, start, goal, costs) == pytest.approx(least[goal], rel=1e-8)
