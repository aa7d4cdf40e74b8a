"""In simulation, the scripted demonstrator. It leads the arm as a person would, through the gate."""

from collections.abc import Callable

from ..core.arm.solids import solids_of
from ..core.errors import GoalFailed, unknown_name
from ..core.messages import topics
from ..core.messages.arm import TICK_S
from ..core.messages.goal import Done
from ..core.messages.teleop import Demonstrate
from ..core.runtime.node import Node
from ..core.runtime.ports import Input, Output, serve
from ..core.runtime.setup import Setup
from ..core.teleop.follower import Follower
from ..hal.sim.expert import Hand, Script, View
from ..hal.sim.expert_insert import Insert
from ..hal.sim.expert_lift import Lift

PATIENCE_S = 25.0
FIRST_READING_S = 3.0
LINGER_S = 1.4  # at the end, so that a policy learns to stay there


class Expert(Node):
    sees_truth = True

    truth = Input(topics.SIM_ARM)
    joints = Input(topics.JOINTS)
    safety = Input(topics.SAFETY)
    setpoints = Output(topics.CMD_JOINTS)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        solids_of(setup.arm)

    @serve(topics.DEMONSTRATE)
    async def demonstrate(self, request: Demonstrate, progress: Callable[[str], None]) -> Done:
        if not await self.until(lambda: self.truth.fresh and self.joints.fresh, FIRST_READING_S):
            raise GoalFailed("the expert needs a simulated arm, and hears none")
        script, hand = self._script(request), Hand(self.rng)
        follower, end_s, done = self._take_over(), self.now_s + PATIENCE_S, False
        try:
            while self.now_s < end_s:
                view = self._view()
                intent = script.intent(view)
                if intent.done and not done:
                    end_s, done = self.now_s + LINGER_S, True
                if not (leader := hand.lead(view, intent, follower.q)):
                    raise GoalFailed(f"the expert can't reach {request.item} from above")
                assert self.joints.latest
                command = follower.step(leader, self.joints.latest, TICK_S)
                self.setpoints.publish(command.model_copy(update={"origin": "program"}))
                await self.sleep(TICK_S)
        finally:
            self.setpoints.publish(follower.hold().model_copy(update={"origin": "program"}))
        if not done:
            raise GoalFailed(f"the expert gave up after {PATIENCE_S:g} s")
        return Done()

    def _take_over(self) -> Follower:
        arm = self.joints.latest
        assert arm
        if not arm.target_rad:  # the first setpoint turns the motors on
            arm = arm.model_copy(update={"target_rad": arm.q_rad, "target_width_m": arm.width_m})
        return Follower.taking_over(self.arm_model, arm)

    def _view(self) -> View:
        if (status := self.safety.latest) and status.latch:
            raise GoalFailed(status.latch.refusal)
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
