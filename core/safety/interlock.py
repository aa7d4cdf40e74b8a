"""The rules between a base and the arm that it carries.

The arm claims the robot, and moves once the base has granted that very claim. The base grants only while it
stands, and moves only on a fresh report without a claim. Each claim is new, so no late report can start both.
"""

import math
from dataclasses import dataclass

from ..messages.interlock import ArmReport, BaseReport
from ..messages.motion import Intervention
from ..messages.topics import ARM_REPORT, BASE_REPORT
from .rules import Rule

LOW_STALE_S = 0.06  # three reports
STOWED_RAD = 0.1  # from `home_rad`
STIRRED_RAD = 0.03
REST_S = 0.3  # without a setpoint or a stir

_CHECK_ARM = "check the arm node with `zenrig status`"
_CHECK_DRIVE = "check the drive node with `zenrig status`"
ARM_MISSING = Rule("arm_missing", "stop", "the arm has not reported yet", "", _CHECK_ARM)
ARM_SILENT = Rule("arm_silent", "stop", "the arm node is silent, so the arm may be out", "s", _CHECK_ARM)
ARM_OUT = Rule("arm_out", "stop", "the arm is not stowed: {}", "rad", "stow it with `zenrig skill home`")
BASE_MISSING = Rule("base_missing", "stop", "the base has not reported yet", "", _CHECK_DRIVE)
BASE_SILENT = Rule("base_silent", "stop", "the drive node is silent, and may be latched", "s", _CHECK_DRIVE)
BASE_MOVING = Rule(
    "base_moving", "stop", "the arm may not move while the base does", "", "stop the base first"
)


def base_stop(arm: ArmReport | None, age_s: float) -> Intervention | None:
    """Why the arm keeps the base from moving."""
    if arm is None:
        return ARM_MISSING()
    limit_s = LOW_STALE_S if arm.tine_low else ARM_REPORT.stale_s
    if age_s > limit_s:
        return ARM_SILENT(age_s, limit_s)
    return arm.stop or (None if arm.claim_s is None else ARM_OUT(detail="it is in use"))


def grant(arm: ArmReport | None, standing: bool) -> float | None:
    return arm.claim_s if arm and standing else None


def arm_stop(base: BaseReport | None, age_s: float) -> Intervention | None:
    """Why the base keeps any arm from moving, a weeder's too."""
    if base is None:
        return BASE_MISSING()
    return base.latch or (BASE_SILENT(age_s, BASE_REPORT.stale_s) if age_s > BASE_REPORT.stale_s else None)


@dataclass
class Claim:
    """An ordinary arm's hold on the base."""

    since_s: float | None = None
    busy_s: float = -math.inf

    def ask(self, base: BaseReport, now_s: float) -> bool:
        """True: the base has promised to stand."""
        self.keep(True, now_s)
        return base.granted_s == self.since_s

    def keep(self, busy: bool, now_s: float) -> None:
        """`busy`: the arm is asked to move, stirs, or is not known to be at home."""
        if busy:
            self.since_s, self.busy_s = now_s if self.since_s is None else self.since_s, now_s
        elif now_s - self.busy_s > REST_S:
            self.since_s = None
