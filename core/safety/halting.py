"""Stop and pause: who may end them, and which streams of commands stay shut out."""

from dataclasses import dataclass, field

from ..errors import GoalFailed
from ..messages.message import Origin
from ..messages.motion import Halt, HaltRequest, Intervention
from . import rules

BREAK_S = 0.5  # of silence that ends a stream


def after(halt: Halt | None, request: HaltRequest, now_s: float) -> Halt:
    """The state that a request leads to. Raises GoalFailed for one that may not end what is in force."""
    action, origin, held = request.action, request.origin, halt if halt and halt.holds else None
    if action == "order" and halt and not held:
        return halt
    is_dated = action == "order" or request.given_s
    via = request.via if origin == "person" else ""
    if held and action in ("stop", "pause"):
        action = "stop" if held.action == "stop" else action
        if held.origin == "person":
            origin, via = "person", held.via if origin != "person" or via == held.via else ""
    elif held and (not held.yields_to(origin, via) or (is_dated and request.given_s < held.at_s)):
        raise GoalFailed(held.refusal)
    stopped_s = now_s if action == "stop" else halt and halt.stopped_s
    return Halt(action=action, origin=origin, at_s=now_s, stopped_s=stopped_s, via=via)


@dataclass
class Halting:
    """A stream that a halt has cut stays shut out until it ends, so a new order can't revive it."""

    halt: Halt | None = None
    stop: Intervention | None = None  # the same for `zenrig why`, while it holds
    heard_s: dict[str, float] = field(default_factory=dict)  # by sender, of the streams under way
    cut: set[str] = field(default_factory=set)

    def heed(self, halt: Halt | None) -> None:
        self.halt, self.stop = halt, None
        if halt and halt.holds:
            rule = rules.STOPPED if halt.action == "stop" else rules.PAUSED
            self.stop = rule(detail=halt.origin).model_copy(update={"at_s": halt.at_s})
            self.cut = set(self.heard_s)
        elif halt and halt.action == "resume":
            self.cut = set()

    def reason(self, now_s: float) -> Intervention | None:
        """Why the robot stands, when no command is in force."""
        if self.stop or not (self.halt and self.cut):
            return self.stop
        since_s = max(now_s - BREAK_S, self.halt.at_s + BREAK_S)
        senders = [name for name, at_s in self.heard_s.items() if name in self.cut and at_s > since_s]
        return (
            rules.CUT_OFF(detail=senders[0]).model_copy(update={"at_s": self.halt.at_s}) if senders else None
        )

    def admits(self, sender: str, origin: Origin, is_last: bool, now_s: float) -> bool:
        """While a halt holds, only a person's new stream passes: the joystick."""
        self.heard_s = {name: at_s for name, at_s in self.heard_s.items() if now_s - at_s <= BREAK_S}
        self.cut.intersection_update(self.heard_s)
        if self.stop and origin != "person":
            self.cut.add(sender)
        admitted, self.heard_s[sender] = sender not in self.cut, now_s
        if is_last:
            del self.heard_s[sender]
        return admitted
