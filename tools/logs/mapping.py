"""Running the robot's own mapper over a log, for a map and one pose per scan."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from ...core.geometry import Pose2
from ...core.nav.localizer import GIVEN_SIGMA_M
from ...core.nav.tag_survey import TagSurvey
from ...core.slam.slam import Anchor, Slam
from ...core.world import Landmarks, Site
from .feed import Feed, tum_line
from .readings import Reading, ScanReading, TagReading
from .trajectory import Trajectory

START_DRIFT = 0.01  # of the way from a log's start to where it is found on a map


class Entry(NamedTuple):
    stamp_text: str
    anchor: Anchor
    tracked: bool


class Mapping(Feed):
    def __init__(self, slam: Slam) -> None:
        super().__init__(slam.odometry)
        self.slam = slam
        self.entries: list[Entry] = []
        self._tags = TagSurvey()

    def finish(self, earlier: Landmarks) -> Site:
        began_s = time.process_time()
        while not self.slam.finish():
            pass
        grid = self.slam.grid()
        tags = {tag.id: tag for tag in earlier.tags}
        tags |= self._tags.tags(self.slam, grid, tags)
        self.cpu_s += time.process_time() - began_s
        return Site(grid, earlier.model_copy(update={"tags": tuple(tags.values())}))

    def poses(self) -> list[Pose2]:
        return [self.slam.locate(entry.anchor) for entry in self.entries]

    def tum(self) -> str:
        return "".join(tum_line(entry.stamp_text, self.slam.locate(entry.anchor)) for entry in self.entries)

    def _add_scan(self, time_s: float, reading: ScanReading) -> None:
        self.slam.add_scan(time_s, reading.scan)
        anchor = self.slam.anchor_robot(self.odometry.at(time_s))
        self.entries.append(Entry(reading.stamp_text, anchor, self.slam.state == "tracking"))

    def _add_tags(self, reading: TagReading) -> None:
        mark = self.odometry.at(reading.stamp_s)
        if mark and self.slam.state == "tracking":
            for sighting in reading.sightings:
                self._tags.add(self.slam, self.slam.locate(self.slam.anchor_robot(mark)), sighting)


def find_start(readings: Iterable[Reading], site: Site) -> tuple[Pose2, float] | None:
    """Where on a map a log begins, and the sigma of that. It may come into the map only later."""
    search, lead_in = Trajectory(site, None), Mapping(Slam())

    def until_found() -> Iterable[Reading]:
        for reading in readings:
            lead_in.add(reading)
            yield reading
            if search.found:
                return

    search.add_all(until_found(), lambda: "searching the earlier map")
    if not search.found:
        return None
    start = search.entries[-1].pose @ lead_in.poses()[-1].inverse()
    return start, GIVEN_SIGMA_M + START_DRIFT * search.found.travel_m
