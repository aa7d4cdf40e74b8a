"""Scrubbing a recording, and jumping to what went wrong."""

import time
from functools import partial
from typing import cast

from nicegui import ui

from ..panel import Panel, View, clock, icon_button, sentence
from ..source import Recorded

SHOWN_EVENTS = 300
_TONES = {"stop": "warn", "lost": "warn", "restart": "warn"}
_AFTER_S = 0.05  # a jump lands just after its event, so that the panels show it


class TimelinePanel(Panel):
    style = "timeline-card"

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self.recorded = cast(Recorded, view.source)
        timeline = self.recorded.timeline
        self._length_s = max(timeline.end_s - timeline.start_s, 0.01)
        self._times_s = [min(event.time_s + _AFTER_S, timeline.end_s) for event in timeline.events]
        self._times_s = [time_s for time_s in self._times_s if not timeline.hole_at(time_s)]
        self._played_s: float | None = None
        self._play = icon_button("play_arrow", "Play or pause").on_click(self._toggle)
        icon_button("skip_previous", "Previous event").on_click(lambda: self._skip(forwards=False))
        icon_button("skip_next", "Next event").on_click(lambda: self._skip(forwards=True))
        with ui.element().classes("track"):
            for from_s, to_s in timeline.holes:
                left, width = (100 * s / self._length_s for s in (from_s - timeline.start_s, to_s - from_s))
                ui.element().classes("hole").style(f"left: {left:.2f}%; width: {width:.2f}%")
            for event in timeline.events[-SHOWN_EVENTS:]:
                left = 100 * (event.time_s - timeline.start_s) / self._length_s
                ui.element().classes(f"tick {_TONES.get(event.kind, 'bad')}").style(f"left: {left:.2f}%")
            self._slider = ui.slider(min=0, max=self._length_s, step=0.01, value=0).props(
                'dense aria-label="Time"'
            )
        self.jump(self.recorded.now_s + _AFTER_S)
        self._clock = ui.label().classes("numbers clock")
        self._speed = ui.select({0.25: "¼×", 1: "1×", 4: "4×", 16: "16×"}, value=1).props("dense borderless")

    def jump(self, time_s: float) -> None:
        self._slider.value = min(max(time_s - self.recorded.start_s, 0.0), self._length_s)

    def refresh(self) -> None:
        if self._played_s is not None:
            elapsed_s, self._played_s = min(time.monotonic() - self._played_s, 0.5), time.monotonic()
            self.jump(
                self.recorded.start_s
                + (self._slider.value or 0.0)
                + elapsed_s * float(self._speed.value or 1)
            )
            if self._slider.value == self._length_s:
                self._toggle()
        if hole := self.recorded.timeline.hole_at(self.recorded.start_s + (self._slider.value or 0.0)):
            self.jump(hole.to_s + _AFTER_S)
        self.recorded.now_s = self.recorded.start_s + (self._slider.value or 0.0)
        zero_s, end_s = self.recorded.timeline.zero_s, self.recorded.timeline.end_s
        self._clock.text = f"{clock(self.recorded.now_s - zero_s)} / {clock(end_s - zero_s)}"

    def _toggle(self) -> None:
        if self._played_s is None and self._slider.value == self._length_s:
            self._slider.value = 0.0
        self._played_s = time.monotonic() if self._played_s is None else None
        self._play.icon = "play_arrow" if self._played_s is None else "pause"

    def _skip(self, forwards: bool) -> None:
        now_s, timeline = self.recorded.now_s, self.recorded.timeline
        if forwards:
            self.jump(
                min((time_s for time_s in self._times_s if time_s > now_s + 0.01), default=timeline.end_s)
            )
        else:
            self.jump(
                max((time_s for time_s in self._times_s if time_s < now_s - 0.01), default=timeline.start_s)
            )


class EventPanel(Panel):
    title = "Stops and failures"

    def __init__(self, view: View) -> None:
        super().__init__(view)
        timeline = cast(Recorded, view.source).timeline
        with ui.element().classes("events"):
            for damage in timeline.damage:
                ui.label(f"Events may be missing. {damage}").classes("cause bad")
            if timeline.holes:
                kept = f"{clock(timeline.kept_s)} of {clock(timeline.end_s - timeline.start_s)}"
                ui.label(f"The disk cap has left {kept}. Playing skips the hatched times.").classes("muted")
            if len(timeline.events) > SHOWN_EVENTS:
                ui.label(
                    f"The last {SHOWN_EVENTS} of {len(timeline.events)}. The skip buttons reach all."
                ).classes("muted")
            for event in timeline.events[-SHOWN_EVENTS:]:
                with ui.element("button").classes("event").on("click", partial(self._jump, event.time_s), []):
                    ui.label(clock(event.time_s - timeline.zero_s)).classes(
                        f"numbers {_TONES.get(event.kind, 'bad')}"
                    )
                    ui.label(sentence(event.text) + " (not kept)" * bool(timeline.hole_at(event.time_s)))
            if not timeline.topics:
                ui.label("This recording holds no messages.").classes("cause bad")
            elif not timeline.events and not timeline.damage:
                ui.label("Nothing went wrong in this run.").classes("muted")

    def _jump(self, time_s: float) -> None:
        next(panel for panel in self.view.panels if isinstance(panel, TimelinePanel)).jump(time_s + _AFTER_S)
