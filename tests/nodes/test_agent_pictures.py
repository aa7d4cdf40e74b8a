import base64
import math

from agent_rig import AgentRig, stack_of
from grid_reader import decoded, images, judge, picks, puts, read_off, seeing
from grid_rig import BLUE, TRAY, Table, looks
from scripted_model import ScriptedModel, call
from zenrig.core.messages import topics
from zenrig.core.runtime.replay import verify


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


def test_low_confidence_never_closes_the_jaws():
    with ScriptedModel(seeing(picks("red"), judging=lambda request: judge(request, confidence=0.5))) as model:
        rig = Table(model)
        answer = rig.say("pick up the red cube")
    assert answer.outcome == "failed" and len(looks(answer)) == 4
    assert rig.moves and not rig.closed and rig.at_home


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
