import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.transform import Rotation
from zenrig.core.errors import ConfigError
from zenrig.core.kernels.icp import icp_2d, icp_3d

ICP = {2: icp_2d, 3: icp_3d}
seeds = st.integers(0, 2**32)
quick = settings(max_examples=20, derandomize=True, deadline=None)
both = pytest.mark.parametrize("axes", [2, 3])


def rigid(slide, turn):
    turn = np.r_[np.zeros(3 - np.size(turn)), turn]
    transform, axes = np.eye(len(slide) + 1), len(slide)
    transform[:axes, :axes], transform[:axes, axes] = (
        Rotation.from_rotvec(turn).as_matrix()[:axes, :axes],
        slide,
    )
    return transform


def offset(rng, axes):
    return rigid(
        rng.uniform(-0.2, 0.2, axes), rng.uniform(-1, 1, 2 * axes - 3) * (0.17 if axes == 2 else 0.1)
    )


def moved(transform, points):
    return points @ transform[:-1, :-1].T + transform[:-1, -1]


def room(rng, axes, noise_m=0.01, first_wall=0, half_m=(5, 3, 1.5)):
    """Unordered points on the walls of a box. It is a corridor along x if the first wall is 1."""
    count = 600 if axes == 2 else 8000
    points = rng.uniform(-1, 1, (count, axes))
    points[np.arange(count), rng.integers(first_wall, axes, count)] = rng.choice((-1, 1), count)
    return points * half_m[:axes] + rng.normal(0, noise_m, points.shape)


def views(rng, axes, **options):
    truth = offset(rng, axes)
    return moved(np.linalg.inv(truth), room(rng, axes, **options)), room(rng, axes, **options), truth


def error_m(found, truth, source):
    return np.linalg.norm(moved(found.transform - truth, source), axis=1).max()


@both
@quick
@given(seed=seeds)
def test_a_known_transform_is_recovered_from_other_samples_of_the_same_walls(axes, seed):
    source, target, truth = views(np.random.default_rng(seed), axes)
    found = ICP[axes](source, target)
    assert error_m(found, truth, source) < 0.01 and found.converged and found.iterations > 1
    assert found.inlier_share > 0.95 and 0.002 < found.rmse_m < 0.025
    assert found.degenerate.shape == (0, 3 * axes - 3)


@both
@quick
@given(seed=seeds)
def test_outliers_and_partial_overlap_lower_the_fit_but_do_not_move_the_result(axes, seed):
    rng = np.random.default_rng(seed)
    source, target, truth = views(rng, axes)
    source[::4] = rng.uniform(-5, 5, source[::4].shape)
    target[::10] = rng.uniform(-5, 5, target[::10].shape)
    source, target = source[source[:, 0] + source[:, 1] < 5], target[target[:, 0] + target[:, 1] > -5]
    found = ICP[axes](source, target)
    assert error_m(found, truth, source) < 0.025 and 0.4 < found.inlier_share < 0.8


@both
@pytest.mark.parametrize("scale", [1, 0.02])
def test_an_exact_copy_is_aligned_closely_whatever_its_size(axes, scale):
    rng = np.random.default_rng(0)
    target, truth = scale * room(rng, axes), offset(rng, axes)
    truth[:-1, -1] *= scale
    source = moved(np.linalg.inv(truth), target)
    assert error_m(ICP[axes](source, target), truth, source) < 2e-4 * scale**0.5


@both
def test_the_order_of_the_points_hardly_matters(axes):
    source, target, _ = views(np.random.default_rng(1), axes)
    ordered = [points[np.arctan2(points[:, 1], points[:, 0]).argsort()] for points in (source, target)]
    assert error_m(ICP[axes](source, target), ICP[axes](*ordered).transform, source) < 0.002


@both
@pytest.mark.parametrize("source_is_far", [False, True])
def test_clouds_at_utm_coordinates_are_aligned_as_well(axes, source_is_far):
    source, target, truth = views(np.random.default_rng(2), axes)
    far = rigid((5e5, 5e6, 100)[:axes], 2.0)
    back = np.linalg.inv(far) if source_is_far else np.eye(axes + 1)
    source = moved(np.linalg.inv(back), source)
    found = ICP[axes](source, moved(far, target), far @ back)
    assert error_m(found, far @ truth @ back, source) < 0.01


@both
def test_no_return_points_and_absurd_ones_are_ignored(axes):
    rng = np.random.default_rng(3)
    source, target, truth = views(rng, axes)
    junk = np.vstack((np.zeros((2 * len(source), axes)), np.full((3, axes), 1e300)))
    found = ICP[axes](*(rng.permutation(np.vstack((junk, points))) for points in (source, target)))
    assert error_m(found, truth, source) < 0.01 and found.inlier_share > 0.95


@both
@quick
@given(seed=seeds)
def test_a_corridor_is_reported_and_the_guess_is_kept_along_it(axes, seed):
    source, target, truth = views(np.random.default_rng(seed), axes, first_wall=1, half_m=(10, 1, 1.2))
    guess = rigid((0.4, 0.1, 0)[:axes], 0.0)
    found = ICP[axes](source, target, guess)
    assert abs(found.degenerate) == pytest.approx(np.eye(3 * axes - 3)[:1], abs=0.02)
    truth[0, -1] = 0.4
    assert found.transform == pytest.approx(truth, abs=0.01)


@both
@quick
@given(seed=seeds)
def test_clouds_that_each_see_one_end_of_a_room_keep_the_guess_along_it(axes, seed):
    rng = np.random.default_rng(seed)
    source, target, truth = views(rng, axes)
    found = ICP[axes](source[moved(truth, source)[:, 0] < 3], target[target[:, 0] > -1.5])
    assert abs(found.degenerate) == pytest.approx(np.eye(3 * axes - 3)[:1], abs=0.02)
    truth[0, -1] = 0
    assert found.transform == pytest.approx(truth, abs=0.02)


def test_a_far_end_wall_fixes_a_corridor():
    rng = np.random.default_rng(4)
    end = np.column_stack((np.full(20, 10.0), np.linspace(-1, 1, 20)))
    source, target = (np.vstack((room(rng, 2, first_wall=1, half_m=(10, 1)), end)) for _ in range(2))
    found = icp_2d(source, target, (0.3, 0.1, 0.05))
    assert not len(found.degenerate) and error_m(found, np.eye(3), source) < 0.02


@quick
@given(seeds)
def test_a_round_room_keeps_the_guessed_heading_and_finds_the_centre(seed):
    rng, centre = np.random.default_rng(seed), np.array((1.0, -0.5))
    angles = rng.uniform(0, math.tau, (2, 500))
    source, target = (
        centre + 3 * np.dstack((np.cos(angles), np.sin(angles))) + rng.normal(0, 0.01, (2, 500, 2))
    )
    found = icp_2d(source, target, (0.2, -0.1, 0.15))
    assert abs(found.degenerate) == pytest.approx(np.array([[0, 0, 1]]))
    assert math.asin(found.transform[1, 0]) == pytest.approx(0.15, abs=1e-3)
    assert moved(found.transform, centre) == pytest.approx(centre, abs=0.01)


def test_a_plane_leaves_two_slides_and_a_turn_free():
    rng = np.random.default_rng(5)
    source, target = rng.uniform(-1, 1, (2, 5000, 3)) * (5, 5, 0.01) - (0, 0, 1)
    found = icp_3d(source, target, rigid((0.3, -0.2, 0.2), (0.03, -0.02, 0.1)))
    assert found.degenerate.T @ found.degenerate == pytest.approx(np.diag((1, 1, 0, 0, 0, 1)), abs=0.01)
    assert found.transform == pytest.approx(rigid((0.3, -0.2, 0), 0.1), abs=0.003)


@both
@pytest.mark.parametrize("case", ["empty source", "empty target", "apart", "one point", "identical"])
def test_with_nothing_to_match_the_guess_comes_back_unconverged(axes, case):
    points, guess = room(np.random.default_rng(6), axes), rigid((0.1, 0.2, 0.3)[:axes], 0.1)
    source, target = {
        "empty source": ([], points),
        "empty target": (points, np.empty((0, axes))),
        "apart": (points + 100, points),
        "one point": (points[:1], points[:1]),
        "identical": (np.ones((50, axes)), np.ones((50, axes))),
    }[case]
    found = ICP[axes](source, target, guess)
    assert (found.transform == guess).all() and found.transform is not guess
    assert not found.converged and found.inlier_share == 0 and len(found.degenerate) == 3 * axes - 3


@both
def test_every_kind_of_array_and_thread_gives_the_same_bits(axes):
    source, target, _ = views(np.random.default_rng(7), axes)
    source, target = np.rint(source * 100), np.rint(target * 100)
    kinds = (
        np.ndarray.tolist,
        np.asfortranarray,
        lambda points: points.astype(np.float32),
        lambda points: points.astype(np.int16),
        lambda points: points.repeat(2, axis=0)[::2],
        lambda points: np.frombuffer(b" " + points.tobytes(), offset=1).reshape(points.shape),
    )

    def solve(kind):
        return ICP[axes](kind(source), kind(target), voxel_m=20, max_distance_m=100).transform.tobytes()

    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(solve, kinds)) == {solve(np.copy)}


@both
def test_bad_arguments_are_refused_by_name(axes):
    good, identity = np.ones((5, axes)), np.eye(axes + 1)
    clouds = (
        good * np.nan,
        good * np.inf,
        np.ones((5, 4)),
        np.ones(axes),
        good * 1j,
        "points",
        [[1], []],
        None,
    )
    mirror, adrift = np.diag([-1.0] + axes * [1]), rigid(axes * [np.inf], 0.0)
    bad = {
        "source": clouds,
        "target": clouds,
        "initial": (
            identity * np.nan,
            identity * 2,
            mirror,
            adrift,
            np.eye(5),
            (0, 0, np.inf),
            (np.nan, 0, 0),
        ),
        "voxel_m": (0, -1, np.nan, np.inf, "1", None),
        "max_distance_m": (0, -1, np.nan, 1e300),
    }
    for name, values in bad.items():
        for value in values:
            with pytest.raises(ConfigError, match=name):
                ICP[axes](**{"source": good, "target": good, name: value})


@both
@settings(quick, max_examples=150)
@given(data=st.data())
def test_any_finite_values_give_a_finite_rigid_result(axes, data):
    values = st.floats(-3, 3) | st.integers(-2, 2) | st.floats(allow_nan=False, allow_infinity=False)
    clouds = arrays(float, st.tuples(st.integers(0, 40), st.just(axes)), elements=values)
    lengths = st.sampled_from((1e-9, 0.01, 0.25, 1.0, 1e9))
    source = data.draw(clouds)
    target = data.draw(clouds | st.just(source))
    found = ICP[axes](source, target, voxel_m=data.draw(lengths), max_distance_m=data.draw(lengths))
    rotation = found.transform[:-1, :-1]
    assert np.isfinite(found.transform).all() and np.isfinite(found.degenerate).all()
    assert rotation @ rotation.T == pytest.approx(np.eye(axes), abs=1e-6)
    assert 0 <= found.inlier_share <= 1 and 0 <= found.rmse_m < math.inf
