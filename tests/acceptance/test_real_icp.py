"""ICP on real clouds and scans, with one set of defaults."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from zenrig.core.geometry import Pose2
from zenrig.core.kernels.icp import icp_2d, icp_3d
from zenrig.tools.logs.readings import ScanReading
from zenrig.tools.logs.sensor_log import read_log


def cloud(path):
    return np.frombuffer(path.read_bytes().split(b"end_header\n")[1], "<f4").reshape(-1, 4)[:, :3]


def test_two_lidar_clouds_meet_near_their_reference(data):
    found = icp_3d(cloud(data / "clouds" / "source.ply"), cloud(data / "clouds" / "target.ply"))
    assert found.converged and found.inlier_share > 0.85 and not len(found.degenerate)
    assert found.transform == pytest.approx(np.loadtxt(data / "clouds" / "T_target_source.txt"), abs=0.03)


@pytest.mark.parametrize("name", ["source.ply", "target.ply"])
def test_the_halves_of_a_lidar_cloud_meet_within_a_millimetre(data, name):
    points, guess = cloud(data / "clouds" / name), np.eye(4)
    guess[:3, :3] = Rotation.from_rotvec((3, -3, 9), degrees=True).as_matrix()
    guess[:3, 3] = 0.3, -0.2, 0.1
    chosen = np.random.default_rng(0).random(len(points)) < 0.5
    assert icp_3d(points[chosen], points[~chosen], guess).transform == pytest.approx(np.eye(4), abs=1e-3)


@pytest.mark.parametrize("name", ["intel", "freiburg079", "freiburg101"])
def test_consecutive_scans_meet_near_the_reference_from_a_poor_guess(data, name):
    folder, rng, errors_m = data / "laser" / name, np.random.default_rng(0), []
    readings = read_log(folder / "log.carmen.gz")
    scans = [reading.scan.points() for reading in readings if isinstance(reading, ScanReading)]
    poses = [
        Pose2(row[1], row[2], 2 * np.arctan2(row[6], row[7])) for row in np.loadtxt(folder / "reference.tum")
    ]
    for index in range(len(scans) - 1):
        truth = poses[index].inverse() @ poses[index + 1]
        guess = truth @ Pose2(*rng.uniform(-1, 1, 3) * (0.25, 0.25, 0.17))
        errors_m.append(truth.distance_to(icp_2d(scans[index + 1], scans[index], guess).transform[:2, 2]))
    print(f"{name}: median {np.median(errors_m):.4f} m, {np.mean(np.less(errors_m, 0.15)):.1%} within 0.15 m")
    assert np.median(errors_m) < 0.035 and np.percentile(errors_m, 95) < 0.15
