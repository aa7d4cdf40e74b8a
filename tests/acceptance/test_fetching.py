"""The fetcher's errands, with what can go wrong on the way."""

import math

import pytest
from fetcher_rig import ROOM, FetcherRig
from zenrig.core.errors import GoalFailed, GoalInterrupted
from zenrig.core.geometry import Pose2
from zenrig.core.messages import topics
from zenrig.core.messages.fetching import Fetch, Park, PutDown, Take
from zenrig.core.messages.motion import EStop, HaltRequest, Reset
from zenrig.core.messages.navigation import GoTo
from zenrig.core.messages.picking import Pick, Place
from zenrig.core.messages.simulation import SimUpset

RED_TO_DESK = Fetch(thing="red cube", source="bench", to="desk")


@pytest.fixture
def rig(tmp_path):
    return FetcherRig(tmp_path)


def test_it_parks_again_for_a_thing_out_of_reach_and_puts_it_back_on_that_table(rig):
    assert rig.call(topics.TAKE, Take(thing="green cube")).table == "bench"
    assert rig.bases[-1].pose.y_m == pytest.approx(0.53, abs=0.06)
    with pytest.raises(GoalFailed, match="holds the green cube"):
        rig.call(topics.FETCH, RED_TO_DESK, timeout_s=1)
    with pytest.raises(GoalFailed, match="off the table"):
        rig.call(topics.PLACE, Place(to=(0.15, -0.1)))
    rig.call(topics.PUT, PutDown())
    assert (rig.table_under("green cube"), rig.contacts, rig.stowed) == ("bench", 0, True)


def test_a_search_in_vain_says_what_it_saw(rig):
    with pytest.raises(
        GoalFailed, match=r"no pink cube on the bench or the desk; it saw: .*red cube.*blue cube"
    ):
        rig.call(topics.TAKE, Take(thing="pink cube"))


def test_a_cube_that_is_lost_on_the_way_ends_the_errand(rig):
    outcome = rig.begin(topics.FETCH, RED_TO_DESK)
    rig.run_until_it_says("driving to the desk")
    rig.publish(topics.SIM_UPSET, SimUpset(item="red cube", pose=Pose2(0.0, 0.5)))
    assert rig.run(2, until=lambda: outcome)
    assert "the red cube fell out of the gripper on the way near" in str(outcome[0])
    rig.run(1)
    assert rig.stowed and rig.bases[-1].linear_mps == 0
    assert rig.place_of("red cube")[2] == pytest.approx(0.015, abs=0.002)


def test_something_before_the_table_blocks_it(tmp_path):
    rig = FetcherRig(tmp_path, ROOM + "obstacles: [{route: [[0.85, 0.8]], radius_m: 0.1}]")
    with pytest.raises(GoalFailed, match=r"bench.*blocked"):
        rig.call(topics.PARK, Park(table="bench"))
    assert rig.contacts == 0


def test_a_pause_holds_it_and_a_stop_or_a_latch_ends_it_with_the_cube_held(rig):
    outcome = rig.begin(topics.FETCH, RED_TO_DESK)
    rig.run_until_it_says("parking at the bench")
    rig.call(topics.HALT, HaltRequest(action="pause", origin="person"))
    rig.run(10)
    assert not outcome and rig.bases[-1].linear_mps == 0
    rig.call(topics.HALT, HaltRequest(action="resume", origin="person"))
    rig.run_until_it_says("backing away")
    rig.call(topics.HALT, HaltRequest(action="stop", origin="person"))
    assert rig.run(0.5, until=lambda: outcome) and isinstance(outcome[0], GoalInterrupted)
    rig.call(topics.HALT, HaltRequest(action="resume", origin="person"))

    outcome = rig.begin(topics.PUT, PutDown(to="desk"))
    rig.run_until_it_says("placing")
    rig.run(0.5)
    rig.call(topics.ESTOP, EStop())
    assert rig.run(0.5, until=lambda: outcome) and "latched" in str(outcome[0])
    rig.run(0.5)
    rig.call(topics.RESET, Reset(origin="person"))
    held_at = rig.place_of("red cube")
    rig.run(1)
    assert rig.gripping and math.dist(rig.place_of("red cube"), held_at) < 0.001

    rig.call(topics.PUT, PutDown(to="desk"))
    assert (rig.table_under("red cube"), rig.contacts) == ("desk", 0)


def test_go_to_stows_the_arm_and_leaves_the_table(rig):
    assert rig.call(topics.PARK, Park(table="bench")).gap_m == pytest.approx(0.1, abs=0.02)
    rig.call(topics.PICK, Pick(thing="red cube"))
    rig.call(topics.GO_TO, GoTo(target="desk"), timeout_s=20)
    assert rig.bases[-1].pose.distance_to((1.3, 1.8)) < 0.15
    assert (rig.gripping, rig.contacts, rig.statuses[-1].latch) == (True, 0, None)
