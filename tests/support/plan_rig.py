"""A hosted agent whose events are about to fall due."""

import math

from agent_rig import stack_of
from hosted_rig import HostedRig, agent_folder
from zenrig.core.messages import topics
from zenrig.hal.plan_book import PlanBook

TURNS = "steps: [{do: turn left, photo: true}, turn around, turn right]"


def hosted(tmp_path, *events, robot="rover", **settings):
    """Each event falls due at 22:00, a second after the start."""
    lines = (
        f"  e{number}: {{every: weekdays, at: '22:00', {one}}}\n" for number, one in enumerate(events, 1)
    )
    settings |= {"timezone": "UTC"} | ({"robot": robot} if robot else {})
    folder = agent_folder(tmp_path, settings=settings, files={"events.yaml": f"events:\n{''.join(lines)}"})
    return HostedRig(folder, stack=stack_of(robot) if robot else None, began="2027-01-04T21:59:59+00:00")


def told(rig, count=1, timeout_s=120):
    assert rig.run(timeout_s, until=lambda: len(rig.outbound) >= count)
    return rig.outbound[count - 1]


def states(rig, number=1):
    return [one.state for one in PlanBook(rig.agent().store).get(number).steps]


def in_second_step(rig):
    rig.run(1.5)
    while states(rig)[1] != "running":
        rig.run(0.3)
    rig.run(0.3)


def stands_still(rig, duration_s=3):
    rig.run(2.5)
    readings = rig.collect(topics.ODOMETRY)
    rig.run(duration_s)
    return math.dist(readings[0].pose, readings[-1].pose) < 1e-3
