import numpy as np
import pinocchio
import pytest
from arms import assert_agrees_with_pinocchio, pose_errors
from zenrig.core.arm.chain import Chain
from zenrig.core.errors import ConfigError

BROKEN = "mycobot_280m5_with_gripper_parallel.urdf"
FOLLOWERS = {"panda_rightfinger": [("panda_finger_joint2", "panda_finger_joint1", 1, 0)]}


def chains(data):
    """From the root to every link that moves, in every file."""
    paths = [path for path in sorted(data.glob("urdf/*/*.urdf")) if path.name != BROKEN]
    assert len(paths) >= 7
    for path in paths:
        model = pinocchio.buildModelFromUrdf(str(path))
        root, *links = (frame for frame in model.frames if frame.type == pinocchio.FrameType.BODY)
        for link in links:
            if link.parentJoint:
                yield Chain.from_urdf(path, tip=link.name), path, root.name, link.name


def test_poses_and_jacobians_equal_pinocchios(data):
    for arm, path, base, tip in chains(data):
        q = arm.sample(np.random.default_rng(0), 20)
        assert_agrees_with_pinocchio(arm, path, base, tip, q, FOLLOWERS.get(tip, ()))


def test_reachable_poses_are_solved_within_the_limits(data):
    for arm, path, _, tip in chains(data):
        poses = arm.fk(arm.sample(np.random.default_rng(0), 20_000))
        q, solved = arm.ik_batch(poses)
        q, poses = q[solved], poses[solved]
        assert ((arm.lower <= q) & (q <= arm.upper)).all()
        assert (pose_errors(arm.fk(q), poses) < 1e-5).sum() >= 0.9995 * len(solved), (path.name, tip)


def test_the_so101_points_down_at_a_table_whatever_the_goals_yaw(data):
    arm = Chain.from_urdf(data / "urdf/so101/so101_new_calib.urdf", tip="gripper_frame_link")
    rng = np.random.default_rng(0)
    for _ in range(100):
        pose = np.eye(4)
        pose[:3, :3] = pinocchio.rpy.rpyToMatrix(np.pi, 0, rng.uniform(-np.pi, np.pi))
        pose[:3, 3] = rng.uniform([0.15, -0.1, 0], [0.25, 0.1, 0.05])
        assert arm.fk(arm.ik(pose))[:, 2:] == pytest.approx(pose[:, 2:], abs=1e-5)


def test_the_file_with_merge_markers_is_refused_with_its_line(data):
    with pytest.raises(ConfigError, match=r"parallel\.urdf:1: a merge conflict marker"):
        Chain.from_urdf(data / "urdf/mycobot280" / BROKEN)
