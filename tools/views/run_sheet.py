"""One picture of a run: a heading with the time and the safety state, the map, a legend and the events."""

from bisect import bisect_right
from functools import partial

import numpy as np

from ...core.messages import topics
from ...core.vision.canvas import (
    AMBER,
    BLUE,
    GREEN,
    GREY,
    MINT,
    ORANGE,
    PAPER,
    RED,
    TEAL,
    UNKNOWN,
    VIOLET,
    WALL,
    Canvas,
    Colour,
    box,
    text_width_px,
)
from ..condition import condition_of
from ..timeline import Timeline
from .run_bed import LEGEND, RunBed
from .run_map import EVENT_COLOURS, MAX_MARKS, RunMap, draw_mark
from .run_table import RunTable

EDGE_PX = 16
ROW_PX = 24
LISTED_EVENTS = 8


class RunSheet:
    """Call `draw` with rising times. With a `speed` it is a frame of an animation, and else a summary."""

    def __init__(self, timeline: Timeline, max_map_px: tuple[int, int], speed: int | None = None) -> None:
        self._timeline, self._speed = timeline, speed
        setup = timeline.setup
        if setup.world.scene.bed and setup.robot.weeding and setup.robot.simulated:
            self._map = RunBed(timeline, setup.world.scene.bed, max_map_px)
        else:
            self._map = (RunTable if setup.robot.kind == "arm" else RunMap)(timeline, max_map_px)
        self._width_px = self._map.width_px
        self._event_times_s = [event.time_s for event in timeline.events]
        self._legend = self._draw_legend()

    def draw(self, time_s: float) -> np.ndarray:
        plan = self._map.draw(time_s, all_paths=not self._speed)
        return np.vstack((self._draw_heading(time_s), plan, self._legend, self._draw_events(time_s)))

    def _draw_heading(self, time_s: float) -> np.ndarray:
        timeline, setup, width_px = self._timeline, self._timeline.setup, self._width_px
        canvas, right = Canvas.blank(width_px, 64), width_px - EDGE_PX
        title = f"{setup.robot.name} in {setup.world.name}"
        used_px = canvas.text(title, (EDGE_PX, 20), WALL, 18, bold=True, room_px=width_px - 320)
        if setup.robot.simulated:
            canvas.text(f"seed {setup.seed}", (EDGE_PX + used_px + 12, 22), GREY, room_px=120)
        canvas.text(self._clock(time_s), (right, 20), WALL, 18, align=1, bold=True)
        if self._speed:
            canvas.text(f"{self._speed}x speed", (right, 43), GREY, align=1)
        state, colour = self._state(time_s)
        canvas.disc((EDGE_PX + 5, 43), 5, colour)
        canvas.text(state, (EDGE_PX + 17, 43), WALL, 14, room_px=width_px - 140)

        def along_px(moment_s: float) -> float:
            return width_px * (moment_s - timeline.start_s) / max(timeline.end_s - timeline.start_s, 1e-9)

        canvas.fill(box(0, 60, width_px, 64), UNKNOWN)
        canvas.fill(box(0, 60, along_px(time_s), 64), BLUE)
        for from_s, to_s in timeline.holes:
            canvas.fill(box(along_px(from_s), 60, along_px(to_s), 63), PAPER)
        for event in timeline.events[-MAX_MARKS:]:
            x = min(max(along_px(event.time_s), 2), width_px - 2)
            canvas.fill(box(x - 1.5, 55, x + 1.5, 64), EVENT_COLOURS[event.kind])
        return canvas.finish()

    def _state(self, time_s: float) -> tuple[str, Colour]:
        latest = partial(self._timeline.latest, time_s)
        safety, estimate = latest(topics.SAFETY), latest(topics.POSE)
        where = f"; the robot is {estimate.state}" if estimate and estimate.state != "tracking" else ""
        if safety is None:
            return "No safety status", GREY
        word, tone, record, cause = condition_of(
            safety, self._timeline.setup.robot.kind == "arm", latest(topics.JOINTS)
        )
        if record:
            return f"{word}: {cause}{where}", RED if tone == "bad" else AMBER
        if word == "Moving":
            return f"Moving at {safety.linear_mps:.2f} m/s{where}", GREEN
        return word + where, GREY

    def _clock(self, time_s: float) -> str:
        minutes, tenths = divmod(round(10 * (time_s - self._timeline.zero_s)), 600)
        if minutes < 60:
            return f"{minutes}:{tenths / 10:04.1f}"
        return f"{minutes // 60}:{minutes % 60:02}:{tenths // 10:02}"

    def _legend_entries(self) -> tuple[tuple[str, Colour, str, object], ...]:
        """Each ends with whether the run has it."""
        if isinstance(self._map, RunBed):
            return LEGEND
        if isinstance(self._map, RunTable):
            keep_out = self._timeline.setup.arm.spec.safety.keep_out
            return ("the tool's path", BLUE, "line", True), ("keep out", RED, "zone", keep_out)
        world, held = self._timeline.setup.world, self._timeline.topics
        landmarks, sure = self._timeline.site_at(self._timeline.end_s).landmarks, self._map.estimate.sure
        return (
            ("estimated", BLUE, "line", sure.any()),
            ("not tracking", ORANGE, "line", (~sure).sum() > 5),
            ("true", MINT, "line", topics.SIM_STATE.name in held),
            ("start", GREEN, "disc", len(self._map.driven_m)),
            ("planned", VIOLET, "dots", topics.PATH.name in held),
            ("scan", RED, "dots", topics.LIDAR.name in held),
            ("obstacle", GREY, "disc", world.scene.obstacles),
            ("tag", TEAL, "arrow", landmarks.tags),
            ("keep out", RED, "zone", landmarks.keep_out),
            ("speed limit", AMBER, "zone", landmarks.speed_zones),
        )

    def _draw_legend(self) -> np.ndarray:
        canvas, x, y = Canvas.blank(self._width_px, 10 + 2 * ROW_PX), EDGE_PX, 20
        for label, colour, shape, _ in filter(lambda entry: entry[3], self._legend_entries()):
            if x + 24 + text_width_px(label) > self._width_px - EDGE_PX:
                x, y = EDGE_PX, y + ROW_PX
            _draw_swatch(canvas, x, y, colour, shape)
            x += 24 + canvas.text(label, (x + 24, y), GREY) + 18
        return canvas.finish()[: y + 14]

    def _draw_events(self, time_s: float) -> np.ndarray:
        """The newest ones, under the numbers that they have on the map."""
        events, past = self._timeline.events, bisect_right(self._event_times_s, time_s)
        rows = min(len(events), 1 if self._speed else LISTED_EVENTS)
        canvas = Canvas.blank(self._width_px, 6 + rows * ROW_PX)
        for row, index in enumerate(range(max(past - rows, 0), past)):
            event, y = events[index], (row + 0.5) * ROW_PX
            draw_mark(canvas, np.array((EDGE_PX + 9, y)), index + 1, event)
            canvas.text(self._clock(event.time_s), (EDGE_PX + 26, y), GREY)
            canvas.text(event.text, (EDGE_PX + 84, y), room_px=self._width_px - 2 * EDGE_PX - 84)
        return canvas.finish()


def _draw_swatch(canvas: Canvas, x: float, y: float, colour: Colour, shape: str) -> None:
    match shape:
        case "line":
            canvas.line(((x + 1, y), (x + 17, y)), colour, 3)
        case "dots":
            canvas.dots(np.array([(x + step, y) for step in (3, 9, 15)]), colour, 1.5)
        case "disc":
            canvas.disc((x + 10, y), 6, colour)
        case "arrow":
            canvas.fill(((x + 7, y - 5), (x + 15, y), (x + 7, y + 5)), colour)
        case _:
            canvas.fill(box(x + 1, y - 6, x + 17, y + 6), colour, 0.13)
            canvas.line(box(x + 1, y - 6, x + 17, y + 6), colour, closed=True)
