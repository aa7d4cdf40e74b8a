"""DBSCAN beside the `dbscan` package and scikit-learn."""

from collections.abc import Iterator
from pathlib import Path

import dbscan as package
import numpy as np
from dbscan_inputs import blobs, depth_points, laser_points, lidar_points, plant_pixels, uniform
from harness import OURS, Race, race, require
from sklearn.cluster import DBSCAN
from zenrig.core.kernels.dbscan import dbscan

TARGETS = {2: 25, 3: 10}


def run(data: Path) -> Iterator[Race]:
    yield _race("Real plant pixels", plant_pixels(data / "weeds/carrot/images/IMG_3438.jpg"), 3, 5)
    yield _race("Real laser map", laser_points(data / "laser/intel", slice(None)), 0.1, 5)
    yield _race("Real laser scans", laser_points(data / "laser/freiburg101", slice(3)), 0.2, 5)
    yield _race("Made blobs", blobs(1000, 2), 1.5, 5)
    yield _race("Made blobs", blobs(300_000, 2), 0.3, 10)
    yield _race("Made uniform", uniform(50_000, 2), 1.2, 5)
    yield _race("Real depth frame", depth_points(data / "rgbd/tabletop/000002-depth.png", 1e-3), 0.01, 10)
    yield _race("Real depth frame", depth_points(data / "rgbd/bin/test-image.depth.png", 1e-4, 4), 0.01, 5)
    yield _race("Real lidar cloud", lidar_points(data / "clouds/target.ply"), 0.3, 10)
    yield _race("Made blobs", blobs(1000, 3), 2, 5)
    yield _race("Made blobs", blobs(100_000, 3), 0.8, 10)
    yield _race("Made uniform", uniform(20_000, 3), 1, 5)


def _race(name: str, points: np.ndarray, eps: float, min_samples: int) -> Race:
    count, axes = points.shape
    oracle = DBSCAN(eps, min_samples=min_samples)
    seconds = race(
        {
            OURS: lambda: dbscan(points, eps, min_samples),
            "dbscan": lambda: package.DBSCAN(points, eps, min_samples),
            "scikit-learn": lambda: oracle.fit(points),
        },
        budget_s=0.7,
    )
    require(np.array_equal(dbscan(points, eps, min_samples), oracle.labels_), f"{name}: the labels differ")
    case = f"{name}, {count:,} points, eps {eps:g}"
    return Race(f"DBSCAN {axes}D", case, seconds, TARGETS[axes], "labels identical to scikit-learn's")
