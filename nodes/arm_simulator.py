"""The arm's simulator: moves the arm and the items on its table, and publishes the truth."""

import zlib

from ..core.errors import unknown_name
from ..core.geometry import Pose2
from ..core.messages import topics
from ..core.messages.message import Record
from ..core.messages.simulation import SimServos, SimUpset
from ..core.runtime.ports import Output, every, on
from ..hal.sim.arm_mjcf import Servos
from ..hal.sim.arm_physics import ArmPhysics, State
from ..hal.sim.carried_physics import CarriedPhysics
from ..hal.sim.lasting import Lasting
from ..hal.sim.room import Room


class Snapshot(Record):
    state: State
    items: int  # a checksum of the scene's items, which a reloaded world may change
    base_pose: Pose2 | None = None


class ArmSimulator(Lasting):
    sees_truth = True
    Params = Servos

    truth = Output(topics.SIM_ARM)

    async def start(self) -> None:
        room = Room.of(self.robot, self.true_site, self.scene.start)
        carried = room and CarriedPhysics(self.arm_model, self.scene.items, self.params, room)
        self.physics = carried or ArmPhysics(self.arm_model, self.scene.items, self.params)
        self.items = zlib.crc32(repr(self.scene.items).encode())
        self.stepped_s: float | None = None
        if snapshot := await self.last_saved(Snapshot):
            if carried and snapshot.base_pose:
                carried.ride(snapshot.base_pose)
            self.physics.resume(snapshot.state, items=snapshot.items == self.items)
        if carried:
            self.listen(topics.SIM_STATE).handlers.append(lambda base: carried.ride(base.pose))
        self.stepped_s = self.now_s
        await self.keep_saving()

    def snapshot(self) -> Snapshot:
        base_pose = self.physics.base_pose if isinstance(self.physics, CarriedPhysics) else None
        return Snapshot(state=self.physics.state(), items=self.items, base_pose=base_pose)

    @on(topics.SIM_SERVOS)
    def command(self, servos: SimServos) -> None:
        fresh = self.now_s - servos.stamp_s <= topics.SIM_SERVOS.stale_s
        if fresh and len(servos.q_rad) == len(self.physics.target_rad):
            self.physics.command(servos.q_rad, servos.width_m)

    @on(topics.SIM_UPSET)
    def upset(self, upset: SimUpset) -> None:
        names = [item.name for item in self.scene.items]
        if upset.item in names:
            self.physics.put_down(names.index(upset.item), upset.pose)
        elif upset.item is not None:
            self.warn(unknown_name("item", upset.item, names))
        if upset.blocked is not None:
            self.physics.block(upset.blocked)

    @every(0.02)
    def step(self) -> None:
        if self.stepped_s is not None:
            self.physics.advance(self.now_s - self.stepped_s)
            self.stepped_s = self.now_s
            self.truth.publish(self.physics.truth())
