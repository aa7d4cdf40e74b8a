"""The map editor: a map with drawing tools, and the selected item's settings."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from nicegui import events, ui

from ....core import world_edit
from ....core.errors import ZenrigError
from ....core.nav.grid import Grid
from ....core.runtime.home import edited_worlds, reload_world
from ..draft import Draft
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


def _original(view: View) -> Path:
    return Path(view.running.status["world_file"])


def _current(view: View) -> Path:
    return world_edit.current_path(_original(view), edited_worlds())


def _draft(view: View) -> Draft:
    """There is one for all pages, so closing a tab loses no edit."""
    if view.console.draft is None:
        view.console.draft = Draft(world_edit.read_layer(_current(view)))
    return view.console.draft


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
        if view.console.draft and not view.console.draft.changed:
            view.console.draft.rebase(world_edit.read_layer(_current(view)))
        self._grid = world_edit.backdrop(_current(view))
        super().__init__(view)

    def grid(self) -> Grid:
        return self._grid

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
        self._shown: object = ...

    def refresh(self) -> None:
        draft = _draft(self.view)
        if (shown := (draft.selected, len(draft.future))) == self._shown:
            return
        self._shown = shown
        with self._form.clear():
            if draft.selected is None:
                ui.label("Pick a tool and draw on the map, or select an item to change it.").classes("muted")
                return
            item = kind, key = draft.selected
            ui.label(_NOUNS[kind]).classes("state")
            if isinstance(key, str):
                self._commit_on_leaving(ui.input("Name", value=key).props("maxlength=60"), item, draft.rename)
            for setting, label, least, step in _SETTINGS.get(kind, ()):
                field = ui.number(label, value=draft.entry.get(setting), min=least, step=step)
                self._commit_on_leaving(field, item, lambda value, setting=setting: draft.set(setting, value))
            ui.button("Delete", icon="delete", on_click=draft.delete).props("flat no-caps color=negative")

    def _commit_on_leaving(
        self, field: ui.input | ui.number, item: object, change: Callable[[Any], None]
    ) -> None:
        def commit() -> None:
            if field.value is not None and _draft(self.view).selected == item:
                whole = isinstance(field.value, float) and field.value.is_integer()
                _attempt(lambda: change(int(field.value or 0) if whole else field.value))

        field.props("dense outlined").on("blur", commit, args=[]).on("keydown.enter", commit, args=[])


class SavePanel(Panel):
    title = "Changes"

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._state = ui.label().classes("cause draft-state")
        with ui.row():
            self._undo = ui.button("Undo", icon="undo", on_click=lambda: _draft(view).undo()).props(
                "flat dense no-caps"
            )
            self._redo = ui.button("Redo", icon="redo", on_click=lambda: _draft(view).redo()).props(
                "flat dense no-caps"
            )
            self._discard = ui.button("Discard all", on_click=self._start_over).props("flat dense no-caps")
        self._save = ui.button("Save", icon="save", on_click=self._write).props("unelevated no-caps")
        self._error = ui.label().classes("cause bad")
        ui.label("Saving stops the robot for a moment and ends its goal. It writes to:").classes("muted")
        ui.label(str(world_edit.edited_path(_original(view), edited_worlds()))).classes("muted numbers")
        self._saving = False
        ui.keyboard(self._on_key, ignore=["input", "textarea"])

    def refresh(self) -> None:
        draft = _draft(self.view)
        self._state.text = (
            "Saving…" if self._saving else "Not saved yet." if draft.changed else "All is saved."
        )
        self._undo.enabled, self._redo.enabled = bool(draft.past), bool(draft.future)
        self._save.enabled = self._discard.enabled = draft.changed and not self._saving

    def _on_key(self, event: events.KeyEventArguments) -> None:
        draft, modifiers = _draft(self.view), event.modifiers
        if event.action.keydown and event.key.name.lower() == "z" and (modifiers.ctrl or modifiers.meta):
            (draft.redo if modifiers.shift else draft.undo)()
        elif event.action.keydown and event.key.delete:
            draft.delete()

    def _start_over(self) -> None:
        self._error.text = ""
        _attempt(lambda: _draft(self.view).rebase(world_edit.read_layer(_current(self.view))))

    async def _write(self) -> None:
        draft, self._saving, self._error.text = _draft(self.view), True, ""
        layer, original = draft.layer, _original(self.view)
        try:
            path = await asyncio.to_thread(
                world_edit.save_layer, original, edited_worlds(), layer, draft.saved
            )
            draft.saved = world_edit.read_layer(path)
            draft.layer = draft.saved if draft.layer is layer else draft.layer
            await asyncio.to_thread(reload_world, self.view.running.folder)
        except (ZenrigError, OSError) as error:
            self._error.text = sentence(str(error))
        finally:
            self._saving = False
