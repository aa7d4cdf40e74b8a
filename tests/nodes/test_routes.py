from dataclasses import replace

import pytest
from known_pose import KnownPose
from rig import Rig, box_world
from zenrig import GoalFailed, topics
from zenrig.core.messages.errands import Route
from zenrig.core.messages.motion import EStop, HaltRequest, Reset
from zenrig.core.messages.navigation import GoTo
from zenrig.core.world import Landmarks

A, B, IN_THE_BLOCK = (2.0, 1.0), (4.5, 3.0), (5.5, 0.5)
RESUME = HaltRequest(action="resume", origin="person")


class RouteRig(Rig):
    def __init__(self):
        world = box_world(blocks=[(5.0, 0.0, 6.0, 1.0)])
        world = replace(world, site=replace(world.site, landmarks=Landmarks(places={"a": A, "b": B})))
        nodes = ("simulator", "lidar", "drive", "planner", "controller", "routes")
        super().__init__(world, nodes, {"known_pose": KnownPose})
        self.states = self.collect(topics.SIM_STATE)

    def visits(self):
        names = [
            name
            for state in self.states
            for name, at in (("a", A), ("b", B))
            if state.pose.distance_to(at) < 0.1
        ]
        return "".join(name for name, before in zip(names, [None, *names], strict=False) if name != before)

    def stands_still(self):
        self.run(1.5)
        pose = self.states[-1].pose
        self.run(3.0)
        return self.states[-1].pose == pose

    def begin_moving(self, route):
        outcome = self.begin(topics.ROUTE, route)
        assert self.run(10, until=lambda: self.states and self.states[-1].linear_mps > 0.3)
        return outcome


def test_a_route_that_comes_back_is_driven_whole_and_in_order():
    rig = RouteRig()
    result = rig.call(topics.ROUTE, Route(waypoints=("a", B, "a")))
    assert (rig.visits(), result.reached, result.last_goal_m) == ("aba", 3, pytest.approx(A))


def test_a_misspelt_name_is_refused_before_the_robot_moves():
    rig = RouteRig()
    with pytest.raises(GoalFailed, match="unknown place 'c'"):
        rig.call(topics.ROUTE, Route(waypoints=("a", "c")))
    assert rig.stands_still() and not rig.visits()


def test_a_route_fails_at_a_blocked_waypoint_and_a_patrol_skips_it():
    with pytest.raises(GoalFailed, match=r"waypoint 2 of 3, \(5.5, 0.5\): .* in a wall"):
        RouteRig().call(topics.ROUTE, Route(waypoints=("a", IN_THE_BLOCK, "b")))
    rig = RouteRig()
    result = rig.call(topics.ROUTE, Route(waypoints=("a", IN_THE_BLOCK, "b"), laps=2, skip_blocked=True))
    assert (rig.visits(), result.reached, result.skipped) == ("abab", 4, 2)
    with pytest.raises(GoalFailed, match="no waypoint could be reached"):
        rig.call(topics.ROUTE, Route(waypoints=(IN_THE_BLOCK,), laps=None, skip_blocked=True))


def test_a_persons_pause_holds_the_robot_until_a_person_resumes():
    rig = RouteRig()
    outcome = rig.begin_moving(Route(waypoints=("b", "a")))
    rig.call(topics.HALT, HaltRequest(action="pause", origin="person"))
    with pytest.raises(GoalFailed, match="a person's new order"):
        rig.call(topics.HALT, HaltRequest(action="resume", origin="model"))
    assert rig.stands_still() and not outcome
    rig.call(topics.HALT, RESUME)
    assert rig.run(60, until=lambda: outcome) and rig.visits() == "ba"


def test_a_reset_after_an_estop_does_not_set_a_patrol_going():
    rig = RouteRig()
    outcome = rig.begin_moving(Route(waypoints=("b", "a"), skip_blocked=True))
    rig.call(topics.ESTOP, EStop())
    with pytest.raises(GoalFailed, match="latched"):
        rig.call(topics.HALT, RESUME)
    rig.call(topics.RESET, Reset(origin="person"))
    assert rig.stands_still()
    rig.call(topics.HALT, RESUME)
    assert rig.run(60, until=lambda: outcome) and (rig.visits(), outcome[0].skipped) == ("ba", 0)


@pytest.mark.parametrize("while_waiting", [False, True])
def test_another_goal_pauses_a_route(while_waiting):
    rig = RouteRig()
    outcome = rig.begin_moving(Route(waypoints=("b", "a"), wait_s=6))
    if while_waiting:
        assert rig.run(30, until=lambda: rig.states[-1].pose.distance_to(B) < 0.1)
        rig.run(4)
    rig.call(topics.GO_TO, GoTo(target=(1.0, 3.0)))
    assert rig.stands_still() and not outcome
    rig.call(topics.HALT, RESUME)
    assert rig.run(90, until=lambda: outcome) and rig.visits() == "ba"


def test_a_patrol_ends_with_its_node():
    rig = RouteRig()
    outcome = rig.begin_moving(Route(waypoints=("b", "a"), laps=None))
    rig.kill("routes")
    rig.launch("routes")
    rig.run(1.0)
    assert rig.stands_still() and "restarted" in str(outcome[0])


def test_after_a_latch_only_a_person_resumes_a_route_that_was_already_paused():
    rig = RouteRig()
    rig.begin_moving(Route(waypoints=("b", "a")))
    rig.call(topics.HALT, HaltRequest(action="pause"))
    rig.call(topics.ESTOP, EStop())
    rig.run(0.5)
    rig.call(topics.RESET, Reset(origin="person"))
    rig.run(0.5)
    rig.call(topics.HALT, HaltRequest(action="resume"))
    assert rig.stands_still()
