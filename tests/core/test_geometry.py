import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm
from zenrig.core.geometry import Pose2, arc

numbers = st.floats(-10, 10)
poses = st.builds(Pose2, numbers, numbers, numbers)


def matrix(pose):
    cos, sin = np.cos(pose.yaw_rad), np.sin(pose.yaw_rad)
    return np.array([[cos, -sin, pose.x_m], [sin, cos, pose.y_m], [0, 0, 1]])


@given(poses, poses)
def test_poses_compose_invert_and_move_points_as_matrices_do(a, b):
    assert matrix(a @ b) == pytest.approx(matrix(a) @ matrix(b), abs=1e-9)
    assert matrix(a.inverse()) == pytest.approx(np.linalg.inv(matrix(a)), abs=1e-9)
    assert a.apply(np.array(b[:2])) == pytest.approx((a @ b)[:2], abs=1e-9)


@given(numbers, numbers)
def test_an_arc_is_the_exponential_of_its_twist(distance_m, turn_rad):
    twist = np.array([[0, -turn_rad, distance_m], [turn_rad, 0, 0], [0, 0, 0]])
    assert matrix(arc(distance_m, turn_rad)) == pytest.approx(expm(twist), abs=1e-6)
