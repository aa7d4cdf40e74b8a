"""The simulator: moves the robot and the obstacles, and publishes the truth."""

import zlib

from ..core.messages import topics
from ..core.messages.message import Record
from ..core.messages.simulation import SimCarry, SimMotors, SimState
from ..core.runtime.ports import Output, every, on
from ..hal.sim.lasting import Lasting
from ..hal.sim.physics import Imperfections, Physics, State


class Snapshot(Record):
    state: State
    routes: int  # a checksum of the obstacles' routes, which a reloaded world may change


class Simulator(Lasting):
    sees_truth = True
    Params = Imperfections

    truth = Output(topics.SIM_STATE)

    async def start(self) -> None:
        self.physics = Physics(self.robot, self.true_site.grid, self.scene, self.params, self.rng)
        self.routes = zlib.crc32(repr(self.scene.obstacles).encode())
        self.stepped_s: float | None = None
        if snapshot := await self.last_saved(Snapshot):
            if snapshot.routes != self.routes:
                snapshot.state.walkers = self.physics.state.walkers
            self.physics.state = snapshot.state
            self.physics.put_down(snapshot.state.pose)
        self.stepped_s = self.now_s
        await self.keep_saving()

    def snapshot(self) -> Snapshot:
        return Snapshot(state=self.physics.state, routes=self.routes)

    @on(topics.SIM_MOTORS)
    def drive(self, motors: SimMotors) -> None:
        if self.now_s - motors.stamp_s <= topics.SIM_MOTORS.stale_s:
            self.physics.command(motors.left_rps, motors.right_rps)

    @on(topics.SIM_CARRY)
    def carry(self, carry: SimCarry) -> None:
        self.physics.put_down(carry.pose)

    @every(0.02)
    def step(self) -> None:
        if self.stepped_s is None:
            return
        self.physics.advance(self.now_s - self.stepped_s)
        self.stepped_s, state = self.now_s, self.physics.state
        self.truth.publish(
            SimState(
                pose=state.pose,
                linear_mps=state.linear_mps,
                angular_rps=state.angular_rps,
                wheel_angles_rad=(state.wheels[0].angle_rad, state.wheels[1].angle_rad),
                contacts=state.contacts,
                obstacles=tuple(walker.cylinder for walker in state.walkers),
            )
        )
