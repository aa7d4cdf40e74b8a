"""Every utterance's way in. Orders wait their turn; questions, hints and rules go beside the motion."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..errors import GoalFailed, GoalInterrupted
from ..messages.agent import GOOD, INTERRUPTED, Answer, Say, Trace
from ..messages.motion import SafetyStatus
from . import grammar
from .loop import Evidence, think
from .lore import Lore
from .rules import forbidden
from .settings import AgentSpec
from .situation import Ask, Call, Forget, Hint, Interrupt, Question, Refuse, Reply, Rule, Situation
from .task import Body, Exhausted, Refused, Task
from .tiers import carry_out
from .tools import Ending

MAX_ORDERS, MAX_QUESTIONS, MAX_HINTS = 16, 4, 8
RELEASE_S = 1.5  # for the last command, a person's or a task's, to expire
NOT_PAUSED = "Nothing is paused, and a stopped task does not come back. I am ready for an order."
REPLACED = "replaced by a newer order"


class Dispatcher:
    def __init__(self, body: Body, spec: AgentSpec) -> None:
        self._body, self._spec, self._lore = body, spec, Lore(body)
        self._tasks: list[Task] = []
        self._orders: list[Task] = []  # the first has the turn
        self._steering: Task | None = None  # the first, once no person has the controls
        self._status = SafetyStatus(linear_mps=0, angular_rps=0)
        self._count, self._let_go_s = 0, float("-inf")
        self._shown: Task | None = None

    async def start(self) -> None:
        try:
            await self._lore.load()
        except Exhausted as error:
            self._body.warn(str(error))

    async def hear(self, say: Say, progress: Callable[[str], object], call: Call | None = None) -> Answer:
        """Cancelling this cancels the task. With a model's `call`, the words are only its title."""
        self._count += 1
        trace = Trace(task=self._count, text=say.text)
        task = Task(trace, say.origin, progress, self._body, self._spec, self._situation, self._show)
        self._tasks.append(task)
        work = self._body.spawn(self._work(task, call))
        try:
            await task.supervise()
        except BaseException as cancellation:
            if not isinstance(cancellation, GeneratorExit):  # the node is gone, and so is the work
                self._retire(task, work)
            raise
        self._retire(task, work)
        return Answer(
            outcome=task.outcome,
            text=task.trace.answer,
            trace=task.trace.model_copy(update={"before": (), "after": ()}),
        )

    async def prepare(self) -> Situation:
        """Bring the senses and the rules up to date."""
        await self._body.wake()
        await self._lore.load()
        return self._situation()

    def heed(self, status: SafetyStatus) -> None:
        """What the safety gate says outranks every task."""
        was, self._status, halt = self._status, status, status.halt
        if status.latch and not was.latch:
            self.end_all(status.latch.refusal)
        if status.commanded_by == "person":
            self.yield_to_person()
        if halt is None or halt == was.halt:
            return
        if halt.stopped_s is not None and halt.stopped_s != (was.halt and was.halt.stopped_s):
            self.end_all("the robot was stopped", halt.stopped_s)
        if halt.action == "order" and was.halt and was.halt.action == "pause":
            self.end_all(REPLACED, held_only=True)
        for task in self._tasks:
            task.hold(halt.action == "pause" and task.began_s <= halt.at_s and not task.beside)

    def yield_to_person(self) -> None:
        if self._steering:
            self.end_all("a person took over")

    def end_all(self, reason: str, heard_by_s: float = float("inf"), *, held_only: bool = False) -> None:
        self._lore.hush()
        for task in self._tasks:
            if not task.beside and task.began_s <= heard_by_s and (task.held or not held_only):
                task.end("stopped", reason)

    def tell(self, text: str) -> None:
        """Pass on the progress of the running skill."""
        if self._steering:
            self._steering.progress(text)

    async def _work(self, task: Task, call: Call | None) -> None:
        try:
            await self.prepare()
            ending = await (self._enact(task, call) if call else self._handle(task))
        except GoalInterrupted as interruption:
            ending = Ending("stopped", str(interruption))
            if task is self._steering:
                self.end_all(ending.text)
        except (GoalFailed, Exhausted) as failure:
            untried = isinstance(failure, Refused) and not task.moved
            ending = Ending("refused" if untried else "failed", str(failure))
        if task.moved and not task.ended:
            await task.add_pictures("after")
        task.end(*ending)

    async def _enact(self, task: Task, call: Call) -> Ending:
        skills = self._body.skills()
        task.beside = call.skill not in skills or not skills[call.skill].moves
        if not task.beside:
            await self._take_turn(task)
        return Ending("done", self._body.in_words(await task.perform(call, skills, "model")))

    async def _handle(self, task: Task) -> Ending:
        lore, situation = self._lore, self._situation()
        meaning = grammar.understand(task.text, situation)
        task.beside = isinstance(meaning, Interrupt | Reply | Question | Hint | Rule | Forget)
        match meaning:
            case Forget() | Interrupt("resume") if task.origin == "model":
                return Ending("refused", "A model may not lift a rule or a pause.")
            case Interrupt(skill):
                paused = (halt := self._status.halt) and halt.action == "pause"
                await self._body.interrupt(skill, task.origin)
                return Ending("done", NOT_PAUSED if skill == "resume" and not paused else INTERRUPTED[skill])
            case Reply(text):
                return Ending("answered", text)
            case Ask(text):
                return Ending("asked", text)
            case Refuse(text):
                return Ending("refused", text)
            case Question():
                return await self._answer(task)
            case Hint(text):
                return self._pass_on(text)
            case Rule(text, reply):
                await self._add_rule(text)
                return Ending("noted", reply)
            case Forget(reply, rules, habits):
                await lore.keep_rules(tuple(rule for rule in lore.rules if rule not in rules))
                await lore.keep_habits(lore.habits.without(*habits))
                return Ending("noted", reply)
            case None if not (self._spec.model or lore.habits.find(task.text, situation)):
                return Ending("refused", grammar.not_understood(situation))
        await self._take_turn(task)
        return await carry_out(task, lore)

    async def _take_turn(self, task: Task) -> None:
        if latch := self._status.latch:
            raise Refused(latch.refusal)
        paused = any(order.held for order in self._orders) and not task.held
        if paused and (halt := self._status.halt) and halt.yields_to(task.origin):
            self.end_all(REPLACED, held_only=True)
        if sum(not order.ended for order in self._orders) >= MAX_ORDERS:
            raise Refused(f"{MAX_ORDERS} orders are already waiting, which is the limit.")
        self._orders.append(task)
        if self._orders[0] is not task:
            task.progress(f"waiting for its turn, after {self._orders[-2].text!r:.100}")
        await self._body.until(lambda: self._orders[0] is task and not task.ended)
        if not await self._body.until(lambda: self._status.commanded_by != "person", RELEASE_S):
            self.end_all("a person is at the controls")
        if not task.ended:
            self._steering = task
            task.note()
        await task.gate()

    async def _answer(self, task: Task) -> Ending:
        if not self._spec.model:
            return Ending("refused", "I can't answer that without a model; see `zenrig up --model`.")
        if sum(other.beside for other in self._tasks) > MAX_QUESTIONS:
            return Ending("refused", "The model is still busy with earlier questions.")
        return await think(task, self._lore.earlier(self._body.now_s), Evidence())

    def _pass_on(self, hint: str) -> Ending:
        running = self._orders[0] if self._orders else None
        if running is None:
            return Ending("refused", "No task is running that could use that hint.")
        running.hints = [*running.hints[1 - MAX_HINTS :], hint]
        if running.trace.tier == "model":
            return Ending("noted", "Noted, for the next step.")
        return Ending("noted", "Noted, but this task follows a fixed plan. Say stop to end it.")

    async def _add_rule(self, text: str) -> None:
        """A call that is under way is held to the new rule too."""
        rules, running = tuple(dict.fromkeys((*self._lore.rules, text))), self._steering
        situation = replace(self._situation(), rules=rules)
        if running and running.call and (broken := forbidden(running.call, situation)):
            running.end("stopped", broken)
        await self._lore.keep_rules(rules)

    def _situation(self) -> Situation:
        lore, doing = self._lore, next((order.text for order in self._orders if not order.ended), "")
        sensed, now_s = self._body.sense(), self._body.now_s
        return replace(
            sensed,
            doing=doing,
            moving=sensed.moving and now_s > self._let_go_s + RELEASE_S,
            awaits_answer=lore.model_asked(now_s),
            last_failure=lore.last_failure,
            rules=lore.rules,
            habits=lore.habits.requests,
        )

    def _show(self, task: Task) -> None:
        """The topic has the running or last task. Talk beside it takes its place only if a model spoke."""
        worth = task.trace.tier == "model" if task.beside else task.ended and not self._orders
        if task is self._steering or (worth and not self._steering):
            self._shown = task
        if task is self._shown:
            self._body.show(task.trace)

    def _retire(self, task: Task, work: Any) -> None:
        task.end("stopped", "cancelled")
        work.cancel()
        self._tasks.remove(task)
        if task in self._orders:
            self._orders.remove(task)
        if task is self._steering:
            self._steering, self._let_go_s = None, self._body.now_s
            self._lore.last_failure = "" if task.outcome in (*GOOD, "asked") else task.trace.answer
        if task.outcome != "stopped" and not task.beside:
            self._lore.heard(task.trace, self._body.now_s)
        if task.outcome == "stopped" and task.moved:
            self._body.spawn(task.add_pictures("after"))
