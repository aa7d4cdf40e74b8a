import mujoco
import numpy as np
import pinocchio
import pytest
from arm_rig import ArmRig
from zenrig.core.arm.chain import Chain
from zenrig.core.messages import topics
from zenrig.core.messages.arm import Contact, Move, Step
from zenrig.core.space import inverse
from zenrig.core.table import Item

MAKERS = {
    "so101": ("so101/so101_new_calib.urdf", "base_link", "gripper_frame_link"),
    "mycobot280": ("mycobot280/mycobot_280_m5.urdf", "joint1", "joint6_flange"),
    "rebot": ("rebot_b601_rs/00-arm-rs_asm-v3.urdf", "base_link", "gripper_end"),
}
UR5 = """
extends: mycobot280
name: ur5
arm:
  urdf: URDF
  base_link: base_link
  tip_link: tool0
  tool: {xyz_m: [0, 0, 0.14]}
  gripper: {max_width_m: 0.085, finger_length_m: 0.06}
  link_radius_m: 0.035
  home_rad: [1.5, -1.7, 1.7, -1.57, -1.57, 0]
  safety:
    workspace: {low_m: [-0.4, -0.8, 0], high_m: [0.8, 0.8, 0.9]}
"""


@pytest.mark.parametrize("robot", MAKERS)
def test_the_tool_is_within_a_tenth_of_a_millimetre_of_where_the_makers_urdf_has_it(data, robot):
    file, base, tip = MAKERS[robot]
    rig = ArmRig(robot, nodes=["arm_simulator"])
    rig.run(0.0)
    arm, physics = rig.arm, rig.hosts["arm_simulator"].node.physics
    theirs = pinocchio.buildModelFromUrdf(str(data / "urdf" / file))
    state, worst_m = theirs.createData(), np.zeros(2)
    limits = Chain.from_urdf(data / "urdf" / file, base, tip)
    assert (arm.chain.lower >= limits.lower - 1e-6).all() and (arm.chain.upper <= limits.upper + 1e-6).all()
    for q in arm.chain.sample(np.random.default_rng(0), 500):
        pinocchio.framesForwardKinematics(theirs, state, np.pad(q, (0, theirs.nq - len(q))))
        poses = [state.oMf[theirs.getFrameId(link, pinocchio.BODY)].homogeneous for link in (base, tip)]
        tool = inverse(poses[0]) @ poses[1] @ arm.spec.tool.matrix()
        physics.data.qpos[: len(q)] = q
        mujoco.mj_kinematics(physics.model, physics.data)
        body = physics.data.body("tool")
        for index, ours in enumerate(
            (arm.chain.fk(q)[:3], np.column_stack((body.xmat.reshape(3, 3), body.xpos)))
        ):
            assert ours[:, :3] == pytest.approx(tool[:3, :3], abs=1e-3)
            worst_m[index] = max(worst_m[index], np.linalg.norm(ours[:, 3] - tool[:3, 3]))
    print(f"{robot}: at worst {worst_m[0] * 1e3:.4f} mm in Chain, and {worst_m[1] * 1e3:.4f} mm in MuJoCo")
    assert worst_m.max() < 1e-4


def test_a_ur5_lifts_a_cube_given_only_its_urdf_and_a_robot_file(data, tmp_path):
    (tmp_path / "robot.yaml").write_text(
        UR5.replace("URDF", str(data.resolve() / "urdf/others/ur5_robot.urdf"))
    )
    cube = Item(name="cube", colour="red", pose=(0.45, 0.1, 0))
    rig = ArmRig(tmp_path, [cube], ["arm_simulator", "arm", "mover"])
    rig.run(0.5)
    down = {"approach": (0, 0, -1), "across": (1, 0, 0), "contact": Contact(centre_m=(0.45, 0.1))}
    above = Step(xyz_m=(0.45, 0.1, 0.08), **down)
    grasp = Step(xyz_m=(0.45, 0.1, 0.01), straight=True, grip=True, **down)
    rig.call(topics.MOVE, Move(steps=(above, grasp, above.model_copy(update={"straight": True}))))
    assert rig.item_pose("cube")[2, 3] > 0.06 and rig.truth.contacts == 0
