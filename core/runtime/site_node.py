"""What the nodes that hold the map share: naming places, and saving."""

from pathlib import Path

from ..errors import ConfigError, GoalFailed, JobError
from ..geometry import Pose2
from ..map_folder import save_map
from ..messages import topics
from ..messages.mapping import MAX_PLACES, MapUpdate, NamedPlace, NamePlace, SavedMap, SaveMap
from ..world_edit import check_name
from .goals import Progress
from .ports import Output, serve
from .pose_node import PoseNode

POSE_WAIT_S = 5.0


class SiteNode(PoseNode):
    map = Output(topics.MAP)

    @property
    def places(self) -> dict[str, Pose2]:
        """Those named in this run."""
        raise NotImplementedError

    async def add_place(self, name: str, pose: Pose2) -> str | None:
        """Publish and store a place. Returns the file that has it, if one does."""
        raise NotImplementedError

    async def finished_map(self) -> MapUpdate:
        raise NotImplementedError

    @serve(topics.NAME_PLACE)
    async def name_place(self, request: NamePlace, progress: Progress) -> NamedPlace:
        name, landmarks = request.name.strip(), self.site.landmarks
        try:
            check_name("place", name)
        except ConfigError as error:
            raise GoalFailed(str(error)) from None
        if name.casefold() in map(str.casefold, landmarks.rooms):
            raise GoalFailed(f"{name!r} is already the name of a room")
        progress("waiting for the robot to find where it is")
        await self.until(self._tracked_pose, POSE_WAIT_S)
        if (pose := self._tracked_pose()) is None:
            raise GoalFailed("the robot does not know where it is; drive it a little, or use set_pose")
        known = {other.casefold(): other for other in (*landmarks.places, *self.places)}
        if len(known) >= MAX_PLACES and name.casefold() not in known:
            raise GoalFailed(f"the map already has the limit of {MAX_PLACES} places")
        name = known.get(name.casefold(), name)
        return NamedPlace(name=name, pose=pose, file=await self.add_place(name, pose))

    @serve(topics.SAVE_MAP)
    async def save_map(self, request: SaveMap, progress: Progress) -> SavedMap:
        folder = Path(request.folder)
        if not folder.is_absolute():
            raise GoalFailed(f"{folder}: the folder must be an absolute path")
        await self.until(lambda: not self.recalling)
        progress("refining the map")
        update = await self.finished_map()
        try:
            await self.off_loop(lambda: save_map(folder, update.site(self.site), overwrite=request.overwrite))
        except JobError as error:
            raise GoalFailed(str(error)) from None
        landmarks = update.added_to(self.site.landmarks)
        return SavedMap(
            folder=str(folder),
            floor_m2=update.floor_m2,
            places=len(landmarks.places),
            tags=len(landmarks.tags),
        )

    def _tracked_pose(self) -> Pose2 | None:
        estimate = self.tracker.estimate()
        if estimate and estimate.state == "tracking" and self.now_s - estimate.time_s < topics.POSE.stale_s:
            return Pose2(*(round(part, 3) for part in estimate.pose))
        return None
