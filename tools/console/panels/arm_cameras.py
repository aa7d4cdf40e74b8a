"""An arm's cameras, in colour or depth, with the world model's boxes where each should see them."""

import cv2
import numpy as np
from nicegui import ui

from ....core.messages import topics
from ....core.messages.perception import CameraFrame
from ....core.space import apply, inverse
from ....core.vision.naming import name_of
from ...views.table_scene import TableScene, outline_of
from ..panel import Panel, View, ago
from ..scene import data_url
from .camera import draw_caption, shrunk

_BOX = (250, 250, 250)


class ArmCameraPanel(Panel):
    period_s = 0.3

    def __init__(self, view: View) -> None:
        super().__init__(view)
        with ui.element().classes("spread"):
            ui.label("Cameras").classes("card-title")
            self._mode = ui.toggle(["Colour", "Depth"], value="Colour").props("unelevated dense no-caps")
        self._views = {
            name: (ui.element("img").classes("camera"), ui.label(f"{name}: no frames").classes("muted"))
            for name in self.source.setup.robot.cameras
        }
        self._frames: dict[str, tuple[CameraFrame, np.ndarray | None]] = {}  # each with its pose of that time
        self._shown: dict[str, object] = {}

    def refresh(self) -> None:
        scene = self.source.table()
        for _, frame in self.source.recent(topics.CAMERAS, topics.CAMERAS.stale_s):
            old = self._frames.get(frame.camera)
            if frame.camera in self._views and not (old and old[0].stamp_s >= frame.stamp_s):
                later = self.source.recent(topics.JOINTS, self.source.now_s - frame.stamp_s)
                joints = later[0][1] if later else scene.joints
                self._frames[frame.camera] = frame, scene.base_from_optical(frame.camera, joints)
        for name, (frame, base_from_optical) in self._frames.items():
            image, caption = self._views[name]
            age_s, depth = self.source.now_s - frame.stamp_s, self._mode.value == "Depth"
            remark = (
                f", {ago(age_s)}" if age_s > 5 else ": no depth" if depth and frame.depth_m is None else ""
            )
            caption.text = name + remark
            if self._shown.get(name) != (shown := (frame.stamp_s, depth, scene.things)):
                self._shown[name] = shown
                picture, scale = shrunk(
                    depth_colours(frame.depth_m) if depth and frame.depth_m is not None else frame.rgb
                )
                if base_from_optical is not None:
                    _draw_things(picture, scale, frame, inverse(base_from_optical), scene)
                image.props.update(src=data_url(picture, ".jpg"), alt=name)


def depth_colours(depth_m: np.ndarray) -> np.ndarray:
    """Near is red and far is blue, over the frame's own range. Holes are black."""
    known = np.isfinite(depth_m) & (depth_m > 0)
    near_m, far_m = np.percentile(depth_m[known][::16], (0.2, 99)) if known.any() else (0, 1)
    shares = (far_m - np.where(known, depth_m, far_m)) / max(far_m - near_m, 0.05)
    colours = cv2.applyColorMap((25 + 220 * shares.clip(0, 1) ** 0.7).astype(np.uint8), cv2.COLORMAP_TURBO)
    return colours[..., ::-1] * known[..., None]


def _draw_things(
    picture: np.ndarray, scale: float, frame: CameraFrame, optical_from_base: np.ndarray, scene: TableScene
) -> None:
    lens, still = scene.intrinsics(frame), np.zeros(3)
    for thing in scene.things:
        faces = apply(optical_from_base, np.array(outline_of(thing.block)))
        # Far outside the view, the distortion's polynomial folds points back into it.
        if thing.state != "seen" or not (np.abs(faces[..., :2]) < 1.2 * faces[..., 2:]).all():
            continue
        pixels = cv2.projectPoints(
            faces.reshape(-1, 3), still, still, lens.matrix(), np.array(lens.distortion)
        )[0]
        pixels = (pixels.reshape(-1, 4, 2) * scale).clip(-1e4, 1e4).round().astype(np.int32)
        if (pixels.max(axis=(0, 1)) > 0).all() and (pixels.min(axis=(0, 1)) < picture.shape[1::-1]).all():
            cv2.polylines(picture, list(pixels), True, _BOX, 1, cv2.LINE_AA)
            draw_caption(picture, name_of(thing), pixels.reshape(-1, 2), _BOX)
