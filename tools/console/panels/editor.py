"""The map editor: a map with drawing tools, and the selected item's settings."""

import asyncio
import math
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from nicegui import events, ui

from ....core import world_edit
from ....core.errors import ZenrigError
from ....core.nav.grid import Grid
from ....core.runtime.home import reload_world
from ..draft import Draft, Item
from ..panel import Panel, View, sentence
from .map import MapPanel, Point

_NOUNS = {
    "walls": "Wall",
    "rooms": "Room",
    "places": "Place",
    "tags": "Tag",
    "keep_out": "Keep-out zone",
    "speed_zones": "Speed zone",
}
_SETTINGS = {  # key, label, least value and step
    "walls": [("thickness_m", "Thickness, m", 0.01, 0.05)],
    "tags": [("id", "Id", 0, 1), ("height_m", "Height, m", 0, 0.05)],
    "speed_zones": [("max_speed_mps", "Top speed, m/s", 0.05, 0.05)],
}


def _draft(view: View) -> Draft:
    return view.console.editing.draft


def _attempt(edit: Callable[[], object]) -> None:
    try:
        edit()
    except ZenrigError as error:
        ui.notify(sentence(str(error)), type="warning", position="top")


class EditorMap(MapPanel):
    tools: ClassVar = {
        "pan": ("Pan", "pan_tool", ""),
        "select": ("Select", "near_me", "Click an item to change it. Drag it to move it."),
        "walls": ("Wall", "horizontal_rule", "Drag along the wall."),
        "rooms": ("Room", "meeting_room", "Drag from corner to corner."),
        "places": ("Place", "place", "Click a spot. Drag to give it a heading."),
        "tags": ("Tag", "qr_code_2", "Drag from the tag, the way that it faces."),
        "keep_out": ("Keep-out", "block", "Drag from corner to corner. Goals never lead through it."),
        "speed_zones": ("Speed zone", "speed", "Drag from corner to corner."),
    }

    def __init__(self, view: View) -> None:
        self._editing = view.console.editing
        super().__init__(view)

    def grid(self) -> Grid:
        """Asked for when the page opens, and whenever the stack's map or world has changed."""
        try:
            self._editing.follow_file()
            return super().grid() if self.source.setup.mapping else world_edit.backdrop(self._editing.current)
        except ZenrigError as error:
            ui.notify(sentence(str(error)), type="negative", position="top")
            return super().grid()

    def marks(self) -> dict[str, Any]:
        return {"marks": _draft(self.view).layer, "selected": _draft(self.view).selected}

    async def gesture(self, tool: str, begin: Point, end: Point, reach_m: float) -> None:
        draft = _draft(self.view)
        if tool != "select":
            return _attempt(lambda: draft.add(tool, begin, end))
        draft.select(begin, reach_m)
        if begin != end:
            draft.move((end[0] - begin[0], end[1] - begin[1]))


class SelectionPanel(Panel):
    title = "Selected"

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._form = ui.element().classes("form")
        self._item: object = ...
        self._fields: dict[str, ui.input | ui.number] = {}
        self._values: dict[str, Any] = {}

    def refresh(self) -> None:
        draft = _draft(self.view)
        if draft.selected != self._item:
            self._item = draft.selected
            with self._form.clear():
                self._build(draft)
        for setting, field in self._fields.items():  # undo, or another tab, may have changed it
            if (value := self._value(draft, setting)) != self._values.get(setting):
                field.value = self._values[setting] = value

    def _build(self, draft: Draft) -> None:
        self._fields, self._values = {}, {}
        if draft.selected is None:
            ui.label("Pick a tool and draw on the map, or select an item to change it.").classes("muted")
            return
        kind, key = draft.selected
        ui.label(_NOUNS[kind]).classes("state")
        if isinstance(key, str):
            self._fields["name"] = ui.input("Name").props("maxlength=60")
        for setting, label, least, step in _SETTINGS.get(kind, ()):
            self._fields[setting] = ui.number(label, min=least, step=step)
        for setting, field in self._fields.items():
            # Quasar's own blur comes later than the click that caused it; the native event comes first.
            commit = partial(self._commit, draft.selected, setting)
            field.props("dense outlined").on(
                "focusout", commit, js_handler="(event) => emit(event.target.value)"
            )
            field.on("keydown.enter", js_handler="(event) => event.target.blur()")
        ui.button("Delete", icon="delete", on_click=draft.delete).props("flat no-caps color=negative")

    @staticmethod
    def _value(draft: Draft, setting: str) -> Any:
        return draft.selected[1] if draft.selected and setting == "name" else draft.entry[setting]

    def _commit(self, item: Item, setting: str, event: events.GenericEventArguments) -> None:
        draft, text = _draft(self.view), str(event.args)
        if not item == draft.selected == self._item:
            return
        if setting == "name":
            _attempt(lambda: draft.rename(text))
        elif text and math.isfinite(number := float(text)) and number != self._values.get(setting):
            draft.set(setting, int(number) if number.is_integer() else number)
        self._values.pop(setting, None)  # the next refresh shows what came of it


class SavePanel(Panel):
    title = "Changes"

    def __init__(self, view: View) -> None:
        super().__init__(view)
        editing, draft = view.console.editing, _draft(view)
        self._state = ui.label().classes("cause draft-state")
        with ui.row():
            self._undo = ui.button("Undo", icon="undo", on_click=draft.undo).props("flat dense no-caps")
            self._redo = ui.button("Redo", icon="redo", on_click=draft.redo).props("flat dense no-caps")
            self._discard = ui.button("Discard all", on_click=draft.discard).props("flat dense no-caps")
        # Always enabled, since a field that is still being typed in changes the draft only as it is left.
        ui.button("Save", icon="save", on_click=self._save).props("unelevated no-caps")
        self._error = ui.label().classes("cause bad")
        ui.label("Saving stops the robot for a moment and ends its goal. It writes to:").classes("muted")
        ui.label(str(editing.target)).classes("muted numbers")
        self._saving = False
        ui.keyboard(self._on_key, ignore=["input", "textarea"])

    def refresh(self) -> None:
        draft = _draft(self.view)
        self._state.text = (
            "Saving…" if self._saving else "Not saved yet." if draft.changed else "All is saved."
        )
        self._undo.enabled, self._redo.enabled = bool(draft.past), bool(draft.future)
        self._discard.enabled = draft.changed and not self._saving
        self.view.console.editing.keep_copy()

    def _on_key(self, event: events.KeyEventArguments) -> None:
        draft, modifiers = _draft(self.view), event.modifiers
        if event.action.keydown and event.key.name.lower() == "z" and (modifiers.ctrl or modifiers.meta):
            (draft.redo if modifiers.shift else draft.undo)()
        elif event.action.keydown and event.key.delete:
            draft.delete()

    async def _save(self) -> None:
        editing, draft = self.view.console.editing, _draft(self.view)
        self._error.text = ""
        if self._saving or not draft.changed:
            return
        self._saving = True
        try:
            editing.follow_file()
            editing.check_robot_is_clear()
            layer = draft.layer
            written = await asyncio.to_thread(editing.write, layer, draft.saved)
            draft.saved, draft.layer = written, written if draft.layer is layer else draft.layer
            self.view.pilot.cancel_goal()
            await asyncio.to_thread(reload_world, self.view.running.folder)
        except (ZenrigError, OSError) as error:
            self._error.text = sentence(str(error))
        finally:
            self._saving = False
