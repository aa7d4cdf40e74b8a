"""Keeps the wall on the right at a set distance, and reports that distance on a topic of its own."""

import math

from zenrig import Config, LaserScan, Message, Node, Output, Topic, Velocity, on, topics


class WallDistance(Message):
    distance_m: float


WALL_DISTANCE = Topic("follower/distance", WallDistance, stale_s=0.5)
RIGHT_AND_AHEAD_RAD = [math.radians(degrees) for degrees in range(-130, 41, 5)]


class WallFollower(Node):
    class Params(Config):
        distance_m: float = 0.5

    velocity = Output(topics.CMD_VELOCITY)
    distance = Output(WALL_DISTANCE)

    @on(topics.LIDAR)
    def steer(self, scan: LaserScan) -> None:
        wall_m, bearing_rad = min((scan.range_at(bearing), bearing) for bearing in RIGHT_AND_AHEAD_RAD)
        # Head along the nearest wall, but slant towards it when it is far, and away when it is near.
        slant_rad = max(-1.2, 2.0 * (self.params.distance_m - wall_m))
        turn_rad = bearing_rad + math.pi / 2 + slant_rad
        speed_mps = 0.3 * max(0.0, math.cos(turn_rad))
        self.velocity.publish(Velocity(linear_mps=speed_mps, angular_rps=max(-1.0, min(1.0, 2.0 * turn_rad))))
        self.distance.publish(WallDistance(distance_m=wall_m))
