"""Runs chosen nodes in lock-step, with a probe that a test acts through."""

from dataclasses import replace

import numpy as np
from zenrig.core.errors import GoalFailed
from zenrig.core.geometry import Pose2
from zenrig.core.nav.grid import FREE, OCCUPIED, Grid
from zenrig.core.robot import Robot, overlay, read_robot
from zenrig.core.runtime.blueprint import Blueprint, load_blueprints
from zenrig.core.runtime.lockstep import LockStep
from zenrig.core.runtime.node import Node
from zenrig.core.runtime.setup import Setup
from zenrig.core.world import Landmarks, Scene, Site, World


def box_world(width_m=6.0, height_m=4.0, blocks=(), start=(1.0, 2.0, 0.0), obstacles=(), resolution_m=0.05):
    """A walled room. Each block is a solid rectangle (x0, y0, x1, y1)."""
    cells = np.full((round(height_m / resolution_m), round(width_m / resolution_m)), OCCUPIED, np.int8)
    cells[1:-1, 1:-1] = FREE
    for block in blocks:
        x0, y0, x1, y1 = (round(value / resolution_m) for value in block)
        cells[y0:y1, x0:x1] = OCCUPIED
    scene = Scene(start=Pose2(*start), obstacles=obstacles)
    return World("box", Site(Grid(cells, resolution_m), Landmarks()), scene)


def changed_robot(robot, changes=None, nodes=None):
    """A robot's file with `changes` laid over it. `nodes` picks among its own."""
    document = read_robot(robot)
    data = overlay(document.data, changes or {})
    left_out = {name: {"enabled": False} for name in data["nodes"] if nodes is not None and name not in nodes}
    return replace(document, data=overlay(data, {"nodes": left_out}))


async def note_outcome(outcome, awaitable):
    try:
        outcome.append(await awaitable)
    except GoalFailed as failure:
        outcome.append(failure)


class Probe(Node):
    sees_truth = True


class Rig(LockStep):
    """The rover, with `changes` laid over its file. `nodes` picks built-in ones; `extra` adds classes."""

    def __init__(
        self,
        world=None,
        nodes=None,
        extra=None,
        changes=None,
        known_start=True,
        seed=0,
        journals=None,
        mapping=False,
    ):
        world = world or box_world()
        document = changed_robot("rover", changes, nodes)
        robot = document.validate(Robot)
        blueprints = load_blueprints(robot, document, document.path.parent)
        blueprints |= {name: Blueprint(node) for name, node in {**(extra or {}), "probe": Probe}.items()}
        super().__init__(
            Setup(robot, world, world.scene.start if known_start else None, seed, mapping=mapping),
            blueprints,
            journals,
        )

    def collect(self, topic):
        """A list that grows with each message of a topic."""
        messages = []
        self.watch(topic, messages.append)
        return messages

    def set_off(self, sequence, who="probe"):
        """Run `sequence(node)`. The list that comes back later holds its result or its GoalFailed."""
        outcome, host = [], self.hosts[who]
        self.at(self.now_s, lambda: host.act(self.now_s, lambda: note_outcome(outcome, sequence(host.node))))
        return outcome

    def result_of(self, outcome, timeout_s):
        assert self.run(timeout_s, until=lambda: outcome), f"no result in {timeout_s} s"
        if isinstance(outcome[0], GoalFailed):
            raise outcome[0]
        return outcome[0]

    def begin(self, goal, request):
        return self.set_off(lambda probe: probe.call(goal, request))

    def call(self, goal, request, timeout_s=120.0):
        return self.result_of(self.begin(goal, request), timeout_s)
