"""In simulation, the scripted demonstrator. It leads the arm as a person would, through the gate."""

from ..core.arm.solids import solids_of
from ..core.errors import ConfigError, GoalFailed, unknown_name
from ..core.messages import topics
from ..core.messages.arm import TICK_S, Step
from ..core.messages.goal import Done
from ..core.messages.teleop import Demonstrate
from ..core.runtime.goals import Progress
from ..core.runtime.ports import Input, serve
from ..core.runtime.setup import Setup
from ..core.runtime.stream_node import READINGS_S, ArmStreamNode
from ..core.teleop.follower import Follower
from ..hal.sim.expert import Hand, Script, View
from ..hal.sim.expert_insert import Insert
from ..hal.sim.expert_lift import Lift

PATIENCE_S = 25.0
LINGER_S = 1.4  # at the end, so that a policy learns to stay there


class Expert(ArmStreamNode):
    sees_truth = True

    truth = Input(topics.SIM_ARM)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        if not setup.robot.simulated:  # even with a simulator beside it, whose truth is not this arm's
            raise ConfigError("the expert node can't drive a real arm; remove it, or use --emulate")
        solids_of(setup.arm)

    @serve(topics.DEMONSTRATE)
    async def demonstrate(self, request: Demonstrate, progress: Progress) -> Done:
        return await self.job(lambda: self._demonstrate(request), "program")

    async def _demonstrate(self, request: Demonstrate) -> Done:
        if not await self.until(lambda: self.truth.fresh and self.joints.fresh, READINGS_S):
            raise GoalFailed("the expert needs a simulated arm, and hears none")
        script, hand = self._script(request), Hand(self.rng)
        follower = await self._take_over()
        began_s, end_s, done = self.now_s, self.now_s + PATIENCE_S, False
        try:
            while self.now_s < end_s:
                self.heed_the_arm(began_s)
                view = self._view()
                intent = script.intent(view)
                if intent.done and not done:
                    end_s, done = self.now_s + LINGER_S, True
                if not (leader := hand.lead(view, intent, follower.q)):
                    raise GoalFailed(f"the expert can't reach {request.item} from above")
                self.setpoints.publish(follower.step(leader, self.readings.newest, TICK_S))
                await self.sleep(TICK_S)
        finally:
            self.let_go(follower)
        if not done:
            raise GoalFailed(f"the expert gave up after {PATIENCE_S:g} s")
        return Done()

    async def _take_over(self) -> Follower:
        """A limp arm has no motion to end, and the first setpoint powers it."""
        await self.await_turn()
        if (arm := self.readings.newest).target_rad:
            return await self.take_over(Step(), "program")
        held = arm.model_copy(update={"target_rad": arm.q_rad, "target_width_m": arm.width_m})
        return self.follow_from(held, "program")

    def _view(self) -> View:
        if not (self.truth.latest and self.truth.fresh and self.joints.fresh):
            raise GoalFailed("the expert no longer hears the arm")
        return View.of(self.arm_model, self.truth.latest)

    def _script(self, request: Demonstrate) -> Script:
        index = self._index(request.item)
        if request.into is not None:
            port = self._index(request.into)
            if not self.scene.items[port].takes(self.scene.items[index]):
                raise GoalFailed(f"{request.item} doesn't plug into {request.into}")
            return Insert(self.scene.items, index, port)
        return Lift(self._view(), index, self.scene.items[index], request.height_m)

    def _index(self, name: str) -> int:
        if name not in (names := [item.name for item in self.scene.items]):
            raise GoalFailed(unknown_name("item", name, names))
        return names.index(name)
