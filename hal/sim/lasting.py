"""What lets a simulator outlive its own process."""

from collections.abc import Callable

from ...core.errors import JobError
from ...core.messages.message import Record
from ...core.runtime.node import Node, Saved

SAVE_PERIOD_S = 0.25


async def keep_saving(node: Node, snapshot: Callable[[], Record]) -> None:
    while True:
        try:
            await node.remember("world", snapshot())
        except JobError as error:
            node.warn(f"a restart would now move the robot back: {error}")
            await node.sleep(10.0)
        await node.sleep(SAVE_PERIOD_S)


async def last_saved(node: Node, schema: type[Saved]) -> Saved | None:
    """None at the node's first start."""
    try:
        return await node.recall("world", schema) if node.restarts else None
    except JobError as error:
        node.warn(f"the robot is back at the start, since its last pose is unreadable: {error}")
        return None
