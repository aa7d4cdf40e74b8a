"""How goals and skills heed the stop or pause that the gate shows in `safety/status`."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from ..errors import GoalFailed, GoalInterrupted
from ..messages import topics
from ..messages.message import Origin
from ..messages.motion import Halt, HaltRequest

if TYPE_CHECKING:
    from .node import Part

T = TypeVar("T")

STATUS_S = 0.5  # for the gate's status to reach this node
OVERTAKING_S = 0.1  # an order may come before the status which says that the stop is over


def prepare_to_halt() -> None:
    """Schemas are built on first use, which the first stop should not wait for."""
    for schema in (HaltRequest, Halt, topics.HALT.requests.schema, topics.HALT.status.schema):
        schema.model_rebuild()


def halt_of(part: "Part") -> Halt | None:
    status = part.listen(topics.SAFETY).latest
    return status and status.halt


def is_paused(part: "Part") -> bool:
    return (halt := halt_of(part)) is not None and halt.action == "pause"


def stopped_since(part: "Part", began_s: float) -> str:
    """Why work that began then must end, even if a new order has since ended the stop; or ''."""
    halt = halt_of(part)
    if halt and halt.action == "stop":
        return halt.refusal
    return "the robot was stopped" if halt and halt.stopped_s is not None and halt.stopped_s > began_s else ""


async def sit_out_pause(part: "Part", progress: Callable[[str], object]) -> None:
    """Return at once, or on `resume`. Raise if a stop, a latch or a new order ends the pause instead."""
    if not (is_paused(part) and (pause := halt_of(part))):
        return
    safety, began_s = part.listen(topics.SAFETY), part.now_s
    progress(f"paused by a {pause.origin}; `zenrig resume` goes on")
    await part.until(lambda: not is_paused(part) or (safety.latest and safety.latest.latch))
    if safety.latest and safety.latest.latch:
        raise GoalFailed(safety.latest.latch.refusal)
    if reason := stopped_since(part, pause.at_s):
        raise GoalInterrupted(reason)
    if (halt := halt_of(part)) and halt.action == "order" and halt.at_s >= began_s:
        raise GoalInterrupted("replaced by a newer goal")
    progress("going on")


async def give_order(
    part: "Part", origin: Origin, progress: Callable[[str], object], given_s: float | None = None
) -> None:
    """End the stop or pause for an order that was given after it, by default now.

    A person's stop refuses anyone else's order, and a person's pause keeps it waiting.
    """
    safety, given_s = part.listen(topics.SAFETY), part.now_s if given_s is None else given_s
    await part.until(lambda: safety.latest, STATUS_S)
    if not ((halt := halt_of(part)) and halt.holds):
        return
    if halt.yields_to(origin) and given_s >= halt.at_s:
        await part.call(topics.HALT, HaltRequest(action="order", origin=origin, given_s=given_s))
        await part.until(lambda: halt_of(part) != halt, STATUS_S)
    elif halt.action == "stop":
        await part.until(lambda: halt_of(part) != halt, OVERTAKING_S)
        if not (newer := halt_of(part)) or newer.holds or newer.at_s > given_s:
            raise GoalInterrupted(halt.refusal)
    await sit_out_pause(part, progress)


async def until_stopped(part: "Part", work: Callable[[], Awaitable[T]]) -> T:
    """The work's result. A stop cancels it wherever it is, also between two goals."""
    began_s = part.now_s

    async def boxed() -> tuple[T]:  # since None is a result too
        return (await work(),)

    if finished := await part.unless(boxed(), lambda: stopped_since(part, began_s)):
        return finished[0]
    raise GoalInterrupted(stopped_since(part, began_s))
