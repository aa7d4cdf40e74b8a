"""The mapper: it gives the pose and the map while the robot makes its map, and keeps that map safe."""

import math
from collections.abc import Awaitable
from pathlib import Path

from ..core.config import Config
from ..core.errors import JobError, SchemaError
from ..core.geometry import Pose2
from ..core.map_folder import WORLD_FILE, save_map
from ..core.messages import topics
from ..core.messages.mapping import MapUpdate
from ..core.messages.message import Record
from ..core.messages.navigation import SetPose
from ..core.messages.topic import Packet, encode
from ..core.nav.map_maker import MapMaker
from ..core.nav.surfaces import surfaces_of
from ..core.runtime.goals import Progress
from ..core.runtime.ports import every, serve
from ..core.runtime.pose_node import RESTART_SIGMA_M
from ..core.runtime.setup import Setup
from ..core.runtime.site_node import SiteNode

# In periods of the map's updates. Noise alone changes the map of a parked robot, and would wear out a card.
GROWN_AUTOSAVE_PERIODS, AUTOSAVE_PERIODS, GROWN_M2 = 5, 120, 0.5
FINISH_S, FINISH_PAUSE_S = 120.0, 0.3  # a large map is refined in rounds, and the scans catch up in between


class Packed(Record, ser_json_bytes="base64", val_json_bytes="base64"):
    """A map as it travels. As JSON lists, a large one would hold up the pose."""

    packet: tuple[bytes, bytes]

    @classmethod
    def of(cls, update: MapUpdate) -> "Packed":
        payload, attachment = encode(update.model_copy(update={"version": topics.MAP.version}))
        return cls(packet=(payload, bytes(attachment)))


class Mapper(SiteNode):
    class Params(Config):
        autosave: str | None = None  # a folder that is written over as the map grows; `zenrig up` sets it

    params: Params

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        _ = surfaces_of(setup.world.site.grid).lattice

    async def start(self) -> None:
        self.maker = MapMaker(self.site, self.rng, self.initial_pose)
        self.follow(self.maker)
        self._autosave = self.params.autosave
        self._revision: object = None  # of the map that was published last
        self._due_s = self._autosaved_s = -math.inf
        self._remembered_map = self._autosaved = self._update = self.maker.update()
        self._storing = False
        if self.recalling:
            try:
                packed = await self.recall("map", Packed)
                update = topics.MAP.decode(Packet(*packed.packet)) if packed else None
            except (JobError, SchemaError) as error:
                update, self._autosave = None, self._autosave and f"{self._autosave}-{self.restarts}"
                self.warn(f"the map so far is unreadable, so mapping begins anew: {error}")
            self.maker.resume(update, await self.recall_pose(), RESTART_SIGMA_M)
            self.recalling = False

    def close(self) -> None:
        if not self.recalling:
            self._write_autosave(self.maker.update())

    @every(0.1)
    def publish_map(self) -> None:
        if not self.recalling and self.now_s >= self._due_s and self.maker.revision != self._revision:
            self._publish()

    @every(0.2)
    async def keep_map(self) -> None:
        if not self._storing:
            grown = abs(self._update.floor_m2 - self._autosaved.floor_m2) > GROWN_M2
            wait_s = (GROWN_AUTOSAVE_PERIODS if grown else AUTOSAVE_PERIODS) * self._update.period_s
            await self._store(autosave=self.now_s >= self._autosaved_s + wait_s)

    @serve(topics.SET_POSE)
    async def set_pose(self, request: SetPose, progress: Progress) -> None:
        await self.until(lambda: not self.recalling)
        self.maker.set_pose(request.pose)

    @property
    def places(self) -> dict[str, Pose2]:
        return self.maker.places

    async def add_place(self, name: str, pose: Pose2) -> str | None:
        self.maker.name_place(name, pose)
        self._publish()
        await self.until(lambda: not self._storing)
        await self._store(autosave=True)
        return f"{self._autosave}/{WORLD_FILE}" if self._autosave and name in self._autosaved.places else None

    async def finished_map(self) -> MapUpdate:
        until_s = self.now_s + FINISH_S
        while not self.maker.finish() and self.now_s < until_s:
            await self.sleep(FINISH_PAUSE_S)
        self._publish()
        return self._update

    def _publish(self) -> None:
        self._revision, self._update = self.maker.revision, self.maker.update()
        # The first scan is worth having at once.
        self._due_s = self.now_s + (self._update.period_s if self._update.floor_m2 else 0.0)
        self.map.publish(self._update)

    async def _store(self, autosave: bool) -> None:
        """One at a time, so that an older map never lands on a newer one."""
        update, self._storing = self._update, True
        try:
            if update is not self._remembered_map:
                self._remembered_map = update
                await self._attempt(
                    self.remember("map", Packed.of(update)), "a restart of the mapper would lose the map"
                )
            if autosave and self._autosave and update.floor_m2:
                self._autosaved_s = self.now_s
                if await self._attempt(self.off_loop(lambda: self._write_autosave(update)), "no autosave"):
                    self._autosaved = update
        finally:
            self._storing = False

    async def _attempt(self, job: Awaitable[object], consequence: str) -> bool:
        try:
            await job
        except JobError as error:
            self.warn_sparingly(consequence, f"{consequence}: {error}")
            return False
        return True

    def _write_autosave(self, update: MapUpdate) -> None:
        if self._autosave and update.floor_m2:
            save_map(Path(self._autosave), update.site(self.site), overwrite=True)
