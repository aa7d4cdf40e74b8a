"""The weeder with its real gates and simulators, and made sightings in place of the spotter's."""

import math
from dataclasses import replace

import numpy as np
from made_sightings import sightings_of
from rig import Probe, Rig, box_world
from zenrig.core.geometry import Pose2
from zenrig.core.messages import topics
from zenrig.core.robot import overlay, read_robot
from zenrig.core.runtime.blueprint import Blueprint
from zenrig.core.runtime.lockstep import LockStep
from zenrig.core.runtime.stack import assemble

NODES = ("simulator", "arm_simulator", "lidar", "imu", "drive", "arm", "tracker", "weeder")
START = Pose2(1.5, 2.0, 0.0)  # the plants' frame, in the room's


class WeederRig(Rig):
    """`strikes` grows with each place at which the true tip enters the soil."""

    def __init__(self, plants, seed=0, changes=None, askew_rad=0.0, blocks=(), journals=None):
        document = read_robot("weeder")
        left_out = {name: {"enabled": False} for name in document.data["nodes"] if name not in NODES}
        data = overlay(document.data, {"nodes": left_out, "weeding": {"model": "made.json"}})
        world = box_world(12.0, 4.0, blocks, (*START[:2], askew_rad), resolution_m=0.1)
        stack = assemble(replace(document, data=overlay(data, changes or {})), world, seed=seed)
        LockStep.__init__(self, stack.setup, stack.blueprints | {"probe": Blueprint(Probe)}, journals)
        self.base_from_arm = Pose2(*stack.setup.arm.spec.mount.xyz_m[:2])
        self.plants, self.strikes, self.sees, self.noise = plants, [], True, np.random.default_rng(seed)
        self.state, self.tip_m, self.frame_s, self.drag_m = None, np.array((0, 0, 1.0)), 0.0, 0.0
        self.watch(topics.SIM_STATE, self._see)
        self.watch(topics.SIM_ARM, self._judge)

    @property
    def pose(self):
        return START.inverse() @ self.state.pose

    def hits(self, plant):
        return sum(math.dist(plant[1:3], at_m) < 0.01 for at_m in self.strikes)

    def _see(self, state):
        self.state = state
        if self.sees and state.stamp_s > self.frame_s + 0.09:
            self.frame_s, ground_from_arm = state.stamp_s, self.pose @ self.base_from_arm
            seen = sightings_of(self.plants, ground_from_arm, state.stamp_s, self.noise)
            self.at(self.now_s + self.noise.uniform(0.06, 0.1), lambda: self.publish(topics.SIGHTINGS, seen))

    def _judge(self, arm):
        if self.state:
            tip_m, was_up = self.setup.arm.chain.fk(arm.q_rad)[:3, 3], self.tip_m[2] >= 0
            pose = self.pose @ Pose2(self.state.linear_mps * (arm.stamp_s - self.state.stamp_s), 0)
            self.tip_m = np.append((pose @ self.base_from_arm).apply(tip_m[:2]), tip_m[2])
            if tip_m[2] < 0 and was_up:
                self.strikes.append(self.tip_m[:2])
            elif tip_m[2] < 0:
                self.drag_m = max(self.drag_m, math.dist(self.strikes[-1], self.tip_m[:2]))
