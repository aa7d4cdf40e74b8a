"""The mapper: it gives the pose and the map while the robot makes its map."""

from ..core.geometry import ORIGIN, Pose2
from ..core.messages import topics
from ..core.messages.mapping import MapUpdate
from ..core.messages.sensors import LaserScan
from ..core.nav.dead_reckoning import DeadReckoning
from ..core.nav.localizer import Estimate
from ..core.runtime.ports import Output
from ..core.runtime.pose_node import PoseNode


class _Reckoner:
    def __init__(self, start: Pose2) -> None:
        self.odometry, self._start = DeadReckoning(), start

    def add_scan(self, time_s: float, scan: LaserScan) -> None:
        pass

    def estimate(self) -> Estimate | None:
        if not (trail := self.odometry.trail):
            return None
        return Estimate(trail[-1].time_s, self._start @ trail[-1].pose, "tracking", 0.05, 0.02)


class Mapper(PoseNode):
    map = Output(topics.MAP)

    def start(self) -> None:
        self.follow(_Reckoner(self.initial_pose or ORIGIN))
        self.map.publish(MapUpdate.of(self.site.grid, {}))
