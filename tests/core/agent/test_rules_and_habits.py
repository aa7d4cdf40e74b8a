from dataclasses import replace

import pytest
from situations import ARM, FETCHER, HOLDING, ROVER, thing
from zenrig.core.agent.grammar import understand
from zenrig.core.agent.habits import MAX_HABITS, Habits
from zenrig.core.agent.rules import forbidden
from zenrig.core.agent.situation import Ask, Call, Plan, Refuse, Rule
from zenrig.core.geometry import Pose2
from zenrig.core.world import Landmarks


def go(target):
    return Call("go_to", {"target": target})


def pick(meant):
    return Call("pick", {"thing": meant})


@pytest.mark.parametrize(
    "rule",
    ["Never go to the kitchen.", "stay out of the kitchen", "From now on, don't enter the hall or kitchen"],
)
def test_a_banned_room_is_refused_by_name_by_point_and_by_a_place_in_it(rule):
    meaning, ruled = understand(rule, ROVER), replace(ROVER, rules=(rule,))
    assert isinstance(meaning, Rule)
    assert "keep-out zone" in meaning.reply
    calls = (go("Kitchen"), go([2, 2]), go("fridge"), Call("patrol", {"waypoints": ["bedroom", [1, 3, 0]]}))
    assert all(rule in forbidden(call, ruled) for call in calls)
    assert isinstance(understand("go to the bedroom and then the kitchen", ruled), Refuse)
    assert isinstance(understand("go to the bedroom", ruled), Plan)


def test_a_banned_thing_is_refused_by_words_by_id_and_by_point():
    ruled = replace(ARM, rules=("never touch the red cube",))
    calls = (pick("the red one"), pick(1), pick([0.21, 0.1]), Call("place", {"on": "red block"}))
    assert all(forbidden(call, ruled) for call in calls)
    assert not forbidden(pick("blue cube"), ruled)
    unseen = replace(FETCHER, rules=ruled.rules)
    assert isinstance(understand("bring the cube to the desk", unseen), Refuse)
    assert isinstance(understand("bring the blue cube to the desk", unseen), Plan)


def test_a_banned_pairing_is_refused_before_the_pick():
    ruled = replace(ARM, rules=("never put the red cube in the tray",))
    assert isinstance(understand("put the red cube in the tray", ruled), Refuse)
    assert isinstance(understand("put the blue cube in the tray", ruled), Plan)


@pytest.mark.parametrize(
    "rule", ["always drive slowly", "never go to the attic", "never go to the hall at night"]
)
def test_a_rule_that_cannot_be_checked_says_so(rule):
    assert "only guide a model" in understand(rule, ROVER).reply


def test_rules_and_habits_are_listed_and_forgotten_by_words():
    rules = ("never go to the hall", "always drive slowly")
    known = replace(ROVER, rules=rules, habits=("get a snack",))
    assert "2. (for a model) always drive slowly" in understand("what are your rules?", known).text
    assert understand("forget rule two", known).rules == rules[1:]
    assert understand("forget the rule about the hall", known).rules == rules[:1]
    assert understand("forget all rules", known).rules == rules
    assert isinstance(understand("forget the rule", known), Ask)
    assert understand("forget your habits", known).habits == ("get a snack",)


def test_a_habit_matches_its_own_request_alone_and_survives_storage():
    habits = Habits().learn("Get 2 snacks for Ann", [go("kitchen")], ROVER)
    habits = Habits.model_validate_json(habits.model_dump_json())
    elsewhere = replace(ROVER, pose=Pose2(1, 1, 0))
    assert habits.find("Could you please get two snacks for ann?", elsewhere) == (go("kitchen"),)
    for other in (
        "get 3 snacks for Ann",
        "get -2 snacks for Ann",
        "get 2 snacks for Bo",
        "don't get 2 snacks for Ann",
    ):
        assert habits.find(other, ROVER) is None
    for changed in (replace(ROVER, rules=("always knock",)), replace(ROVER, landmarks=Landmarks())):
        assert habits.find("get 2 snacks for Ann", changed) is None
    assert habits.without("GET 2 snacks for Ann!").requests == ()


@pytest.mark.parametrize(
    "calls", [[pick(1)], [pick("#1")], [pick([0.2, 0.1])], [Call("pick_at")], [Call("observe")]]
)
def test_a_plan_that_cannot_hold_again_is_not_kept(calls):
    assert Habits().learn("do the usual", calls, ARM).requests == ()


def test_a_plan_with_a_failed_step_is_not_kept():
    assert Habits().learn("do the usual", [pick("red cube")], ARM, clean=False).requests == ()


def test_a_plan_that_rested_on_where_things_stood_holds_only_there():
    habits = Habits().learn("take the nearest cube", [pick("red cube")], ARM)
    habits = habits.learn("go to the next room", [go("bedroom")], ROVER)
    moved = replace(ARM, things=(thing(1, "red cube", 0.3, 0.1), *ARM.things[1:]))
    assert [bool(habits.find("take the nearest cube", s)) for s in (ARM, moved, HOLDING)] == [
        True,
        False,
        False,
    ]
    assert habits.find("go to the next room", ROVER)
    assert not habits.find("go to the next room", replace(ROVER, pose=Pose2(10, 2, 0)))


def test_the_oldest_habit_makes_way():
    habits = Habits()
    for number in range(MAX_HABITS + 1):
        habits = habits.learn(f"errand {number}", [Call("home")], ARM)
    assert habits.requests == tuple(f"errand {number}" for number in range(1, MAX_HABITS + 1))
