"""The limit on acceleration. Slowing down is never held back."""

from ..robot import BaseSpec
from .sweep import Twist


def ramp(base: BaseSpec, sent: Twist, actual: Twist, target: Twist, elapsed_s: float) -> Twist:
    """The next twist on the way to `target`. Both parts arrive together, so a start keeps its arc."""
    linear_mps = _reached(sent.linear_mps, actual.linear_mps, target.linear_mps)
    angular_rps = _reached(sent.angular_rps, actual.angular_rps, target.angular_rps)
    more_mps, more_rps = target.linear_mps - linear_mps, target.angular_rps - angular_rps
    needed_s = max(abs(more_mps) / base.accel_mps2, abs(more_rps) / base.turn_accel_rps2)
    if needed_s <= elapsed_s:
        return target
    share = elapsed_s / needed_s
    return Twist(linear_mps + share * more_mps, angular_rps + share * more_rps)


def _reached(sent: float, actual: float, target: float) -> float:
    """How much of the target there is already. After a short stop the wheels still turn, and that counts."""
    if target < 0:
        return max(target, min(0.0, sent, actual))
    return min(target, max(0.0, sent, actual))
