"""What the two gates of a robot with a base and an arm tell each other."""

from ..geometry import Real
from .message import Message
from .motion import Halt, Intervention


class ArmReport(Message):
    stop: Intervention | None  # why the base must stand
    claim_s: Real | None = None  # the arm is out or wants to be. The time names this claim
    tine_low: bool = False  # the base may then go on only while these reports keep coming at 50 Hz
    estop: Intervention | None = None  # one that the arm heard, until `drive` has stored it


class BaseReport(Message):
    latch: Intervention | None
    standing: bool
    halt: Halt | None = None
    granted_s: Real | None = None  # the claim for which the base stands, and will until it is given up
    stored_s: Real | None = None  # the `at_s` of the arm's e-stop that `drive` has taken over
