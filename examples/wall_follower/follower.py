"""Keeps the wall on the right at a set distance, and reports that distance on a topic of its own."""

import math

from zenrig import Config, LaserScan, Message, Node, Output, Topic, Velocity, on, topics


class WallDistance(Message):
    distance_m: float


WALL_DISTANCE = Topic("follower/distance", WallDistance, stale_s=0.5)


class WallFollower(Node):
    class Params(Config):
        distance_m: float = 0.5

    velocity = Output(topics.CMD_VELOCITY)
    distance = Output(WALL_DISTANCE)

    @on(topics.LIDAR)
    def steer(self, scan: LaserScan) -> None:
        ahead_right_m = scan.range_at(-math.pi / 4) * math.sin(math.pi / 4)
        turn_rps = max(-1.0, min(1.0, 2.0 * (self.params.distance_m - ahead_right_m)))
        blocked = scan.range_at(0.0) < 1.5 * self.params.distance_m
        self.velocity.publish(
            Velocity(angular_rps=1.0) if blocked else Velocity(linear_mps=0.3, angular_rps=turn_rps)
        )
        self.distance.publish(WallDistance(distance_m=scan.range_at(-math.pi / 2)))
