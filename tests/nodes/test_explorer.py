import pytest
from mapping_rig import MappingRig, coverage
from rig import box_world
from zenrig.core.errors import GoalFailed, GoalInterrupted
from zenrig.core.messages import topics
from zenrig.core.messages.mapping import Explore
from zenrig.core.messages.motion import EStop, Reset, Velocity
from zenrig.core.messages.navigation import GoTo
from zenrig.core.world import KeepOut, Landmarks, Site


def two_rooms(door_m=0.9):
    """The second room has a corner that can't be seen from the first."""
    walls = [(3.9, 0, 4.1, 2 - door_m / 2), (3.9, 2 + door_m / 2, 4.1, 4), (6, 1.2, 6.2, 4)]
    return box_world(8, 4, blocks=walls)


def stands_still(rig, duration_s=3.0):
    rig.run(1.5)
    before = rig.truth.pose
    rig.run(duration_s)
    return rig.truth.pose == pytest.approx(before, abs=0.005)


@pytest.mark.parametrize("robot", ["rover", "jackal"])
def test_it_moves_only_when_asked_and_maps_all_that_it_can_reach(robot):
    rig = MappingRig(world := two_rooms(), robot=robot)
    assert stands_still(rig)
    result = rig.call(topics.EXPLORE, Explore())
    assert result.finished and not result.unreached and result.floor_m2 == pytest.approx(29.5, rel=0.1)
    assert coverage(rig.map.grid(), world.site.grid, (1, 2)) > 0.98 and not rig.truth.contacts
    assert stands_still(rig) and rig.call(topics.EXPLORE, Explore()).driven_m < 0.1


@pytest.mark.parametrize(
    ("door_m", "zones", "within_m", "reason"),
    [
        (0.3, (), None, "too narrow"),
        (0.9, (KeepOut(outline=((3.95, -1), (3.96, -1), (3.96, 5), (3.95, 5))),), None, "keep-out"),
        (0.9, (), 2.0, "more than 2 m"),
    ],
)
def test_it_says_what_it_left_and_why(door_m, zones, within_m, reason):
    rig = MappingRig(two_rooms(door_m), Site.unmapped(Landmarks(keep_out=zones)))
    truths = rig.collect(topics.SIM_STATE)
    result = rig.call(topics.EXPLORE, Explore(within_m=within_m))
    assert result.finished and max(truth.pose.x_m for truth in truths) < 3.8
    assert reason in result.unreached[0].reason and all(left.at_m[0] > 4 for left in result.unreached)


def test_it_stops_when_its_time_is_up():
    rig = MappingRig(two_rooms())
    result = rig.call(topics.EXPLORE, Explore(limit_s=2.0))
    assert not result.finished and result.duration_s < 2.2 and "no time" in result.unreached[0].reason
    assert stands_still(rig)


@pytest.mark.parametrize("after_s", [0.02, 1.0, 2.11])
def test_another_goal_ends_it_and_is_carried_out(after_s):
    rig = MappingRig(two_rooms())
    outcome = rig.begin(topics.EXPLORE, Explore())
    rig.run(after_s)
    rig.call(topics.GO_TO, GoTo(target=(1.0, 3.0), origin="person"))
    assert isinstance(outcome[0], GoalInterrupted) and "m² mapped" in str(outcome[0])
    assert stands_still(rig) and rig.truth.pose.distance_to((1, 3)) < 0.15


@pytest.mark.parametrize("cause", ["a person drove", "latched", "explorer", "mapper"])
def test_after_a_person_a_latch_or_a_crash_it_does_not_drive_on(cause):
    rig = MappingRig(two_rooms())
    outcome = rig.begin(topics.EXPLORE, Explore())
    rig.run(1.5)
    if cause == "latched":
        rig.call(topics.ESTOP, EStop())
        rig.call(topics.RESET, Reset(origin="person"))
    elif cause == "a person drove":
        rig.publish(topics.CMD_VELOCITY, Velocity(angular_rps=0.3, origin="person"))
    else:
        rig.kill(cause)
    assert rig.run(40, until=lambda: outcome) and isinstance(outcome[0], GoalFailed)
    assert {"mapper": "does not know where it is"}.get(cause, cause) in str(outcome[0]).replace(
        "goal/explore", cause
    )
    assert stands_still(rig)


def test_a_robot_with_a_map_says_at_once_that_it_is_not_mapping():
    rig = MappingRig(world := two_rooms(), world.site, mapping=False)
    with pytest.raises(GoalFailed, match="--mapping"):
        rig.call(topics.EXPLORE, Explore(), timeout_s=0.1)


def test_a_lopsided_body_explores_through_a_door_that_it_passes_only_off_centre():
    body = {"footprint": [[0.25, 0.42], [-0.15, 0.42], [-0.15, -0.1], [0.25, -0.1]]}
    rig = MappingRig(world := two_rooms(), changes={"body": body})
    assert rig.call(topics.EXPLORE, Explore()).finished
    assert coverage(rig.map.grid(), world.site.grid, (1, 2)) > 0.95 and not rig.truth.contacts
