import cv2
import numpy as np
import pytest
from sklearn.cluster import DBSCAN
from zenrig.core.kernels.dbscan import dbscan


def assert_as_scikit_learn(points, eps, min_samples):
    expected = DBSCAN(eps, min_samples=min_samples).fit_predict(points)
    assert expected.max() >= 0
    np.testing.assert_array_equal(dbscan(points, eps, min_samples), expected)


@pytest.mark.parametrize(("eps", "min_samples"), [(1, 5), (2, 9), (5, 40)])
def test_labelled_plant_pixels_get_scikit_learns_labels(data, eps, min_samples):
    for mask in sorted((data / "weeds/carrot/labels").iterdir())[::7]:
        assert_as_scikit_learn(np.argwhere(cv2.imread(str(mask), cv2.IMREAD_GRAYSCALE)), eps, min_samples)


@pytest.mark.parametrize("frame", ["tabletop/000004-depth.png", "bin/test-background.depth.png"])
def test_a_depth_frame_with_its_holes_and_far_points_gets_scikit_learns_labels(data, frame):
    depth = cv2.imread(str(data / "rgbd" / frame), cv2.IMREAD_UNCHANGED)[::2, ::2]
    assert_as_scikit_learn(np.column_stack((*np.indices(depth.shape).reshape(2, -1), depth.ravel())), 5, 8)


@pytest.mark.parametrize("name", ["source", "target"])
@pytest.mark.parametrize(("eps", "min_samples"), [(0.05, 3), (0.3, 20)])
def test_a_lidar_cloud_with_its_zeros_gets_scikit_learns_labels(data, name, eps, min_samples):
    body = (data / f"clouds/{name}.ply").read_bytes().split(b"end_header\n", 1)[1]
    assert_as_scikit_learn(np.frombuffer(body, "<f4").reshape(-1, 4)[:, :3], eps, min_samples)
