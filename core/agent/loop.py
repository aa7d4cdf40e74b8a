"""The model's tier: one proposed call a step, until the task ends."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..errors import GoalFailed, GoalInterrupted
from .aids import Aid
from .prompt import INSTRUCTIONS, WITHOUT_ROBOT, Part, describe, is_lasting, narrate
from .replies import Unusable
from .situation import Call
from .task import Exhausted, Refused, Task, clip
from .tools import ENDINGS, Ending, Tool

MAX_TRIES = 2  # of the same failing call
MAX_WASTED = 3  # replies in a row that could not even be tried
TIDYING = ("home", "open", "stow")  # their success makes up for no failed motion


@dataclass
class Evidence:
    """What really happened, to hold against the model's claim of success."""

    calls: list[Call] = field(default_factory=list)  # those that succeeded
    failures: Counter[str] = field(default_factory=Counter)
    acted: bool = False
    unmended: str = ""  # the failure that no later action made up for
    motion_failed: bool = False

    def succeeded(self, call: Call, tool: Tool) -> None:
        self.calls.append(call)
        self.acted |= not tool.reads and call.skill != "wait"
        mends = tool.moves if self.motion_failed else not tool.reads
        if mends and (call.skill not in TIDYING or self.unmended.startswith(f"{call.skill}:")):
            self.unmended, self.motion_failed = "", False

    def failed(self, call: Call, tool: Tool | None, reason: str) -> None:
        self.failures[str(call)] += 1
        if tool is None or not tool.reads:
            self.unmended = f"{call.skill}: {reason}"
            self.motion_failed |= bool(tool and tool.moves)

    def judge(self, claim: Ending) -> Ending:
        if claim.outcome == "done" and self.unmended:
            return Ending("failed", f"Not done, whatever the model says. {self.unmended}")
        if claim.outcome == "done" and not self.acted:
            return Ending("failed", f"The robot did nothing. The model said: {claim.text}")
        return claim


def tools_of(skills: Mapping[str, Tool], aids: Sequence[Aid] = ()) -> dict[str, Tool]:
    """All that a model may call, before the briefing rewords it."""
    tools = {name: tool for name, tool in skills.items() if tool.for_models}
    for aid in aids:
        tools = aid.tools(tools)
    return tools | ENDINGS


def model_tools(task: Task) -> dict[str, Tool]:
    tools = task.spec.briefing.worded(tools_of(task.body.skills(), task.body.aids()))
    return {name: tool for name, tool in tools.items() if tool.reads or not task.beside}


async def think(task: Task, earlier: Sequence[str], evidence: Evidence) -> Ending:
    """An interrupted skill, a spent budget or a failed endpoint raises, and never goes back to the model."""
    spec, skills, wasted = task.spec, task.body.skills(), 0
    tools = model_tools(task)
    briefing, talks = spec.briefing, task.beside or not task.embodied  # its words are all that it gives
    instructions = briefing.instructions(INSTRUCTIONS if task.embodied else WITHOUT_ROBOT)
    task.deadline_s = task.body.now_s + spec.max_task_s
    task.note(tier="model", model=f"{(spec.model or '').partition(':')[0]}:{spec.model_name}")
    while wasted < MAX_WASTED:
        await task.gate()
        parts, hints = await _parts(task, earlier), task.hints
        if task.body.skills() is not skills:  # toolboxes open and close between steps
            skills, tools = task.body.skills(), model_tools(task)
        shown = [replace(tool, name=briefing.shown(name)) for name, tool in tools.items()]
        try:
            proposal = await task.consult(parts, shown, instructions)
        except Unusable as fault:
            if talks and task.reply.text and not task.reply.calls:
                return Ending("answered", task.reply.text)
            task.record("model", None, task.reply.text)
            task.settle("refused", str(fault))
            wasted += 1
            continue
        if task.hints is not hints:  # the reply was made without it
            continue
        name = briefing.meant(proposal.name)
        call, tool = Call(clip(name, 64), proposal.arguments), tools.get(name)
        if not (task.embodied or tool or task.reply.calls or proposal.arguments):
            return Ending("answered", task.reply.text)  # JSON that only happens to have a `name`
        if evidence.failures[str(call)] >= MAX_TRIES:
            raise Exhausted(f"The model repeats a call that fails. {evidence.unmended or clip(str(call))}")
        try:
            result = await task.perform(call, tools, "model", proposal.reason)
        except GoalInterrupted:
            raise
        except GoalFailed as failure:
            evidence.failed(call, tool, str(failure))
            wasted = wasted + 1 if isinstance(failure, Refused) else 0
            continue
        if isinstance(result, Ending):
            answered = talks and result.outcome == "done"
            return Ending("answered", result.text) if answered else evidence.judge(result)
        evidence.succeeded(call, tools[call.skill])
        task.repeatable &= call.skill in task.body.skills()
        wasted = 0
    last = task.trace.decisions[-1].result
    raise Exhausted(f"The model gave {MAX_WASTED} replies in a row that can't be used. The last: {last}")


async def _parts(task: Task, earlier: Sequence[str]) -> list[Part]:
    extra = [part for aid in task.body.aids() for part in await aid.parts(task.situation())]
    task.repeatable &= not task.spec.sees or all(map(is_lasting, extra))
    situation = task.situation() if task.beside else replace(task.situation(), doing="")
    story = narrate(task.text, earlier, task.hints, task.steps, question=task.beside)
    return [part for part in (describe(situation), *extra, story) if part != ""]
