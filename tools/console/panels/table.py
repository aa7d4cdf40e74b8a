"""The arm and its table in three dimensions, and picking and placing by a click."""

import time
from functools import partial
from typing import Any

from nicegui import events, ui

from ....core.messages.perception import Thing
from ....core.vision.naming import name_of
from ...views.table_scene import colour_of, room_of
from ..panel import Panel, View, icon_button, sentence
from ..widgets import TableCanvas

LAYERS = {
    "labels": "Names",
    "workspace": "Workspace",
    "zones": "Keep-out boxes",
    "cameras": "Cameras",
    "truth": "Simulator's truth",
}
DOUBLE_CLICK_S = 0.5  # an offer may appear under the pointer, and the second click of a pair must not take it


class TablePanel(Panel):
    style = "map-card"

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self.canvas = TableCanvas()
        self._room = room_of(self.source.setup.arm.spec)
        self._reason = ui.label().classes("map-reason")
        with ui.element().classes("toolbar view"):
            icon_button("add", "Zoom in", lambda: self.canvas.run_method("zoom", 1.3))
            icon_button("remove", "Zoom out", lambda: self.canvas.run_method("zoom", 1 / 1.3))
            icon_button("view_in_ar", "Look from the front", lambda: self.canvas.run_method("fit"))
            icon_button("grid_on", "Look from above", lambda: self.canvas.run_method("fit", True))
            with icon_button("layers", "Layers"), ui.menu().classes("layers"):
                self._layers = {
                    name: ui.checkbox(label, value=name != "truth").props("dense")
                    for name, label in LAYERS.items()
                    if name != "truth" or self.source.setup.robot.simulated
                }

    def marks(self) -> dict[str, Any]:
        return {}

    def refresh(self) -> None:
        scene, state = self.source.table(), self.source.condition()
        self._reason.text = f"{state.word}: {state.cause}" if state.tone != "good" else ""
        self._reason.classes(replace=f"map-reason {state.tone}")
        hidden = [name for name, box in self._layers.items() if not box.value]
        wanted = self.marks() | {
            "room": self._room,
            "hidden": hidden,
            "arm": scene.arm(),
            "things": scene.believed(),
            "labels": scene.labels(),
            "cameras": scene.cameras(),
            "truth": [] if "truth" in hidden else scene.truth(whole=True),
        }
        self.canvas.show(wanted)


class OperatingTable(TablePanel):
    """A click only brings up an offer, so that no stray touch moves the arm."""

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self.canvas.on("choose", self._on_click)
        self.chosen: int | None = None
        self._spot_m: list[float] | None = None
        self._held: int | None = None
        self._order: tuple[Any, ...] = ()  # a skill and its arguments
        self._chosen_s = 0.0
        with ui.element().classes("toolbar tools offer"):
            self._advice = ui.label()
            self._accept = ui.button(on_click=self._take_offer).props("unelevated dense no-caps")
            self._dismiss = icon_button("close", "Dismiss", lambda: self.choose(None))
        self._accept.visible = self._dismiss.visible = False

    def choose(self, id: int | None, spot_m: list[float] | None = None) -> None:
        self.chosen, self._spot_m, self._chosen_s = id, spot_m, time.monotonic()
        self.refresh()

    def marks(self) -> dict[str, Any]:
        return {"chosen": self.chosen, "spot": self._spot_m}

    def refresh(self) -> None:
        things = self.source.table().things
        held = next((thing for thing in things if thing.state == "held"), None)
        if (held and held.id) != self._held:  # or an offer to pick would turn into one to place
            self._held, self.chosen, self._spot_m = held and held.id, None, None
        chosen = next((thing for thing in things if thing.id == self.chosen and thing is not held), None)
        self._advice.text, self._accept.text, self._order = self._offer(chosen, held)
        self._accept.visible, self._dismiss.visible = bool(self._order), bool(chosen or self._spot_m)
        super().refresh()

    def _offer(self, chosen: Thing | None, held: Thing | None) -> tuple[str, str, tuple[Any, ...]]:
        if chosen and chosen.state == "missing":
            return f"The {name_of(chosen)} is missing.", "", ()
        if chosen and held:
            where = f"{'in' if chosen.label == 'tray' else 'on'} the {name_of(chosen)}"
            return sentence(name_of(held)), f"Place {where}", ("place", f"#{chosen.id}")
        if chosen:
            return sentence(name_of(chosen)), "Pick it up", ("pick", f"#{chosen.id}")
        if held and self._spot_m:
            return (
                sentence(name_of(held)),
                "Place at {:.2f}, {:.2f}".format(*self._spot_m),
                ("place", self._spot_m),
            )
        return f"Click where the {name_of(held)} should go" if held else "Click a thing to pick it up", "", ()

    def _on_click(self, event: events.GenericEventArguments) -> None:
        id, spot_m = event.args
        box = self.source.setup.arm.spec.safety.workspace
        within = spot_m and all(box.low_m[axis] <= spot_m[axis] <= box.high_m[axis] for axis in (0, 1))
        self.choose(id, spot_m if within and id is None and self._held is not None else None)

    async def _take_offer(self) -> None:
        if (order := self._order) and time.monotonic() - self._chosen_s > DOUBLE_CLICK_S:
            self.choose(None)
            await self.view.order(*order)


class ThingsPanel(Panel):
    title = "On the table"
    period_s = 0.3

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._list = ui.element().classes("events things")
        self._none = ui.label("Nothing has been seen yet.").classes("muted")
        self._listed: list[tuple[int, str]] = []
        self._facts: list[ui.label] = []

    def refresh(self) -> None:
        scene = self.source.table()
        if (listed := [(thing.id, name_of(thing)) for thing in scene.things]) != self._listed:
            self._listed = listed
            with self._list.clear():
                self._facts = [self._add_row(thing) for thing in scene.things]
        for label, thing in zip(self._facts, scene.things, strict=True):
            label.text = scene.remark(thing) or "{:.3f}, {:.3f} m".format(*thing.block.centre_m)
        self._none.visible = not listed

    def _add_row(self, thing: Thing) -> ui.label:
        with ui.element("button").classes("event").on("click", partial(self._choose, thing.id), []):
            ui.element().classes("swatch").style(f"background: rgb{colour_of(thing.colour)}")
            ui.label(f"{name_of(thing)} #{thing.id}").classes("thing-name")
            return ui.label().classes("muted numbers")

    def _choose(self, id: int) -> None:
        for panel in self.view.panels:
            if isinstance(panel, OperatingTable):
                panel.choose(id)
                panel.canvas.run_method("reveal")
