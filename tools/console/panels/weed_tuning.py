"""Sliders for the vegetation mask and the clustering."""

import asyncio
from pathlib import Path
from typing import Any

from nicegui import ui
from pydantic import ValidationError

from ....core.config import first_problem
from ....core.errors import ZenrigError
from ....core.messages import topics
from ....core.messages.weeding import FinderChange
from ....core.robot_edit import save_finder
from ....core.runtime.home import edited_robots
from ....core.weeds.settings import FinderSettings
from ....core.world_edit import edited_path
from ..panel import Panel, View, sentence
from .weed_camera import WeedCamera

MASKS = {"excess_green": "Excess green", "hsv": "HSV band"}
BANDS = (("Hue", 179), ("Saturation", 255), ("Value", 255))
SLIDERS = {  # label, least, most and step; the file takes wider ranges
    "green_floor": ("Least green", 0, 120, 1),
    "speck_percent": ("Specks, %", 0, 1, 0.01),
    "fill_percent": ("Fill, %", 0, 5, 0.1),
    "gap_px": ("Gap, px", 1, 30, 0.5),
    "min_neighbours": ("Neighbours", 1, 100, 1),
    "min_area_px": ("Least area, px", 1, 1000, 1),
}


class TuningPanel(Panel):
    """The sliders only preview, since a mask that lost the crop must not reach a tool at work."""

    title = "Mask and clusters"

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._camera = next(panel for panel in view.panels if isinstance(panel, WeedCamera))
        self._file = (file := view.running.status["robot_file"]) and Path(file)  # an attached robot has none
        self._rows: list[tuple[ui.element, Any, ui.label]] = []
        self._mask = ui.toggle(MASKS, value="excess_green").props("unelevated dense no-caps spread")
        self._bands = [self._add_row(name, ui.range, 0, most, 1) for name, most in BANDS]
        self._wraps = ui.checkbox("Take the hues outside this range").props("dense").classes("muted")
        self._sliders = {name: self._add_row(row[0], ui.slider, *row[1:]) for name, row in SLIDERS.items()}
        self._problem = ui.label().classes("cause bad")
        with ui.element().classes("spread"):
            ui.button("Defaults", on_click=lambda: self._set(FinderSettings())).props("flat dense no-caps")
            self._undo = ui.button("Undo", on_click=lambda: self._set(self._camera.in_use))
            self._undo.props("flat dense no-caps")
            self._keep = ui.button("Save", icon="save", on_click=self._save).props("unelevated no-caps")
        self._advice = ui.label().classes("muted")
        if self._file:
            ui.label(str(edited_path(self._file, edited_robots(), "robot"))).classes("muted numbers")
        self._keep.visible = self._advice.visible = bool(self._file)
        self._base, self._saving = self._camera.in_use, False
        self._set(self._base)

    def _add_row(self, label: str, kind: Any, least: float, most: float, step: float) -> Any:
        with ui.element().classes("setting") as row:
            ui.label(label)
            slider = kind(min=least, max=most, step=step).props(f'dense aria-label="{label}"')
            self._rows.append((row, slider, ui.label().classes("muted numbers")))
        return slider

    def _set(self, finder: FinderSettings) -> None:
        self._mask.value, self._wraps.value = finder.mask, finder.hsv_low[0] > finder.hsv_high[0]
        for band, ends in zip(self._bands, zip(finder.hsv_low, finder.hsv_high, strict=True), strict=True):
            band.value = {"min": min(ends), "max": max(ends)}
        for name, slider in self._sliders.items():
            slider.value = getattr(finder, name)

    def _chosen(self) -> FinderSettings:
        low, high = ([band.value[end] for band in self._bands] for end in ("min", "max"))
        if self._wraps.value:
            low[0], high[0] = high[0], low[0]
        values = {name: slider.value for name, slider in self._sliders.items()}
        return FinderSettings.model_validate(
            values | {"mask": self._mask.value, "hsv_low": low, "hsv_high": high}
        )

    def refresh(self) -> None:
        camera = self._camera
        if camera.in_use != self._base and not camera.preview:  # another tab has saved
            self._set(camera.in_use)
        self._base, by_band = camera.in_use, self._mask.value == "hsv"
        for row, slider, text in self._rows:
            is_band = slider in self._bands
            row.visible = by_band if is_band else not (by_band and slider is self._sliders["green_floor"])
            text.text = "{min}–{max}".format(**slider.value) if is_band else f"{slider.value:g}"
        self._wraps.visible = by_band
        try:
            chosen = self._chosen()
            camera.preview, self._problem.text = None if chosen == camera.in_use else chosen, ""
        except ValidationError as error:
            self._problem.text = f"{first_problem(error)[1]}."
        weeding = self.source.under_way(topics.WEED_ROW)
        self._undo.enabled = bool(camera.preview or self._problem.text)
        self._keep.enabled = bool(camera.preview) and not (self._problem.text or weeding or self._saving)
        self._advice.text = (
            "Stop weeding before you save to:"
            if weeding
            else "A trained model calls nothing a weed under other settings than its own. They are saved to:"
        )

    async def _save(self) -> None:
        if (finder := self._camera.preview) is None or self._saving or not self._file:
            return
        if self.source.under_way(topics.WEED_ROW):
            return
        self._saving = True
        try:
            await asyncio.to_thread(save_finder, self._file, edited_robots(), finder)
            self.view.pilot.send(topics.FINDER, FinderChange(settings=finder))
        except ZenrigError as error:
            ui.notify(sentence(str(error)), type="negative", position="top")
        finally:
            self._saving = False
