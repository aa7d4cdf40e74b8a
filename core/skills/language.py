"""The skill that takes words."""

from collections.abc import Callable
from typing import Annotated

from pydantic import Field

from ..agent.interruption import interruption
from ..errors import GoalFailed, GoalInterrupted
from ..messages import topics
from ..messages.agent import INTERRUPTED, Answer, Say
from ..messages.message import Text
from .halting import pause, stop
from .registry import Operator, skill


async def say(robot: Operator, text: str, progress: Callable[[str], object] | None = None) -> Answer:
    """The agent's answer, whatever its outcome. A stop or pause goes straight to the gate."""
    if word := interruption(text):
        await (stop if word == "stop" else pause)(robot)
        return Answer(outcome="done", text=INTERRUPTED[word])
    return await robot.call(topics.DO, Say(text=text, origin=robot.origin), progress or robot.progress)


@skill(needs=topics.DO, moves=False, for_models=False)
async def do(robot: Operator, text: Annotated[Text, Field(min_length=1)]) -> Answer:
    """Carry out an order given in plain words, or take a question, a hint or a standing rule."""
    answer = await say(robot, text)
    if not answer.ok:
        raise (GoalInterrupted if answer.outcome == "stopped" else GoalFailed)(answer.text)
    return answer
