"""Starting and stopping the weeder, and its bed from above."""

from nicegui import ui

from ....core.messages import topics
from ....core.messages.weeding import Weeded
from ...views.bed_scene import FOLLOWED_S, BedScene
from ..panel import Panel, View, question, sentence
from ..scene import FRESH_S
from ..widgets import BedPlan

LEGEND = {"crop": "Crop", "weed": "Weed", "unsure": "Unsure", "strike": "Strike", "tool": "Tool"}


class RowPanel(Panel):
    title = "Weeding"

    def __init__(self, view: View) -> None:
        super().__init__(view)
        with ui.element().classes("spread") as controls:
            self._length = ui.number("Length, m", placeholder="To the row's end", min=0, step=1)
            self._length.props("dense outlined stack-label")
            self._start = ui.button("Weed…", on_click=self._confirm).props("unelevated no-caps")
            self._stop = ui.button("Cancel", on_click=lambda: view.pilot.cancel_goal(topics.WEED_ROW))
            self._stop.props("flat no-caps")
        controls.visible = self.source is view.console.running
        self._progress = ui.label().classes("cause row-state")
        warning = "The robot drives ahead, and its tool strikes without warning. Keep hands and feet clear."
        self._dialog = question("Weed the row?", warning, ["Start"])

    def refresh(self) -> None:
        status, running = self.source.latest(topics.WEED_ROW.status), self.source.under_way(topics.WEED_ROW)
        self._start.enabled = not running
        if running:
            self._progress.text = sentence(running.text or "starting")
        elif status is None:
            self._progress.text = "It moves only when it is asked to."
        elif status.result:
            self._progress.text = _tally(status.result)
        else:
            ended = status.state == "failed"
            self._progress.text = f"Ended: {status.text}." if ended else "The weeder stopped reporting."

    async def _confirm(self) -> None:
        if await self._dialog:
            await self.view.order("weed_row", self._length.value)


def _tally(done: Weeded) -> str:
    return (
        f"Done after {done.driven_m:.1f} m: {done.struck} struck, {done.spared} spared, "
        f"{done.missed} missed, {done.unsure} unsure."
    )


class BedPanel(Panel):
    style = "bed-card"

    def __init__(self, view: View) -> None:
        super().__init__(view)
        with ui.element().classes("legend"):
            ui.label("The bed").classes("card-title")
            for kind, name in LEGEND.items():
                ui.label(name).classes(f"muted {kind}")
        self._plan, self._shown = BedPlan(), None
        self._reason = ui.label()
        self._scene, self._tracker, self._followed_s = BedScene(self.source.setup), None, 0.0

    def refresh(self) -> None:
        source = self.source
        word, tone, _, cause = source.condition()
        self._reason.text = f"{word}: {cause}" if tone != "good" else ""
        self._reason.classes(replace=f"map-reason {tone}")
        bed, odometry = source.latest(topics.BED, FRESH_S), source.latest(topics.ODOMETRY, FRESH_S)
        if bed and odometry:
            tracker = bed.sender and bed.sender[:2]  # its ground frame begins anew when it restarts
            if tracker != self._tracker or source.now_s < self._followed_s:
                self._scene, self._tracker, self._followed_s = BedScene(source.setup), tracker, 0.0
            readings = source.recent(topics.JOINTS, min(source.now_s - self._followed_s, FOLLOWED_S))
            self._scene.follow(bed, odometry, [one for time_s, one in readings if time_s > self._followed_s])
            self._followed_s = readings[-1][0] if readings else self._followed_s
        seen, joints = source.latest(topics.SIGHTINGS, FRESH_S), source.latest(topics.JOINTS, FRESH_S)
        if (shapes := self._scene.shapes(bed, odometry, seen, joints)) != self._shown:
            self._shown = shapes
            self._plan.run_method("show", self._scene.window_m(), *shapes)
