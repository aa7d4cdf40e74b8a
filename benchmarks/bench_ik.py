"""`Chain.ik` against roboticstoolbox's `ik_LM`, one call per pose, with eaik beside them where it applies."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import roboticstoolbox as rtb
from eaik.IK_HP import HPRobot
from harness import OURS, Measure, Race, race, require
from scipy.spatial.transform import Rotation
from zenrig.core.arm.chain import TOLERANCE, Chain

ARMS = {
    "UR5": ("others/ur5_robot.urdf", "tool0"),
    "Panda": ("others/panda.urdf", "panda_hand_tcp"),
    "Kinova": ("others/kinova.urdf", "j2s6s200_end_effector"),
    "SO-101": ("so101/so101_new_calib.urdf", "gripper_frame_link"),
    "myCobot": ("mycobot280/mycobot_280_m5.urdf", "joint6_flange"),
    "reBot": ("rebot_b601_rs/00-arm-rs_asm-v3.urdf", "gripper_end"),
}
TIMED_POSES = 500
COUNTED_POSES = 20_000
WARM_RAD = 0.1  # each joint of a warm seed is up to this far from a solution
PEER_TOLERANCE = TOLERANCE**2 / 2  # ik_LM's is half the squared error
PEER_SETTINGS = ((0.1, 30), (0.1, 15), (0.01, 30), (1.0, 30))  # gain, steps a start; the quickest races


def run(data: Path) -> Iterator[Race | Measure]:
    arms = {
        f"{name}, real": Chain.from_urdf(data / "urdf" / file, tip=tip) for name, (file, tip) in ARMS.items()
    }
    arms["9 skew joints, made"] = _skew_arm(9)
    shares = []
    for warm in (False, True):
        for name, arm in arms.items():
            rng = np.random.default_rng(0)
            q = arm.sample(rng, COUNTED_POSES)
            poses = arm.fk(q)
            near = np.clip(q + rng.uniform(-WARM_RAD, WARM_RAD, q.shape), arm.lower, arm.upper)
            shares.append(_share_solved(arm, poses, arm.ik_batch(poses, near if warm else None).q))
            seeds = list(near[:TIMED_POSES]) if warm else [None] * TIMED_POSES
            yield _race(name, arm, poses[:TIMED_POSES], seeds, warm)
    yield Measure("IK: reachable poses solved at 1e-5, worst arm", 100 * min(shares), "%", 99.95, True)


def _race(name: str, arm: Chain, poses: np.ndarray, seeds: list, warm: bool) -> Race:
    peer, calls = _toolbox_arm(arm), list(zip(poses, seeds, strict=True))

    def ours() -> list:
        return [arm.ik(pose, seed) for pose, seed in calls]

    def theirs(gain: float, steps: int) -> list:
        return [
            peer.ik_LM(pose, seed, steps, 200, PEER_TOLERANCE, k=gain, method="chan").q
            for pose, seed in calls
        ]

    choices = {str(settings): partial(theirs, *settings) for settings in PEER_SETTINGS}
    trials = race(dict(choices), budget_s=0)
    contenders = {OURS: ours, "ik_LM": choices[min(trials, key=trials.__getitem__)]}
    our_share, their_share = (_share_solved(arm, poses, np.array(solve())) for solve in contenders.values())
    require(our_share >= their_share, f"{name}: solved {our_share:.1%}, and ik_LM {their_share:.1%}")
    if not warm and (analytic := _analytic(arm, poses)):
        contenders["eaik"] = analytic
    return Race(
        "IK warm" if warm else "IK cold",
        name,
        race(contenders, len(poses), budget_s=1.0),
        4 if warm else 10,
        f"{our_share:.1%} solved within the limits; ik_LM {their_share:.1%}",
        aside=("eaik",),
    )


def _share_solved(arm: Chain, poses: np.ndarray, q: np.ndarray) -> float:
    gap = arm.fk(np.nan_to_num(q)) - poses
    error2 = (gap[:, :3, 3] ** 2).sum(axis=1) + (gap[:, :3, :3] ** 2).sum(axis=(1, 2)) / 2
    return float(np.mean((error2 <= TOLERANCE**2) & ((arm.lower <= q) & (q <= arm.upper)).all(axis=1)))


def _skew_arm(joints: int) -> Chain:
    rng = np.random.default_rng(1)
    axes = Rotation.random(joints, rng).apply([0, 0, 1])
    points_m = rng.uniform(-0.15, 0.15, (joints + 1, 3)).cumsum(axis=0)
    home = np.eye(4)
    home[:3, 3] = points_m[-1]
    return Chain.from_screws(
        np.hstack([axes, np.cross(points_m[:-1], axes)]), home, [-2.5] * joints, [2.5] * joints
    )


def _at_zero(arm: Chain) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The tip's pose, the joints' axes, and a point on each."""
    zero = np.zeros(len(arm.lower))
    home, (linear, axes) = arm.fk(zero), np.hsplit(arm.jacobian(zero).T, 2)
    return home, axes, home[:3, 3] + np.cross(axes, linear)


def _toolbox_arm(arm: Chain) -> rtb.ETS:
    """In its quickest form: one constant transform between joints."""
    home, axes, points_m = _at_zero(arm)
    steps, base_from_previous = [], np.eye(4)
    for axis, point_m, *limits in zip(axes, points_m, arm.lower, arm.upper, strict=True):
        base_from_joint = np.eye(4)
        base_from_joint[:3, :3] = Rotation.align_vectors(axis, [0, 0, 1])[0].as_matrix()
        base_from_joint[:3, 3] = point_m
        steps.append(rtb.ET.SE3(np.linalg.solve(base_from_previous, base_from_joint)))
        steps.append(rtb.ET.Rz(qlim=np.nan_to_num(limits, neginf=-np.pi, posinf=np.pi)))
        base_from_previous = base_from_joint
    peer = rtb.ETS([*steps, rtb.ET.SE3(np.linalg.solve(base_from_previous, home))])
    q = arm.sample(np.random.default_rng(0), 1)[0]
    require(np.allclose(peer.eval(q), arm.fk(q), atol=1e-9), "ik_LM was given another arm")
    return peer


def _analytic(arm: Chain, poses: np.ndarray) -> Callable[[], object] | None:
    """eaik returns every branch and ignores the limits. It applies if it solves nearly all the poses."""
    if len(arm.lower) > 6:
        return None
    home, axes, points_m = _at_zero(arm)
    solver = HPRobot(axes, np.diff([np.zeros(3), *points_m, home[:3, 3]], axis=0))
    if not solver.hasKnownDecomposition():
        return None
    goals = poses.copy()
    goals[:, :3, :3] = poses[:, :3, :3] @ home[:3, :3].T  # its tip is not turned at q = 0

    def solve() -> list:
        return [solver.IK(goal) for goal in goals]

    errors = [
        np.abs(arm.fk(np.nan_to_num(found.Q).reshape(-1, len(axes))) - pose).max(axis=(1, 2)).min(initial=1)
        for found, pose in zip(solve(), poses, strict=True)
    ]
    return solve if np.mean(np.less(errors, TOLERANCE)) > 0.95 else None
