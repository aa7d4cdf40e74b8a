"""The agent on a rover that knows a few places. Most tests need no driving, and use skills that only wait."""

from dataclasses import replace
from functools import cache

import pytest
from agent_rig import AgentRig, stack_of
from scripted_model import Response, ScriptedModel, call, calls, error, prose
from zenrig.core.agent.settings import AgentSpec
from zenrig.core.errors import GoalInterrupted
from zenrig.core.messages import topics
from zenrig.core.messages.motion import Velocity
from zenrig.core.runtime.journal import Journal
from zenrig.core.runtime.recording import begin_recording
from zenrig.core.runtime.replay import verify
from zenrig.core.skills.registry import find_skill

ORDER = "do the rounds"  # which the grammar leaves to the model
NUDGE, FAR = call("turn_by", angle_rad=0.2), call("go_to", target="kitchen")
FINISH, NOWHERE = call("finish", summary="All done."), call("go_to", target="narnia")


@cache
def rover():
    return stack_of(changes={"nodes": {name: {"enabled": False} for name in ("camera", "tags", "docker")}})


def with_agent(section):
    stack = rover()
    robot = stack.setup.robot.model_copy(update={"agent": AgentSpec(**section)})
    return replace(stack, setup=replace(stack.setup, robot=robot))


@pytest.fixture
def start():
    models = []

    def start(*replies, **section):
        models.append(ScriptedModel(*replies or [FINISH]))
        rig = AgentRig(with_agent(models[-1].section(**section) if replies else {}))
        rig.wishes = rig.collect(topics.CMD_VELOCITY)
        return rig, models[-1]

    yield start
    for model in models:
        model.__exit__()


def moved(rig):
    return any(wish.linear_mps or wish.angular_rps for wish in rig.wishes if wish.origin != "person")


def skills(answer):
    return [(one.skill, one.state) for one in answer.trace.decisions]


def test_an_idle_agent_hears_only_its_goals_and_the_gate(start):
    rig, _ = start()
    goals = {goal.requests.name for goal in (topics.DO, topics.ENACT, topics.INQUIRE)}
    assert set(rig.hosts["agent"].inputs) == {*goals, topics.SAFETY.name}


def test_without_a_model_strange_words_are_refused_though_a_key_lies_about(start, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-unused")
    monkeypatch.setattr("zenrig.nodes.agent.complete", lambda *_: pytest.fail("a model was asked"))
    rig, _ = start()
    assert rig.say(ORDER).outcome == "refused" and not moved(rig)
    assert "no model" in str(rig.skill("do", ORDER))


def test_the_grammar_needs_no_model_and_orders_wait_their_turn(start):
    rig, model = start(FINISH)
    first, second = rig.tell("turn left 20 degrees"), rig.tell("turn right 20 degrees")
    rig.wait_for(first)
    assert not second and rig.wait_for(second).outcome == first[0].outcome == "done"
    assert second[0].trace.tier == "grammar" and not model.requests
    assert {wish.origin for wish in rig.wishes} == {"model"}


def test_failures_go_back_as_text_and_the_trace_tells_all(start):
    replies = (NOWHERE, call("reset"), call("turn_by", angle_rad="left"), NUDGE, FINISH)
    rig, model = start(*replies, price={"input_usd": 2, "output_usd": 10})
    answer = rig.say(ORDER)
    assert (answer.outcome, answer.text) == ("done", "All done.")
    assert [state for _, state in skills(answer)] == ["failed", "refused", "refused", "done", "done"]
    assert "unknown place 'narnia'" in model.prompt(1) and "kitchen" in model.prompt(0)
    assert not {"reset", "resume", "do", "drive"} & {*model.tools()}
    trace = rig.traces[-1]
    assert (trace.state, trace.tier, trace.tokens_in, trace.tokens_out) == ("done", "model", 500, 50)
    assert trace.cost_usd == pytest.approx(0.0015) and trace.duration_s > trace.model_s > 0


@pytest.mark.parametrize(
    ("replies", "section", "outcome", "words", "requests"),
    [
        ([FINISH], {}, "failed", "did nothing", 1),
        ([call("where"), FINISH], {}, "failed", "did nothing", 2),
        ([NUDGE, NOWHERE, call("where"), FINISH], {}, "failed", "narnia", 4),
        ([call("give_up", reason="No stairs.")], {}, "failed", "No stairs.", 1),
        ([call("ask_person", question="Which?")], {}, "asked", "Which?", 1),
        ([NOWHERE], {}, "failed", "repeats", 3),
        ([prose("Going to the kitchen now!")], {}, "failed", "can't be used", 3),
        ([calls(("go_to", "{not json"))], {}, "failed", "can't be used", 3),
        ([call("where")], {"max_steps": 2}, "failed", "2 steps", 2),
        ([call("wait", duration_s=99)], {"max_task_s": 2}, "failed", "2 s", 1),
        ([calls(("where", {}), tokens=(149_000, 9))], {}, "failed", "tokens", 1),
        (
            [calls(("where", {}), tokens=(50_000, 9))],
            {"price": {"input_usd": 10, "output_usd": 0}},
            "failed",
            "$0.5",
            1,
        ),
        ([error(503, Retry_After=0)], {}, "failed", "503", 4),
        ([Response(b"", delay_s=60)], {"reply_timeout_s": 0.05}, "failed", "no whole reply", None),
        ([error(401)], {}, "failed", "401", 1),
        ([error(429, Retry_After=9999)], {}, "failed", "no time to wait", 1),
    ],
)
def test_a_task_that_achieves_nothing_ends_and_says_why(start, replies, section, outcome, words, requests):
    rig, model = start(*replies, **section)
    answer = rig.say(ORDER)
    assert answer.outcome == outcome and words in answer.text and requests in (None, len(model.requests))
    assert moved(rig) == (NUDGE in replies)


def test_a_rate_limit_is_waited_out(start):
    times = []
    rig, _ = start(
        lambda _: times.append(rig.now_s) or error(429, Retry_After=2),
        lambda _: times.append(rig.now_s) or NUDGE,
        FINISH,
    )
    assert rig.say(ORDER).outcome == "done" and times[1] - times[0] >= 2


@pytest.mark.parametrize("first", [prose("Sure!"), error(400, "this model does not support tools")])
def test_an_endpoint_without_tools_gets_them_as_text(start, first):
    turn = prose('{"name": "turn_by", "arguments": {"angle_rad": 0.2}}')
    rig, model = start(first, turn, prose('{"name": "finish", "arguments": {"summary": "ok"}}'))
    assert rig.say(ORDER).outcome == "done" and moved(rig)
    assert "turn_by(" in model.prompt(1) and "turn_by(" not in model.prompt(0)


def test_only_the_first_of_several_calls_runs(start):
    rig, _ = start(calls(("where", {}), ("go_to", {"target": "kitchen"})), FINISH)
    assert skills(rig.say(ORDER)) == [("where", "done"), ("finish", "done")] and not moved(rig)


INTERRUPTIONS = {
    "stop": lambda rig: rig.say("stop"),
    "latch": lambda rig: rig.skill("estop"),
    "joystick": lambda rig: rig.publish(topics.CMD_VELOCITY, Velocity(angular_rps=0.1, origin="person")),
    "goal": lambda rig: rig.skill("go_to", "narnia"),
}


@pytest.mark.parametrize("thinking", [True, False])
@pytest.mark.parametrize("how", INTERRUPTIONS)
def test_an_interruption_ends_the_task_and_the_queue_for_good(start, how, thinking):
    rig, model = start(FAR)
    orders = rig.tell(ORDER), rig.tell("go to the hall")
    rig.run(0.5) if thinking else rig.run(10, until=lambda: moved(rig))
    INTERRUPTIONS[how](rig)
    assert [rig.wait_for(order, 0.5).outcome for order in orders] == ["stopped", "stopped"]
    rig.run(0.3)
    rig.wishes.clear()
    rig.run(1.0)
    assert not moved(rig) and len(model.requests) == (not thinking)


def test_a_latched_robot_asks_no_model_and_a_stopped_one_takes_a_new_order(start):
    rig, model = start(NUDGE, FINISH)
    rig.skill("estop")
    assert "latched" in rig.say(ORDER).text and not model.requests
    rig.skill("reset")
    rig.say("stop")
    assert rig.say(ORDER).outcome == "done"


@pytest.mark.parametrize("node", ["person", "agent"])
def test_nothing_goes_on_without_its_client_or_after_a_restart(start, node):
    rig, model = start(FAR)
    rig.tell(ORDER)
    rig.run(10, until=lambda: moved(rig))
    rig.kill(node)
    rig.launch(node)
    rig.run(1.5)
    rig.wishes.clear()
    rig.run(1.0)
    assert not moved(rig) and len(model.requests) == 1


def test_a_pause_while_the_model_thinks_holds_the_task_and_its_clock(start):
    rig, _ = start(NUDGE, FINISH, max_task_s=4.5)
    order = rig.tell(ORDER)
    rig.run(0.5)
    rig.say("pause")
    rig.run(5.0)
    assert not moved(rig) and rig.traces[-1].state == "paused"
    rig.say("go on")
    assert rig.wait_for(order).outcome == "done" and moved(rig)


def test_a_negation_stops_a_goal_that_came_without_words_and_go_on_revives_nothing(start):
    rig, _ = start()
    drive = rig.begin(find_skill("go_to").bind("kitchen"))
    rig.run(10, until=lambda: any(wish.linear_mps for wish in rig.wishes))
    rig.run(0.3)
    assert rig.say("don't go to the kitchen").text == "Stopped."
    assert isinstance(rig.wait_for(drive, 0.5), GoalInterrupted)
    assert "Nothing is paused" in rig.say("go on").text


def test_a_new_order_replaces_a_paused_task(start):
    rig, _ = start(FAR)
    order = rig.tell(ORDER)
    rig.run(0.5)
    rig.say("pause")
    assert rig.say("turn left 20 degrees").outcome == "done" and order[0].outcome == "stopped"


def test_a_question_is_answered_beside_the_motion_with_no_tool_that_moves(start):
    rig, model = start(NUDGE, call("finish", summary="Blue."))
    order = rig.tell("go to the kitchen")
    answer = rig.say("what colour is the sky?")
    assert (answer.outcome, answer.text, skills(answer)[0]) == ("answered", "Blue.", ("turn_by", "refused"))
    assert not {"go_to", "turn_by", "estop"} & {*model.tools()}
    assert moved(rig) and not order and rig.traces[-1].text == "go to the kitchen"


def test_a_hint_voids_the_reply_that_was_made_without_it(start):
    rig, model = start(FAR, call("give_up", reason="ok"))
    order = rig.tell(ORDER)
    rig.run(0.5)
    assert rig.say("hint: the study comes first").outcome == "noted"
    rig.wait_for(order)
    assert "the study comes first" in model.prompt(1) and not moved(rig)


@pytest.mark.parametrize("answer", ["briefly", "Yes, please.", "the kitchen"])
def test_the_answer_to_the_models_question_comes_with_the_exchange(start, answer):
    rig, model = start(call("ask_person", question="How long?"), NUDGE, FINISH)
    rig.say(ORDER)
    assert rig.say(answer).outcome == "done" and ORDER in model.prompt() and "How long?" in model.prompt()


def test_rules_and_habits_outlast_a_restart_and_rules_bind_the_model(start):
    rig, model = start(NUDGE, FINISH, FAR, call("give_up", reason="Forbidden."))
    assert rig.say("never go into the kitchen").outcome == "noted"
    assert rig.say(ORDER).trace.tier == "model"
    rig.kill("agent")
    rig.launch("agent")
    again = rig.say(ORDER)
    assert (again.outcome, again.trace.tier, len(model.requests)) == ("done", "habit", 2)
    assert skills(rig.say("rustle up a snack"))[0] == ("go_to", "refused")
    assert "never go into the kitchen" in model.prompt()


def test_a_new_rule_ends_the_drive_that_breaks_it(start):
    rig, _ = start()
    order = rig.tell("go to the kitchen")
    rig.run(10, until=lambda: moved(rig))
    rig.say("never go into the kitchen")
    assert rig.wait_for(order, 0.5).outcome == "stopped"


def test_with_its_rules_unreadable_the_agent_does_not_act(start):
    rig, _ = start()
    rig.storage.save("agent.rules", '{"version": 2}', durable=True)
    rig.kill("agent")
    rig.launch("agent")
    assert "rules can't be read" in rig.say("go to the kitchen").text and not moved(rig)


def test_a_model_driven_run_replays_with_no_endpoint_and_no_key(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", key := "sk-test-Zq81LmPw44xTT0")
    journals = []
    with ScriptedModel(error(500, key, Retry_After=0), prose(key), NUDGE, FINISH) as model:
        stack = with_agent(model.section(key_env="MY_KEY"))
        begin_recording(folder := tmp_path / "run", stack.setup)

        def journal(node, incarnation):
            if node != "person":
                journals.append(Journal(folder, stack.setup.robot, node, incarnation))
                return journals[-1]

        rig = AgentRig(stack, journal)
        assert rig.say(ORDER).outcome == "done"
    for one in journals:
        one.close()
    monkeypatch.delenv("MY_KEY")
    assert verify(folder).identical
    assert (
        key not in str([trace.model_dump() for trace in rig.traces]) + (folder / "manifest.json").read_text()
    )
