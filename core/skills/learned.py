"""A learned skill as its callers see it. The rehearser node has the program."""

from ..errors import GoalFailed, GoalUnanswered
from ..learned.store import where_to_install
from ..messages import topics
from ..messages.learned import Card, Perform, Performed
from .registry import Operator, Skill

_DOC = """{sentence}. Learned: it succeeded on {rate}.

It is first rehearsed in simulation on what the robot perceives, and refused if that fails.

Parameters
----------
rehearse_only
    Only find out whether it would work. Nothing moves.
"""


def learned_skill(card: Card) -> Skill:
    async def perform(robot: Operator, rehearse_only: bool = False) -> Performed:
        request = Perform(name=card.name, rehearse_only=rehearse_only, origin=robot.origin)
        try:
            return await robot.call(topics.PERFORM, request, robot.progress)
        except GoalUnanswered:
            advice = where_to_install(card.name, robot.robot)
            raise GoalFailed(f"the rehearser, which runs {card.name}, does not answer{advice}") from None

    sentence = " ".join(card.sentence.split()).rstrip(".")
    perform.__doc__ = _DOC.format(sentence=sentence[:1].upper() + sentence[1:], rate=card.rate)
    perform.__name__, perform.__module__ = card.name, "learned"
    return Skill(perform, needs=(topics.PERFORM,))
