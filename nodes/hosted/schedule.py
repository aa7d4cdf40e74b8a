"""Watches the calendar and `events.yaml`, and gives a model the tools to edit that."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any

from ...core.agent.prompt import Part
from ...core.agent.toolbox import Toolbox
from ...core.agent.tools import Ending
from ...core.errors import ConfigError, JobError, ZenrigError, unknown_name
from ...core.plans.asking import patrol_in
from ...core.plans.events import EventName, amended
from ...core.plans.plan import Step
from ...core.plans.timing import local_time
from ...core.skills.functions import function_tool
from ...hal.schedule import EventsFile, Schedule, Upcoming, marks_in
from .faculty import Faculty
from .places import check_places
from .plan_queue import PlanQueue
from .plans import require_owner
from .switch import Switch

if TYPE_CHECKING:
    from .turn import Turn

TICK_S = 1.0
_ASKED = re.compile(r"(?:list|show) (?:events|(?:the )?schedule)|remove event (?P<name>.+)", re.IGNORECASE)


def _in_words(row: Upcoming) -> str:
    state = f"Next: {row.next}" if row.next else "That time has passed" if row.enabled else "It is disabled"
    return f"{row.name} ({row.when}: {row.what}). {state}."


class Scheduler(Faculty):
    async def start(self) -> None:
        self.agent.spawn(self._watch())

    def toolboxes(self) -> Sequence[Toolbox]:
        return self._boxes

    async def context(self, turn: "Turn") -> list[Part]:
        def now() -> str:
            return f"It is {local_time(self.agent.clock(), self._schedule.zone)}."

        return [await self.agent.off_loop(now)]

    async def understand(self, turn: "Turn") -> Ending | None:
        """An agent that has a model leaves the schedule to that."""
        if turn.task.spec.model or turn.by != "owner":
            return None
        asked, patrol = _ASKED.fullmatch(turn.text.strip().rstrip(".!")), patrol_in(turn.text)
        if not (asked or patrol):
            return None
        if not self.agent.faculty(Switch).permits("schedule", turn):
            return Ending("refused", "That needs the toolbox schedule, which I am not allowed.")
        if asked and asked["name"]:
            return Ending("done", await self._edit(turn, asked["name"], None))
        if patrol:
            name = await self.agent.off_loop(lambda: self._name_for(patrol), str)
            return Ending("done", await self._edit(turn, name, patrol))
        rows = await self.agent.off_loop(self.list_events, list[Upcoming])
        return Ending("answered", "\n".join(map(_in_words, rows)) or "Nothing is on the schedule.")

    def _name_for(self, event: dict[str, Any]) -> str:
        """A sentence that is said twice makes one event."""
        names = (f"patrol {number}" for number in count(1))
        return next(name for name in names if self._file.written(name) in (None, event))

    def list_events(self) -> list[Upcoming]:
        """List the scheduled events, the next one first."""
        return self._file.upcoming(marks_in(self.agent.store), self.agent.clock())

    async def set_event(
        self,
        turn: "Turn",
        name: EventName,
        every: str | None = None,
        at: str | None = None,
        once: str | None = None,
        patrol: tuple[str, ...] | None = None,
        ask: str | None = None,
        steps: tuple[Step, ...] | None = None,
        remind: str | None = None,
        enabled: bool | None = None,
    ) -> str:
        """Add an event, or change one: null keeps what it has. The owner gets a report each time it runs.

        Parameters
        ----------
        every
            "day", "weekdays", "weekends", "mon, thu", or an interval such as "30 min".
        at
            With days, the local time: "22:00", or "08:00, 20:00".
        once
            In place of `every`, a local date and time: "2030-12-23 18:00".
        patrol
            Places to drive to, or "everywhere" alone. The report has a picture from each.
        ask
            A question about each picture of the patrol.
        steps
            In place of `patrol`.
        remind
            In place of both, a text to send to the owner.
        """
        plain = steps and [step.model_dump(mode="json", exclude_defaults=True) for step in steps]
        given = {"every": every, "at": at, "once": once, "patrol": patrol and [*patrol], "ask": ask}
        given |= {"steps": plain, "remind": remind}
        changes: dict[str, Any] = {key: value for key, value in given.items() if value}
        return await self._edit(turn, name, changes if enabled is None else changes | {"enabled": enabled})

    async def remove_event(self, turn: "Turn", name: str) -> str:
        """Take an event off the schedule for good."""
        return await self._edit(turn, name, None)

    @cached_property
    def _boxes(self) -> list[Toolbox]:
        tools = [function_tool(self.list_events, reads=True)]
        tools += map(function_tool, (self.set_event, self.remove_event))
        summary = "do things at set times or again and again: patrols, jobs and reminders"
        return [Toolbox("schedule", summary, tools, open=False, for_delegates=False)]

    @cached_property
    def _file(self) -> EventsFile:
        return EventsFile(self.agent.home, self.agent.settings.timezone)

    @cached_property
    def _schedule(self) -> Schedule:
        return Schedule(self._file, self.agent.store)

    async def _edit(self, turn: "Turn", name: str, changes: dict[str, Any] | None) -> str:
        """The owner hears of it from here, so a model that a document has misled can't hide an edit."""
        require_owner(turn)
        await check_places(self.agent, (changes or {}).get("patrol", ()))

        def write() -> str:
            with self.agent.store.writing():  # one edit at a time, or the later would undo the earlier
                return self._write(name, changes)

        done = await self.agent.off_loop(write)
        if turn.task.spec.model:  # or else these very words are the answer
            await self.agent.notify(done, thread=turn.thread)
        return done

    def _write(self, name: str, changes: dict[str, Any] | None) -> str:
        def row() -> Upcoming:
            if name not in (rows := {one.name: one for one in self.list_events()}):
                raise ConfigError(unknown_name("event", name, rows))
            return rows[name]

        if changes is None:
            was = row()
            self._file.write(name, None)
            return f"Removed from the schedule: {name} ({was.when}: {was.what})."
        self._file.write(name, amended(self._file.written(name) or {}, changes))
        return f"On the schedule: {_in_words(row())}"

    def _tick(self) -> bool:
        now_s = self.agent.clock()
        return self.agent.faculty(PlanQueue).book.expire(now_s) | self._schedule.tick(now_s)

    async def _watch(self) -> None:
        agent, queue, told = self.agent, self.agent.faculty(PlanQueue), ""
        await agent.until(lambda: agent.ready)
        while True:
            try:
                if await agent.off_loop(self._tick):
                    queue.look_again()
                told = ""
            except JobError as fault:
                if (text := f"My schedule is on hold: {fault}") != told:
                    agent.warn(told := text)
                    with suppress(ZenrigError):  # the fault may be the disk's
                        await agent.notify(told)
            await agent.sleep(TICK_S)
