"""A map with its places and tags as it is made: the localizer finds the robot in it, and SLAM maps on."""

import math
from collections.abc import Iterable

import numpy as np

from ..errors import GoalFailed
from ..geometry import ORIGIN, Pose2
from ..messages.mapping import MapUpdate
from ..messages.sensors import LaserScan, TagSighting
from ..slam.slam import Anchor, Slam
from ..world import Site, Tag
from .dead_reckoning import DeadReckoning
from .grid import FREE, UNKNOWN
from .layers import MAX_OFF_MAP_M
from .localizer import GIVEN_SIGMA_M, POOR_FIT, Estimate, Localizer
from .tag_survey import TagSurvey

# A wrong pose would spoil the map, so one that fits poorly must first outlast the localizer's second opinion.
GOOD_FIT, PROOF_S, POOR_PROOF_S = (1 + POOR_FIT) / 2, 0.15, 3.0


class MapMaker:
    """Feed it as a Localizer. `site` is the map so far, which may have no floor yet."""

    def __init__(self, site: Site, rng: np.random.Generator, start: Pose2 | None = None) -> None:
        self.odometry = DeadReckoning()
        self._site, self._rng = site, rng
        self._source: Slam | Localizer = Slam()
        self._places: dict[str, Pose2 | Anchor] = {}  # an anchor moves with loop closures
        self._tags: dict[int, Tag] = {}  # from before the present Slam
        self._survey = TagSurvey()
        self._changes, self._found_s = 0, math.inf
        self._begin_at(start, GIVEN_SIGMA_M)

    @property
    def revision(self) -> tuple[int, int]:
        """It differs whenever `update` would."""
        return self._changes, self._source.revision if isinstance(self._source, Slam) else 0

    @property
    def places(self) -> dict[str, Pose2]:
        return {name: self._located(place) for name, place in self._places.items()}

    def resume(self, update: MapUpdate | None, pose: Pose2 | None, sigma_m: float) -> None:
        """Go on from an earlier update, if there was one, near a pose."""
        if update:
            self._settle(update)
        self._begin_at(pose, sigma_m)

    def set_pose(self, pose: Pose2 | None) -> None:
        """Take a pose, or search the map so far. No scan can check a pose on unmapped ground."""
        update, estimate = self.update(), self.estimate()
        grid = update.grid()
        if pose and (grid.cells == FREE).any():
            where, cell = "the pose {:.2f}, {:.2f}".format(*pose), grid.cell_at(*pose[:2])
            at = grid.in_cells(np.array(pose[:2]))
            if math.dist(at, at.clip(0, grid.cells.shape[::-1])) * grid.resolution_m > MAX_OFF_MAP_M:
                raise GoalFailed(f"{where} is more than {MAX_OFF_MAP_M:g} m off the map")
            if estimate and estimate.state == "tracking" and (cell is None or grid.cells[cell] == UNKNOWN):
                raise GoalFailed(f"{where} is on unmapped ground, but the scans fit where the robot is now")
        self._settle(update)
        self._begin_at(pose, GIVEN_SIGMA_M)

    def add_scan(self, time_s: float, scan: LaserScan) -> None:
        source = self._source
        source.add_scan(time_s, scan)
        if isinstance(source, Localizer):
            self._found_s = min(self._found_s, time_s) if source.state == "tracking" else math.inf
            proven = time_s - self._found_s >= (PROOF_S if source.fit >= GOOD_FIT else POOR_PROOF_S)
            if proven and (estimate := source.estimate(self.odometry.at(time_s))):
                self._map_from(estimate.pose)
                self._source.add_scan(time_s, scan)

    def add_tags(self, time_s: float, sightings: Iterable[TagSighting]) -> None:
        source, mark = self._source, self.odometry.at(time_s)
        if isinstance(source, Localizer):
            source.add_tags(time_s, sightings)
        elif mark and (estimate := source.estimate(mark)) and estimate.state == "tracking":
            for sighting in sightings:
                self._changes += self._survey.add(source, estimate.pose, sighting)

    def estimate(self) -> Estimate | None:
        estimate = self._source.estimate()
        if estimate and isinstance(self._source, Localizer) and estimate.state == "tracking":
            return estimate._replace(state="searching")
        return estimate

    def name_place(self, name: str, pose: Pose2) -> None:
        self._places[name] = self._source.anchor(pose) if isinstance(self._source, Slam) else pose
        self._changes += 1

    def finish(self) -> bool:
        """Do some of the work that SLAM has put off, and say whether that was all. Mapping may go on."""
        return not isinstance(self._source, Slam) or self._source.finish()

    def update(self) -> MapUpdate:
        if not isinstance(self._source, Slam):
            return MapUpdate.of(self._site.grid, self.places, tuple(self._tags.values()))
        grid, known = self._source.grid(), {tag.id: tag for tag in self._site.landmarks.tags}
        tags = self._tags | self._survey.tags(self._source, grid, known)
        return MapUpdate.of(grid, self.places, tuple(tags.values()))

    def _located(self, place: Pose2 | Anchor) -> Pose2:
        if isinstance(place, Pose2):
            return place
        assert isinstance(self._source, Slam)
        return Pose2(*(round(part, 3) for part in self._source.locate(place)))

    def _settle(self, update: MapUpdate) -> None:
        """The map so far becomes the site, as if it had been saved and loaded."""
        self._site = update.site(self._site)
        self._places, self._tags = dict(update.places), {tag.id: tag for tag in update.tags}

    def _begin_at(self, pose: Pose2 | None, sigma_m: float) -> None:
        grid = self._site.grid
        cell = pose and grid.cell_at(*pose[:2])
        if not (grid.cells == FREE).any() or (pose and (cell is None or grid.cells[cell] == UNKNOWN)):
            self._map_from(pose or ORIGIN)
        else:
            localizer = Localizer(self._site, self._rng)
            localizer.set_pose(pose, sigma_m)
            self._use(localizer)

    def _map_from(self, pose: Pose2) -> None:
        grid = self._site.grid
        self._use(Slam(pose, grid if (grid.cells != UNKNOWN).any() else None, grid.resolution_m))

    def _use(self, source: Slam | Localizer) -> None:
        self._source, source.odometry, self._survey = source, self.odometry, TagSurvey()
        self._changes, self._found_s = self._changes + 1, math.inf
        self.odometry.forget_stretch()
