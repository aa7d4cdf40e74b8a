import math

import numpy as np
import pytest
from zenrig.core.errors import GoalFailed
from zenrig.core.geometry import Pose2
from zenrig.core.messages.sensors import LaserScan
from zenrig.core.nav.nudges import Nudger
from zenrig.core.nav.recoveries import Recoveries
from zenrig.core.robot import load_robot
from zenrig.core.safety.sweep import Twist
from zenrig.core.world import KeepOut, Landmarks, SpeedZone

ROVER, HERE = load_robot("rover"), Pose2(0, 0)
BEHIND = ((-2, -1), (-0.3, -1), (-0.3, 1), (-2, 1))


def scan(view_rad=math.tau, range_m=5.0):
    ranges_m = np.full(360, range_m)
    return LaserScan(
        angle_min_rad=-view_rad / 2, angle_step_rad=view_rad / 360, range_max_m=9, ranges_m=ranges_m
    )


def test_recoveries_are_bounded_on_one_spot_and_renewed_by_progress():
    budget = Recoveries(limit=4, patience_s=60)
    for x_m in (0, 2):
        actions = [budget.next("stuck", "a kerb", Pose2(x_m, 0), 10 - x_m, 0).action for _ in range(4)]
        assert actions == ["wait", "back up", "shun", "turn"]
    with pytest.raises(GoalFailed, match=r"blocked: a kerb; the robot at \(1.50, 0.00\) .* 4 recoveries"):
        budget.next("stuck", "a kerb", Pose2(1.5, 0), 8.5, 0)


def test_going_to_and_fro_is_no_progress():
    budget = Recoveries(limit=4, patience_s=60)
    with pytest.raises(GoalFailed):
        for halt in range(6):
            budget.next("obstacle", "a door", Pose2(10 * (halt % 2), 0), 5, halt)


def test_waiting_for_people_costs_no_recovery_until_patience_ends():
    budget = Recoveries(limit=0, patience_s=60)
    for now_s in range(60):
        budget.notice(HERE, np.array([(1.0, 0.0, 0.3)]), now_s)
        assert "people" in budget.next("stuck", "a crowd", HERE, 5, now_s).doing
    with pytest.raises(GoalFailed):
        budget.next("stuck", "a crowd", HERE, 5, 60)


def test_a_robot_that_cant_see_behind_backs_only_over_floor_that_it_has_just_driven():
    nudger, half_view = Nudger(ROVER, Landmarks()), scan(math.pi)
    nudger.follow(Twist(0, 0), 0.0)
    assert nudger.command(nudger.back_up(), scan(), HERE).linear_mps < 0
    assert nudger.command(nudger.back_up(), half_view, HERE) is None
    for tenth in range(10):
        nudger.follow(Twist(0.5, 0), tenth / 10)
    assert nudger.command(nudger.back_up(), half_view, HERE).linear_mps < 0
    nudger.follow(Twist(0, 0), 60.0)
    assert nudger.command(nudger.back_up(), half_view, HERE) is None


def test_a_nudge_stops_short_of_obstacles_and_keep_out_zones():
    nudger = Nudger(ROVER, Landmarks(keep_out=[KeepOut(outline=BEHIND)]))
    assert nudger.command(nudger.back_up(), scan(), Pose2(1, 0))
    assert not nudger.command(nudger.back_up(), scan(range_m=0.35), Pose2(1, 0))
    assert not nudger.command(nudger.back_up(), scan(), HERE)
    assert not nudger.command(nudger.turn(), scan(), None)


@pytest.mark.parametrize("pose", [HERE, None])
def test_a_nudge_keeps_to_a_speed_limit_that_may_apply(pose):
    nudger = Nudger(ROVER, Landmarks(speed_zones=[SpeedZone(outline=BEHIND, max_speed_mps=0.1)]))
    assert -0.1 < nudger.command(nudger.back_up(), scan(), pose).linear_mps < 0
