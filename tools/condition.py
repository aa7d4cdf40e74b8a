"""The robot's state in a word, for `zenrig why`, the console and the pictures of a run."""

from typing import Literal, NamedTuple

from ..core.messages.arm import JointState
from ..core.messages.motion import Intervention, SafetyStatus

Tone = Literal["good", "warn", "bad"]


class Condition(NamedTuple):
    word: str
    tone: Tone
    record: Intervention | None  # the gate's, if it acts
    cause: str  # as part of a sentence


def other_troubles(safety: SafetyStatus | None) -> list[str]:
    """The failed devices that the condition's cause does not already name."""
    shown = safety and (safety.latch or safety.intervention)
    return [
        text for text in map(str, safety.troubles if safety else ()) if not (shown and shown.cause == text)
    ]


def condition_of(safety: SafetyStatus | None, arm: bool, joints: JointState | None = None) -> Condition:
    """`arm`: the robot has no base. Give None for what is stale."""
    if safety is None:
        node, part = ("arm", "arm") if arm else ("drive", "base")
        return Condition(
            "No signal", "bad", None, f"the {node} node is silent, so the {part} gets no commands"
        )
    if latch := safety.latch:
        return Condition("E-stopped" if latch.rule == "estop" else "Latched", "bad", latch, latch.cause)
    if record := safety.intervention:
        word = "Slowed" if record.action == "slow" else "Paused" if record.rule == "paused" else "Stopped"
        return Condition(word, "warn", record, record.cause)
    if arm and (safety.commanded_by or safety.linear_mps or safety.angular_rps):
        return Condition("Moving", "good", None, f"as asked, with the tool at {safety.linear_mps:.2f} m/s")
    if safety.linear_mps or safety.angular_rps:
        speeds = f"{safety.linear_mps:.2f} m/s and {safety.angular_rps:.2f} rad/s"
        return Condition("Moving", "good", None, f"as asked, at {speeds}")
    if arm and joints and not joints.powered:
        return Condition("Motors off", "good", None, "they come on with the first command")
    if arm:
        return Condition("Holding still", "good", None, "nothing asks the arm to move")
    return Condition("Standing", "good", None, "nothing asks the robot to move")
