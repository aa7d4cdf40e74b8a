"""A hosted agent beside a simulated robot, whose own agent and gate stay in charge."""

from contextlib import ExitStack
from pathlib import Path

import pytest
from agent_rig import stack_of
from hosted_rig import HostedRig, agent_folder
from scripted_model import ScriptedModel, call, error
from zenrig.core.errors import ConfigError
from zenrig.core.messages import topics

DONE = call("finish", summary="Done so.")
TURN = call("turn_by", angle_rad=0.3)
ORDER = "see to the plants"  # which the grammar can't read


@pytest.fixture
def hosted(tmp_path):
    with ExitStack() as stack:

        def start(*replies, robot="rover", others=(), **settings):
            model = stack.enter_context(ScriptedModel(*replies))
            section = model.section() if replies else {}
            folders = [agent_folder(tmp_path, "butler", section | settings | {"robot": robot})]
            folders += [agent_folder(tmp_path, name, section | own) for name, own in others]
            rig = stack.enter_context(HostedRig(*folders, stack=stack_of(robot)))
            rig.statuses = rig.collect(topics.SAFETY)
            return rig, model

        yield start


def has_moved(rig):
    return any(status.linear_mps or status.angular_rps for status in rig.statuses)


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


def until_asked(rig, text, times=1):
    """Say it, and run until the model has been asked so often."""
    events = []
    exchange = rig.contact().say(text, on_event=events.append)
    assert rig.run(
        20.0, until=lambda: sum(getattr(one, "text", "") == "asking the model" for one in events) >= times
    )
    return exchange


def scheduled(rig, text):
    return rig.contact().run(lambda agent: agent.handle(text, by="schedule"))


def test_the_owner_ends_their_own_stop_after_a_restart_and_a_programs_stop_but_no_other_agent_does(hosted):
    rig, _ = hosted(others=[("guest", {"robot": "rover"})])
    assert rig.say("stop").ok
    rig.restart()
    rig.wait(rig.contact("guest").run(lambda agent: agent.halt(firmly=False)))
    assert not rig.say("resume", "guest").ok and not rig.wait(scheduled(rig, "turn left")).ok
    assert rig.say("turn left 5 degrees").ok


def test_a_plain_stop_in_many_words_holds_a_robot_at_rest(hosted):
    rig, _ = hosted(DONE)
    assert rig.say("don't move, I am working on the wheels").text == "Stopped. Done so."
    assert not rig.wait(scheduled(rig, "turn left")).ok and not has_moved(rig)


def test_a_wait_in_many_words_holds_a_motion_that_the_model_has_yet_to_choose(hosted):
    rig, _ = hosted(TURN, DONE)
    exchange = until_asked(rig, ORDER)
    rig.contact().say("wait, the cat is in the way")
    assert not rig.run(4.0, until=lambda: has_moved(rig))
    assert rig.say("resume").ok and rig.wait(exchange.end).ok and has_moved(rig)


def test_an_order_given_to_a_latched_robot_does_not_move_it_after_the_reset(hosted):
    rig, _ = hosted(TURN, DONE)
    rig.skill("estop")
    exchange = until_asked(rig, ORDER)
    rig.run(0.2)
    rig.skill("reset")
    assert rig.wait(exchange.end).outcome == "stopped" and not has_moved(rig)
    assert rig.say("turn left 5 degrees").ok


def test_an_order_that_ends_a_pause_replaces_a_request_that_has_yet_to_move(hosted):
    rig, _ = hosted(TURN, DONE)
    exchange = until_asked(rig, ORDER)
    rig.run(0.2)
    assert rig.say("pause").ok and rig.say("turn right 5 degrees", thread="another").ok
    assert rig.wait(exchange.end).text == "replaced by a newer order"


def test_a_person_who_takes_the_controls_between_two_calls_ends_the_turn(hosted):
    rig, _ = hosted(TURN, TURN, DONE)
    exchange = until_asked(rig, ORDER, 2)
    rig.skill("drive", 0.0, 0.3, 0.2)
    assert rig.wait(exchange.end).text == "a person took over"


def test_a_request_from_before_the_robot_restarted_does_not_move_it(hosted):
    rig, _ = hosted(error(503, retry_after=5), TURN, DONE)
    exchange = until_asked(rig, ORDER)
    rig.run(0.5)
    nodes = [name for name in rig.hosts if not name.startswith("hosted")]
    for name in nodes:
        rig.kill(name)
    rig.run(3.0)
    for name in nodes:
        rig.launch(name)
    assert rig.wait(exchange.end).outcome == "stopped" and not has_moved(rig)


DRIVER = {"others": [("driver", {"robot": "rover"})], "delegates": ["driver"]}
HAND_OVER = call("delegate", agent="driver", request="turn left 20 degrees")


def test_the_owner_pauses_and_resumes_a_delegates_motion_in_the_same_thread(hosted):
    rig, _ = hosted(HAND_OVER, DONE, **DRIVER)
    exchange = rig.contact().say(ORDER)
    assert rig.run(10.0, until=lambda: has_moved(rig))
    assert rig.say("pause").ok and rig.say("resume", timeout_s=2.0).ok
    assert rig.wait(exchange.end).outcome == "done"


def test_a_delegate_does_not_move_for_a_request_with_a_word_of_stopping(hosted):
    rig, _ = hosted(HAND_OVER, DONE, **DRIVER)
    rig.say("is there enough coffee?")
    assert not has_moved(rig)


def test_a_delegate_does_not_move_for_a_request_from_before_a_stop(hosted):
    rig, _ = hosted(HAND_OVER, DONE, **DRIVER)
    exchange = until_asked(rig, ORDER)
    rig.run(0.2)
    rig.skill("stop")
    rig.skill("resume")
    rig.wait(exchange.end)
    assert not has_moved(rig)


def test_a_delegate_leaves_no_standing_rule(hosted):
    rig, model = hosted(call("delegate", agent="driver", request="never go to the kitchen"), DONE, **DRIVER)
    assert not rig.say(ORDER).ok and "Standing rules" not in model.prompt()
