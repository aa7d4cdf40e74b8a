"""A base kit on its emulators, driven by hand."""

import math
from itertools import pairwise

from emulated import EmulatedRig
from zenrig.core.messages import topics
from zenrig.core.messages.motion import Velocity
from zenrig.core.messages.simulation import SimCable


class BaseKitRig(EmulatedRig):
    """Only the base is emulated, unless `changes` name a lidar. `quirks` are its emulator's params."""

    def __init__(self, kit, quirks=None, nodes=("lidar", "drive"), **options):
        own = {"lidar": {"driver": "sim"}, "base": {"emulator": {"params": quirks or {}}}}
        if "imu" not in nodes:
            own["imu"] = None
        super().__init__(kit, own, nodes=nodes, **options)
        self.truths, self.odometry = self.collect(topics.SIM_STATE), self.collect(topics.ODOMETRY)
        self.statuses = self.collect(topics.SAFETY)
        assert self.run(5.0, until=lambda: len(self.odometry) > 5)

    def drive(self, linear_mps, angular_rps, duration_s):
        for _ in range(round(duration_s * 20)):
            self.publish(topics.CMD_VELOCITY, Velocity(linear_mps=linear_mps, angular_rps=angular_rps))
            self.run(0.05)

    def plug(self, plugged):
        self.publish(topics.SIM_CABLE, SimCable(device="base", plugged=plugged))

    def seconds_to_rest(self):
        began_s = self.now_s
        assert self.run(5.0, until=lambda: self.truths[-1].linear_mps == 0)
        return self.now_s - began_s

    @property
    def odometry_error_m(self):
        return math.dist(
            (self.truths[0].pose.inverse() @ self.truths[-1].pose)[:2], self.odometry[-1].pose[:2]
        )

    @property
    def largest_jump_m(self):
        """How much further the odometry ever went between two readings than the robot did."""
        true_at = {round(each.stamp_s, 2): each.pose for each in self.truths}
        pairs = [
            (each.pose, true_at[round(each.stamp_s, 2)])
            for each in self.odometry
            if round(each.stamp_s, 2) in true_at
        ]
        return max(old[0].distance_to(new[0]) - old[1].distance_to(new[1]) for old, new in pairwise(pairs))


def without_one_byte(data):
    return [data[:at] + data[at + 1 :] for at in range(len(data))]
