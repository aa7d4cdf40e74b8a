"""Saving a run as a picture or an animation."""

import io
import math
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image

from ...core.errors import ConfigError, ZenrigError
from ...core.files import check_writable, write_atomically
from ...core.vision.canvas import COLOURS, PAPER
from ..timeline import Timeline
from .run_sheet import RunSheet
from .table_scene import SOLID_COLOURS

SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".mp4")
STILL_PX, GIF_PX, VIDEO_PX = (1500, 1100), (880, 640), (1200, 800)  # the most that the map takes
GIF_FPS, VIDEO_FPS = 12.5, 25.0
LONGEST_S = 20.0  # a longer run is sped up
HOLD_S = 2.0  # on the last frame


def check_picture_path(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise ConfigError(f"{path}: a picture's name must end in .png, .jpg, .gif or .mp4")
    check_writable(path)


def save_picture(timeline: Timeline, path: Path) -> None:
    match path.suffix.lower():
        case ".gif":
            content = _gif(_frames(timeline, GIF_PX, GIF_FPS), _palette(timeline))
        case ".mp4":
            content = _video(_frames(timeline, VIDEO_PX, VIDEO_FPS))
        case suffix:
            content = cv2.imencode(suffix, RunSheet(timeline, STILL_PX).draw(timeline.end_s))[1].tobytes()
    write_atomically(path, content)


def _frames(timeline: Timeline, max_map_px: tuple[int, int], fps: float) -> Iterator[np.ndarray]:
    duration_s = timeline.kept_s
    speed = max(1, math.ceil(duration_s / LONGEST_S))
    sheet = RunSheet(timeline, max_map_px, speed)
    for number in range(math.ceil(duration_s / speed * fps)):
        yield sheet.draw(timeline.after(timeline.start_s, number * speed / fps))
    yield sheet.draw(timeline.end_s)


def _palette(timeline: Timeline) -> np.ndarray:
    """Tints of the colours of a map, and for an arm also the shades of its solids."""
    if timeline.setup.robot.kind != "arm":
        return np.vstack([np.linspace(PAPER, colour, 250 // len(COLOURS)) for colour in COLOURS])
    shades = [np.outer(np.linspace(0.4, 1, 11), rgb[::-1]) for rgb in SOLID_COLOURS]
    return np.vstack([*shades, *(np.linspace(PAPER, colour, 6) for colour in COLOURS)])


def _gif(frames: Iterator[np.ndarray], tints: np.ndarray) -> bytes:
    """All frames share one palette, so nothing flickers and only changes are stored."""
    palette = Image.new("P", (1, 1))
    palette.putpalette(tints[:, ::-1].round().astype(np.uint8).tobytes())
    colour_frames = (Image.fromarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)) for frame in frames)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in colour_frames)
    durations_ms = [1000 / GIF_FPS] * len(rest) + [1000 * HOLD_S]
    content = io.BytesIO()
    first.save(content, "GIF", save_all=True, append_images=rest, duration=durations_ms, loop=0)
    return content.getvalue()


def _video(frames: Iterator[np.ndarray]) -> bytes:
    """MPEG-4 Part 2, since OpenCV's wheels have no H.264 encoder."""
    frame = next(frames)
    with TemporaryDirectory() as folder:
        draft = Path(folder) / "run.mp4"
        writer = cv2.VideoWriter(str(draft), cv2.VideoWriter.fourcc(*"mp4v"), VIDEO_FPS, frame.shape[1::-1])
        if not writer.isOpened():
            raise ZenrigError("this build of OpenCV can't write .mp4; ask for a .gif")
        writer.write(frame)
        for frame in frames:
            writer.write(frame)
        for _ in range(round(HOLD_S * VIDEO_FPS)):
            writer.write(frame)
        writer.release()
        return draft.read_bytes()
