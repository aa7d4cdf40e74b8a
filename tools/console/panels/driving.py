"""Goals, and driving by hand."""

from nicegui import events, ui

from ....core.messages import topics
from ..panel import Panel, View, ago, sentence
from ..widgets import Joystick

RECENT_S = 10.0
ERRANDS = {"Route": topics.ROUTE, "Docking": topics.DOCK}
ERRANDS |= {goal.name.partition("/")[2].capitalize(): goal for goal in topics.ERRANDS}
TURN_SHARE = 0.6  # of the top rate, which is too lively for a key


class GoalPanel(Panel):
    title = "Goal"

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._places = ui.element().classes("places")
        self._errand = ui.label().classes("cause errand")
        with ui.element().classes("spread"):
            self._progress = ui.label().classes("cause goal-state")
            self._cancel = ui.button("Cancel", on_click=self._cancel_all).props("flat dense no-caps")
            self._cancel.visible = False
        self._pose = ui.label().classes("muted numbers pose")
        self._names: list[str] = []

    def refresh(self) -> None:
        live = self.source is self.view.console.running
        status, estimate = self.source.latest(topics.GO_TO.status), self.source.latest(topics.POSE, 1.0)
        if status is None:
            self._progress.text = "No goal yet."
        elif status.state == "running":
            silent = not self.source.under_way(topics.GO_TO)
            self._progress.text = (
                "The planner stopped reporting." if silent else sentence(status.text or "starting")
            )
        else:
            age_s = self.source.now_s - status.stamp_s
            when = f" {ago(age_s)}" if age_s > RECENT_S else ""
            failure = sentence(f"ended{when}: {status.text}.")
            self._progress.text = f"Arrived{when}." if status.state == "succeeded" else failure
        errands = [
            f"{noun}: {one.text}" for noun, goal in ERRANDS.items() if (one := self.source.under_way(goal))
        ]
        self._errand.text = sentence(" · ".join(errands))
        self._cancel.visible = live and bool(errands or self.source.under_way(topics.GO_TO))
        self._pose.text = (
            "x {:.2f} m · y {:.2f} m · {:.2f} rad".format(*estimate.pose)
            + f" · {abs(estimate.linear_mps):.2f} m/s"
            if estimate
            else "No pose"
        )
        marks = self.source.site.landmarks
        if live and self._names != [*marks.rooms, *marks.places]:
            self._names = [*marks.rooms, *marks.places]
            with self._places.clear():
                for name in self._names:
                    button = ui.button(
                        name, color=None, on_click=lambda name=name: self.view.order("go_to", name)
                    )
                    button.props("flat dense no-caps")

    def _cancel_all(self) -> None:
        for goal in (*ERRANDS.values(), topics.EXPLORE, topics.GO_TO):
            self.view.pilot.cancel_goal(goal)


class DrivePanel(Panel):
    title = "Drive"
    style = "drive-card"

    def __init__(self, view: View) -> None:
        super().__init__(view)
        with ui.element().classes("drive"):
            Joystick().on("hold", self._hold)
            with ui.element():
                ui.label("Hold to move, let go to stop. It ends any goal.")
                ui.label("Keys: arrows or WASD. Space is the e-stop.").classes("muted keys")
                self._speed_text = ui.label().classes("muted numbers")
                self._speed = ui.slider(min=0.1, max=1, step=0.1, value=0.5).props(
                    'dense aria-label="Top speed"'
                )

    def refresh(self) -> None:
        self._speed_text.text = (
            f"Top speed {self._share * self.source.setup.robot.base.max_speed_mps:.1f} m/s"
        )

    @property
    def _share(self) -> float:
        return self._speed.value or 0.1

    def _hold(self, event: events.GenericEventArguments) -> None:
        forward, left, ticket_s = event.args
        self.view.pilot.hold(forward * self._share, left * TURN_SHARE, ticket_s)
