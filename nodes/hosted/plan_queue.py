"""Runs the agent's plans one at a time, and sends the report of each that has ended."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property, partial

from ...core.errors import JobError, ZenrigError
from ...core.messages.conversation import File
from ...core.plans.plan import Plan
from ...core.plans.wording import report
from ...hal.plan_book import PlanBook
from .faculty import Faculty
from .plan_run import SLEPT, PlanRun

RETRY_S = 30.0  # after the disk has failed
STOPPED, DROPPED = "I was told to stop.", "You dropped it."


class PlanQueue(Faculty):
    _stop = False  # a stop that the waiting plans have yet to get
    _dropped: int | None = None
    _adding = 0
    _queued = _untold = True  # there may be a plan to run; to report on

    @cached_property
    def book(self) -> PlanBook:
        """It blocks, and so do its methods."""
        return PlanBook(self.agent.store)

    async def start(self) -> None:
        self._recovery = "I was shut down before its end."
        await self._recover()
        self.agent.spawn(self._persist(self._run_next))
        self.agent.spawn(self._persist(self._report))

    def stopped(self) -> None:
        self._stop = True

    def look_again(self) -> None:
        self._queued = self._untold = True

    async def enqueue(self, write: Callable[[], Plan]) -> Plan:
        """The write lands even if its caller is stopped, so the stop is kept until it has."""
        results: list[Plan | JobError] = []

        async def add() -> None:
            self._adding += 1
            try:
                results.append(await self.agent.off_loop(write, Plan))
            except JobError as error:
                results.append(error)
            self._adding -= 1
            self.look_again()

        await self.agent.until(lambda: not self._stop)
        self.agent.spawn(add())
        await self.agent.until(lambda: results)
        if isinstance(results[0], JobError):
            raise results[0]
        return results[0]

    async def drop(self, number: int) -> None:
        if not await self.agent.off_loop(lambda: self.book.drop(number, DROPPED)):
            self._dropped = number
        self.look_again()

    async def _persist(self, work: Callable[[], Awaitable[None]]) -> None:
        await self.agent.until(lambda: self.agent.ready)
        while True:
            try:
                await work()
            except ZenrigError as error:
                self.agent.warn(f"plans are on hold: {error}")
                await self.agent.sleep(RETRY_S)
                self.look_again()

    async def _recover(self) -> None:
        if why := self._recovery:
            await self.agent.off_loop(lambda: self.book.recover(why))
            self._recovery, self._untold = "", True

    async def _run_next(self) -> None:
        agent = self.agent
        await self._recover()
        await agent.until(lambda: (self._queued or self._stop) and not self._adding)
        if self._stop:
            await agent.off_loop(lambda: self.book.stop_waiting(STOPPED))
        self._stop, self._queued, self._dropped = False, False, None
        self._recovery, ended = "I could not write my file.", None
        if plan := await agent.off_loop(lambda: self.book.begin_next(agent.clock()), Plan | None):
            self.is_working = True
            try:
                ended = await PlanRun(agent, self.book, plan, partial(self._halted, plan)).carry_out()
            finally:
                self.is_working = False
            self._stop |= ended.state == "stopped" and ended.note != DROPPED
            self._queued = True
        self._recovery, self._untold = SLEPT if ended and ended.note == SLEPT else "", True

    def _halted(self, plan: Plan) -> str:
        return STOPPED if self._stop else DROPPED if self._dropped == plan.number else ""

    async def _report(self) -> None:
        agent = self.agent
        await agent.until(lambda: self._untold)
        self._untold = False
        for plan in await agent.off_loop(lambda: self.book.untold(), list[Plan]):
            if not (plan.quiet and plan.state == "done"):
                await agent.notify(report(plan), await self._files(plan), plan.thread)
            await agent.off_loop(partial(self._close, plan))

    async def _files(self, plan: Plan) -> list[File]:
        files = []
        for name in filter(None, (name for one in plan.steps for name in (*one.files, one.picture))):
            with suppress(JobError):  # the owner has deleted it
                files.append(await self.agent.find_file(name))
        return files

    def _close(self, plan: Plan) -> None:
        for name in self.book.told(plan):
            (self.agent.files / name).unlink(missing_ok=True)
