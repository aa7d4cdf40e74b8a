"""The toolboxes for desk work: to-dos, reports and the library."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from ...core.agent.toolbox import Toolbox
from ...core.agent.tools import Tool
from ...core.errors import JobError
from ...core.inputs import named_path
from ...core.skills.functions import function_tool
from ...hal.secrets import hide
from ...hal.toolboxes.library import LIBRARY_TABLES, Library
from ...hal.toolboxes.report_formats import Format
from ...hal.toolboxes.reports import REPORT_TABLES, Reports
from ...hal.toolboxes.todos import TODO_TABLES, Todos
from .faculty import Faculty
from .switch import Switch

if TYPE_CHECKING:
    from .turn import Turn

TABLES = (TODO_TABLES, REPORT_TABLES, LIBRARY_TABLES)

Title = Annotated[str, Field(max_length=100, pattern=r"\S")]
Rows = tuple[tuple[str | int | float, ...], ...]


class Office(Faculty):
    _boxes: Sequence[Toolbox] = ()

    async def start(self) -> None:
        agent = self.agent
        folders = [named_path(agent.home, one) for one in agent.settings.library.folders]
        await agent.off_loop(lambda: all(map(agent.store.use, TABLES)))
        todos, library = Todos(agent.store), Library(agent.store, folders)
        listing = _tools([todos.list_todos], [todos.add_todo, todos.change_todo, todos.remove_todo])
        writing = _tools([], [self.write_report, self.extend_report])
        reading = _tools([library.search_library, library.read_document, library.list_documents], [])
        self._boxes = (
            Toolbox("todos", "keep a list of things to do", listing, open=False),
            Toolbox("reports", "write a report or table as Markdown, CSV or XLSX", writing, open=False),
            Toolbox("library", "search and read the owner's documents", reading, open=False),
        )
        if agent.faculty(Switch).permits("library"):
            agent.spawn(self._index(library))

    def toolboxes(self) -> Sequence[Toolbox]:
        return self._boxes

    async def write_report(
        self,
        turn: "Turn",
        title: Title,
        format: Format,
        text: str = "",
        rows: Rows = (),
        pictures: tuple[str, ...] = (),
        unfinished: bool = False,
    ) -> str:
        """Write a new report, and give its file's name. The file goes with your answer.

        Args:
            format: A csv file holds only rows.
            text: Paragraphs and lists, before the table.
            rows: A table, with its header first.
            pictures: Names that your tools gave to pictures.
            unfinished: Make no file yet, since extend_report will add more than fits in one call.
        """
        return await self._write(turn, title, format, text, rows, pictures, unfinished)

    async def extend_report(
        self,
        turn: "Turn",
        title: Title,
        text: str = "",
        rows: Rows = (),
        pictures: tuple[str, ...] = (),
        unfinished: bool = False,
    ) -> str:
        """Add to a report of now or of an earlier day, such as a log. The arguments are write_report's."""
        return await self._write(turn, title, None, text, rows, pictures, unfinished)

    async def _write(
        self,
        turn: "Turn",
        title: str,
        begin_as: Format | None,
        text: str,
        rows: Rows,
        pictures: Sequence[str],
        unfinished: bool,
    ) -> str:
        agent, cells = self.agent, [[hide(str(cell)) for cell in row] for row in rows]
        paths, title = [Path((await agent.find_file(name)).path) for name in pictures], hide(title)
        reports = Reports(agent.store)
        kind = await agent.off_loop(lambda: reports.write(title, begin_as, hide(text), cells, paths))
        if unfinished:
            return "kept, with no file yet"
        turn.give(
            file := await agent.save_file(f"{title.replace('/', '-')}.{kind}", lambda: reports.file(title))
        )
        return file.name

    async def _index(self, library: Library) -> None:
        """Ahead of the first question. What can't be read shows in `zenrig agents list`."""
        try:
            while await self.agent.off_loop(library.index_ahead):
                pass
            if faults := await self.agent.off_loop(library.faults):
                self.agent.warn(f"library: {'; '.join(faults[:3])}{'; and more' * (len(faults) > 3)}")
        except JobError as error:
            self.agent.warn(f"library: {error}")


def _tools(reading: Sequence[Callable[..., Any]], acting: Sequence[Callable[..., Any]]) -> list[Tool]:
    return [*(function_tool(one, reads=True) for one in reading), *map(function_tool, acting)]
