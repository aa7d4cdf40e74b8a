"""Making a map: exploring, naming places and saving."""

import re
from collections.abc import Awaitable, Callable
from pathlib import Path

from nicegui import ui

from ....core.builtin import NAME_PATTERN
from ....core.map_folder import WORLD_FILE
from ....core.messages import topics
from ....core.messages.mapping import SavedMap
from ....core.runtime.home import home
from ....core.world_edit import MAX_NAME_LENGTH
from ..panel import Panel, View, sentence


class MappingPanel(Panel):
    """On a saved map it only names places."""

    title = "Map"
    period_s = 0.3

    def __init__(self, view: View) -> None:
        super().__init__(view)
        known = Path(view.running.status["world_file"] or "")
        self._own_folder = known.parent if known.name == WORLD_FILE else None
        mapping = self.source.setup.mapping
        with ui.element().classes("spread") as exploring:
            self._floor = ui.label().classes("cause floor")
            self._explore = _button("Explore", "travel_explore", lambda: view.order("explore"))
            self._stop = _button("Cancel", "close", lambda: view.pilot.cancel_goal(topics.EXPLORE))
        with ui.element().classes("form"):  # in which Space is a letter, and not the e-stop
            self._place = _entry("Place's name", "Name this place", "place", self._name_place)[1]
        saving, self._name = _entry("Map's name", "Save map", "save", self._save)
        self._name.props["placeholder"] = "none: its own folder" if self._own_folder else ""
        self._saved, self._explored = ui.label().classes("muted"), ui.label().classes("muted explored")
        exploring.visible = saving.visible = mapping
        self._stop.visible = False

    def refresh(self) -> None:
        if not self.source.setup.mapping:
            return
        update, status = self.source.latest(topics.MAP), self.source.latest(topics.EXPLORE.status)
        running = self.source.under_way(topics.EXPLORE) is not None
        self._floor.text = f"{update.floor_m2 if update else 0:.0f} m² mapped{', exploring' * running}"
        self._explore.visible, self._stop.visible = not running, running
        if status is None or status.state == "running":
            self._explored.text = ""
        else:
            self._explored.text = (
                status.result.summary() if status.result else sentence(f"ended: {status.text}.")
            )

    async def _name_place(self) -> None:
        name, self._place.value = self._place.value or "", ""
        await self.view.order("name_place", name, done=lambda place: f"This is now “{place.name}”")

    async def _save(self) -> None:
        """Whoever can open the page names a map, and never a path on the robot's computer."""
        name = (self._name.value or "").strip()
        folder = home() / "maps" / "saved" / name if re.fullmatch(NAME_PATTERN, name) else None
        if folder := folder if name else self._own_folder:
            await self.view.order("save_map", folder, done=self._show_saved)
        else:
            ui.notify("Name the map with up to 32 letters, digits, - and _", type="warning", position="top")

    def _show_saved(self, saved: SavedMap) -> str:
        self._saved.text = saved.summary()
        return "The map is saved"


def _button(label: str, icon: str, on_click: Callable[[], object]) -> ui.button:
    return ui.button(label, icon=icon, on_click=on_click).props("flat dense no-caps")


def _entry(
    field: str, label: str, icon: str, act: Callable[[], Awaitable[None]]
) -> tuple[ui.element, ui.input]:
    with ui.element().classes("spread") as row:
        entry = ui.input(field).props(f"dense outlined maxlength={MAX_NAME_LENGTH}").on("keydown.enter", act)
        # Leaving the field gives Space back to the e-stop.
        entry.on("keyup.enter", js_handler="(event) => event.target.blur()")
        _button(label, icon, act)
    return row, entry
