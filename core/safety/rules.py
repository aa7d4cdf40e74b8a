"""Every reason for which the base is slowed or stopped, in the words that people read."""

from typing import Literal, NamedTuple

from ..messages.motion import Intervention

_RESET = "reset it in the console or with `zenrig reset`"
_CHECK_LIDAR = "check the lidar and its node with `zenrig status`"
_CHECK_BASE = "check the base's power and cable"


def _figure(value: float | None) -> float | None:
    return None if value is None else round(min(max(value, -1e8), 1e8), 3)


class Rule(NamedTuple):
    name: str
    action: Literal["slow", "stop", "latch"]
    cause: str
    unit: str
    way_out: str

    def __call__(
        self, measured: float | None = None, limit: float | None = None, detail: str = ""
    ) -> Intervention:
        """The record of this rule acting. `detail` fills the gap in the cause."""
        return Intervention(
            rule=self.name,
            action=self.action,
            cause=self.cause.format(detail[:1000]),
            measured=_figure(measured),
            limit=_figure(limit),
            unit=self.unit,
            way_out=self.way_out,
        )


STOPPED = Rule(
    "stopped", "stop", "a {} said stop", "", "give a new order; after a person's stop, only a person's counts"
)
PAUSED = Rule("paused", "stop", "a {} said pause", "", "go on with `zenrig resume`, or give a new order")
CUT_OFF = Rule(
    "stopped", "stop", "{} has not ceased to send since a stop", "", "end that program, or `zenrig resume`"
)
HALTS = (STOPPED.name, PAUSED.name)
ESTOP = Rule("estop", "latch", "{}", "", f"when it is safe to move, {_RESET}")
NEAR_MISS = Rule(
    "near_miss",
    "latch",
    "an obstacle came too close while the robot was moving",
    "m",
    f"clear the obstacle or back away by hand (the joystick, or `zenrig drive`), then {_RESET}",
)
WRONG_WAY = Rule(
    "wrong_way",
    "latch",
    "the {} wheel turned against its command",
    "m",
    f"unless it was pushed, correct its wires or `base.wiring` (`zenrig calibrate base`); then {_RESET}",
)
LATCH_UNREADABLE = Rule(
    "latch_unreadable",
    "latch",
    "the stored latch can't be read, and it may hold an e-stop: {}",
    "",
    f"when it is safe to move, {_RESET}",
)
STARTING = Rule("starting", "stop", "the stored latch has not been read yet", "", "wait")

LIDAR_MISSING = Rule("lidar_missing", "stop", "no lidar scan has arrived yet", "", _CHECK_LIDAR)
LIDAR_STALE = Rule("lidar_stale", "stop", "the lidar {}", "s", _CHECK_LIDAR)
LIDAR_FROZEN = Rule(
    "lidar_frozen",
    "stop",
    "the lidar is frozen: it repeats one frame although the robot has moved",
    "s",
    "restart the lidar; the stop ends with the first new frame",
)
LIDAR_INVALID = Rule(
    "lidar_invalid", "stop", "the lidar's scan has no valid beam", "beams", "uncover or clean the lidar"
)
WHEELS_MISSING = Rule("wheels_missing", "stop", "no wheel reading has arrived yet", "", _CHECK_BASE)
WHEELS_STALE = Rule("wheels_stale", "stop", "the base sends no usable wheel readings", "s", _CHECK_BASE)
BASE_REFUSES = Rule("base_refuses", "stop", "the base refused a command: {}", "", _CHECK_BASE)

COMMAND_STALE = Rule(
    "command_stale",
    "stop",
    "{}",
    "s",
    "check the sender with `zenrig status`; send commands at 10 Hz or more, and end with a zero",
)
_IN_RANGE = "keep commands within the limits under `base` in the robot file"
COMMAND_TOO_FAST = Rule("command_range", "stop", "{} asked for too high a speed", "m/s", _IN_RANGE)
COMMAND_TURNS_TOO_FAST = Rule("command_range", "stop", "{} asked for too fast a turn", "rad/s", _IN_RANGE)

INSIDE_BODY = Rule(
    "inside_body",
    "stop",
    "the lidar sees something inside the robot's outline",
    "m",
    "remove it, or add it to `lidar.self_mask` in the robot file if it is part of the robot",
)
_GO_ROUND = "steer or back away from it, or clear the way"
OBSTACLE_STOP = Rule("obstacle", "stop", "an obstacle is in the way", "m", _GO_ROUND)
OBSTACLE_GRAZE = Rule("obstacle", "stop", "this motion would pass too close to an obstacle", "m", _GO_ROUND)
OBSTACLE_SLOW = Rule("obstacle", "slow", "an obstacle lies along the way", "m", _GO_ROUND)
BLIND_SECTOR = Rule(
    "blind_sector", "slow", "the lidar can't see where the robot is going", "m/s", "turn to face the way"
)
RETREAT = Rule("retreat", "slow", "the robot is latched, and may only back away slowly", "m/s", _RESET)
