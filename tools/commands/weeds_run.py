"""`zenrig weeds run`."""

from ...core.skills.registry import find_skill
from ..terminal import Json, StackName, report, require_positive
from .orders import perform


def run(*, length: float | None = None, name: StackName = None, json: Json = False) -> None:
    """Drive along the crop row and strike its weeds. Ctrl-C stops the robot.

    Args:
        length: How far, in metres. By default until the row ends.
    """
    require_positive("--length", length)
    done = perform(name, find_skill("weed_row").bind(length))
    summary = (
        f"Struck {done.struck} weeds in {done.driven_m:.1f} m. Left {done.spared} near a crop or out of "
        f"reach, {done.missed} missed, and {done.unsure} unsure plants."
    )
    report(json, {"success": True, **done.model_dump()}, summary)
