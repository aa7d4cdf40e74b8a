"""The skills of looking at the table."""

from ..messages import topics
from ..messages.message import Count, Text
from ..messages.perception import Observe, Observed, Thing
from ..vision.naming import find, prompt_for
from .registry import Operator, skill


@skill(needs=topics.OBSERVE, moves=False)
async def observe(robot: Operator, prompt: Text = "") -> Observed:
    """Look at the table, and list its things: id, colour, kind, and place in metres from the arm's base.

    Parameters
    ----------
    prompt
        What to look for. Only some detectors use it.
    """
    return await robot.call(topics.OBSERVE, Observe(prompt=prompt), robot.progress)


@skill(needs=topics.OBSERVE, moves=False)
async def locate(robot: Operator, thing: Text | Count) -> Thing:
    """Look at the table, and give one thing's id, size and place in metres from the arm's base.

    Parameters
    ----------
    thing
        Words such as "red cube", or an id.
    """
    return find((await observe(robot, prompt_for(thing))).things, thing)
