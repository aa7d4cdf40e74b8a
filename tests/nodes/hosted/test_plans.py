"""Plans and the schedule, through a hosted agent on the simulated clock."""

import pytest
from PIL import Image
from plan_rig import TURNS, hosted, in_second_step, stands_still, states, told
from scripted_model import ScriptedModel, call
from zenrig.core.plans.plan import Plan, Progress, Step, linked
from zenrig.hal import plan_book
from zenrig.hal.plan_book import PlanBook
from zenrig.nodes.hosted.plan_queue import PlanQueue

DONE = call("finish", summary="Done so.")


def test_a_patrol_needs_no_model_and_reports_what_it_saw_with_a_picture(tmp_path):
    with hosted(tmp_path, "patrol: [attic, kitchen]") as rig:
        report = told(rig)
    assert "1. go to attic: failed. I know no place called 'attic'" in report.text
    assert "2. go to kitchen: done. I saw tag 3." in report.text
    with Image.open(report.files[0].path) as picture:
        assert picture.size == (640, 480)


def test_a_kill_loses_no_result_and_only_the_owner_restarts_the_motion(tmp_path):
    with hosted(tmp_path, TURNS) as rig:
        in_second_step(rig)
        rig.restart()
        assert states(rig) == ["done", "interrupted", "waiting"]
        assert [file.name for file in told(rig).files] == ["plan1-1.jpg"]
        rig.restart()
        rig.wait(rig.contact().run(lambda agent: agent.handle("resume plan 1", by="agent")))
        assert stands_still(rig)
        assert len(rig.outbound) == 1
        orders = len({trace.task for trace in rig.traces})
        assert rig.say("Resume plan 1.").ok
        assert ": done." in told(rig, 2).text.splitlines()[0]
        assert len({trace.task for trace in rig.traces}) == orders + 2
        assert "nothing to resume" in rig.say("resume plan 1").text


@pytest.mark.parametrize("way", ["chat", "stop", "estop"])
def test_a_stop_ends_the_running_plan_and_the_waiting_ones(tmp_path, way):
    with hosted(tmp_path, TURNS, "do: turn left") as rig:
        in_second_step(rig)
        rig.say("stop") if way == "chat" else rig.skill(way)
        assert stands_still(rig, 1)
        assert (states(rig), states(rig, 2)) == (["done", "stopped", "waiting"], ["waiting"])
        assert [": stopped" in one.text.splitlines()[0] for one in rig.outbound] == [True, True]
        rig.say("resume plan 2")
        told(rig, 3)
        assert (states(rig, 2) == ["done"]) == (way == "chat")  # what was done at the robot is not undone


def test_an_outage_is_told_of_and_a_fault_in_the_file_once(tmp_path):
    with hosted(tmp_path, "do: dock", robot=None) as rig:
        rig.epoch_s += 3 * 3600
        rig.restart()
        assert "It fell due at Mon 2027-01-04 22:00 UTC" in told(rig).text
        (rig.agent().home / "events.yaml").write_text("events:\n  x: {evry: day}")
        rig.run(10)
        assert ["events.yaml:2: unknown key 'evry'" in one.text for one in rig.outbound] == [False, True]
        (rig.agent().home / "events.yaml").write_text("events:\n  x: {every: 1 min, remind: Tea.}")
        assert told(rig, 3, 63).text == "Tea."


def test_a_plan_does_not_go_on_after_the_computer_slept(tmp_path):
    with hosted(tmp_path) as rig:
        queue, steps = rig.agent().faculty(PlanQueue), linked([Step(do="turn around")] * 2)
        for _ in range(2):  # as a model makes them, with no limit on their lateness
            queue.book.add(Plan(name="job", steps=[Progress(step=one) for one in steps], due_s=rig.epoch_s))
        queue.look_again()
        rig.run(1.5)
        rig.epoch_s += 3 * 3600
        assert "slept" in told(rig, 2).text
        assert (states(rig), states(rig, 2)) == (["interrupted", "waiting"], ["waiting", "waiting"])
        assert stands_still(rig, 1)


def test_the_owner_schedules_a_patrol_of_the_whole_site_with_no_model(tmp_path):
    with hosted(tmp_path) as rig:
        assert "no place called 'attic'" in rig.say("patrol the hall and the attic every day at 9 pm").text
        for _ in range(2):
            end = rig.say("patrol the apartment at 22:01 on weekdays and message me what you saw")
        assert end.text.endswith("at 22:01: patrol apartment). Next: Mon 2027-01-04 22:01 UTC.")
        assert len(rig.say("list events").text.splitlines()) == 1
        rig.run(2)
        rig.epoch_s += 58
        rig.run(2)
        assert "6. go to bathroom" in rig.say("show plan 1").text
        assert rig.say("remove event patrol 1").ok and "Nothing" in rig.say("list events").text


def test_the_agent_schedules_a_patrol_and_a_picture_gives_no_tools(tmp_path):
    event = {"every": "weekdays", "at": "22:01", "patrol": ["living room"], "ask": "Is anyone there?"}
    replies = call("open_toolbox", name="schedule"), call("set_event", name="round", **event), DONE
    with (
        ScriptedModel(*replies, call("finish", summary="Nobody.")) as model,
        hosted(tmp_path, **model.section()) as rig,
    ):
        assert rig.say("patrol the living room at 22:01 on weekdays and message me what you saw").ok
        assert "It is Mon 2027-01-04" in model.prompt(0)
        assert told(rig).text.endswith("patrol living room). Next: Mon 2027-01-04 22:01 UTC.")
        rig.run(2)
        rig.epoch_s += 55
        assert "Is anyone there? Nobody." in told(rig, 2).text
        assert not {"go_to", "message_owner", "set_event"} & {*model.tools()}


def test_a_failed_step_skips_only_what_depends_on_it_and_a_step_makes_no_plan(tmp_path):
    steps = [{"do": "a", "after": ["3"]}, {"do": "b", "after": ["4"]}, {"do": "c", "after": []}]
    steps.append({"do": "d", "after": []})
    replies = [call("open_toolbox", name="plans"), call("make_plan", name="job", steps=steps), DONE]
    replies += [call("give_up", reason="No."), call("make_plan", name="more", steps=[{"do": "a"}])]
    replies += [call("list_plans"), DONE]
    with ScriptedModel(DONE) as model, hosted(tmp_path, robot=None, **model.section()) as rig:
        script = {"Do the job": iter(replies[:3]), "c": iter(replies[3:4]), "d": iter(replies[4:])}
        script["b"] = iter([DONE])
        model.replies = [lambda _: next(script[rig.agent().turns[-1].text])]
        rig.say("Do the job")
        told(rig)
        assert states(rig) == ["skipped", "done", "failed", "done"]
        assert len(PlanBook(rig.agent().store).newest(5)) == 1


def test_no_step_begins_that_cannot_be_recorded(tmp_path):
    with hosted(tmp_path, TURNS) as rig:
        in_second_step(rig)
        with rig.agent().store.reading() as db:
            db.execute("PRAGMA query_only = ON")
        assert rig.run(30, until=lambda: "plans are on hold" in "".join(rig.agent().warnings))
        assert stands_still(rig, 1)
        db.execute("PRAGMA query_only = OFF")
        rig.run(30, until=lambda: "could not write" in "".join(one.text for one in rig.outbound))
        assert states(rig) == ["done", "interrupted", "waiting"]


def test_old_plans_go_with_their_pictures_and_a_quiet_one_tells_of_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(plan_book, "MAX_KEPT", 1)
    with hosted(tmp_path, *["steps: [{do: where are you, photo: true}], report: trouble"] * 2) as rig:
        rig.run(3)
        assert [path.name for path in rig.agent().files.iterdir()] == ["plan2-1.jpg"]
        assert rig.outbound == []


def test_no_model_can_call_a_patrol_done_that_the_robot_never_drove(tmp_path):
    with ScriptedModel(DONE) as model, hosted(tmp_path, "patrol: hall", robot=None, **model.section()) as rig:
        assert "go to hall: failed. I have no robot" in told(rig).text
