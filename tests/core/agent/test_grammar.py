import math
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from situations import ARM, FETCHER, HOLDING, ROVER, WEEDER, thing
from zenrig.core.agent.grammar import understand
from zenrig.core.agent.interruption import MAX_CHARACTERS, interruption
from zenrig.core.agent.situation import Ask, Call, Hint, Interrupt, Look, Plan, Question, Refuse, Reply
from zenrig.core.skills.registry import SKILLS

QUICK = settings(derandomize=True, deadline=None, max_examples=100)
KITCHEN, HALL = ("go_to", "kitchen"), ("go_to", "hall")
RED_INTO_TRAY = [("pick", "red cube"), ("place", "yellow tray")]
ORDERS = [
    (ROVER, "Could you please head over to the kitchen?", [KITCHEN]),
    (ROVER, "Hey robot, I’d like you to go to the “Living Room” now, thanks!", [("go_to", "living_room")]),
    (ROVER, " Would you mind driving to bay two.", [("go_to", "bay 2")]),
    (ROVER, "go to research and development and the hall", [("go_to", "Research and Development"), HALL]),
    (
        ROVER,
        "go to the bus stop, then the way to heaven",
        [("go_to", "bus stop"), ("go_to", "way to heaven")],
    ),
    (ROVER, "go to the hall via the kitchen", [KITCHEN, HALL]),
    (ROVER, "go to the kitchen, wait half a minute and go home", [KITCHEN, ("wait", 30), ("go_to", "home")]),
    (ROVER, "do you think you could go to the hall and come back", [HALL, ("go_to", [6, 2, 0])]),
    (ROVER, "drive to (3.5, -2)", [("go_to", [3.5, -2])]),
    (ROVER, "go to minus one, two point five", [("go_to", [-1, 2.5])]),
    (ROVER, "patrol the kitchen, dock and hall twice", [("patrol", ["kitchen", "dock", "hall"], 2)]),
    (ROVER, "go to the kitchen and dock", [KITCHEN, ("dock", 3)]),
    (ROVER, "call this place the nook, then go to the nook", [("name_place", "nook"), ("go_to", "nook")]),
    (ROVER, "back up 30cm then turn left", [("drive_by", -0.3), ("turn_by", math.pi / 2)]),
    (ROVER, "go forward one and a half metres", [("drive_by", 1.5)]),
    (ROVER, "turn right by forty-five degrees", [("turn_by", pytest.approx(-math.pi / 4))]),
    (ROVER, "wave hello and beep three times", [("wave_hello",), ("beep", 3)]),
    (ARM, "put the red cube in the tray", RED_INTO_TRAY),
    (ARM, "Grab the crimson brick and drop it into the tray. Then go home.", [*RED_INTO_TRAY, ("home",)]),
    (ARM, "stack the blue one on top of the red one", [("pick", "blue cube"), ("place", "red cube")]),
    (
        ARM,
        "put the red and blue cubes in the tray",
        [*RED_INTO_TRAY, ("pick", "blue cube"), RED_INTO_TRAY[1]],
    ),
    (ARM, "push the red cube to 0.2, 0.05", [("push", "red cube", [0.2, 0.05])]),
    (ARM, "open the gripper, move up 5 cm and look", [("open",), ("move_by", [0, 0, 0.05]), ("observe",)]),
    (HOLDING, "put it in the tray", RED_INTO_TRAY[1:]),
    (WEEDER, "back up 30 cm and raise the arm 2 cm", [("drive_by", -0.3), ("move_by", [0, 0, 0.02])]),
    (ROVER, "wait for me in the kitchen", [KITCHEN]),
    (ARM, "pick up the red cube and hold it", RED_INTO_TRAY[:1]),
    (HOLDING, "put it down", [("place", [0.2, 0.1])]),
    (FETCHER, "Bring the red cube from the kitchen to the desk", [("fetch", "red cube", "kitchen", "desk")]),
    (FETCHER, "find the red cube and bring it to the desk", [("fetch", "red cube", "desk")]),
    (FETCHER, "go to the kitchen and look", [("park", "kitchen table"), ("observe",)]),
    (ROVER, "Actually, go to the hall and back", [HALL, ("go_to", [6, 2, 0])]),
    (ROVER, "drive from the kitchen to the hall", [KITCHEN, HALL]),
    (ARM, "open the gripper and close it again", [("open",), ("close",)]),
    (FETCHER, "pick up the red cube and take it to the desk", [("take", "red cube"), ("put", "desk")]),
]


def is_final(meaning):
    """No tier may move the robot for it."""
    return not (meaning is None or isinstance(meaning, Plan | Look) or meaning == Interrupt("resume"))


@pytest.mark.parametrize(("situation", "text", "steps"), ORDERS)
def test_everyday_wording_gives_calls_that_the_skills_accept(situation, text, steps):
    calls = understand(text, situation).calls
    assert [(call.skill, *call.arguments.values()) for call in calls] == steps
    for call in calls:
        if call.skill not in situation.own:
            SKILLS[call.skill].bind_json(call.arguments)


@pytest.mark.parametrize(
    ("situation", "text", "kind", "words"),
    [
        (ROVER, "go to the kitchn", Ask, "Did you mean kitchen?"),
        (ROVER, "go to the kitchen, then near the attic's far corner", Ask, "attic"),
        (ROVER, "tidy up and go to the attic", Ask, "attic"),
        (ROVER, "wait by the piano", Ask, "piano"),
        (ROVER, "go there", Ask, "Where to"),
        (ROVER, "go to the kitchen or the hall", Ask, "Which"),
        (ROVER, "go to the kitchen after 5 minutes", Refuse, "wait"),
        (ROVER, "patrol everything except the hall", Refuse, "exception"),
        (ROVER, "drive forward 50 m", Refuse, "at most 5 m"),
        (ROVER, "pick up the red cube", Refuse, "needs an arm"),
        (ROVER, "clear the latch", Refuse, "zenrig reset"),
        (ROVER, "x" * (MAX_CHARACTERS + 1), Refuse, str(MAX_CHARACTERS)),
        (ROVER, "did you go to the kitchen?", Question, "kitchen"),
        (ROVER, "she said “go to the kitchen”", Question, "kitchen"),
        (ROVER, "Where are you now?", Reply, "living_room"),
        (replace(ROVER, latch="the bumper was hit"), "why did you stop?", Reply, "bumper"),
        (replace(ROVER, doing="tidy up"), "the keys are in the hall", Hint, "keys"),
        (replace(ROVER, doing="tidy up"), "don't soil the rug", Hint, "rug"),
        (WEEDER, "go forward 1 m and come back", Ask, "how far"),
        (ARM, "go to the kitchen", Refuse, "wheeled base"),
        (ARM, "leave the red cube in the tray", Refuse, "leave"),
        (ARM, "pick up the", Ask, "unfinished"),
        (ARM, "the cubes go in the tray?", Question, "cubes"),
        (ARM, "pick it up", Ask, "Which thing"),
        (ARM, "tidy it away", Ask, "'it'"),
        (ARM, "pick up the cube", Ask, "red cube (#1) or the blue cube (#2)"),
        (ARM, "pick up the red cube and put it in the bowl", Ask, "no bowl"),
        (ARM, "put the biggest banana in the tray", Ask, "banana"),
        (ARM, "what do you see", Reply, "green cylinder"),
        (HOLDING, "pick up the blue cube", Ask, "red cube"),
        (HOLDING, "what are you holding?", Reply, "red cube"),
        (ROVER, "go to room 5", Ask, "room 5"),
        (ROVER, "steer clear of the kitchen", Refuse, "negation"),
        (ROVER, "good robot", Question, "good"),
        (ARM, "leave the red cube be", Refuse, "leave"),
        (ARM, "hands off the red cube", Refuse, "negation"),
        (FETCHER, "bring the thing to the desk", Ask, "Which thing"),
        (FETCHER, "bring the unicorn to the desk", Ask, "unicorn"),
        (FETCHER, "bring the red cube to the hall", Ask, "no table in the hall"),
    ],
)
def test_what_is_no_clear_order_gets_words_and_no_motion(situation, text, kind, words):
    meaning = understand(text, situation)
    assert isinstance(meaning, kind)
    assert words in meaning.text


@pytest.mark.parametrize(
    ("situation", "text"),
    [
        (ROVER, "go near the kitchen's far corner"),
        (ROVER, "wait near the kitchen's far corner"),
        (ROVER, "go to the room where people cook"),
        (ROVER, "go to the hall if the kitchen is full"),
        (ROVER, "find a spot near the kitchen's far corner"),
        (ARM, "could you tidy up?"),
        (ARM, "put the biggest cube next to the tray"),
        (replace(ARM, things=(), detector=None), "put the spoon in the cup"),
    ],
)
def test_an_order_beyond_the_grammar_is_left_to_a_model(situation, text):
    assert understand(text, situation) is None


def test_things_not_yet_seen_are_looked_for_before_anything_moves():
    blind = replace(ARM, things=(), looked=False, detector="other")
    assert understand("put the mug on the plate", blind) == Look("mug, plate")
    seen = replace(blind, things=(thing(1, "white mug", 0.2, 0),), looked=True)
    assert "no plate" in understand("put the mug on the plate", seen).text


@pytest.mark.parametrize("typed", ["don t", "don´t", "do'nt", 'don"t', "donot", "dnt", "neednt", "you cant"])
def test_a_mistyped_negation_is_still_one(typed):
    assert isinstance(understand(f"{typed} go to the kitchen", ROVER), Refuse)


def test_a_correction_is_no_further_step():
    assert not isinstance(understand("go to the kitchen, sorry, go to the hall", ROVER), Plan)


@pytest.mark.parametrize(
    ("situation", "text"),
    [
        (replace(ROVER, doing="visit the hall"), "don't dock"),
        (replace(ROVER, moving=True), "not the kitchen"),
        (replace(ARM, doing="tidy up"), "not the red one"),
        (replace(ARM, doing="tidy up"), "leave the red cube"),
    ],
)
def test_a_negation_stops_work_that_it_may_concern_though_it_shares_no_word(situation, text):
    assert understand(text, situation) == Interrupt("stop")


def test_home_is_the_dock_or_else_the_arms_posture_where_no_place_has_that_name():
    landmarks = ROVER.landmarks.model_copy(update={"places": {"dock": (5, 1)}})
    assert understand("go home", replace(ROVER, landmarks=landmarks)).calls == (
        Call("go_to", {"target": "dock"}),
    )
    assert understand("go home", FETCHER).calls == (Call("home"),)


def test_a_busy_robot_hears_a_stop_or_pause_that_only_looks_like_part_of_a_name():
    busy = replace(ROVER, doing="explore")
    assert understand("you are about to drive into the wall stop", busy) == Interrupt("stop")
    assert understand("go to the kitchen wait", busy) == Interrupt("pause")
    assert not any(
        isinstance(understand(text, replace(at, doing="explore")), Interrupt) for at, text, _ in ORDERS
    )
    assert isinstance(understand("why did you stop?", busy), Reply)


def test_a_negation_of_the_running_task_stops_it():
    assert understand("don't go to the kitchen!", replace(ROVER, doing="go to the kitchen")) == Interrupt(
        "stop"
    )
    assert understand("go to the hall stop", replace(ROVER, doing="explore")) == Interrupt("stop")


@QUICK
@given(
    st.sampled_from(ORDERS),
    st.sampled_from(["don't", "DON’T", "dont", "do not", "never", "not", "no", "you shouldn't", "without"]),
    st.integers(0, 12),
)
def test_a_negation_anywhere_in_an_order_leaves_no_tier_to_move(order, negation, at):
    words = order[1].split()
    assert is_final(understand(" ".join([*words[:at], negation, *words[at:]]), order[0]))


@QUICK
@given(
    st.sampled_from([order for order in ORDERS if "call" not in order[1]]),
    st.sampled_from(["zork", "🚫", "nicht", "maybe-not", "≠"]),
    st.integers(0, 12),
)
def test_a_stray_word_anywhere_in_an_order_gives_no_plan(order, stray, at):
    words = order[1].split()
    assert not isinstance(understand(" ".join([*words[:at], stray, *words[at:]]), order[0]), Plan)


WORDS = sorted(
    {word for _, text, _ in ORDERS for word in text.split()} | {"0", "-1", "1e9", ",", "#", "rule"}
)


@QUICK
@given(st.text() | st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join))
def test_any_text_gives_only_skills_on_offer(text):
    for situation in (ROVER, ARM, HOLDING, FETCHER):
        if isinstance(meaning := understand(text, situation), Plan):
            assert meaning.calls
            assert {call.skill for call in meaning.calls} <= set(situation.skills)


@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        (
            "stop",
            ["stop", "STOP!", "no no stop", "Halt.", "stooop", "sto", "I need you to stop", "don’t move"],
        ),
        ("stop", ["go to the kitchen, no, stop", "wait, stop", "come to a stop", "x " * 5000 + "stop"]),
        ("stop", ["pick up the red cube stop", "don't move an inch", "stay here", "hold your position"]),
        ("stop", ["do not continue", "no further", "would you mind stopping", "stay there for now"]),
        (None, ["stay here for five seconds", "when will you stop?", "go to the hall and stay there"]),
        ("pause", ["wait", "Hold on...", "hang on a second", "pause", "wait a moment", "wait by the way"]),
        (None, ["go to the bus stop", "why did you stop?", "wait 5 seconds", "go to the hall and stop", ""]),
    ],
)
def test_interruptions_are_told_from_orders(kind, texts):
    assert [interruption(text) for text in texts] == [kind] * len(texts)
