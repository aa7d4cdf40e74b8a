"""The weeding camera with its plants drawn in, and labelling a frame by clicks."""

import shlex
from collections import deque

import numpy as np
from nicegui import events, ui

from ....core.errors import ZenrigError
from ....core.messages import topics
from ....core.messages.perception import CameraFrame
from ....core.messages.weeding import Plant, Sightings
from ....core.weeds.detector import WeedDetector
from ....core.weeds.finder import vegetation
from ....core.weeds.photos import CROP, UNLABELLED, WEED
from ....core.weeds.settings import FinderSettings, WeedingSpec
from ...views.weed_overlay import INKS, draw_plants
from ..labelling import Labelling, dataset_of
from ..panel import Panel, View, ago, sentence
from ..scene import data_url
from ..widgets import PhotoFrame
from .camera import shrunk

BRUSHES = {CROP: "Crop", WEED: "Weed", UNLABELLED: "Clear"}
HELD_FRAMES = 8  # the spotter's answer comes a moment after its frame, and belongs on no other
DRAW_S = 0.18
LATE_S = 2.0
WIDTH_PX = 1280


class WeedCamera(Panel):
    style = "photo-card"

    def __init__(self, view: View) -> None:
        super().__init__(view)
        assert self.source.setup.robot.weeding
        self._weeding: WeedingSpec = self.source.setup.robot.weeding
        self.in_use = self._weeding.finder  # by the spotter
        self.preview: FinderSettings | None = None  # this page's sliders, where they differ from that
        self._frames: deque[CameraFrame] = deque(maxlen=HELD_FRAMES)
        self._frame: CameraFrame | None = None
        self._plants: list[Plant] | None = None  # the spotter's, of that frame
        self._labelling: Labelling | None = None
        self._shown, self._drawn_s = None, 0.0
        with ui.element().classes("spread photo-bar"):
            self._caption = ui.label().classes("muted photo-caption")
            self._freeze = ui.button("Label this frame", icon="ads_click", on_click=self._begin)
            with ui.element().classes("buttons") as self._tools:
                self._brush = ui.toggle(BRUSHES, value=WEED).props("unelevated dense no-caps")
                discard = ui.button("Discard", on_click=self._end)
                self._keep = ui.button("Save labels", on_click=self._save).props("unelevated dense no-caps")
        for button in (self._freeze, discard):
            button.props("flat dense no-caps")
        self._tools.visible = False
        self._photo = PhotoFrame().on("mark", self._mark)
        self._warning = ui.label().classes("cause warn withheld")
        self._advice = ui.label().classes("muted")

    def refresh(self) -> None:
        seen = self._follow()
        self._freeze.visible, self._tools.visible = not self._labelling, bool(self._labelling)
        self._freeze.enabled = self._frame is not None
        no_model = "" if self._weeding.model else "No model is set in “weeding.model”, so nothing is struck."
        self._warning.text = f"{sentence(seen.withheld)}." if seen and seen.withheld else no_model
        if self._labelling:
            self._caption.text = "Click a plant. Where plants touch, drag a box round each."
        elif self._frame is None:
            self._caption.text = f"No frames from the camera “{self._weeding.camera}”."
        elif self.source.now_s > self._drawn_s + DRAW_S:
            self._draw_live(self._frame)

    def _follow(self) -> Sightings | None:
        for _, frame in self.source.recent(topics.CAMERAS, topics.CAMERAS.stale_s):
            is_new = not self._frames or frame.stamp_s > self._frames[-1].stamp_s
            if frame.camera == self._weeding.camera and is_new:
                self._frames.append(frame)
        answers = {seen.stamp_s: seen for _, seen in self.source.recent(topics.SIGHTINGS, 2 * DRAW_S)}
        newest = self.source.latest(topics.SIGHTINGS, LATE_S)
        if newest:
            answers[newest.stamp_s], self.in_use = newest, newest.finder or self.in_use
        if answered := [frame for frame in self._frames if frame.stamp_s in answers]:
            self._frame = answered[-1]
            self._plants = [sighting.plant for sighting in answers[self._frame.stamp_s].plants]
        elif self._frames and (self._plants is None or self._age_s > LATE_S):
            self._frame, self._plants = self._frames[-1], None
        return newest

    @property
    def _age_s(self) -> float:
        return self.source.now_s - self._frame.stamp_s if self._frame else 0.0

    def _draw_live(self, frame: CameraFrame) -> None:
        if self.preview:
            self._caption.text = "A preview of the sliders. The robot does not use them until you save."
        elif self._age_s > LATE_S:
            self._caption.text = f"The last frame came {ago(self._age_s)}."
        else:
            self._caption.text = (
                "The spotter has no answer for this frame." if self._plants is None else "Live"
            )
        if (shown := (frame.stamp_s, self.preview, self._plants is None)) != self._shown:
            self._shown, self._drawn_s = shown, self.source.now_s
            if self.preview or self._plants is None:
                found = WeedDetector(self.preview or self.in_use).detect(frame.rgb)
                plants, mask = found.plants, found.mask
            else:
                plants, mask = self._plants, vegetation(frame.rgb, self.in_use)
            self._show(draw_plants(frame.rgb, plants, mask, legend=True))

    def _draw_labels(self, labelling: Labelling) -> None:
        picture = draw_plants(labelling.rgb, (), labelling.clusters.mask)
        for label, ink in ((CROP, INKS["crop"]), (WEED, INKS["weed"])):
            chosen = labelling.labels == label
            picture[chosen] = 0.4 * picture[chosen] + np.multiply(0.6, ink)
        self._keep.enabled = not labelling.is_empty
        self._show(picture)

    def _show(self, rgb: np.ndarray) -> None:
        source = data_url(shrunk(rgb, WIDTH_PX)[0], ".jpg")
        self._photo.run_method("show", source, rgb.shape[1] / rgb.shape[0], bool(self._labelling))

    def _begin(self) -> None:
        if self._frame and not self._labelling:
            self._labelling = Labelling(self._frame.rgb, self._frame.stamp_s, self.preview or self.in_use)
            self._draw_labels(self._labelling)

    def _end(self) -> None:
        self._labelling = self._shown = None

    def _mark(self, event: events.GenericEventArguments) -> None:
        if self._labelling:
            self._labelling.mark(*event.args, label=self._brush.value)
            self._draw_labels(self._labelling)

    def _save(self) -> None:
        if not self._labelling:
            return
        dataset, run, simulated = dataset_of(self.view.running)
        try:
            self._labelling.save(dataset, run, simulated)
        except ZenrigError as error:
            return ui.notify(sentence(str(error)), type="negative", position="top")
        robot = self.view.running.status["robot_file"] or "ROBOT"
        command = shlex.join(("zenrig", "weeds", "train", str(dataset), "--robot", robot, "-o", "model.json"))
        self._advice.text = f"Saved. To train: {command}"
        self._end()
