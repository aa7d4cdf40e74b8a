import signal
import subprocess
import sys

import pytest
import virtual_pad
from leader_rig import LeaderRig
from live_stack import LiveStack, background, eventually
from zenrig import connect, topics
from zenrig.core.arm.reach import solve
from zenrig.core.robot import read_robot
from zenrig.core.runtime.stack import assemble
from zenrig.core.table import Item

TARGET = [-1.2, -0.5, 0.3, 1.3, 0.0]
ROBOT = f"""
extends: so101
name: led
leader: {{driver: so101, params: {{port: /dev/ttyACM1}}}}
actual: {{leader: {{params: {{hand: [{{at_s: 0, q_rad: {TARGET}}}]}}}}}}
nodes:
  leader:
""" + "".join(
    f"  {node}: {{enabled: false}}\n" for node in ("overhead", "perception", "picker", "calibrator", "agent")
)


@pytest.mark.skipif(sys.platform != "linux", reason="the pad's raw layout is that of Linux")
def test_zenrig_teleop_moves_a_running_arm_by_leader_and_by_gamepad(tmp_path):
    (file := tmp_path / "robot.yaml").write_text(ROBOT)
    with LiveStack(file, "--emulate", "--no-console", name="led"), connect("led") as robot:
        leading = background("teleop", "leader", "--name", "led")
        try:
            eventually(lambda: robot.read(topics.JOINTS).q_rad == pytest.approx(TARGET, abs=0.04))
        finally:
            leading.send_signal(signal.SIGINT)
            leading.communicate(timeout=30)
        height_m = robot.joints().xyz_m[2]
        thumb = subprocess.Popen([sys.executable, "-P", virtual_pad.__file__, "teleop", "--name", "led"])
        try:
            eventually(lambda: robot.joints().xyz_m[2] < height_m - 0.02)
        finally:
            thumb.send_signal(signal.SIGINT)
            thumb.wait(30)
        assert thumb.returncode == 130


def test_a_hand_on_the_leader_lifts_a_cube_with_limited_force():
    model = assemble(read_robot("so101")).setup.arm
    above = solve(model, (0.175, 0, 0.07), (0, 0, -1), (1, 0, 0), (0, 0, 0, 1.5, 0))
    low = solve(model, (0.175, 0, 0.005), (0, 0, -1), (1, 0, 0), above)
    hand = [(6, above, 0.9), (7, low, 0.9), (7.3, low, 0.9), (7.6, low, 0), (8.6, low, 0), (9.6, above, 0)]
    items = (Item(name="cube", colour="red", pose=(0.195, 0, 0)),)
    rig = LeaderRig(hand, items=items)
    outcome = rig.follow()
    rig.run(13.0)
    assert rig.truths[-1].item_poses[0][2] > 0.06
    assert max(truth.grip_load for truth in rig.truths) < 1.05
    assert not (outcome or rig.truths[-1].contacts or rig.statuses[-1].troubles)
