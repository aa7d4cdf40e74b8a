"""The pose estimator: wires odometry, gyro, scans and tags to the localizer."""

from pathlib import Path

from ..core.config import Config
from ..core.errors import GoalFailed, JobError
from ..core.geometry import Pose2
from ..core.messages import topics
from ..core.messages.mapping import Explore, MapUpdate
from ..core.messages.navigation import Particles, SetPose
from ..core.nav.localizer import Localizer
from ..core.nav.surfaces import surfaces_of
from ..core.runtime.goals import Progress
from ..core.runtime.home import edited_worlds
from ..core.runtime.ports import Output, every, serve
from ..core.runtime.pose_node import RESTART_SIGMA_M
from ..core.runtime.setup import Setup
from ..core.runtime.site_node import SiteNode
from ..core.world_edit import read_layer, save_place

SHOWN_PARTICLES = 60


class Estimator(SiteNode):
    class Params(Config):
        world_file: str | None = None  # where named places are stored; `zenrig up` sets it

    params: Params
    particles = Output(topics.PARTICLES)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        _ = surfaces_of(setup.world.site.grid).lattice

    async def start(self) -> None:
        self.localizer = Localizer(self.site, self.rng, None if self.restarts else self.initial_pose)
        self._places: dict[str, Pose2] = {}
        self.follow(self.localizer)
        if self.recalling:
            self.localizer.set_pose(await self.recall_pose(), RESTART_SIGMA_M)
            self.recalling = False

    @every(1.0)
    def publish_particles(self) -> None:
        self.particles.publish(Particles(poses=self.localizer.particles(SHOWN_PARTICLES)))

    @serve(topics.SET_POSE)
    async def set_pose(self, request: SetPose, progress: Progress) -> None:
        if request.pose and self.site.grid.cell_at(*request.pose[:2]) is None:
            raise GoalFailed("the pose {:.2f}, {:.2f} is off the map".format(*request.pose))
        await self.until(lambda: not self.recalling)
        self.localizer.set_pose(request.pose)

    @serve(topics.EXPLORE)
    async def refuse_to_explore(self, request: Explore, progress: Progress) -> None:
        raise GoalFailed("the robot is not mapping; start it with `zenrig up --mapping` to explore")

    @property
    def places(self) -> dict[str, Pose2]:
        return self._places

    async def add_place(self, name: str, pose: Pose2) -> str | None:
        file = None
        if world_file := self.params.world_file:
            try:
                file, stored = await self.off_loop(
                    lambda: _store(Path(world_file), name, pose), tuple[str, dict[str, Pose2]]
                )
            except JobError as error:
                raise GoalFailed(f"the place was not stored: {error}") from None
            # The file also has those that were named before this node restarted.
            self._places |= {
                key: at for key, at in stored.items() if self.site.landmarks.places.get(key) != at
            }
        self._places[name] = pose
        self.map.publish(await self.finished_map())
        return file

    async def finished_map(self) -> MapUpdate:
        return MapUpdate.of(self.site.grid, self._places)


def _store(world_file: Path, name: str, pose: Pose2) -> tuple[str, dict[str, Pose2]]:
    file = save_place(world_file, edited_worlds(), name, pose)
    return str(file), {key: Pose2(*at) for key, at in read_layer(file)["places"].items() if len(at) == 3}
