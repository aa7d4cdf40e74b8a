"""The trace of each task: what was decided, by which tier, at what cost, and pictures before and after."""

from nicegui import ui

from ....core.messages.agent import Decision, Trace
from ..panel import TONES, Panel, View, sentence
from ..source import TaskKey


class TasksPanel(Panel):
    title = "Tasks"
    style = "tasks-card"
    period_s = 0.3

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._list = ui.element().classes("tasks")
        self._none = ui.label("None yet.").classes("muted")
        self._shown: dict[TaskKey, tuple[Trace, ui.element]] = {}
        self._unfolded: TaskKey | None = None

    def refresh(self) -> None:
        traces = self.source.traces()
        for key in self._shown.keys() - traces.keys():
            self._shown.pop(key)[1].delete()
        for key, trace in traces.items():
            if key not in self._shown:
                with self._list:
                    entry = ui.element().classes("task").move(target_index=0)
                self._shown[key] = trace, entry
                if trace.decisions or trace.state == "running":
                    self._unfold(key)
                else:
                    self._draw(key)
            elif self._shown[key][0] is not trace:
                self._shown[key] = trace, self._shown[key][1]
                self._draw(key)
        self._none.visible = not traces

    def _unfold(self, key: TaskKey | None) -> None:
        """One at a time, so that only its pictures go to the browser."""
        before, self._unfolded = self._unfolded, key
        for changed in (before, key):
            if changed in self._shown:
                self._draw(changed)

    def _draw(self, key: TaskKey) -> None:
        (trace, entry), unfolded = self._shown[key], key == self._unfolded
        with entry.clear():
            head = ui.element("button").classes("event").props(f"aria-expanded={str(unfolded).lower()}")
            with head.on("click", lambda: self._unfold(None if unfolded else key), []):
                ui.label(trace.text).classes("thing-name")
                ui.label(trace.state).classes(f"outcome {TONES.get(trace.state, '')}")
            if unfolded:
                with ui.element().classes("trace"):
                    _show(trace)


def _show(trace: Trace) -> None:
    ui.label(" · ".join(_facts(trace))).classes("muted facts")
    if trace.earlier_decisions:
        ui.label(f"{trace.earlier_decisions} earlier steps are left out.").classes("muted")
    for decision in trace.decisions:
        _show_decision(decision)
    ui.label(sentence(trace.answer)).classes("cause")
    with ui.element().classes("pictures"):
        for when, pictures in (("Before", trace.before), ("After", trace.after)):
            for picture in pictures:
                with ui.element("figure").classes(when.lower()):
                    image = ui.element("img").classes("camera")
                    image.props.update(src=f"data:image/jpeg;base64,{picture.jpeg_base64}", alt=when)
                    ui.label(f"{when} · {picture.camera}").classes("muted")


def _facts(trace: Trace) -> list[str]:
    facts = [sentence(trace.tier), f"{trace.duration_s:.1f} s"]
    if not trace.model:
        return [*facts, "no cost"]
    cost = "price unknown" if trace.cost_usd is None else f"${trace.cost_usd:.4f}"
    tokens = f"{trace.tokens_in:,} tokens in, {trace.tokens_out:,} out"
    return [*facts, f"{trace.model} for {trace.model_s:.1f} s", tokens, cost]


def _show_decision(decision: Decision) -> None:
    with ui.element().classes("decision"):
        ui.label(f"{decision.at_s:.1f} s").classes("muted numbers")
        with ui.element():
            ui.label(decision.reason).classes("muted reason")
            arguments = "" if decision.arguments == "{}" else decision.arguments
            ui.label(f"{decision.skill or 'no skill'} {arguments}").classes("numbers")
            result = f"{decision.state}: {decision.result}" if decision.result else decision.state
            ui.label(result).classes(f"muted result {TONES.get(decision.state, '')}")
