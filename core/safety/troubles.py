"""What the drivers say is wrong with their devices, and how that explains a stop."""

from dataclasses import dataclass, field

from ..messages.motion import DeviceReport, Intervention, Trouble
from ..messages.topics import DEVICES
from . import arm_rules, rules

MAX_TROUBLES = 16
# The section of the robot file whose silence each rule detects.
SILENCES = {
    rules.LIDAR_MISSING.name: "lidar",
    rules.LIDAR_STALE.name: "lidar",
    rules.WHEELS_MISSING.name: "base",
    rules.WHEELS_STALE.name: "base",
    rules.BASE_REFUSES.name: "base",
    arm_rules.JOINTS_MISSING.name: "arm",
    arm_rules.JOINTS_STALE.name: "arm",
}
WAY_OUT = "the driver keeps trying, and reconnects by itself; `zenrig doctor` checks the ports"


@dataclass
class Troubles:
    """They only explain. Whether to stop is decided from the readings alone."""

    heard: dict[str, tuple[float, Trouble]] = field(default_factory=dict)

    def hear(self, report: DeviceReport, now_s: float) -> None:
        if not report.cause:
            self.heard.pop(report.device, None)
        elif report.device in self.heard or len(self.current(now_s)) < MAX_TROUBLES:
            self.heard[report.device] = (now_s, Trouble(device=report.device, cause=report.cause))

    def current(self, now_s: float) -> tuple[Trouble, ...]:
        """One that is no longer repeated has ended, or its node has."""
        self.heard = {name: last for name, last in self.heard.items() if now_s - last[0] <= DEVICES.stale_s}
        return tuple(trouble for _, trouble in self.heard.values())


def explained(stop: Intervention | None, troubles: tuple[Trouble, ...]) -> Intervention | None:
    """A stop for a silent device, with the driver's own account as its cause."""
    for trouble in troubles:
        if stop and SILENCES.get(stop.rule) == trouble.device:
            return stop.model_copy(update={"cause": str(trouble), "way_out": WAY_OUT})
    return stop
