"""The drive node in closed loop with the simulator, and scans made to order."""

import math

import numpy as np
from rig import Rig
from zenrig.core.messages import topics
from zenrig.core.messages.motion import Velocity
from zenrig.core.messages.sensors import LaserScan
from zenrig.core.messages.topic import Parcel


def ring_scan(changes=None, fill_m=3.0, beams=360, **fields):
    """A scan from the base's centre with beam 0 dead ahead. `changes` maps beams to ranges."""
    ranges_m = np.full(beams, fill_m)
    for beam, range_m in (changes or {}).items():
        ranges_m[beam] = range_m
    geometry = {"angle_min_rad": 0.0, "angle_step_rad": math.tau / max(beams, 1), "range_max_m": 12.0}
    return LaserScan(ranges_m=ranges_m, **geometry | fields)


class DriveRig(Rig):
    def __init__(self, world=None, nodes=("simulator", "lidar", "drive"), settle_s=0.3, **options):
        super().__init__(world, nodes, **options)
        self.statuses, self.truths = self.collect(topics.SAFETY), self.collect(topics.SIM_STATE)
        self.log = self.collect(topics.LOG)
        if settle_s:
            self.run(settle_s)

    @property
    def status(self):
        return self.statuses[-1]

    @property
    def truth(self):
        return self.truths[-1]

    @property
    def rule(self):
        return self.status.intervention and self.status.intervention.rule

    def drive(self, linear_mps, angular_rps, duration_s, origin="program", until=None):
        """Send a command at 20 Hz."""
        command = Velocity(linear_mps=linear_mps, angular_rps=angular_rps, origin=origin)
        for _ in range(round(duration_s * 20)):
            self.publish(topics.CMD_VELOCITY, command)
            if self.run(0.05, until):
                return True
        return False

    def alter_scans(self, change):
        """Pass each scan's ranges through `change` on their way from the lidar."""

        def intercept(parcel):
            if parcel.topic is topics.LIDAR:
                ranges_m = np.array(change(parcel.message.ranges_m.copy()), np.float32)
                parcel = Parcel(topics.LIDAR, parcel.message.model_copy(update={"ranges_m": ranges_m}))
            self.deliver(parcel)

        self.interceptors["lidar"] = intercept
