"""The arm's goals, and jogging it by hand."""

import math
from functools import partial
from typing import Any

from nicegui import events, ui

from ....core.messages import topics
from ..panel import Panel, View, ago, question, sentence
from ..widgets import JogPad

RECENT_S = 10.0
REFUSAL_S = 5.0
TOGETHER_S = 0.5  # a goal ends this near to the last of its moves
ORDERS = {"home": "Home", "open": "Open", "close": "Close", "observe": "Look"}
TINE_ORDERS = {"home": "Home"}


class ArmGoalPanel(Panel):
    title = "Goal"

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._live = self.source is view.console.running
        fingers = not self.source.setup.arm.spec.tine
        if self._live:
            with ui.element().classes("places"):
                for skill, label in (ORDERS if fingers else TINE_ORDERS).items():
                    ui.button(label, color=None, on_click=partial(view.order, skill)).props(
                        "flat dense no-caps"
                    )
                calibrate = ui.button("Calibrate…", color=None, on_click=self._calibrate)
                calibrate.props("flat dense no-caps").visible = bool(self.source.setup.robot.cameras)
            self._dialog = question(
                "Calibrate a camera?",
                "The arm moves through many poses. It needs the printed target on its hand, or on the table "
                "for a camera on the wrist. The simulator puts it there by itself.",
                self.source.setup.robot.cameras,
            )
        with ui.element().classes("spread"):
            self._progress = ui.label().classes("cause goal-state")
            self._cancel = ui.button("Cancel", on_click=lambda: view.pilot.cancel_arm_goals())
        self._cancel.props("flat dense no-caps").visible = False

    def refresh(self) -> None:
        """A pick is made of moves. So the outermost goal that runs is shown, or the last that ended."""
        names = {goal: goal.name.partition("/")[2].capitalize() for goal in topics.ARM_MOTIONS}
        running = [(name, status) for goal, name in names.items() if (status := self.source.under_way(goal))]
        heard = [
            (name, status) for goal, name in names.items() if (status := self.source.latest(goal.status))
        ]
        self._cancel.visible = self._live and bool(running)
        if running:
            self._progress.text = f"{running[0][0]}: {running[0][1].text or 'under way'}"
        elif heard:
            last_s = max(status.stamp_s for _, status in heard)
            name, status = next(pair for pair in heard if pair[1].stamp_s > last_s - TOGETHER_S)
            age_s = self.source.now_s - status.stamp_s
            when = f" {ago(age_s)}" if age_s > RECENT_S else ""
            endings = {"succeeded": f"done{when}", "failed": f"ended{when}: {status.text}"}
            self._progress.text = sentence(f"{name} {endings.get(status.state, 'stopped reporting')}.")
        else:
            self._progress.text = "No goal yet."

    async def _calibrate(self) -> None:
        if camera := await self._dialog:
            await self.view.order("calibrate", camera, done=f"The {camera} camera is calibrated")


class JogPanel(Panel):
    style = "jog-card"

    def __init__(self, view: View) -> None:
        super().__init__(view)
        with ui.element().classes("spread"):
            ui.label("Jog").classes("card-title")
            ui.label("Hold to move. It ends any goal.").classes("muted")
        self._pad = JogPad().on("hold", self._hold)
        with ui.element().classes("spread"):
            self._mode = ui.toggle(["Tool", "Joints"], value="Tool").props("unelevated dense no-caps")
            ui.label("Speed").classes("muted")
            self._speed = ui.slider(min=0.1, max=1, step=0.1, value=0.5).props('dense aria-label="Speed"')
        self._refusal = ui.label().classes("cause warn")
        self._shown: list[dict[str, Any]] = []

    def refresh(self) -> None:
        scene, logged = self.source.table(), self.source.recent(topics.LOG, REFUSAL_S)
        refusals = [line.text for _, line in logged if line.text.startswith("can't jog")]
        self._refusal.text = sentence(refusals[-1]) if refusals else ""
        arm = self.source.setup.arm
        if self._mode.value == "Tool":
            names = {"x": "x, forward", "y": "y, left", "z": "z, up"}
            names |= {} if arm.spec.tine else {"roll": "roll", "grip": "fingers"}
        else:
            names = dict(enumerate(variable.name for variable in arm.linkage.variables))
        values: dict[str | int, str] = {}
        if scene.joints and scene.frames is not None:
            lengths_m = zip(
                ("x", "y", "z", "grip"), (*scene.frames[-1, :3, 3], scene.joints.width_m), strict=True
            )
            values = {axis: f"{1000 * length_m:z.0f} mm" for axis, length_m in lengths_m}
            turning = {joint.variable for joint in arm.linkage.joints if not joint.slides}
            for axis, (variable, q) in enumerate(zip(arm.linkage.variables, scene.joints.q_rad, strict=True)):
                values[axis] = f"{q:z.2f} rad" if variable in turning else f"{1000 * q:z.0f} mm"
            values["roll"] = f"{math.atan2(scene.frames[-1, 1, 0], scene.frames[-1, 0, 0]):z.2f} rad"
        rows = [{"axis": axis, "name": name, "value": values.get(axis, "")} for axis, name in names.items()]
        if rows != self._shown:
            self._shown = rows
            self._pad.run_method("show", rows)

    def _hold(self, event: events.GenericEventArguments) -> None:
        axis, sign, ticket_s = event.args
        self.view.pilot.jog(axis, sign * (self._speed.value or 0.1), ticket_s)
