"""The skills of looking at the table."""

from ..messages import topics
from ..messages.message import Count, Text
from ..messages.perception import Observe, Observed, Thing
from ..vision.naming import find, prompt_for
from .registry import Operator, skill


@skill
async def observe(robot: Operator, prompt: Text = "") -> Observed:
    """Take new frames, and list the things on the table. Some detectors look for a prompt's words."""
    return await robot.call(topics.OBSERVE, Observe(prompt=prompt), robot.progress)


@skill
async def locate(robot: Operator, thing: Text | Count) -> Thing:
    """Take new frames, and give the one thing that words such as "red cube", or an id, mean."""
    return find((await observe(robot, prompt_for(thing))).things, thing)
