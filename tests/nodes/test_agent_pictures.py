import base64
import math

import numpy as np
import pytest
from agent_rig import AgentRig, stack_of
from grid_reader import decoded, images, judge, picks, puts, read_off, seeing
from scripted_model import ScriptedModel, call, error, prose
from zenrig.core.builtin import locate
from zenrig.core.geometry import ORIGIN
from zenrig.core.messages import topics
from zenrig.core.runtime.journal import Journal
from zenrig.core.runtime.recording import begin_recording
from zenrig.core.runtime.replay import verify
from zenrig.core.table import Item
from zenrig.core.world import Scene, Site, World

EXAMPLE = locate("robot", "so101").parents[2] / "examples/no_detector/robot.yaml"
RED, BLUE, TRAY = (0.2, 0.08), (0.21, -0.01), (0.17, -0.14)
ITEMS = (
    Item(name="red cube", colour="red", pose=(*RED, 0.3)),
    Item(name="blue cube", colour="blue", pose=(*BLUE, 0)),
    Item(name="tray", shape="tray", colour="yellow", size_m=(0.11, 0.09, 0.02), pose=(*TRAY, 0)),
)
NO_WRIST = {"nodes": {"perception": {"params": {"detector": "none"}}}}


class Table(AgentRig):
    def __init__(self, model, depth=True, wrist=True, folder=None, seed=0, **agent):
        names = ("overhead", "wrist") if wrist else ("overhead",)
        changes = {"cameras": {name: {"params": {"depth": depth}} for name in names}, **NO_WRIST}
        world = World("table", Site.unmapped(), Scene(start=ORIGIN, items=ITEMS, table=True))
        section = model.section(vision=True, **agent)
        stack = stack_of(EXAMPLE if wrist else "so101", section, changes, world=world, seed=seed)
        self.journals = []
        super().__init__(stack, folder and self._recorder(stack, folder))
        self.truths, self.moves = self.collect(topics.SIM_ARM), self.collect(topics.MOVE.requests)
        self.run(0.5)

    def _recorder(self, stack, folder):
        def open_journal(node, life):
            self.journals.append(Journal(folder, stack.setup.robot, node, life))
            return self.journals[-1]

        begin_recording(folder, stack.setup)
        return open_journal

    def item_m(self, index):
        return self.truths[-1].item_poses[index][:3]

    @property
    def closed(self):
        return any(step.grip for move in self.moves if move.request for step in move.request.steps)

    @property
    def at_home(self):
        return np.allclose(self.truths[-1].q_rad, self.setup.arm.spec.home_rad, atol=0.06)


def looks(answer):
    return [step.result for step in answer.trace.decisions if step.skill == "judge_alignment"]


def test_a_reading_2_cm_off_is_corrected_and_the_run_replays_without_frames(tmp_path):
    with ScriptedModel(seeing(picks("red", (0, 2.2)), puts("yellow"))) as model:
        rig = Table(model, folder=tmp_path / "run")
        answer = rig.say("put the red cube in the tray")
    assert answer.ok, answer.text
    assert "not aligned" in looks(answer)[0] and looks(answer)[-1] == "aligned"
    assert math.dist(rig.item_m(0)[:2], TRAY) < 0.02 and rig.item_m(0)[2] < 0.025
    assert math.dist(rig.item_m(1)[:2], BLUE) < 0.002
    assert len(images(model.requests[0])) == 2
    assert {"pick_at", "put_at"} <= set(model.tools(0)) and "pick" not in model.tools(0)
    assert [picture.camera for picture in (*rig.traces[-1].before, *rig.traces[-1].after)] == ["overhead"] * 2
    for journal in rig.journals:
        journal.close()
    replayed = verify(tmp_path / "run")
    agent = next(node for node in replayed.nodes if node.node == "agent")
    assert replayed.identical and agent.outputs > 20 and not (agent.skipped or agent.gap)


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
        lambda request: judge(request, confidence=0.5),
        lambda _: prose("Yes, aligned."),
        lambda _: error(401),
        lambda _: call("judge_alignment", aligned=True, confidence=1, x_cm=20, y_cm=-20, angle_deg=0),
    ],
    ids=["unsure", "nonsense", "no answer", "contradiction"],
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


def test_the_grid_reads_true_and_bad_points_go_back_as_text():
    def at(x_cm, y_cm):
        return call("pick_at", thing="cube", x_cm=x_cm, y_cm=y_cm, angle_deg=0, width_cm=3)

    with ScriptedModel(seeing(at(200, 8), at(44, 29))) as model:
        rig = Table(model)
        assert rig.say("pick up the red cube").outcome == "failed"
    assert "off the table" in model.prompt(1) and "out of reach" in model.prompt(2)
    assert not rig.moves
    assert math.dist(read_off(images(model.requests[0])[0], "blue")[:2], (21, -1)) < 1.0


def test_a_point_in_a_wall_is_not_moved_and_a_trace_shows_the_map_where_no_camera_renders():
    with ScriptedModel(seeing(call("go_to", target=[5.5, 1.0]), call("go_to", target=[3.0, 2.2]))) as model:
        blind = {"nodes": {"camera": {"enabled": False}}}
        rig = AgentRig(stack_of("rover", model.section(vision=True), blind))
        goals = rig.collect(topics.GO_TO.requests)
        rig.run(1.0)
        assert rig.say("settle somewhere cosy").ok
    assert "Room 'kitchen': x 0 to 7, y 4.8 to 8" in model.prompt(0)
    assert "lies in a wall" in model.prompt(1) and "nearest free spot is [5." in model.prompt(1)
    assert {tuple(goal.request.target) for goal in goals if goal.request} == {(3.0, 2.2)}
    assert max(images(model.requests[0])[0].shape) == 800
    (before,), (after,) = rig.traces[-1].before, rig.traces[-1].after
    assert before.camera == "map" and before != after
    assert max(decoded(base64.b64decode(after.jpeg_base64)).shape) <= 320


def test_a_dead_camera_costs_a_task_only_its_pictures():
    rig = AgentRig(stack_of("so101"))
    rig.run(0.5)
    rig.hosts["overhead"].node.camera.deliver = lambda frame: None
    assert rig.say("open the gripper").ok
    assert not rig.traces[-1].before + rig.traces[-1].after
