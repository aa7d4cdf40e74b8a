"""Every reason for which an arm is stopped, in the words that people read."""

from .interlock import BASE_MISSING
from .rules import Rule

_CHECK_ARM = "check the arm's power and cable"
_BACK = "move it the other way; the limits are under `arm.safety` in the robot file"
_CLEAR = "clear whatever is in its way, then move it again"

JOINTS_MISSING = Rule("joints_missing", "stop", "no joint reading has arrived yet", "", _CHECK_ARM)
JOINTS_STALE = Rule("joints_stale", "stop", "the arm sends no usable joint readings", "s", _CHECK_ARM)
CONTACT_LOST = Rule("contact_lost", "stop", "the arm's driver failed, so its motion ended", "", _CHECK_ARM)
JOINTS_WRONG = Rule(
    "joints_wrong",
    "stop",
    "the arm's readings can't be true: {}",
    "rad",
    "check the encoder's zero and its wrap point, and that the URDF is this arm's",
)
COMMAND_STALE = Rule(
    "command_stale", "stop", "{}", "s", "send setpoints at 50 Hz, and mark the final one `last`"
)
MALFORMED = Rule(
    "command_range", "stop", "{}", "", "send a value for each joint, and a width that the gripper has"
)
FIRST_TARGET = Rule(
    "first_target",
    "stop",
    "the first setpoint of {} is far from where it is",
    "rad",
    "start from the measured pose",
)
TOO_FAST = Rule("speed", "stop", "{} was asked to move too fast", "rad/s", "keep within `arm.max_speed_rps`")
TRACKING = Rule("tracking", "stop", "{} does not follow its setpoint", "rad", _CLEAR)
OVERLOAD = Rule("load", "stop", "{} is overloaded", "of its most torque", _CLEAR)
PERCEPTION_STALE = Rule(
    "perception_stale",
    "stop",
    "the motion relies on what the cameras saw too long ago",
    "s",
    "check the cameras and the perception node with `zenrig status`",
)
GEOMETRY = {
    name: Rule(name, "stop", "{}", "m", _BACK)
    for name in ("joint_limit", "workspace", "table", "self_collision", "keep_out")
}
# A stream may go on after these.
PASSING = (JOINTS_MISSING.name, JOINTS_STALE.name, COMMAND_STALE.name, BASE_MISSING.name)
