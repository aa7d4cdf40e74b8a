import math

import numpy as np
import pytest
from drives import hall, scan_from
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.geometry import Pose2
from zenrig.core.kernels.likelihood import score_particles, sweep_rows
from zenrig.core.kernels.scan_match import align
from zenrig.core.nav.dead_reckoning import Mark
from zenrig.core.nav.pose_filter import ScanModel, View
from zenrig.core.nav.surfaces import surfaces_of

GRID = hall().site.grid
seeds = st.integers(0, 2**32)


@given(seeds)
def test_particle_scores_equal_numpys(seed):
    rng = np.random.default_rng(seed)
    field = rng.normal(size=(20, 30)).astype(np.float32)
    points, particles, scores = rng.normal(size=(15, 2)), rng.uniform(-1, 4, (8, 3)), np.empty(8)
    score_particles(field, 0.1, points, particles, 0.3, scores)
    for particle, score in zip(particles, scores, strict=True):
        columns, rows = np.round(Pose2(*particle).apply(points) / 0.1).astype(int).T
        inside = (rows >= 0) & (rows < 20) & (columns >= 0) & (columns < 30)
        assert score == pytest.approx(
            (1 / (1 + (field[rows[inside], columns[inside]] / 0.3) ** 2)).sum() / 15
        )


@settings(max_examples=25)
@given(seeds, st.integers(0, 12))
def test_the_sweep_finds_the_best_free_pose_however_its_rows_are_split(seed, split):
    rng = np.random.default_rng(seed)
    likelihood, free = rng.integers(0, 256, (12, 70), np.uint8), rng.integers(0, 2, (12, 70), np.uint8)
    offsets, peaks = rng.integers(-15, 16, (4, 9, 2)), np.zeros((5, 4))
    sweep_rows(likelihood, free, offsets, 0, split, peaks)
    sweep_rows(likelihood, free, offsets, split, 12, peaks)
    padded = np.pad(likelihood.astype(int), 15)
    sums = free * np.array([sum(padded[15 + y : 27 + y, 15 + x : 85 + x] for x, y in fan) for fan in offsets])
    column, row, yaw_rad, score = peaks[peaks[:, 3].argmax()]
    assert score == sums.max() == sums[round(yaw_rad / math.tau * 4), int(row), int(column)]


@settings(max_examples=40)
@given(seeds)
def test_icp_recovers_a_known_pose_among_outliers(seed):
    rng, surfaces = np.random.default_rng(seed), surfaces_of(GRID)
    truth = Pose2(rng.uniform(1, 8), rng.uniform(1, 3), rng.uniform(-3, 3))
    points = scan_from(GRID, truth, rng).points()
    points[::4] *= rng.uniform(0.2, 0.7, (len(points[::4]), 1))
    wanted = np.array(surfaces.field_from_map @ truth)
    prior = wanted + rng.uniform(-1, 1, 3) * (0.12, 0.12, 0.03)
    pose, covariance = prior.copy(), np.empty((3, 3))
    share, *_ = align(surfaces.distance_m, 0.05, 0.0, points, prior, np.eye(3) / 25, 0.2, pose, covariance)
    assert abs(pose - wanted).max() < 0.01 and 0.7 < share < 0.8
    assert np.linalg.eigvalsh(covariance).min() > 0


def test_rays_through_walls_count_against_a_pose_and_blocked_rays_do_not():
    rng, truth = np.random.default_rng(0), Pose2(4, 2, 0)
    model, scan = ScanModel(surfaces_of(GRID), rng), scan_from(GRID, truth, rng, range_max_m=30.0)

    def fit(ranges_m):
        view = View(scan.model_copy(update={"ranges_m": ranges_m}), Mark(0.0))
        return model.fit(model.surfaces.field_from_map @ truth, view)

    assert fit(scan.ranges_m) > 0.98
    assert fit(scan.ranges_m * 0.3) == pytest.approx(0, abs=0.05)
    assert fit(scan.ranges_m + 2) < -0.7
    assert math.isnan(fit(scan.ranges_m * np.nan))
