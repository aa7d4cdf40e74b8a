"""The interface of an emulated device."""

from collections.abc import Sequence
from typing import Any, ClassVar

from ...core.config import Config
from ...core.messages.arm import JointState
from ...core.runtime.setup import Setup

TICK_S = 0.02
OPENING_TO_STOP = 1.02  # a gripper's stop lies a little beyond its widest opening


class Firmware:
    """A device's side of the wire, as a state machine with no I/O and no clock of its own.

    It shares no code with its driver, so that the two can't share a mistake. Its settings are a nested
    `class Params(Config)`, which the robot file gives under the device's `emulator`.
    """

    simulated: ClassVar[dict[str, Any]] = {}  # params of the `sim` driver through which it senses
    Params: ClassVar[Any] = Config
    dtr = False  # the host's modem line; a pseudo-terminal has none, so there it is never asserted

    def __init__(self, setup: Setup, params: Any = None) -> None:
        self.setup, self.params = setup, self.Params() if params is None else params
        self.now_s = 0.0  # of the last tick
        self.power_on()

    def power_on(self) -> None:
        """Take the state that the device has when it is switched on."""

    def sense(self, reading: Any) -> None:
        """A reading of the `sim` driver: a LaserScan, WheelAngles, Imu or JointState."""

    def receive(self, data: bytes) -> bytes:
        """Bytes from the host, cut anywhere. Returns the answer."""
        return b""

    def tick(self) -> bytes:
        """Called every TICK_S, after `now_s` has advanced. Returns what the device sends unasked."""
        return b""

    def motors(self) -> tuple[Any, Any] | None:
        """The arguments for the `sim` driver's `command`, or None while it drives nothing."""
        return None

    def opened(self) -> None:
        """The host has opened the port, which resets some boards."""

    def unplug(self) -> None:
        """The host's cable was pulled. A device that lives on that cable's power calls `power_on`."""

    def move_by_hand(self, shares: Sequence[float]) -> None:
        """Put a limp arm's joints, then its gripper, between their stops at -1 and 1. 0 is the zero pose."""
        arm, (*turns, opening) = self.setup.arm, shares
        joints = zip(turns, arm.linkage.variables, strict=True)
        q_rad = tuple(abs(share) * (joint.upper if share > 0 else joint.lower) for share, joint in joints)
        width_m = max(opening, 0) * OPENING_TO_STOP * arm.spec.gripper.max_width_m
        self.sense(JointState(q_rad=q_rad, width_m=width_m, loads=(0.0,) * len(q_rad), powered=False))
