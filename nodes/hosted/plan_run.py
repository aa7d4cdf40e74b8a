"""Carrying out one plan. A step is on the disk as running before it begins, and as ended before the next."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from ...core.agent.task import clip
from ...core.agent.wording import listing
from ...core.errors import GoalFailed
from ...core.messages import topics
from ...core.messages.conversation import End, Event, File, Progress
from ...core.plans.plan import GO, Plan, State, legs, linked
from ...core.plans.plan import Progress as StepProgress
from ...core.vision.naming import name_of
from ...hal.plan_book import PlanBook
from .places import whole_site
from .robot import RobotLink

if TYPE_CHECKING:
    from .node import HostedAgent

BOOT_S = 60.0  # for a robot that starts beside its host
SLEPT_S = 60.0  # the calendar may part from the time that was lived through by this much
SLEPT = "The computer slept, or its clock was set."
MAX_RESULTS = 40_000  # bytes, which a plan's steps share
HELD_UP = ("waiting for its turn", "paused")  # how the robot's progress begins while an order is kept waiting


class PlanRun:
    def __init__(self, agent: "HostedAgent", book: PlanBook, plan: Plan, halted: Callable[[], str]) -> None:
        self._agent, self._book, self._plan, self._halted = agent, book, plan, halted
        self._late_s = plan.late_s or math.inf
        self._slept, self._calendar_lead_s = False, 0.0
        self._held_s = math.inf  # since when the step has been kept waiting
        self._tags, self._things = agent.listen(topics.TAGS), agent.listen(topics.THINGS)

    async def carry_out(self) -> Plan:
        agent = self._agent
        self._calendar_lead_s = (began_s := await agent.calendar_s()) - agent.now_s
        watching = agent.spawn(self._watch_calendar())
        try:
            return await self._run(began_s)
        finally:
            watching.cancel()

    async def _watch_calendar(self) -> None:
        while not await self._has_slept():
            await self._agent.sleep(1.0)

    async def _has_slept(self) -> bool:
        self._slept |= (
            abs(await self._agent.calendar_s() - self._agent.now_s - self._calendar_lead_s) > SLEPT_S
        )
        return self._slept

    async def _run(self, began_s: float) -> Plan:
        agent = self._agent
        if agent.settings.robot:
            spare_s = self._plan.due_s + self._late_s - began_s
            await agent.until(lambda: agent.robot_is_up or self._halted(), min(BOOT_S, spare_s))
        await self._spread()
        while (index := self._plan.next_step()) is not None:
            if await self._has_slept():
                return await self._cut_short("interrupted", SLEPT)
            await self._keep(self._plan.with_step(index, state="running"))
            end = await self._say(self._plan.steps[index].step.do)
            if end is None or end.outcome == "stopped":
                return await self._end_early(end)
            result, files = (
                self._clipped(end.text) * (end.text != "Done."),
                tuple(one.name for one in end.files),
            )
            state = "done" if end.ok else "failed"
            await self._keep(self._plan.with_step(index, state=state, result=result, files=files))
            if end.ok:
                await self._look(index)
        return await self._keep(self._plan.finished())

    async def _spread(self) -> None:
        """A patrol of the whole site goes to the rooms and places that the robot knows today."""
        if not (self._plan.direct and len(self._plan.steps) == 1):
            return
        step = self._plan.steps[0].step
        if places := await whole_site(self._agent, step.do.removeprefix(GO)):
            steps = tuple(StepProgress(step=one) for one in linked(legs(places, step.ask)))
            await self._keep(self._plan.model_copy(update={"steps": steps}))

    async def _say(self, text: str, picture: File | None = None) -> End | None:
        """None: it was stopped, or kept waiting for too long."""
        self._held_s = math.inf
        if self._halted():
            return None
        work = self._order(text) if self._plan.direct and not picture else self._turn(text, picture)
        return await self._agent.unless(work, lambda: self._halted() or self._overdue or self._slept)

    async def _order(self, text: str) -> End:
        answer = await self._agent.faculty(RobotLink).order(text, self._follow)
        return End(outcome=answer.outcome, text=answer.text)

    async def _turn(self, text: str, picture: File | None) -> End:
        def emit(event: Event) -> None:
            if isinstance(event, Progress):
                self._follow(event.text)

        plan = self._plan
        by, thread = ("schedule", f"schedule: {plan.name}") if plan.scheduled else ("plan", plan.thread)
        files, within = ([picture], ()) if picture else ((), None)  # what a picture shows can use no tool
        return await self._agent.handle(
            text, thread=thread, by=by, emit=emit, attachments=files, within=within
        )

    def _follow(self, progress: str) -> None:
        self._held_s = min(self._held_s, self._agent.now_s) if progress.startswith(HELD_UP) else math.inf

    @property
    def _overdue(self) -> bool:
        return self._agent.now_s - self._held_s > self._late_s

    async def _end_early(self, end: End | None) -> Plan:
        if why := self._halted() or (end and clip(end.text)):
            return await self._cut_short("stopped", why)
        if self._slept:
            return await self._cut_short("interrupted", SLEPT)
        untouched = all(one.state in ("waiting", "running") for one in self._plan.steps)
        why = f"The robot was busy or paused for more than {self._late_s / 60:g} min."
        return await self._cut_short("missed" if untouched else "interrupted", why)

    async def _look(self, index: int) -> None:
        if not ((step := self._plan.steps[index].step).photo or step.ask):
            return
        try:
            jpeg = await self._agent.faculty(RobotLink).jpeg()
            in_view = self._in_view()
            picture = await self._agent.save_file(f"plan{self._plan.number}-{index + 1}.jpg", jpeg)
        except GoalFailed as failure:
            await self._keep(self._plan.with_step(index, seen=f"No picture: {clip(str(failure))}."))
            return
        seen = f"{in_view}Picture: {picture.name}."
        await self._keep(self._plan.with_step(index, seen=seen, picture=picture.name))
        if step.ask and (end := await self._say(step.ask, picture)):
            answer = self._clipped(end.text if end.ok else f"No answer: {end.text}")
            await self._keep(self._plan.with_step(index, seen=f"{seen} {step.ask} {answer}"))

    def _clipped(self, text: str) -> str:
        return clip(text, MAX_RESULTS // len(self._plan.steps))

    def _in_view(self) -> str:
        tags, things = self._tags.fresh, self._things.fresh
        names = [f"tag {tag.id}" for tag in (tags.tags if tags else ())]
        names += [f"the {name_of(one)}" for one in (things.things if things else ()) if one.state == "seen"]
        return f"I saw {listing(names)}. " if names else ""

    async def _cut_short(self, state: State, why: str) -> Plan:
        return await self._keep(self._plan.cut_short(state, why))

    async def _keep(self, plan: Plan) -> Plan:
        self._plan = await self._agent.off_loop(lambda: self._book.save(plan), Plan)
        return self._plan
