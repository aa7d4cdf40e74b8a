"""The cameras' newest frames, with what was found in them."""

import cv2
import numpy as np
from nicegui import ui

from ....core.messages import topics
from ....core.messages.sensors import Frame, TagSightings
from ....core.messages.topic import TABLE
from ..panel import Panel, View
from ..scene import data_url

WIDTH_PX = 640
_TAG = (252, 132, 192)  # blue, green, red


class CameraPanel(Panel):
    title = "Camera"
    period_s = 0.18

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._cameras = [topic for topic in TABLE.values() if topic.schema is Frame]
        self._images = [ui.element("img").classes("camera") for _ in self._cameras]
        self._absent = ui.label("No frames. The simulated camera runs only in a world with tags.").classes(
            "muted"
        )
        self._shown_s: dict[str, float] = {}
        for image in self._images:
            image.visible = False

    def refresh(self) -> None:
        for topic, image in zip(self._cameras, self._images, strict=True):
            frames = [frame for _, frame in self.source.recent(topic, 1.0)]
            tags = self.source.latest(topics.TAGS) if topic is topics.CAMERA else None
            image.visible = bool(frames)
            if not frames:
                continue
            # Tags come a moment after their frame, and belong on no other.
            frame = next((frame for frame in frames if tags and frame.stamp_s == tags.stamp_s), frames[-1])
            if self._shown_s.get(topic.name) != frame.stamp_s:
                self._shown_s[topic.name] = frame.stamp_s
                picture = _picture(frame, tags if tags and tags.stamp_s == frame.stamp_s else None)
                image.props.update(src=data_url(picture, ".jpg"), alt=topic.name)
        self._absent.visible = not any(image.visible for image in self._images)


def shrunk(rgb: np.ndarray, side_px: int = WIDTH_PX) -> tuple[np.ndarray, float]:
    """The picture to send, as blue, green and red, and its scale."""
    scale = min(1.0, side_px / max(rgb.shape))
    size = [max(1, round(side * scale)) for side in rgb.shape[1::-1]]
    return cv2.cvtColor(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR), scale


def draw_caption(picture: np.ndarray, text: str, corners: np.ndarray, colour: tuple[int, int, int]) -> None:
    """Above the corners, and within the picture."""
    left, top = corners.min(axis=0).tolist()
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.7, 1)
    left, top = max(0, min(left, picture.shape[1] - width - 10)), max(top - 6, height + 12)
    cv2.rectangle(picture, (left, top - height - 10), (left + width + 10, top), colour, cv2.FILLED)
    cv2.putText(
        picture, text, (left + 5, top - 6), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (42, 23, 15), 1, cv2.LINE_AA
    )


def _picture(frame: Frame, tags: TagSightings | None) -> np.ndarray:
    picture, scale = shrunk(frame.rgb)
    for tag in tags.tags if tags else ():
        corners = (np.array(tag.corners_px) * scale).round().astype(np.int32)
        cv2.polylines(picture, [corners], True, _TAG, 2, cv2.LINE_AA)
        draw_caption(picture, f"tag {tag.id}  {np.hypot(*tag.base_from_tag[:2]):.1f} m", corners, _TAG)
    return picture
