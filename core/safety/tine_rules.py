"""Every reason for which a weeder's tine is kept up or lifted, and for which it stops the base."""

from .rules import Rule

_SPARE = "leave that weed, or pull it by hand"
_CHECK_SIGHT = "check the camera, the spotter and the tracker with `zenrig status`"
_RAISE = "raise it with `zenrig skill jog z 1 2`, after a reset if the robot is latched"
_KEEP_PLACE = "move the tine backwards at the base's speed while it is low"

NO_MODEL = Rule(
    "no_model",
    "stop",
    "the tine may not go down, since no model tells weeds from crop",
    "",
    "train one with `zenrig weeds train`, and name it as `weeding.model` in the robot file",
)
BED_STALE = Rule("bed_stale", "stop", "the tine may not be low: {}", "s", _CHECK_SIGHT)
PLACE_UNKNOWN = Rule(
    "place_unknown",
    "stop",
    "the tine's place in the bed is unknown: {}",
    "s",
    "check the drive and tracker nodes with `zenrig status`",
)
NEAR_CROP = Rule("near_crop", "stop", "the tine would be low too near {}", "m", _SPARE)
UNSEEN = Rule(
    "unseen_ground", "stop", "the tine would be low at ground that the camera has not seen", "m", _SPARE
)
NO_WEED = Rule(
    "no_weed",
    "stop",
    "the tine would be low where no weed is known",
    "m",
    "keep it above `weeding.travel_height_m` until it is over a weed, and until it has risen again",
)
LEFT_LOW = Rule(
    "tine_left",
    "stop",
    "no setpoint kept the tine at its weed, so it was lifted",
    "s",
    "send setpoints at 50 Hz until the tine is up again",
)

DOWN = Rule("tine_down", "stop", "the tine is down, and driving would drag it", "m", _RAISE)
DRAGGED = Rule("tine_dragged", "stop", "the tine is low and does not keep its place", "m", _KEEP_PLACE)
STROKE = Rule(
    "tine_stroke",
    "stop",
    "the tine is low and about to run out of stroke",
    "m",
    "strike earlier, or drive slower",
)
