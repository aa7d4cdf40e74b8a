"""What a model may know of the robot and its surroundings, without moving it."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from ...core.errors import GoalFailed, unknown_name
from ...core.messages import topics
from ...core.messages.perception import Thing
from ...core.messages.pictures import Snapshot
from ...core.runtime.recording import read_setup
from ...core.runtime.setup import Setup
from ...core.skills.motion import joints
from ...core.skills.registry import Operator
from ...core.skills.snapshots import cameras, snapshot
from ...core.vision.naming import name_of
from ...core.world import Landmarks
from ..condition import condition_of

PATIENCE_S = 1.0


def setup_of(status: dict[str, Any]) -> Setup:
    return _read(status["setup"], status["pid"], status["reloads"])


@lru_cache(maxsize=1)
def _read(folder: str, pid: int, reloads: int) -> Setup:
    """It holds the whole map, and changes only with a new stack or a reload."""
    return read_setup(Path(folder))[0]


async def world_of(robot: Operator, setup: Setup, offer: list[str]) -> dict[str, Any]:
    """A part that the robot lacks is left out, and one whose node is silent is null."""
    pose = robot.listen(topics.POSE) if "where" in offer else None
    grown = robot.listen(topics.MAP) if "name_place" in offer else None
    things = robot.listen(topics.THINGS) if "observe" in offer else None
    arm = robot.listen(topics.JOINTS) if setup.robot.arm else None
    safety, rules = robot.listen(topics.SAFETY), robot.listen(topics.RULES)
    await robot.until(lambda: all(inbox.fresh for inbox in (safety, pose, things, arm) if inbox), PATIENCE_S)
    word, *_, cause = condition_of(safety.fresh, setup.robot.kind == "arm", arm and arm.fresh)
    world: dict[str, Any] = {
        "robot": setup.robot.name,
        "simulated": setup.robot.simulated,
        "state": f"{word}: {cause}",
        "latched": safety.fresh and bool(safety.fresh.latch),
        "cameras": cameras(setup.robot),
    }
    if safety.fresh and safety.fresh.troubles:
        world["failed_devices"] = {trouble.device: trouble.cause for trouble in safety.fresh.troubles}
    if "do" in offer:
        await robot.until(lambda: rules.latest, PATIENCE_S)
        world["standing_rules"] = rules.latest and rules.latest.rules
    if pose:
        site = grown.latest.site(setup.world.site) if grown and grown.latest else setup.world.site
        tracking = pose.fresh and pose.fresh.state == "tracking"
        world["pose"] = pose.fresh.pose._asdict() if pose.fresh and tracking else None
        world |= {"localization": pose.fresh and pose.fresh.state, **_layout(site.landmarks)}
    if arm and "joints" in offer:
        world["hand"] = await _hand(robot) if arm.fresh else None
    if things:
        world["things"] = things.fresh and [*map(_thing, things.fresh.things)]
    return world


async def picture_of(robot: Operator, setup: Setup, camera: str | None) -> Snapshot:
    names = cameras(setup.robot)
    if camera is not None and camera not in names:
        raise GoalFailed(unknown_name("camera", camera[:100], names))
    if not names:
        raise GoalFailed(f"{setup.robot.name} has no camera")
    return await snapshot(robot, camera or names[0])


def _layout(landmarks: Landmarks) -> dict[str, Any]:
    return {
        "room_outlines_m": {name: room.outline for name, room in landmarks.rooms.items()},
        "places": landmarks.places,
        "tables": [*landmarks.tables],
        "tags": [tag.id for tag in landmarks.tags],
    }


async def _hand(robot: Operator) -> dict[str, Any] | None:
    try:
        return (await joints(robot)).model_dump(include={"xyz_m", "width_m", "gripping"})
    except GoalFailed:
        return None


def _thing(thing: Thing) -> dict[str, Any]:
    block = thing.block.model_dump(include={"centre_m", "size_m"})
    return {"id": thing.id, "name": name_of(thing), "state": thing.state, **block}
