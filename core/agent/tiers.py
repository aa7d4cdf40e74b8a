"""An order in its turn: the grammar, then a habit, then the model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..errors import GoalFailed, GoalInterrupted
from ..messages.agent import Tier
from . import grammar
from .loop import Evidence, think
from .lore import Lore
from .situation import Ask, Call, Look, Plan, Refuse, Reply, Situation
from .task import Refused, Task
from .tools import Ending


async def carry_out(task: Task, lore: Lore) -> Ending:
    """The words are read again here, since what is held or seen may have changed in the queue."""
    situation = replace(task.situation(), doing="")
    if isinstance(meaning := grammar.understand(task.text, situation), Look):
        seen = await task.perform(Call("observe", {"prompt": meaning.prompt}), task.body.skills(), "grammar")
        situation = replace(task.situation(), doing="", things=seen.things, looked=True)
        meaning = grammar.understand(task.text, situation)
    match meaning:
        case Plan(calls):
            return await _follow(task, calls, "grammar", Evidence())
        case Ask(text):
            return Ending("asked", text)
        case Reply(text):
            return Ending("answered", text)
        case Refuse(text):
            return Ending("refused", text)
        case None:
            return await _improvise(task, lore, situation)
    return Ending("refused", grammar.not_understood(situation))


async def _improvise(task: Task, lore: Lore, situation: Situation) -> Ending:
    evidence, follows_up = Evidence(), lore.asked_back(task.body.now_s)
    if not follows_up and (calls := lore.habits.find(task.text, situation)):
        try:
            return await _follow(task, calls, "habit", evidence)
        except GoalInterrupted:
            raise
        except GoalFailed as failure:
            if isinstance(failure, Refused):  # by a rule, which says nothing against the habit
                raise
            await lore.keep_habits(lore.habits.without(task.text))
            if not task.spec.model:
                raise
    if not task.spec.model:
        return Ending("refused", grammar.not_understood(situation))
    ending = await think(task, lore.earlier(task.body.now_s), evidence)
    if ending.outcome == "done":
        clean = task.repeatable and not (evidence.failures or task.hints or follows_up)
        await lore.keep_habits(lore.habits.learn(task.text, evidence.calls, situation, clean=clean))
    return ending


async def _follow(task: Task, calls: Sequence[Call], tier: Tier, evidence: Evidence) -> Ending:
    skills = task.body.skills()
    result: Any = None
    for call in calls:
        try:
            result = await task.perform(call, skills, tier)
        except GoalFailed as failure:
            evidence.failed(call, skills.get(call.skill), str(failure))
            raise
        evidence.succeeded(call, skills[call.skill])
    if calls and calls[-1].skill in ("observe", "locate"):
        things = result.things if calls[-1].skill == "observe" else (result,)
        seen = grammar.understand("what do you see", replace(task.situation(), things=things, looked=True))
        if isinstance(seen, Reply):
            return Ending("done", seen.text)
    summary = getattr(result, "summary", None)
    return Ending("done", str(summary()) if callable(summary) else "Done.")
