import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from arms import joint, pose_errors, random_joints, upright_joints, write_urdf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import expm
from scipy.spatial.transform import Rotation
from zenrig.core.arm.chain import Chain, Unreachable
from zenrig.core.errors import ConfigError

BENT = np.array([0.3, 0.5, 0.9, -0.4, 0.7, 0.2])


@pytest.fixture
def upright(tmp_path):
    return lambda *args, **kwargs: Chain.from_urdf(write_urdf(tmp_path, *upright_joints(*args, **kwargs)))


@pytest.fixture
def arm(upright):
    return upright("zyyzyz")


def turned(axis, angle_rad):
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler(axis, angle_rad).as_matrix()
    return pose


@settings(max_examples=30)
@given(
    st.lists(st.sampled_from(["revolute", "continuous", "prismatic"]), min_size=1, max_size=9),
    st.integers(0, 2**32),
)
def test_reachable_goals_of_each_kind_are_solved_within_the_limits(tmp_path_factory, kinds, seed):
    rng = np.random.default_rng(seed)
    arm = Chain.from_urdf(write_urdf(tmp_path_factory.mktemp("arm"), *random_joints(rng, [*kinds, "fixed"])))
    poses = arm.fk(arm.sample(rng, 50))
    positions_m, directions = poses[:, :3, 3], poses[:, :3, :3] @ arm.approach_axis
    full, placed = arm.ik_batch(poses).q, arm.ik_batch(positions_m).q
    aimed = arm.ik_batch(positions_m, approach=3 * directions).q
    assert pose_errors(arm.fk(full), poses).max() < 1e-5
    assert np.abs(arm.fk(aimed)[:, :3, :3] @ arm.approach_axis - directions).max() < 1e-5
    for q in (full, placed, aimed):
        assert np.abs(arm.fk(q)[:, :3, 3] - positions_m).max() < 1e-5
        assert ((arm.lower <= q) & (q <= arm.upper)).all()


def test_singular_postures_and_those_at_the_limits_are_solved(upright):
    arm = upright("zyyzyz", limits=(-math.pi / 2, math.pi / 2))
    poses = arm.fk(np.random.default_rng(0).integers(-2, 3, (500, 6)) * math.pi / 4)
    assert pose_errors(arm.fk(arm.ik_batch(poses).q), poses).max() < 1e-5


@pytest.mark.parametrize("axis", "xyz")
def test_a_goal_half_a_turn_from_the_seed_is_not_taken_for_reached(upright, axis):
    arm = upright("zyyzyz", "continuous")
    q = np.array([0, 0.2, 2.2, 0, 2, 0])
    start = arm.fk(q)
    pose = start @ turned(axis, math.pi)
    assert pose_errors(arm.fk(arm.ik(pose, q)), pose) < 1e-5
    assert arm.fk(arm.ik(start[:3, 3], q, -start[:3, 2]))[:3, 2] == pytest.approx(-start[:3, 2], abs=1e-5)


@pytest.mark.parametrize(
    ("kind", "limit_rad"), [("revolute", 2.8), ("revolute", math.tau), ("continuous", 1)]
)
def test_the_solution_is_the_one_near_the_seed(upright, kind, limit_rad):
    arm, rng = upright("zyyzyz", kind, (-limit_rad, limit_rad)), np.random.default_rng(0)
    q = arm.sample(rng, 1000) * (10 if kind == "continuous" else 1)
    seeds = np.clip(q + rng.uniform(-0.2, 0.2, q.shape), arm.lower, arm.upper)
    found = arm.ik_batch(arm.fk(q), seeds).q
    assert (np.linalg.norm(found - seeds, axis=1) < np.linalg.norm(q - seeds, axis=1) + 0.5).all()
    assert np.array_equal(arm.ik_batch(arm.fk(q), q).q, q)


def test_a_long_move_keeps_the_elbow_and_wrist_as_they_are(arm):
    for pan_rad in np.linspace(-1.8, 2.4, 15):
        q = np.array([pan_rad, *BENT[1:]])
        assert arm.ik(arm.fk(q), BENT) == pytest.approx(q, abs=1e-3)


def test_a_continuous_joint_follows_a_path_through_many_turns(upright):
    arm, q = upright("zyyzyz", "continuous"), BENT
    for pan_rad in np.arange(0.3, 20, 0.2):
        q = arm.ik(arm.fk([pan_rad, *BENT[1:]]), q)
        assert q[0] == pytest.approx(pan_rad, abs=1e-3)


def test_a_five_joint_arm_takes_the_whole_pose_if_it_can_and_else_its_approach(upright):
    arm, q = upright("zyyyz", limits=(-1, 1)), BENT[:5]
    possible, too_rolled = arm.fk(q) @ turned("z", 0.2), arm.fk(q) @ turned("z", 2)
    for seed in (None, q):
        assert pose_errors(arm.fk(arm.ik(possible, seed)), possible) < 1e-5
        found = arm.ik(too_rolled, seed)
        assert arm.fk(found)[:, 2:] == pytest.approx(too_rolled[:, 2:], abs=1e-5)
        assert np.array_equal(arm.ik_batch([possible, too_rolled], seed).q[1], found)
    with pytest.raises(Unreachable, match="approach direction"):
        arm.ik(arm.fk(q) @ turned("x", 0.5))


def test_the_approach_axis_is_the_one_that_the_tool_rolls_about(tmp_path):
    roll = joint("base", "hand", axis=(1, 0, 0))
    for xyz, expected in (((-0.1, 0, 0), [-1, 0, 0]), ((0, 0, 0.1), [0, 0, 1])):
        path = write_urdf(tmp_path, roll, joint("hand", "tool", "fixed", xyz))
        assert Chain.from_urdf(path).approach_axis.tolist() == expected
    assert Chain.from_urdf(path, approach_axis=(0, 2, 0)).approach_axis.tolist() == [0, 1, 0]


@pytest.mark.parametrize("beyond_m", [0.002, 0.1, 50])
def test_a_refusal_says_how_far_the_goal_is_out_of_reach(arm, beyond_m):
    pose = turned("x", 1)
    pose[:3, 3] = 0.9 + beyond_m, 0, 0.4  # the shoulder is 0.4 m up, and 0.9 m from the tip
    with pytest.raises(Unreachable, match="m out of reach") as refusal:
        arm.ik(pose)
    assert refusal.value.miss_m == pytest.approx(beyond_m, rel=0.02)
    assert math.dist(arm.fk(refusal.value.nearest)[:3, 3], pose[:3, 3]) == refusal.value.miss_m


def test_a_refusal_tells_an_orientation_from_a_position(upright):
    wrist = upright("z", limits=(-1, 1))
    with pytest.raises(Unreachable, match=r"not with that orientation.* 0\.5 rad"):
        wrist.ik(wrist.fk([1.5]))


def test_a_batch_equals_single_calls_from_any_thread_and_marks_what_is_unreachable(arm):
    poses = arm.fk(arm.sample(np.random.default_rng(0), 600))
    poses[550, 0, 3] = 9
    q, solved = arm.ik_batch(poses)
    assert np.flatnonzero(~solved).tolist() == [550] and np.isnan(q[550]).all()
    with ThreadPoolExecutor(4) as threads:
        assert np.array_equal(list(threads.map(arm.ik, poses[solved])), q[solved])
    assert np.array_equal(arm.jacobian(q[:3]), [arm.jacobian(row) for row in q[:3]])
    poses[520, 0, 0] = math.nan
    with pytest.raises(ConfigError, match="row 520: pose: contains NaN"):
        arm.ik_batch(poses)


def test_any_kind_of_array_works(arm):
    pose = arm.fk(BENT)
    frozen = np.broadcast_to(pose, (4, 4))
    for goal in (
        pose.tolist(),
        pose.astype("f4"),
        pose.astype(">f8"),
        np.asfortranarray(pose),
        frozen,
        pose.round(4),
    ):
        assert arm.ik(goal, np.repeat(BENT, 2)[::2]) == pytest.approx(BENT, abs=2e-3)
    assert np.array_equal(arm.fk([0, 1, 0, 1, 0, 1]), arm.fk(np.array([0, 1] * 3, "f4")))
    assert arm.fk(np.empty((0, 6))).shape == (0, 4, 4)
    assert arm.ik_batch([]).q.shape == arm.ik_batch(np.empty((0, 4, 4)), BENT).q.shape == (0, 6)


def test_a_finer_tolerance_is_met(arm):
    assert pose_errors(arm.fk(arm.ik(arm.fk(BENT), tolerance=1e-11)), arm.fk(BENT)) < 1e-11


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(
            ("pose", bad)
            for bad in (None, "up", [], np.eye(3), np.ones((2, 3)), [[1], [1, 2]], [0, math.inf, 0])
        ),
        *(("pose", np.diag(bad)) for bad in ([2, 2, 2, 1], [1, 1, -1, 1], [1, 1, 1, 0], [1, 1, math.nan, 1])),
        ("pose", [1e300, 0, 0]),
        ("pose", np.eye(4) + np.eye(4, k=-3)),
        *(("seed", bad) for bad in ([], 0, [0] * 5, [[0] * 6], [math.nan] * 6, [1e300] * 6)),
        *(("approach", bad) for bad in ([0, 0, 0], [0, 1], [math.nan, 0, 1])),
        *(("tolerance", bad) for bad in (0, math.nan, "fine", None)),
    ],
)
def test_a_bad_argument_is_named(arm, name, value):
    good = {"pose": [0.3, 0, 0.5] if name == "approach" else arm.fk(BENT)}
    with pytest.raises(ConfigError, match=f"^{name}: "):
        arm.ik(**good | {name: value})


@pytest.mark.parametrize("q", [[], [0] * 7, [math.inf] * 6, np.zeros((1, 1, 6)), "q"])
def test_bad_joint_values_are_refused(arm, q):
    for call in (arm.fk, arm.jacobian):
        with pytest.raises(ConfigError, match=r"^q: "):
            call(q)


@given(st.lists(st.floats(), min_size=8, max_size=8))
def test_any_numbers_give_a_true_answer_or_a_clear_error(values):
    arm = Chain.from_screws([[0, 0, 1, 0, 0, 0], [0, 0, 0, 1, 0, 0]], np.eye(4))
    try:
        assert np.isfinite(arm.fk(values[:2])).all()
        q = arm.ik(values[2:5], values[:2], values[5:] if values[0] > 0 else None)
    except (ConfigError, Unreachable) as error:
        assert "nan" not in str(error)
    else:
        assert math.dist(arm.fk(q)[:3, 3], values[2:5]) < 1e-5


def test_a_gantry_of_any_length_is_solved_from_any_seed():
    rng, wrist = np.random.default_rng(0), np.eye(6)[[2, 1, 0]]
    for length_m in (0.05, 5, 5000):
        lower, upper = [0, 0, 0, -2, -2, -2], [length_m] * 3 + [2] * 3
        arm = Chain.from_screws([*np.eye(6)[3:], *wrist], np.eye(4) + np.eye(4, k=3), lower, upper)
        poses = arm.fk(arm.sample(rng, 100))
        for seeds in (None, arm.sample(rng, 100)):
            assert pose_errors(arm.fk(arm.ik_batch(poses, seeds).q), poses).max() < 1e-5


def test_screws_give_the_product_of_exponentials():
    rng = np.random.default_rng(0)
    axes = Rotation.random(6, rng).apply([0, 0, 1])
    screws = np.hstack([axes, np.cross(rng.normal(size=(6, 3)), axes)])
    screws[2] = [0, 0, 0, *axes[2]]
    home = turned("x", 1) + np.eye(4, k=3)
    arm = Chain.from_screws(screws, home, [-2] * 6, [2] * 6, names="abcdef")
    expected = np.eye(4)
    for screw, position in zip(screws, BENT, strict=True):
        twist = np.zeros((4, 4))
        twist[:3, :3], twist[:3, 3] = np.cross(np.eye(3), screw[:3]), screw[3:]
        expected = expected @ expm(twist * position)
    np.testing.assert_allclose(arm.fk(BENT), expected @ home, atol=1e-12)
    assert pose_errors(arm.fk(arm.ik(expected @ home)), expected @ home) < 1e-5
    assert arm.joint_names == tuple("abcdef")


@pytest.mark.parametrize(
    "bad",
    [
        *(
            {"screws": [row]}
            for row in ([0] * 6, [0, 0, 2, 0, 0, 0], [0, 0, 1, 0, 0, 1], [math.nan] * 6, [1])
        ),
        *({"home": pose} for pose in (np.eye(3), np.diag([1, 1, -1, 1]), np.full((4, 4), math.nan))),
        *({"lower": limits} for limits in ([2], [0, 0], [math.nan])),
        {"names": ["a", "b"]},
        {"approach_axis": [0, 0, 0]},
    ],
)
def test_bad_screws_are_refused(bad):
    with pytest.raises(ConfigError, match=f"^{next(iter(bad))}"):
        Chain.from_screws(**{"screws": [[0, 0, 1, 0, 0, 0]], "home": np.eye(4), "upper": [1]} | bad)
