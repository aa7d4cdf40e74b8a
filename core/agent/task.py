"""One utterance while it is handled: its trace, its budgets, and the checks before every call."""

import json
import math
from collections import deque
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Protocol, TypeVar

from ..errors import ConfigError, GoalFailed, unknown_name
from ..messages.agent import MAX_DECISIONS, MAX_NOTE, MAX_PICTURES, Decision, Outcome, Tier, Trace
from ..messages.message import Origin, Record
from ..messages.motion import HaltAction
from .aids import Aid
from .prompt import INSTRUCTIONS, Part, Prompt
from .replies import Completion, Proposal, propose
from .requests import billed_tokens, retry_wait_s
from .rules import forbidden
from .settings import AgentSpec
from .situation import Call, Situation
from .tools import ENDINGS, Ending, Tool

MAX_ANSWER, MAX_RESULT = 2000, 4000
RECENT_STEPS = 12
SAYING = "saying: "  # begins the progress that is a draft of the answer

Saved = TypeVar("Saved", bound=Record)


class Body(Protocol):
    """What the agent needs of its node."""

    @property
    def name(self) -> str: ...
    @property
    def now_s(self) -> float: ...
    def warn(self, text: str) -> None: ...
    def spawn(self, sequence: Coroutine[Any, Any, Any]) -> Any: ...
    async def sleep(self, duration_s: float) -> None: ...
    async def until(self, condition: Callable[[], object], timeout_s: float = ...) -> bool: ...
    async def recall(self, name: str, schema: type[Saved], *, durable: bool) -> Saved | None: ...
    async def keep(self, name: str, value: Record) -> None: ...
    async def wake(self) -> None: ...
    def sense(self) -> Situation: ...
    def skills(self) -> dict[str, Tool]: ...
    def in_words(self, result: Any) -> str: ...
    def aids(self) -> Sequence[Aid]: ...
    async def interrupt(self, action: HaltAction, origin: Origin) -> None: ...
    async def claim(self, task: "Task") -> None:
        """End the stop or pause that came before the task, if its speaker may."""

    async def complete(self, prompt: Prompt, words: Callable[[str], object]) -> Completion:
        """`words` gets what the model has said so far, each time in place of the last."""
        ...

    def show(self, trace: Trace) -> None: ...
    def show_rules(self, rules: tuple[str, ...]) -> None: ...


class Exhausted(Exception):
    """The task can't go on. It is no GoalFailed, so that it never goes back to the model."""


class Refused(GoalFailed):
    """A call was not even tried."""


class Task:
    def __init__(
        self,
        trace: Trace,
        origin: Origin,
        progress: Callable[[str], object],
        body: Body,
        spec: AgentSpec,
        situation: Callable[[], Situation],
        changed: Callable[["Task"], object],
    ) -> None:
        self.trace, self.body, self.spec, self.situation = trace, body, spec, situation
        self.origin: Origin = origin
        self.progress = progress
        self.saying: Callable[[str], object] | None = None  # takes the drafts that else go to `progress`
        self.hints: list[str] = []  # replaced, never changed in place
        self.steps: deque[str] = deque(maxlen=RECENT_STEPS)  # and their results, for the model
        self.held = False  # by a pause
        self.repeatable = True  # its calls may become a habit
        self.beside = False  # it moves nothing, so no stop or pause concerns it
        self.embodied = True  # False: the agent has no robot
        self.call: Call | None = None  # under way
        self.moved = False
        self.reply = Completion()  # the model's last
        self.deadline_s = math.inf  # a model's task has one
        self.began_s = body.now_s
        self._changed, self._replies = changed, 0
        self._manner = {"tools_in_text": False, "tools_field": True}

    @property
    def text(self) -> str:
        return self.trace.text

    @property
    def ended(self) -> bool:
        return self.trace.state not in ("running", "paused")

    @property
    def outcome(self) -> Outcome:
        state = self.trace.state
        return "stopped" if state == "running" or state == "paused" else state

    async def supervise(self) -> None:
        """Wait for the end, and bring it about when the time is up. A pause moves the deadline."""
        body = self.body
        while not self.ended:
            held, deadline_s, since_s = self.held, self.deadline_s, body.now_s

            def changed(held: bool = held, deadline_s: float = deadline_s) -> bool:
                return self.ended or (self.held, self.deadline_s) != (held, deadline_s)

            if not await body.until(changed, math.inf if held else deadline_s - since_s):
                self.end("failed", f"The task used its budget of {self.spec.max_task_s:g} s.")
            elif held:
                self.deadline_s += body.now_s - since_s

    def hold(self, held: bool) -> None:
        if held != self.held:
            self.held = held
            self.note(state="paused" if held else "running")
            self.progress("paused" if held else "going on")

    def _draft(self, words: str) -> None:
        self.progress(clip(SAYING + words, MAX_ANSWER))

    def note(self, **changes: Any) -> None:
        if not self.ended:
            self.trace = self.trace.model_copy(update=changes | {"duration_s": self._age_s})
            self._changed(self)

    def end(self, outcome: Outcome, text: str) -> None:
        """Only the first ending counts."""
        cut = {"state": "failed", "result": clip(text)}
        decisions = (
            one.model_copy(update=cut) if one.state == "running" else one for one in self.trace.decisions
        )
        self.note(state=outcome, answer=clip(text, MAX_ANSWER), decisions=tuple(decisions))

    def record(self, tier: Tier, call: Call | None, reason: str = "") -> None:
        """Begin a decision, which `settle` ends. With no call, it is about a model's reply."""
        new = Decision(
            at_s=self._age_s,
            tier=tier,
            skill=clip(call.skill, 64) if call else "",
            arguments=clip(json.dumps(call.arguments, ensure_ascii=False)) if call else "",
            reason=clip(reason, 200),
        )
        decisions, earlier = (*self.trace.decisions, new), self.trace.earlier_decisions
        earlier += len(decisions) > MAX_DECISIONS
        self.note(tier=tier, decisions=decisions[-MAX_DECISIONS:], earlier_decisions=earlier)

    def settle(self, state: str, result: str, *, for_model: bool = True) -> None:
        """End the newest decision that is open. The model gets more of the result than the trace keeps."""
        decisions = list(self.trace.decisions)
        if running := [index for index, one in enumerate(decisions) if one.state == "running"]:
            one = decisions[running[-1]]
            decisions[running[-1]] = one.model_copy(update={"state": state, "result": clip(result)})
            self.note(decisions=tuple(decisions))
            if for_model:
                what = f"{self.spec.briefing.shown(one.skill)} {one.arguments}" if one.skill else "your reply"
                self.steps.append(f"{what} -> {state}: {clip(result, MAX_RESULT)}")

    async def gate(self) -> None:
        """Wait out a pause. A task that has ended never gets past here."""
        await self.body.until(lambda: not self.ended and (self.beside or not self.held))

    async def add_pictures(self, when: Literal["before", "after"]) -> None:
        """A stop is answered at once, so they may come after the ending."""
        if pictures := [one for aid in self.body.aids() for one in await aid.pictures()]:
            self.trace = self.trace.model_copy(update={when: tuple(pictures[:MAX_PICTURES])})
            self._changed(self)

    async def perform(self, call: Call, tools: Mapping[str, Tool], tier: Tier, reason: str = "") -> Any:
        """The one way in which any tier runs a call. It raises GoalFailed, with the decision recorded."""
        tool = tools.get(call.skill)
        await self.gate()
        try:
            if tool is None:
                names = map(self.spec.briefing.shown, tools)
                raise ConfigError(unknown_name("tool", clip(call.skill, 64), names))
            if not tool.for_models and (tier != "grammar" or self.origin == "model"):
                raise ConfigError(f"a model may not use {tool.name}")
            run = tool.bind(dict(call.arguments))
            if broken := forbidden(call, self.situation()):
                raise ConfigError(broken)
        except ConfigError as error:
            self.record(tier, call, reason)
            self.settle("refused", str(error))
            raise Refused(str(error)) from None
        if tool.moves and not self.moved:
            await self.body.claim(self)
            await self.gate()
            self.body.spawn(self.add_pictures("before"))
        self.record(tier, call, reason)
        if call.skill not in ENDINGS:
            self.progress(clip(str(call), 200))
        self.call, self.moved = call, self.moved or tool.moves
        try:
            result = await run(self)
        except GoalFailed as failure:
            self.settle("failed", str(failure))
            raise
        finally:
            self.call = None
        self.settle("done", "" if isinstance(result, Ending) else self.body.in_words(result))
        return result

    async def consult(
        self,
        parts: Sequence[Part],
        tools: Sequence[Tool] | Mapping[str, Tool],
        instructions: str = INSTRUCTIONS,
    ) -> Proposal:
        """Ask the model for one call. It raises Unusable for a bad reply, and Exhausted for none."""
        prompt = Prompt(parts, list(tools.values() if isinstance(tools, Mapping) else tools), instructions)
        self.progress("asking the model")
        self.reply = await self._insist(prompt)
        await self.gate()
        self._replies += 1
        if not self.reply.calls:
            self._manner["tools_in_text"] = True
        return propose(self.reply)

    async def _insist(self, prompt: Prompt) -> Completion:
        attempts = 0
        while True:
            attempts += 1
            await self.gate()
            asked, began_s = replace(prompt, **self._manner), self.body.now_s
            self._check_budgets(asked.tokens)
            reply = await self.body.complete(asked, self.saying or self._draft)
            self._charge(asked, reply, self.body.now_s - began_s)
            if not reply.error:
                return reply
            self.record("model", None)
            self.settle("failed", reply.error, for_model=False)
            if reply.remedy == "no_tools" and asked.tools_field:
                self._manner = {"tools_in_text": True, "tools_field": False}
            elif (wait_s := retry_wait_s(reply, attempts)) is None:
                raise Exhausted(f"The model failed: {reply.error}")
            elif self.body.now_s + wait_s >= self.deadline_s:
                raise Exhausted(f"The model failed, and there is no time to wait {wait_s:g} s: {reply.error}")
            else:
                await self.body.sleep(wait_s)

    def _check_budgets(self, next_tokens: int) -> None:
        """Before a request, with its longest reply counted, so that a budget is not overrun."""
        spec, trace = self.spec, self.trace
        tokens_in, tokens_out = trace.tokens_in + next_tokens, trace.tokens_out + spec.reply_tokens
        if self._replies >= spec.max_steps:
            raise Exhausted(f"The task used its budget of {spec.max_steps} steps.")
        if tokens_in + tokens_out > spec.max_tokens:
            raise Exhausted(f"The task would exceed its budget of {spec.max_tokens} tokens.")
        if (spec.cost_usd(tokens_in, tokens_out) or 0.0) > spec.max_cost_usd:
            raise Exhausted(f"The task would exceed its budget of ${spec.max_cost_usd:g}.")

    def _charge(self, prompt: Prompt, reply: Completion, waited_s: float) -> None:
        used, trace = billed_tokens(prompt, reply), self.trace
        tokens_in, tokens_out = trace.tokens_in + used[0], trace.tokens_out + used[1]
        cost_usd, model_s = self.spec.cost_usd(tokens_in, tokens_out), round(trace.model_s + waited_s, 3)
        self.note(tokens_in=tokens_in, tokens_out=tokens_out, cost_usd=cost_usd, model_s=model_s)

    @property
    def _age_s(self) -> float:
        return round(max(0.0, self.body.now_s - self.began_s), 3)


def clip(text: str, limit_bytes: int = MAX_NOTE) -> str:
    """Without control characters, which JSON would make six times as long and a terminal would obey."""
    plain = "".join(c if c.isprintable() or c == "\n" else " " for c in text[: limit_bytes + 1]).encode()
    return (
        plain.decode()
        if len(plain) <= limit_bytes
        else plain[: limit_bytes - 3].decode(errors="ignore") + "…"
    )
