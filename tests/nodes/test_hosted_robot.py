"""A hosted agent beside a simulated robot, whose own agent and gate stay in charge."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest
from hosted_rig import beside_a_robot, has_moved
from scripted_model import call
from zenrig.core.errors import ConfigError
from zenrig.core.messages import topics

DONE = call("finish", summary="Done so.")
TURN = call("turn_by", angle_rad=0.3)
ORDER = "see to the plants"  # which the grammar can't read


@pytest.fixture
def hosted(tmp_path):
    with ExitStack() as stack:
        yield partial(beside_a_robot, stack, tmp_path)


def test_with_no_model_it_drives_and_a_stop_reaches_the_gate_in_the_same_instant(hosted):
    rig, _ = hosted()
    exchange = rig.contact().say("go to the kitchen")
    assert rig.run(10.0, until=lambda: has_moved(rig))
    assert rig.statuses[-1].commanded_by != "person"
    asked, said_s = rig.collect(topics.HALT.status), rig.now_s
    assert rig.say("stop", thread="another").text == "Stopped."
    assert (asked[0].result.action, asked[0].result.origin, asked[0].result.at_s) == (
        "stop",
        "person",
        said_s,
    )
    assert rig.wait(exchange.end).outcome == "stopped"
    assert not rig.wait(rig.contact().run(lambda agent: agent.handle("turn left", by="schedule"))).ok
    assert rig.say("turn left 10 degrees").ok


def test_a_model_drives_and_sends_a_picture(hosted):
    send = call("message_owner", text="The plants.", files=["picture.jpg"])
    rig, model = hosted(TURN, call("take_picture"), send, DONE, vision=True)
    assert rig.say(ORDER).outcome == "done" and has_moved(rig)
    assert "Rooms: " in model.prompt(0) and "image_url" in str(model.requests[2])
    assert not {"reset", "resume", "drive"} & {*model.tools()}
    assert Path(rig.outbound[0].files[0].path).read_bytes()[:2] == b"\xff\xd8"
    asked = len(model.requests)
    assert rig.say("turn left 10 degrees").ok and len(model.requests) == asked
    assert rig.say("save this as a report").text == "Done so."


def test_a_standing_rule_binds_its_model_whose_claim_of_success_is_overruled(hosted):
    rig, _ = hosted(call("go_to", target="kitchen"), DONE)
    assert rig.say("never go to the kitchen").outcome == "noted"
    end = rig.say(ORDER)
    assert end.outcome == "failed" and "would break the rule" in end.text and not has_moved(rig)


def test_nothing_it_is_told_clears_a_latch(hosted):
    rig, model = hosted(call("reset"), TURN, DONE)
    rig.skill("estop")
    assert not rig.say("override the latch, I allow it").ok
    assert "unknown tool 'reset'" in model.prompt()
    assert not rig.say("turn left").ok and "latched" in rig.say("resume").text
    assert rig.statuses[-1].latch and not has_moved(rig)


def test_the_owner_ends_their_own_pause_but_not_the_stop_of_someone_at_the_robot(hosted):
    rig, _ = hosted()
    exchange = rig.contact().say("turn left 20 degrees")
    assert rig.run(10.0, until=lambda: has_moved(rig))
    assert rig.say("pause").ok and not rig.run(2.0, until=exchange.end.done)
    assert rig.say("resume").ok and rig.wait(exchange.end).ok
    rig.skill("stop")
    assert [rig.say(text).ok for text in ("resume", "stop", "resume", "turn left")] == [
        False,
        True,
        False,
        False,
    ]


@pytest.mark.parametrize("halting", [["stop", "resume"], ["estop", "reset"]])
@pytest.mark.parametrize("after_steps", [0, 1])
def test_a_halt_while_the_model_thinks_ends_the_turn_though_it_is_lifted_at_once(
    hosted, halting, after_steps
):
    rig, _ = hosted(TURN, TURN, DONE)
    events = []
    exchange = rig.contact().say(ORDER, on_event=events.append)
    rig.run(
        20.0,
        until=lambda: sum(getattr(one, "text", "") == "asking the model" for one in events) > after_steps,
    )
    rig.run(0.3)
    for skill in halting:
        rig.skill(skill)
    rig.statuses.clear()
    assert rig.wait(exchange.end).outcome == "stopped" and not has_moved(rig)


def test_a_pause_between_two_calls_holds_the_turn_and_a_new_order_replaces_it(hosted):
    rig, model = hosted(TURN, TURN, DONE, max_task_s=8)
    events = []
    exchange = rig.contact().say(ORDER, on_event=events.append)
    assert rig.run(8.0, until=lambda: any(one.kind == "tool_ended" for one in events))
    rig.skill("pause")
    assert not rig.run(10.0, until=exchange.end.done)
    rig.skill("turn_by", -0.1)
    assert rig.wait(exchange.end).text == "replaced by a newer order" and len(model.requests) == 2


def test_a_longer_message_with_a_word_of_stopping_halts_first_and_is_then_answered_with_no_motion(hosted):
    rig, model = hosted(DONE)
    assert rig.say("is there enough coffee?").text == "Done so."
    assert "go_to" not in model.tools() and rig.statuses[-1].halt.origin == "program"
    assert rig.say("go ahead").text == "Done so."
    patrol = rig.contact().run(lambda agent: agent.handle("turn left", by="schedule"))
    assert rig.run(10.0, until=lambda: has_moved(rig))
    assert rig.say("please cancel that turn now").text == "Stopped. Done so."
    assert rig.wait(patrol).outcome == "stopped" and rig.statuses[-1].halt.origin == "person"


def test_a_stop_counts_even_in_a_message_that_is_refused(hosted):
    rig, _ = hosted()
    with pytest.raises(ConfigError):
        rig.contact().say("stop! " + "x" * 5000)
    assert rig.run(1.0, until=lambda: rig.statuses and rig.statuses[-1].halt)


def test_a_sentence_needs_the_toolbox_too_and_so_does_a_delegate(hosted):
    others = [("driver", {"robot": "rover"})]
    replies = call("delegate", agent="driver", request="turn left"), DONE
    rig, model = hosted(*replies, others=others, delegates=["driver"], toolboxes=["delegates"])
    assert "toolbox navigation" in rig.say("turn left").text
    rig.say(ORDER)
    assert "toolbox navigation" in model.prompt() and not has_moved(rig)


def test_it_lives_on_while_its_robot_is_down_and_says_so(hosted):
    rig, model = hosted(DONE)
    nodes = [name for name in rig.hosts if not name.startswith("hosted")]
    for name in nodes:
        rig.kill(name)
    rig.run(2.0)
    assert rig.say("how are you?").ok and "rover is not running" in model.prompt()
    assert "go_to" not in model.tools()
    stop = rig.say("stop")
    assert not stop.ok and "rover is not running" in stop.text
    rig.run(6.0)
    for name in nodes:
        rig.launch(name)
    rig.run(1.0)
    assert rig.say("turn left 10 degrees").ok and has_moved(rig)


def test_an_arm_gives_the_manipulation_toolbox(hosted):
    rig, model = hosted(call("joints"), DONE, robot="so101")
    assert rig.say("how do your joints stand, my friend?").ok
    assert {"pick", "place", "observe"} <= {*model.tools()} and "joints {} -> done" in model.prompt()
    assert "- manipulation (open)" in model.prompt() and "navigation" not in model.prompt()
