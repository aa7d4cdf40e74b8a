import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import least_squares
from zenrig.core.geometry import ORIGIN, Pose2, arc, wrap_angle
from zenrig.core.slam.pose_graph import Edge, PoseGraph

COVARIANCE = np.diag((0.02**2, 0.01**2, 0.01**2))
INFORMATION = np.linalg.inv(COVARIANCE)


def ring(rng, count, tolerance):
    """A noisy circle of poses, and the edges that were added, the last of which closes it."""
    graph, edges = PoseGraph(), []
    graph.add_pose(ORIGIN, held=True)
    for index in range(count):
        step = Pose2(*rng.multivariate_normal(arc(1.0, math.tau / count), COVARIANCE).tolist())
        following = graph.add_pose(graph.pose(index) @ step) if index < count - 1 else 0
        edges.append(Edge(index, following, step, INFORMATION, COVARIANCE))
        graph.add_edge(edges[-1], tolerance)
    return graph, edges


def settle(graph):
    assert any(graph.improve() for _ in range(30))


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 1000), st.integers(4, 15))
def test_it_finds_the_optimum_that_scipy_finds(seed, count):
    graph, edges = ring(np.random.default_rng(seed), count, math.inf)

    def errors(values):
        poses = [ORIGIN, *(Pose2(*row) for row in values.reshape(-1, 3))]
        misses = [np.subtract(poses[edge.a].inverse() @ poses[edge.b], edge.a_from_b) for edge in edges]
        return (np.array([(x, y, wrap_angle(yaw)) for x, y, yaw in misses]) @ np.sqrt(INFORMATION)).ravel()

    expected = least_squares(errors, graph.poses[1:].ravel()).x
    settle(graph)
    assert graph.poses[1:].ravel() == pytest.approx(expected, abs=1e-3)


def test_an_edge_that_the_others_contradict_loses_its_weight():
    graph, edges = ring(np.random.default_rng(0), 12, 50.0)
    for edge in edges * 3:
        graph.add_edge(edge)
    settle(graph)
    before = graph.poses.copy()
    false = graph.pose(2).inverse() @ graph.pose(8) @ Pose2(1.0, 0.0)
    graph.add_edge(Edge(2, 8, false, INFORMATION, COVARIANCE))
    settle(graph)
    assert np.abs(graph.poses - before).max() < 0.03


def test_doubt_is_the_scatter_of_the_shorter_way_round():
    rng, count = np.random.default_rng(0), 16
    graph, _ = ring(rng, count, math.inf)
    doubts = graph.doubts(5, np.array([0]))
    scatter = np.cov(np.array([ring(rng, count, math.inf)[0].poses[5] for _ in range(150)]).T)
    assert doubts.lengths_m[0] == pytest.approx(5, abs=0.2)
    assert np.sqrt(doubts.covariances[0].diagonal()) == pytest.approx(np.sqrt(scatter.diagonal()), rel=0.25)
