"""A JPEG from a camera, for a trace, a model or an MCP client."""

from ..errors import GoalFailed
from ..messages import topics
from ..messages.pictures import MAX_BYTES, Snapshot, SnapshotWanted
from ..robot import Robot
from ..runtime.node import Part

ASK_AGAIN_S = 0.25


def cameras(robot: Robot) -> list[str]:
    """The names of the camera nodes that run, the base's first."""
    uses = {name: spec.use or name for name, spec in robot.nodes.items() if spec.enabled}
    return [name for kind in ("camera", "arm_camera") for name, use in uses.items() if use == kind]


async def snapshot(
    part: Part,
    camera: str | None = None,
    side_px: int = 640,
    max_bytes: int = MAX_BYTES,
    timeout_s: float = 2.0,
) -> Snapshot:
    """What a camera sees now. With no name, that of the first camera to answer."""
    inbox, end_s = part.listen(topics.SNAPSHOTS), part.now_s + timeout_s
    answers: list[Snapshot] = []

    def collect(shot: Snapshot) -> None:
        if camera in (None, shot.camera) and shot.wanted == (side_px, max_bytes):
            answers.append(shot)

    def taken() -> list[Snapshot]:
        return [shot for shot in answers if shot.jpeg.size]

    inbox.handlers.append(collect)
    try:
        while not (taken() or (camera and answers)) and part.now_s < end_s:
            wanted = SnapshotWanted(camera=camera, side_px=side_px, max_bytes=max_bytes)
            part.publish(topics.SNAPSHOT_WANTED, wanted)
            await part.until(lambda: taken() or (camera and answers), min(ASK_AGAIN_S, end_s - part.now_s))
    finally:
        inbox.handlers.remove(collect)
    if not taken():
        raise GoalFailed(f"the camera {camera!r} gives no picture" if camera else "no camera gives a picture")
    return taken()[0]
