"""An oracle for grid routes, and the MovingAI files."""

import math

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

MOVINGAI = ("64room_000", "Berlin_0_256", "den520d", "maze512-4-0", "random512-25-0")


def cheapest_by_dijkstra(blocked, start, costs=None):
    """The least cost from the start to every cell."""
    floor, lengths, sources, targets = np.pad(~blocked, 1), [], [], []
    costs = np.ones(blocked.size) if costs is None else costs.astype(float).ravel()
    for down, across in np.argwhere(np.ones((3, 3))) - 1:
        shifted = (np.roll(floor, (-rows, -columns), (0, 1)) for rows in (0, down) for columns in (0, across))
        sources.append(np.flatnonzero(np.logical_and.reduce(list(shifted))[1:-1, 1:-1]))
        targets.append(sources[-1] + down * blocked.shape[1] + across)
        lengths.append(math.hypot(down, across) * costs[targets[-1]])
    edges = np.concatenate(lengths), (np.concatenate(sources), np.concatenate(targets))
    graph = coo_array(edges, shape=(blocked.size,) * 2)
    return dijkstra(graph, indices=np.ravel_multi_index(start, blocked.shape)).reshape(blocked.shape)


def cost_of(route, blocked, start, goal, costs=None):
    """Asserts that the route is legal. An empty one costs infinity."""
    if route.shape == (0, 2):
        return math.inf
    (rows, columns), steps = route.T, np.diff(route.T)
    assert (tuple(route[0]), tuple(route[-1])) == (tuple(start), tuple(goal))
    assert route.min() >= 0 and (np.maximum(*np.abs(steps)) == 1).all()
    assert not blocked[rows, columns].any()
    assert not (blocked[rows[1:], columns[:-1]].any() or blocked[rows[:-1], columns[1:]].any())
    return (np.hypot(*steps) * (1 if costs is None else costs[rows[1:], columns[1:]])).sum()


def read_movingai(folder, name):
    """The blocked cells, and each problem's start, goal and optimal length."""
    lines = (folder / f"{name}.map").read_text().splitlines()[4:]
    table = np.loadtxt(folder / f"{name}.map.scen", skiprows=1, usecols=range(4, 9))
    problems = [((int(y0), int(x0)), (int(y1), int(x1)), length) for x0, y0, x1, y1, length in table]
    return ~np.isin([list(line) for line in lines], list(".GS")), problems
