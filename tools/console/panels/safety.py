"""Why the robot is stopped or slow, and the e-stop."""

from nicegui import events, ui

from ....core.messages import topics
from ...condition import other_troubles
from ..fleet import Fleet
from ..panel import Console, Panel, View, ago, sentence
from ..widgets import EStopButton

SHOWN_STOPS = 3


def add_estop(fleet: Fleet, robot: str, label: str = "E-STOP", *, in_header: bool = True) -> EStopButton:
    answered: dict[str, str] = {}

    def stop(event: events.GenericEventArguments) -> None:
        name, press = map(str, event.args)
        if answered.get(name) != press:
            answered[name] = press
            fleet.estop(name)
        button.run_method("acknowledge", name, press)

    button = EStopButton().on("press", stop)
    button.props.update(robot=robot, label=label, caption=label if in_header else "E-STOP", hotkey=in_header)
    return button


def unconfirmed_estop(console: Console) -> str:
    trouble = console.estop_trouble
    return trouble and f"The e-stop is NOT confirmed: {trouble}. It is sent again until it is."


class StateChip(Panel):
    """In the header of every page, even of one that shows a recording."""

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._chip = ui.label().classes("chip")
        self._chip.props["role"] = "status"
        with ui.context.client.content:
            self._trouble = ui.label().classes("estop-trouble")

    def refresh(self) -> None:
        word, tone, *_ = self.view.running.condition()
        word = word if self.view.running.alive else "Stack stopped"
        self._chip.text = word if self.source is self.view.running else f"Live: {word}"
        self._chip.classes(replace=f"chip {tone}")
        self._trouble.text = unconfirmed_estop(self.view.console)


class SafetyPanel(Panel):
    title = "Safety"

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._noun = "arm" if self.source.setup.robot.kind == "arm" else "robot"
        self._word = ui.label().classes("state")
        self._cause, self._facts, self._way_out = (
            ui.label().classes(style) for style in ("cause", "muted", "muted")
        )
        self._troubles = ui.label().classes("cause warn")
        self._plea = ui.label().classes("cause warn")
        self._reset = ui.button("Reset…", icon="restart_alt", on_click=self._confirm_reset).props(
            "unelevated no-caps"
        )
        self._reset.classes("reset").visible = False
        self._stops = [ui.label().classes("earlier") for _ in range(SHOWN_STOPS)]
        with ui.dialog() as self._dialog, ui.card().classes("confirm"):
            ui.label(f"Let the {self._noun} move again?").classes("state")
            self._question = ui.label()
            ui.label(
                "Check that the way is clear. Programs that still send commands will move it at once."
            ).classes("muted")
            with ui.row():
                ui.button("Keep it stopped", on_click=self._dialog.close).props("flat no-caps autofocus")
                ui.button("Reset", on_click=lambda: self._dialog.submit(True)).props("unelevated no-caps")

    def refresh(self) -> None:
        word, tone, record, cause = self.source.condition()
        safety, pose = self.source.latest(topics.SAFETY), self.source.latest(topics.POSE, 1.0)
        self._word.text = word
        self._word.classes(replace=f"state {tone}")
        if tone != "good" or word == "Motors off":
            self._cause.text = f"{sentence(cause)}."
        elif pose and pose.state != "tracking":
            self._cause.text = f"The robot is {pose.state}. It takes no goal until it knows where it is."
        else:
            self._cause.text = f"Nothing is holding the {self._noun} back."
        measured = record and record.measured is not None and record.limit is not None
        self._facts.text = (
            f"Measured {record.measured:.3g} {record.unit}; the limit is {record.limit:.3g} {record.unit}."
            if record and measured
            else ""
        )
        self._way_out.text = f"{sentence(record.way_out)}." if record else ""
        self._troubles.text = " ".join(f"{sentence(text)}." for text in other_troubles(safety))
        self._reset.visible = bool(safety and safety.latch) and self.source is self.view.console.running
        asked = self.source.newest(topics.ASK_RESET.requests.name)
        wanted = safety and safety.latch and asked and not asked[0] < safety.latch.at_s <= self.source.now_s
        self._plea.text = f"A model asks for a reset. Check the {self._noun} first." if wanted else ""
        earlier = [stop for stop in reversed(safety.recent_stops if safety else ()) if stop != record]
        for label, stop in zip(self._stops, [*earlier, *[None] * SHOWN_STOPS], strict=False):
            label.text = f"{sentence(ago(self.source.now_s - stop.at_s))}: {stop.cause}" if stop else ""

    async def _confirm_reset(self) -> None:
        asked_about = self.source.condition().record
        self._question.text = f"{sentence(asked_about.cause)}." if asked_about else ""
        if not await self._dialog:
            return
        if self.source.condition().record == asked_about:
            await self.view.order("reset")
        else:
            ui.notify(
                "The robot was stopped anew meanwhile, so it stays stopped.", type="warning", position="top"
            )
