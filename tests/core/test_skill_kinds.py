import pytest
from zenrig.core.errors import GoalFailed
from zenrig.core.messages import topics
from zenrig.core.messages.goal import Goal
from zenrig.core.messages.motion import SafetyStatus
from zenrig.core.robot import read_robot
from zenrig.core.runtime.blueprint import Blueprint
from zenrig.core.runtime.lockstep import LockStep
from zenrig.core.runtime.stack import assemble
from zenrig.core.skills.registry import Operator, find_skill


def test_each_built_in_goal_but_those_of_safety_and_language_says_what_robot_it_needs():
    goals = {name: goal for name, goal in vars(topics).items() if isinstance(goal, Goal)}
    bound = (*topics.ARM_ONLY, *topics.BASE_ONLY, *topics.WEEDER_ONLY)
    shared = {name for name, goal in goals.items() if goal.status not in bound}
    assert shared == {"DO", "ENACT", "INQUIRE", "HALT", "ESTOP", "RESET", "ASK_RESET", "MOVE_CLAW", "PERFORM"}
    for_both = [
        goal for goal in goals.values() if goal.status in topics.ARM_ONLY and goal.status in topics.BASE_ONLY
    ]
    assert for_both == [goal for goal in goals.values() if goal in topics.ERRANDS]


@pytest.mark.parametrize(
    ("kind", "skill", "arguments", "reason"),
    [
        ("arm", "go_to", ["kitchen"], "is an arm"),
        ("arm", "drive", [0.1], "is an arm"),
        ("arm", "where", [], "is an arm"),
        ("base", "home", [], "is a wheeled base"),
        *((kind, "weed_row", [], "needs a weeder") for kind in ("arm", "base", "both")),
    ],
)
def test_a_skill_for_the_other_kind_of_robot_fails_at_once(kind, skill, arguments, reason):
    runner = LockStep(
        assemble(read_robot("rover")).setup, {"client": Blueprint(Operator, Operator.Params(kind=kind))}
    )
    host, failures = runner.hosts["client"], []

    async def ask():
        with pytest.raises(GoalFailed, match=reason) as failure:
            await find_skill(skill).bind(*arguments)(host.node)
        failures.append(failure)

    host.act(runner.now_s, lambda: host.tasks.spawn(ask()))
    runner.publish(topics.SAFETY, SafetyStatus(linear_mps=0, angular_rps=0))
    assert runner.run(0.1, until=lambda: failures)
