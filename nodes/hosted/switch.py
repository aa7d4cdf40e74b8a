"""Which toolboxes a turn may use, and which of those its conversation has open."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, get_args

from ...core.agent.prompt import Part
from ...core.agent.toolbox import Toolbox, gather
from ...core.agent.tools import Tool
from ...core.errors import GoalFailed, ZenrigError, unknown_name
from ...core.messages.agent import RobotToolbox
from ...core.skills.functions import function_tool
from ...hal.store import Tables
from .faculty import Faculty

if TYPE_CHECKING:
    from .node import HostedAgent
    from .turn import Turn

TABLES = Tables(
    "toolboxes",
    {1: "CREATE TABLE toolbox_switches (thread TEXT, box TEXT, open INTEGER, PRIMARY KEY (thread, box))"},
)


class Switch(Faculty):
    def __init__(self, agent: "HostedAgent") -> None:
        super().__init__(agent)
        self._switched: dict[tuple[str, str], bool] = {}  # by thread and toolbox
        self._own = [
            function_tool(self.open_toolbox, reads=True),
            function_tool(self.close_toolbox, reads=True),
        ]

    async def start(self) -> None:
        def read() -> list[tuple[Any, ...]]:
            with self.agent.store.use(TABLES).reading() as db:
                return [*map(tuple, db.execute("SELECT thread, box, open FROM toolbox_switches"))]

        self._switched = {(thread, box): bool(on) for thread, box, on in await self.agent.off_loop(read)}
        self.agent.spawn(self._check_names())

    def permits(self, name: str, turn: "Turn | None" = None) -> bool:
        """Only `agent.yaml` and the asker's own rights bear on this."""
        limits = (self.agent.settings.toolboxes, turn and turn.within)
        return all(limit is None or name in limit for limit in limits)

    def allowed(self, turn: "Turn | None" = None) -> dict[str, Toolbox]:
        boxes = (box for faculty in self.agent.faculties for box in faculty.toolboxes())
        delegated = turn and turn.chain
        return {
            box.name: box
            for box in boxes
            if self.permits(box.name, turn) and (box.for_delegates or not delegated)
        }

    def open_in(self, thread: str, turn: "Turn | None" = None) -> dict[str, Toolbox]:
        at_first = self.agent.settings.open_toolboxes
        return {
            name: box
            for name, box in self.allowed(turn).items()
            if self._switched.get((thread, name), box.open if at_first is None else name in at_first)
        }

    def names_open_in(self, thread: str) -> tuple[str, ...]:
        return tuple(name for name, box in self.open_in(thread).items() if box.tools or box.load)

    async def tools(self, turn: "Turn") -> tuple[dict[str, Tool], list[str]]:
        """Those of one step, and why any are missing."""
        boxes: list[tuple[str, Sequence[Tool]]] = [("", self._own)]
        troubles = []
        for name, box in self.open_in(turn.thread, turn).items():
            try:
                boxes.append((name, [*box.tools, *(await box.load() if box.load else ())]))
            except ZenrigError as error:
                troubles.append(turn.in_words(f"The toolbox {name} is out of order: {error}"))
        return gather(boxes), troubles

    async def context(self, turn: "Turn") -> list[Part]:
        opened = self.open_in(turn.thread, turn)
        lines = [
            f"- {name} ({'open' if name in opened else 'closed'}): {box.summary}"
            for name, box in self.allowed(turn).items()
            if box.tools or box.load
        ]
        return ["\n".join(("Your toolboxes:", *lines))] if lines else []

    async def open_toolbox(self, turn: "Turn", name: str) -> str:
        """Get the tools of a closed toolbox, for the rest of this conversation."""
        return await self._switch(turn, name, True)

    async def close_toolbox(self, turn: "Turn", name: str) -> str:
        """Put away the tools of a toolbox that this conversation no longer needs."""
        return await self._switch(turn, name, False)

    async def _switch(self, turn: "Turn", name: str, open: bool) -> str:
        if name not in (allowed := self.allowed(turn)):
            raise GoalFailed(unknown_name("toolbox", name, allowed))

        def write() -> None:
            with self.agent.store.writing() as db:
                db.execute("REPLACE INTO toolbox_switches VALUES (?, ?, ?)", (turn.thread, name, open))

        await self.agent.off_loop(write)
        self._switched[turn.thread, name] = open
        return f"{name} is {'open' if open else 'closed'}"

    async def _check_names(self) -> None:
        await self.agent.until(lambda: self.agent.ready)
        settings, boxes = (
            self.agent.settings,
            (box for one in self.agent.faculties for box in one.toolboxes()),
        )
        known = {*get_args(RobotToolbox), *(box.name for box in boxes)}
        for name in {*(settings.toolboxes or ()), *(settings.open_toolboxes or ())} - known:
            self.agent.warn(f"agent.yaml: {unknown_name('toolbox', name, known)}")
