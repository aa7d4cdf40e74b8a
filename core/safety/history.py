"""The intervention in force, and the stops before it."""

from dataclasses import dataclass

from ..messages.motion import Intervention
from . import arm_rules, interlock, rules

MAX_STOPS = 8
WAITING = (
    rules.STARTING.name,
    rules.LIDAR_MISSING.name,
    rules.WHEELS_MISSING.name,
    arm_rules.JOINTS_MISSING.name,
    interlock.ARM_MISSING.name,
    interlock.BASE_MISSING.name,
)


@dataclass
class History:
    current: Intervention | None = None
    stops: tuple[Intervention, ...] = ()  # the newest of each rule, so that no rule crowds out another

    def note(self, intervention: Intervention | None, now_s: float) -> bool:
        """Set what is in force. True: it is a stop that has just begun."""
        before, self.current = self.current, intervention
        if intervention is None:
            return False
        same = before is not None and (before.cause, before.action) == (
            intervention.cause,
            intervention.action,
        )
        if intervention.action != "latch" and intervention.rule not in rules.HALTS:
            self.current = intervention.model_copy(update={"at_s": before.at_s if before and same else now_s})
        return not same and self.add_stop(self.current or intervention)

    def add_stop(self, stop: Intervention) -> bool:
        if stop.action == "slow" or stop.rule in WAITING or stop in self.stops:
            return False
        self.stops = (*(other for other in self.stops if other.rule != stop.rule), stop)[-MAX_STOPS:]
        return True
