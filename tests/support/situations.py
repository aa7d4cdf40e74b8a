"""What a rover, an arm and a fetcher know, for tests of words."""

from dataclasses import replace

from zenrig.core.agent.situation import Situation
from zenrig.core.geometry import Pose2
from zenrig.core.messages.perception import Thing
from zenrig.core.space import Block
from zenrig.core.world import Landmarks


def thing(id, name, x_m, y_m, state="seen"):
    colour, label = name.split()
    block = Block(centre_m=(x_m, y_m, 0.015), size_m=(0.03, 0.03, 0.03))
    return Thing(id=id, label=label, colour=colour, block=block, state=state, seen_s=0.0)


def _room(x_m):
    return {"outline": [[x_m, 0], [x_m + 4, 0], [x_m + 4, 4], [x_m, 4]]}


ROOMS = ("kitchen", "living_room", "bedroom", "hall", "Research and Development")
PLACES = {"fridge": [1, 1], "dock": [5, 1, 0], "bus stop": [13, 1], "aisle a": [14, 1], "bay 2": [15, 1]}
ROVER = Situation(
    skills=(
        "go_to",
        "patrol",
        "dock",
        "explore",
        "name_place",
        "drive_by",
        "turn_by",
        "wait",
        "wave_hello",
        "beep",
    ),
    own={"wave_hello": (), "beep": ("count",)},
    landmarks=Landmarks.model_validate(
        {
            "rooms": {name: _room(4 * n) for n, name in enumerate(ROOMS)},
            "places": PLACES | {"way to heaven": [17, 1], "home": [18, 1]},
            "tags": [{"id": 3, "pose": [4.2, 1, 0]}, {"id": 7, "pose": [9, 1, 0]}],
        }
    ),
    pose=Pose2(6.0, 2.0, 0.0),
)
ARM = Situation(
    skills=(
        "pick",
        "place",
        "push",
        "open",
        "close",
        "home",
        "observe",
        "locate",
        "move",
        "move_by",
        "turn",
        "wait",
    ),
    things=(
        thing(1, "red cube", 0.2, 0.1),
        thing(2, "blue cube", 0.2, 0.0),
        thing(3, "yellow tray", 0.2, -0.1),
        thing(4, "green cylinder", 0.1, 0.2),
    ),
    looked=True,
)
HOLDING = replace(ARM, held="red cube", things=(thing(1, "red cube", 0.2, 0.1, "held"), *ARM.things[1:]))
WEEDER = Situation(skills=("drive_by", "turn_by", "weed_row", "home", "move", "move_by", "wait"))
FETCHER = Situation(
    skills=(*ROVER.skills[:8], *ARM.skills, "fetch", "take", "put", "park"),
    landmarks=Landmarks.model_validate(
        {
            "rooms": {name: _room(4 * n) for n, name in enumerate(("kitchen", "hall", "study"))},
            "places": {"kitchen table": [1, 1], "desk": [9, 1]},
            "tables": {
                "kitchen table": {"pose": [1, 2, 0], "size_m": [1, 0.5], "height_m": 0.2},
                "desk": {"pose": [9, 2, 0], "size_m": [1, 0.5], "height_m": 0.2},
            },
        }
    ),
    pose=Pose2(6.0, 2.0, 0.0),
)
