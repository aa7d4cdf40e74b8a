import math

import pytest
from miswired import MiswiredRig, furnished_room
from rig import box_world
from zenrig.core.errors import GoalFailed
from zenrig.core.messages import topics
from zenrig.core.messages.motion import HaltRequest
from zenrig.core.skills.registry import SKILLS
from zenrig.core.world import Obstacle
from zenrig.tools.calibration.base_drive import measuring


def wheel_travel_m(rig):
    return 0.05 * max(abs(angle) for state in rig.states for angle in state.wheel_angles_rad)


@pytest.mark.parametrize(
    ("setting", "advice"),
    [
        ({"world": box_world(start=(0.7, 2.0, 0.0))}, "too near"),
        ({"world": box_world(40.0, 2.4, start=(20.0, 1.2, 0.4))}, "corridor"),
        ({"world": box_world(30.0, 30.0, start=(15.0, 15.0, 0.0), resolution_m=0.2)}, "sees too little"),
        ({"changes": {"lidar": {"params": {"field_of_view_rad": math.pi}}}}, "blind"),
        ({"origin": "model"}, "only a person"),
    ],
)
def test_it_refuses_before_it_moves(setting, advice):
    rig = MiswiredRig(**setting)
    with pytest.raises(GoalFailed, match=advice):
        rig.perform(measuring(rig.robot))
    assert wheel_travel_m(rig) == 0


def test_it_is_no_skill_that_a_model_or_a_form_could_call():
    assert not [name for name in SKILLS if "base" in name]


@pytest.mark.parametrize(
    ("actual", "advice"),
    [
        ({"wiring": {"right_encoder_reversed": True}}, "right wheel's encoder counts against"),
        ({"wheel_radius_m": 0.3}, "much further"),
    ],
)
def test_what_it_cannot_mend_shows_in_the_first_pulses(actual, advice):
    rig = MiswiredRig(changes={"actual": {"base": actual}})
    with pytest.raises(GoalFailed, match=advice):
        rig.perform(measuring(rig.robot))
    assert wheel_travel_m(rig) < 0.04


@pytest.mark.parametrize("ending", ["stop", "pause", "kill"])
def test_a_stop_a_pause_or_a_killed_client_ends_the_drive_for_good(ending):
    rig = MiswiredRig()
    outcome = rig.set_off(measuring(rig.robot))
    assert rig.run(10.0, until=lambda: rig.states[-1].linear_mps > 0.02)
    if ending == "kill":
        rig.kill("probe")
    else:
        rig.call(topics.HALT, HaltRequest(action=ending, origin="program"))
    rig.run(0.5)
    stood = rig.states[-1].pose
    rig.run(2.0)
    assert rig.states[-1].pose == stood
    assert ending == "kill" or isinstance(outcome[0], GoalFailed)


def test_it_stops_for_someone_who_walks_up_behind():
    walker = Obstacle(route=((1.0, 1.6), (1.9, 1.85)), radius_m=0.15, speed_mps=1.0, start_s=2.5, loop=False)
    rig = MiswiredRig(world=furnished_room((walker,)))
    with pytest.raises(GoalFailed, match="came too near"):
        rig.perform(measuring(rig.robot))
    assert rig.now_s < 7


def push(rig, distance_m):
    physics = rig.hosts["simulator"].node.physics
    physics.state.pose = physics.state.pose._replace(x_m=physics.state.pose.x_m + distance_m)


def test_one_misleading_scan_is_borne_but_a_push_ends_the_turn():
    rig = MiswiredRig()
    outcome, scans = rig.set_off(measuring(rig.robot)), rig.collect(topics.LIDAR)
    start = rig.states[-1].pose
    assert rig.run(30.0, until=lambda: abs(rig.states[-1].pose.yaw_rad - start.yaw_rad) > 0.7)
    for distance_m in (0.15, -0.15):
        push(rig, distance_m)
        scans.clear()
        assert rig.run(0.2, until=lambda: scans)
    rig.run(0.6)
    assert not outcome
    push(rig, 0.2)
    assert rig.run(0.5, until=lambda: outcome) and "was pushed" in str(outcome[0])
