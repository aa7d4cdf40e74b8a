import math
from pathlib import Path

import numpy as np
import pytest
import yaml
from grid_reader import picks, puts, seeing
from grid_rig import BLUE, EXAMPLE, RED, Table
from live_stack import LiveStack, zenrig
from scripted_model import ScriptedModel, call, error, prose
from zenrig.core.runtime.replay import verify


@pytest.mark.parametrize("wrist", [True, False])
def test_without_depth_the_hand_travels_high_and_stacks(wrist):
    with ScriptedModel(seeing(picks("red", (-1.4, 1.4)), puts("blue", on_top=True))) as model:
        rig = Table(model, depth=False, wrist=wrist)
        answer = rig.say("put the red cube on the blue cube")
    assert answer.ok, answer.text
    assert math.dist(rig.item_m(0), (*BLUE, 0.045)) < 0.013
    tools_m = rig.setup.arm.chain.fk(np.array([truth.q_rad for truth in rig.truths]))[:, :3, 3]
    between = np.min([np.hypot(*(tools_m[:, :2] - at_m).T) for at_m in (RED, BLUE)], axis=0) > 0.06
    assert tools_m[between, 2].min() > 0.055


@pytest.mark.parametrize(
    "judging",
    [
        lambda _: prose("Yes, aligned."),
        lambda _: error(401),
        lambda _: call("judge_alignment", aligned=True, confidence=1, x_cm=20, y_cm=-20, angle_deg=0),
    ],
    ids=["nonsense", "no answer", "contradiction"],
)
def test_the_jaws_stay_open_on_a_doubtful_second_look(judging):
    with ScriptedModel(seeing(picks("red"), judging=judging)) as model:
        rig = Table(model)
        answer = rig.say("pick up the red cube")
    assert answer.outcome == "failed"
    assert rig.moves and not rig.closed and rig.at_home
    assert math.dist(rig.item_m(0)[:2], RED) < 0.001


def test_a_grasp_is_judged_by_the_gripper_whatever_the_model_says():
    nothing = {"x_cm": 24, "y_cm": -7, "angle_deg": 0}
    sure = call("judge_alignment", aligned=True, confidence=1, **nothing)
    with ScriptedModel(
        seeing(call("pick_at", thing="x", width_cm=3, **nothing), judging=lambda _: sure)
    ) as model:
        answer = Table(model, depth=False).say("tidy up")
    assert answer.outcome == "failed" and "closed on nothing" in answer.text
    assert "look alike" in model.prompt(0)


def test_live_it_groups_when_asked_and_never_for_an_empty_sentence(tmp_path):
    with ScriptedModel(seeing(picks("red"), puts("yellow"))) as model:
        robot = {"extends": str(EXAMPLE), "agent": model.section(vision=True)}
        (tmp_path / "robot.yaml").write_text(yaml.safe_dump(robot))
        with LiveStack(tmp_path / "robot.yaml", "--no-console", name="so101") as stack:
            assert zenrig("do", "").returncode == zenrig("do").returncode == 2
            assert not model.requests
            done = zenrig("do", "--group")
            assert done.returncode == 0, done.stdout + done.stderr
    assert "Request: tidy up" in model.prompt(0)
    agent = next(node for node in verify(Path(stack.recording)).nodes if node.node == "agent")
    assert agent.outputs > 20 and not (agent.skipped or agent.difference)
