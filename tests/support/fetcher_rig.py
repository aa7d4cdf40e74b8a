"""The fetcher in one small room, so that an errand takes half a minute of virtual time."""

from dataclasses import replace

import numpy as np
from rig import Probe, Rig
from zenrig.core.furniture import map_from_arm
from zenrig.core.messages import topics
from zenrig.core.robot import overlay, read_robot
from zenrig.core.runtime.blueprint import Blueprint
from zenrig.core.runtime.lockstep import LockStep
from zenrig.core.runtime.stack import assemble
from zenrig.core.space import apply
from zenrig.core.world_file import load_world

ROOM = """
start: [1.3, 0.8, 3.1416]
walls: [{points: [[0, 0], [3.2, 0], [3.2, 2.6], [0, 2.6], [0, 0]], thickness_m: 0.2}]
boxes: [{centre: [2.8, 0.4], size_m: [0.6, 0.6]}]
rooms:
  west: {outline: [[0, 0], [1.6, 0], [1.6, 2.6], [0, 2.6]]}
  east: {outline: [[1.6, 0], [3.2, 0], [3.2, 1.4], [1.6, 1.4]]}
tables:
  bench:
    pose: [0.35, 0.8, 0]
    size_m: [0.5, 0.7]
    items:
      - {name: red cube, colour: red, pose: [0.18, 0.03, 0.3]}
      - {name: green cube, colour: green, pose: [0.17, -0.27, 0]}
  desk:
    pose: [0.35, 1.8, 0]
    size_m: [0.5, 0.7]
    items: [{name: blue cube, colour: blue, pose: [0.18, 0, 0]}]
  shelf: {pose: [2.85, 1.9, 3.1416], size_m: [0.5, 0.6], height_m: 0.5}
"""


class FetcherRig(Rig):
    def __init__(self, folder, world=ROOM, seed=0):
        (folder / "world.yaml").write_text(world)
        file = read_robot("fetcher")
        file = replace(file, data=overlay(file.data, {"nodes": {"agent": {"enabled": False}}}))
        stack = assemble(file, load_world(folder), seed=seed)
        LockStep.__init__(self, stack.setup, stack.blueprints | {"probe": Blueprint(Probe)})
        self.bases, self.arms = self.collect(topics.SIM_STATE), self.collect(topics.SIM_ARM)
        self.reports, self.statuses = self.collect(topics.ARM_REPORT), self.collect(topics.SAFETY)
        self.said = []
        for goal in topics.ERRANDS:
            self.watch(goal.status, lambda status: self.said.append(status.text))
        self.run(0.5)

    def place_of(self, name):
        """An item's middle on the map."""
        truth, names = self.arms[-1], [item.name for item in self.setup.world.scene.items]
        foot = map_from_arm(truth.base_pose, self.setup.robot.arm.mount)
        return apply(foot, np.array(truth.item_poses[names.index(name)][:3]))

    def table_under(self, name):
        x_m, y_m, z_m = self.place_of(name)
        tables = self.setup.world.site.landmarks.tables.items()
        return next(
            (key for key, it in tables if it.covers(x_m, y_m) and abs(z_m - it.height_m - 0.015) < 0.002),
            None,
        )

    def run_until_it_says(self, words):
        assert self.run(90, until=lambda: self.said and words in self.said[-1]), self.said[-1:]

    @property
    def contacts(self):
        return self.bases[-1].contacts + self.arms[-1].contacts

    @property
    def stowed(self):
        return self.reports[-1].stop is None

    @property
    def gripping(self):
        return self.arms[-1].grip_load > 0.3
