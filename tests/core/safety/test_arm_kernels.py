"""The arm's geometric rules against brute force, on inputs that are small enough to be interpreted."""

import math
from dataclasses import replace
from itertools import product
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from figures import altered
from scipy.spatial.transform import Rotation
from zenrig.core.arm import collision, solids
from zenrig.core.arm.collision import Checker
from zenrig.core.arm.model import ArmModel
from zenrig.core.errors import ConfigError
from zenrig.core.kernels import arm_slack
from zenrig.core.messages.arm import Contact, Held
from zenrig.core.robot import load_robot
from zenrig.core.space import Block, Placement, pose_from

SOLIDS = {}
CORNERS = np.array(list(product((-1, 1), repeat=3)))


def solid(pose, halves_m, radius_m=0.0, frame=0, clears_table=True):
    bound_m = math.hypot(*halves_m) + radius_m
    return np.array([*pose[:3].T.flat, *halves_m, radius_m, bound_m, frame, clears_table], float)


def random_pose(rng, spread_m):
    pose = pose_from(rng.uniform(-spread_m, spread_m, 3))
    pose[:3, :3] = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    return pose


def true_gap_m(a, b):
    """Capsules are strings of points. For two boxes it is the widest gap between their corners' shadows."""
    (axes_a, at_a, halves_a), (axes_b, at_b, halves_b) = (
        (s[:9].reshape(3, 3), s[9:12], s[12:15]) for s in (a, b)
    )
    if halves_a[1]:
        ways = np.vstack([axes_a, axes_b, np.cross(axes_a[:, None], axes_b).reshape(-1, 3)])
        ways = [way / length for way in (*ways, *-ways) if (length := np.linalg.norm(way)) > 1e-9]
        these, those = at_a + CORNERS * halves_a @ axes_a, at_b + CORNERS * halves_b @ axes_b
        return max((these @ way).min() - (those @ way).max() for way in ways)
    line = np.linspace(-halves_a[0], halves_a[0], 4001)[:, None] * axes_a[0]
    beyond = abs((at_a + line - at_b) @ axes_b.T) - halves_b
    signed_m = np.linalg.norm(beyond.clip(0), axis=1) + beyond.max(axis=1).clip(None, 0)
    return signed_m.min() - a[15] - b[15]


def kernels_gap_m(a, b):
    """By an arm of one fixed joint that carries `a`, against `b` as a keep-out solid."""
    table, a = np.zeros((2, 19)), np.append(a[:17], (1, 1))
    table[:, :9], slacks = np.eye(3).flat, np.empty((1, 6))
    arm_slack.measure(
        table, a[None], np.zeros((0, 2), np.int64), b[None], np.zeros(14), np.zeros((1, 1)), slacks
    )
    return slacks[0, -1]


def random_pair(seed):
    """Two capsules, a capsule and a box, or two boxes."""
    rng = np.random.default_rng(seed)
    pair = [
        solid(random_pose(rng, 0.08), rng.uniform(0.01, 0.1, 3) * (1, is_box, is_box), 0.01 * (not is_box))
        for is_box in (seed % 3 > 1, seed % 3 > 0)
    ]
    return *pair, true_gap_m(*pair)


def made_pair(halves_a, halves_b, xyz_m, rpy_rad=(0, 0, 0), radius_m=0.0, b_m=(0, 0, 0), b_yaw_rad=0.0):
    a = solid(pose_from(np.add(xyz_m, b_m), rpy_rad), halves_a, radius_m)
    pair = a, solid(pose_from(b_m, (0, 0, b_yaw_rad)), halves_b)
    return *pair, true_gap_m(*pair)


ROD, CUBE, PLATE, SPECK = (0.5, 0, 0), (0.1, 0.1, 0.1), (0.5, 0.4, 0.3), (0.002, 0.003, 0.004)
PAIRS = [
    *map(random_pair, range(60)),
    *(made_pair(SPECK, PLATE, (np.add(PLATE, 0.01) * way), (0.3, 0.5, 0.7)) for way in np.eye(3)),
    *(
        made_pair(
            PLATE,
            SPECK,
            pose_from(rpy_rad=(0.3, 0.5, 0.7))[:3, :3] @ (np.add(PLATE, 0.01) * way),
            (0.3, 0.5, 0.7),
        )
        for way in np.eye(3)
    ),
    *(made_pair(ROD, CUBE, (x_m, 0.2, 0), (0, 0, yaw)) for x_m in (-0.5, 0.5) for yaw in (-0.3, 0.3)),
    *(made_pair(ROD, ROD, (x_m, 0.02, 0), (0, 0, yaw)) for x_m in (0.3, 1.01, -1.01) for yaw in (0, 0.05)),
    *(made_pair(CUBE, CUBE, (x_m, 0, 0)) for x_m in (0.05, 0.229, 0.3, 2.0)),
    made_pair(ROD, CUBE, (0, 0.3, 0.3)),
    made_pair((0.05, 0, 0), CUBE, (0, 0.21, 0), radius_m=0.08),  # short and fat
    made_pair((0.01,) * 3, (0.01,) * 3, (0.0626, 0, 0)),
    made_pair(CUBE, CUBE, (0, 0.22, 0.22), b_m=(0, 1, -1)),
    made_pair(CUBE, CUBE, (0.3, 0, 0), (math.pi / 2, math.pi / 4, 0), b_yaw_rad=math.pi / 4),  # edge to edge
    made_pair(ROD, CUBE, (0.02, 0.05, 0.03)),
    made_pair((0, 0, 0), CUBE, (0.12, 0, 0)),
    made_pair((0, 0, 0), (0, 0, 0), (0.02, 0, 0)),
]


@pytest.mark.parametrize(("a", "b", "gap_m"), PAIRS)
def test_a_gap_is_exact_up_to_three_centimetres_and_never_overstated(a, b, gap_m):
    assert min(gap_m, 0.03) - 1e-4 <= kernels_gap_m(a, b) <= gap_m + 1e-5


def random_scene(seed):
    """A turning joint, a sliding one, and one that mimics the first. Gives a posture's true slacks too."""
    rng = np.random.default_rng(seed)
    q, table, frames = rng.uniform(-1, 1, 2) * (2, 0.03), np.zeros((4, 19)), [np.eye(4)]
    for row, (slides, variable, multiplier) in enumerate(((0, 0, 1), (1, 1, 1.5), (0, 0, -0.5), (0, 0, 0))):
        fixed, value = random_pose(rng, 0.03), multiplier * q[variable]
        table[row, :17] = (
            *fixed[:3].T.flat,
            slides,
            variable,
            multiplier if row < 3 else 7,
            -2 - row,
            2.5 + row,
        )
        frames.append(frames[-1] @ fixed @ pose_from((0, 0, value * slides), (0, 0, value * (not slides))))
    parts = [
        (
            random_pose(rng, 0.01),
            rng.uniform(0.03, 0.06, 3) * (1, frame > 2, frame > 2),
            0.02 * (frame < 3),
            frame,
        )
        for frame in (0, 2, 3, 4)
    ]
    rows = np.array([solid(*part, clears_table=part[3] > 0) for part in parts])
    placed = [solid(frames[part[3]] @ part[0], *part[1:]) for part in parts]
    boxes = np.array([solid(random_pose(rng, 0.02), rng.uniform(0.05, 0.08, 3)) for _ in range(2)])
    low_m, high_m, table_m = -rng.uniform(0.1, 0.15, 3), rng.uniform(0.1, 0.15, 3), rng.uniform(-0.2, -0.05)
    (*centre_m, radius_m), tool_m = rng.uniform((-0.05, -0.05, 0), (0.05, 0.05, 0.15)), frames[-1][:3, 3]
    slacks = [
        *np.minimum(np.add(q, (2, 3)), (2.5, 3.5) - q) - 0.03,
        *np.minimum(tool_m - low_m, high_m - tool_m),
        math.inf,
    ]
    for row, sink_m in zip(placed[1:], (0, 0, 0.006), strict=True):
        height_m = (row[9:12] + CORNERS * row[12:15] @ row[:9].reshape(3, 3))[:, 2].min() - row[15] - table_m
        slacks.append(
            max(height_m - 0.015, min(height_m + sink_m, radius_m - math.dist(row[9:11], centre_m)))
        )
    pairs = np.array([(0, 1), (1, 2), (2, 3)])
    gaps_m = [true_gap_m(placed[a], placed[b]) for a, b in pairs]
    gaps_m += [true_gap_m(row, box) if row[17] else math.inf for box in boxes for row in placed]
    rules = np.array([0.03, *low_m, *high_m, table_m, 0.015, *centre_m, radius_m, 0.006, 1, 1])
    return (table, rows, pairs, boxes, rules), q, slacks, np.array(gaps_m)


@pytest.mark.parametrize(("scene", "q", "rooms", "gaps_m"), [random_scene(seed) for seed in range(8)])
def test_the_slacks_are_those_of_the_solids_where_the_joints_put_them(scene, q, rooms, gaps_m):
    slacks = np.zeros((2, len(rooms) + len(gaps_m)))
    arm_slack.measure(*scene, np.array([0 * q, q]), slacks)
    assert slacks[1, : len(rooms)] == pytest.approx(rooms)
    assert (np.minimum(gaps_m, 0.03) - 1e-4 <= slacks[1, len(rooms) :]).all()
    assert (slacks[1, len(rooms) :] <= gaps_m + 1e-5).all()
    assert np.isinf(slacks[1, len(rooms) :]).sum() == 2


def swept(*path_m, walls_m=(0.0,), pad_m=0.0, gated=7, lever=1.0, lower_m=-9):
    """A point that slides along z among plates 0.01 m thick. Gives where it is stopped, or None."""
    table, rules = np.zeros((2, 19)), np.array([0, -9, -9, -9, 9, 9, 9, -9, 0, 0, 0, 0, 0, lever], float)
    table[:, :9], table[0, 12:17] = np.eye(3).flat, (1, 0, 1, lower_m, 9)
    boxes = np.array([solid(pose_from((0, 0, z_m)), (1, 1, 0.005)) for z_m in walls_m])
    scene = (table, solid(np.eye(4), (0, 0, 0), frame=1)[None], np.zeros((0, 2), np.int64), boxes, rules)
    pads, q = np.append(np.zeros(5), [pad_m] * len(boxes)), np.empty(1)
    floors, slacks = np.full(len(pads), -math.inf), np.empty(len(pads))
    item = arm_slack.sweep(*scene, np.array(path_m)[:, None], pads, gated, floors, q, slacks)
    assert item in (-1, 0, 5)
    return None if item < 0 else q[0]


def test_a_sweep_strides_by_its_room_and_so_misses_nothing():
    assert swept(0.3, 0.005) is swept(0.0) is swept(0.3, 0.3) is None
    for path_m in ((0.3, -0.3), (0.3, 0.5, 0.2, -0.3), (3.0, -3.0)):
        assert swept(*path_m) == pytest.approx(0.001)
    assert swept(0.3, 0.0049) == pytest.approx(0.0049)
    assert swept(0.007, -0.3, lever=2.0) == pytest.approx(0.003)
    assert swept(0.5, -3.0, walls_m=(5.0,), lower_m=0.0) == pytest.approx(
        -0.5
    )  # a joint can't go out and back


def test_a_rule_that_is_broken_at_the_start_may_only_get_better():
    assert swept(0.001, 0.3) is None
    assert swept(0.002, 0.004, 0.0039) == pytest.approx(0.0039)
    assert swept(0.002, 0.3, 0.005) is None


@pytest.mark.parametrize(
    ("path_m", "gated", "passes"),
    [
        ((0.006, 0.00552), 6, True),
        ((0.006, 0.00548), 6, False),
        ((0.006, 0.0057, 0.0054), 6, False),
        ((0.0052, 0.005), 6, True),
        ((0.0052, 0.0049), 6, False),
        ((0.0052, 0.0049), 5, True),
        ((0.006, 0.3, 0.0071), 6, True),
        ((0.006, 0.3, 0.0069), 6, False),
    ],
)
def test_a_sweep_that_starts_short_of_its_pad_may_lose_half_a_millimetre_but_no_gated_rule(
    path_m, gated, passes
):
    assert (swept(*path_m, pad_m=0.002, gated=gated) is None) == passes


def model_of(robot, first_link=0, **changes):
    spec = altered(load_robot(robot).arm, **changes)
    model = ArmModel.of(spec, Path(spec.urdf).read_bytes())
    model = replace(model, capsules=model.capsules[model.capsules[:, 0] >= first_link])
    with mock.patch.object(solids, "_SAMPLES", 5):  # that decide which pairs are worth checking
        SOLIDS[model] = solids.solids_of(model)
    return model


@pytest.fixture(autouse=True)
def kept_solids(monkeypatch):
    """Other tests' arms push these out of the cache."""
    monkeypatch.setattr(collision, "solids_of", SOLIDS.__getitem__)


def cube(x_m, y_m=0.0):
    """Level with the gantry's tine, which is 6 mm thick and at x = 0."""
    return Block(centre_m=(x_m, y_m, 0.15), size_m=(0.02, 0.02, 0.02))


GANTRY = model_of("weeder", table_z_m=0.0, safety={"keep_out": (cube(0, 0.1), cube(0, -0.1))})
ARM, HOME = model_of("so101"), (0, 0, 0)
RAM = model_of(  # without its other links
    "weeder", 3, table_z_m=0.08, safety={"keep_out": (Block(centre_m=(0.1, 0, 0.5), size_m=(0.02,) * 3),)}
)
CUBES = (cube(-0.1), cube(0.1))


def holding(*size_m, xyz_m=HOME):
    return Held(size_m=size_m, placement=Placement(xyz_m=xyz_m))


@pytest.mark.parametrize(
    ("q", "options", "breach"),
    [
        ((0.161, 0, 0), {}, ("workspace", "the tool would leave the workspace along x", -0.001)),
        ((0.05, 0, -0.009), {}, ("workspace", "the tool would leave the workspace along z", 0.001)),
        ((0, 0, -0.0125), {}, ("joint_limit", "down would come too near the end of its travel", -0.0005)),
        ((0, 0, 0.09), {}, ("table", "the tine would come too near the table", -0.005)),
        ((0, 0, 0.09), {"contact": Contact(centre_m=(0, 0))}, None),
        (
            (0, 0, 0.08),
            {"held": holding(0.02, 0.02, 0.02)},
            ("table", "the held object would come too near the table", -0.005),
        ),
        (
            HOME,
            {"held": holding(0.02, 0.5, 0.02, xyz_m=(0, 0.04, -0.32))},
            ("self_collision", "the held object would hit the base", -0.012),
        ),
        ((0, 0.086, 0), {}, ("keep_out", "the tine would enter keep-out box 1", 0.001)),
        ((0, -0.086, 0), {}, ("keep_out", "the tine would enter keep-out box 2", 0.001)),
        ((0, -0.086, 0), {"pad_m": 0.0}, None),
        ((0.086, 0, 0), {"obstacles": CUBES}, ("obstacle", "the tine would hit an obstacle", 0.001)),
        ((-0.086, 0, 0), {"obstacles": CUBES, "names": "AB"}, ("obstacle", "the tine would hit A", 0.001)),
        ((0.086, 0, 0), {"obstacles": CUBES, "names": "AB"}, ("obstacle", "the tine would hit B", 0.001)),
    ],
)
def test_a_breach_names_its_rule_its_parts_and_the_room_left(q, options, breach):
    assert Checker(GANTRY, **options).breach(q) == (
        breach and (*breach[:2], pytest.approx(breach[2], abs=1e-5), "m")
    )


def test_a_turning_joint_is_reported_in_radians_and_gets_no_pad():
    assert Checker(ARM).breach((*ARM.spec.home_rad[:4], 2.8112)) is None
    assert Checker(ARM).breach((*ARM.spec.home_rad[:4], 2.8113)).unit == "rad"


@pytest.mark.parametrize(
    ("widths", "room_m"),
    [
        ({}, 0.027),
        ({"width_m": 0.02}, 0.017),
        ({"to_width_m": 0.02}, 0.017),
        ({"width_m": 0.02, "to_width_m": 0}, 0.017),
    ],
)
def test_the_fingers_fill_all_between_their_widths(widths, room_m):
    assert Checker(GANTRY, [cube(0.04)], **widths).room_m(HOME) == pytest.approx(room_m)
    assert Checker(GANTRY, **widths).room_m(HOME) == math.inf


def test_a_path_is_judged_all_along_and_from_the_hand_as_it_was():
    narrow, wide = (Checker(GANTRY, CUBES, width_m) for width_m in (0, 0.02))
    assert narrow.breach_along([HOME, (0.15, 0, 0)]).rule == "obstacle"
    assert narrow.breach_along([HOME, (0.08, 0, 0)]) is wide.breach_along([(0.079, 0, 0), HOME]) is None
    assert wide.breach_along([(0.079, 0, 0), HOME], narrow).slack == pytest.approx(-0.002)
    assert (
        wide.breach_along([(0.076, 0, 0), HOME], narrow)
        is wide.breach_along([(0.079, 0, 0), HOME], wide)
        is None
    )


@pytest.mark.parametrize(("xyz_m", "lever_m"), [((0, 0, -0.2), 1.25), ((0, 0, -3), 2.05)])
def test_a_held_box_shortens_the_strides_by_its_reach(xyz_m, lever_m):
    checker = Checker(GANTRY, [cube(0.014)], held=holding(0.1, 0.02, 0.02, xyz_m=xyz_m), pad_m=0.0)
    assert checker.breach_along([HOME, (0.01, 0, 0)]).slack == pytest.approx(0.001 - 0.004 / lever_m)


@pytest.mark.parametrize(
    ("start_m", "end_m", "worse"),
    [(0.0, 0.084, False), (0.0, 0.086, True), (0.086, 0.086, False), (0.086, 0.0861, True)],
)
def test_a_posture_is_worse_only_if_it_breaks_a_rule_by_more(start_m, end_m, worse):
    assert bool(Checker(GANTRY, CUBES).worsening((start_m, 0, 0), (end_m, 0, 0))) == worse


@pytest.mark.parametrize(("end_m", "room_m"), [(0.0, 0.02), (0.077, 0.01), (0.086, 0.002)])
def test_a_berth_is_as_wide_as_the_ends_allow_and_can_be_loosened(end_m, room_m):
    checker = Checker(GANTRY, CUBES)
    checker.keep_away(0.02, [HOME, (end_m, 0, 0)])
    loose, looser = (checker.loosened((x_m, 0, 0), 0.001) for x_m in (0.0, 0.086))
    for one, kept_m in ((checker, room_m), (loose, 0.002), (looser, 0.0)):
        assert [bool(one.breach((0.087 - kept_m + more_m, 0, 0))) for more_m in (-1e-5, 1e-5)] == [
            False,
            True,
        ]
    assert end_m > 0.08 or checker.breach((end_m, 0, 0)) is None


@pytest.mark.parametrize(
    "q", [(0, 0), np.zeros((0, 3)), (0, 0, -100.1), (0, 0, math.nan), np.zeros((1, 1, 3))]
)
def test_bad_postures_are_refused(q):
    assert Checker(GANTRY).breach((0, 0, 100)).rule == "joint_limit"
    with pytest.raises(ConfigError, match="expected 3 joint values"):
        Checker(GANTRY).breach(q)


def test_two_capsules_need_no_search():
    assert kernels_gap_m(*made_pair(ROD, ROD, (0.1, 0.05, 0), (0, 0, 1))[:2]) == pytest.approx(0, abs=1e-12)


def test_a_solid_that_stands_on_the_table_is_exempt_from_it_and_there_may_be_128():
    (table, rows, _, boxes, rules), q, *_ = random_scene(0)
    rows, slacks = np.tile(np.append(rows[1, :18], 0), (128, 1)), np.zeros((1, 133))
    arm_slack.measure(table, rows, np.zeros((0, 2), np.int64), boxes[:0], rules, q[None], slacks)
    assert np.isinf(slacks[0, 5:]).all()


def test_a_tool_does_not_swing_out_of_the_workspace_and_back():
    table, rules = np.zeros((2, 19)), np.array([0, -9, -9, -9, 0.29, 9, 9, -9, 0, 0, 0, 0, 0, 0.3])
    table[:, :9], table[0, 12:17], table[1, 9] = np.eye(3).flat, (0, 0, 1, -9, 9), 0.3
    scene = (table, np.zeros((0, 19)), np.zeros((0, 2), np.int64), np.zeros((0, 19)), rules)
    room = (np.zeros(4), 4, np.zeros(4), np.empty(1), np.empty(4))
    assert arm_slack.sweep(*scene, np.array([[-1.0], [1.0]]), *room) == 1


def test_every_joint_sweeps_and_the_first_item_of_each_rule_is_named():
    assert Checker(GANTRY).breach_along([HOME, (0, 0.2, 0)]).rule == "keep_out"
    assert Checker(GANTRY).breach_along([(0.163, 0, 0), (0.164, 0, 0)]).text.startswith("along")
    hit = Checker(GANTRY, held=holding(0.02, 0.5, 0.02, xyz_m=(0, -0.04, -0.32))).breach(HOME)
    assert hit.rule == "self_collision"
    assert Checker(RAM).breach((0, 0, 0.145)).text == "the link after down would come too near the table"
    assert Checker(RAM).breach((0.1, 0, 0)).text == "the link after down would enter keep-out box 1"
