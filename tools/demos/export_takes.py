"""The episodes that go into a dataset: chosen, alike, and loaded one at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np

from ...core.demos.episode import Episode, Facts, Steps
from ...core.demos.folder import SPLITS, Demos, validated
from ...core.errors import ConfigError
from ..terminal import show_progress


class Camera(NamedTuple):
    width_px: int
    height_px: int
    depth: bool

    def __str__(self) -> str:
        return f"{self.width_px}×{self.height_px}{' with depth' if self.depth else ''}"


@dataclass(frozen=True)
class Take:
    name: str
    split: str
    episode: Episode

    @cached_property
    def steps(self) -> Steps:
        return self.episode.steps()

    @cached_property
    def cameras(self) -> dict[str, Camera]:
        return {
            name: Camera(*footage.size_px, footage.depth_pngs is not None)
            for name, footage in self.episode.cameras.items()
        }

    def encoded(self, camera: str, depth: bool = False) -> list[bytes]:
        """A JPEG, or a PNG of depth, for each step."""
        footage = self.episode.cameras[camera]
        pictures = footage.depth_pngs if depth and footage.depth_pngs else footage.jpegs
        return [pictures[frame] for frame in self.steps.frames[camera]]

    def decoded(self, camera: str, depth: bool = False) -> Iterator[np.ndarray]:
        """RGB, or millimetres, for each step."""
        for step, content in enumerate(self.encoded(camera, depth)):
            mode = cv2.IMREAD_ANYDEPTH if depth else cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
            picture = cv2.imdecode(np.frombuffer(content, np.uint8), mode)
            if picture is None or (depth and picture.dtype != np.uint16):
                raise ConfigError(f"episode {self.name}: the picture of {camera} at step {step} is damaged")
            yield picture

    def metadata(self) -> dict[str, Any]:
        """What both formats keep of the episode as a whole."""
        facts = self.episode.facts
        kept = facts.model_dump(include={"demonstrator", "source", "success", "simulated"})
        kept |= {"episode_id": self.name, "seed": -1 if facts.seed is None else facts.seed}
        for name, footage in self.episode.cameras.items():
            lens = footage.intrinsics
            kept[f"{name}_intrinsics"] = np.array(
                [lens.fx_px, lens.fy_px, lens.cx_px, lens.cy_px, *lens.distortion], np.float32
            )
        return kept


class Takes:
    """The train split comes first. Facts are compared at once, and cameras as each episode is loaded."""

    def __init__(
        self,
        demos: Demos,
        *,
        split: str | None = None,
        failed: bool = False,
        depth: bool = True,
        rate_hz: float | None = None,
    ) -> None:
        self._demos, self._depth, settings = demos, depth, demos.settings()
        resampled = {} if rate_hz is None else {"rate_hz": rate_hz}
        found = {
            name: validated(Facts, demos.facts(name).model_dump() | resampled) for name in demos.names(split)
        }
        self._facts = {name: facts for name, facts in found.items() if failed or facts.success}
        self.failures_left_out = len(found) - len(self._facts)
        if not self._facts:
            among = f" in the {split} split" if split else ""
            cause = f"all {len(found)}{among} failed; add --failed to export them"
            raise ConfigError(f"{demos.path}: {cause if found else f'there are no episodes{among}'}")
        splits = {
            split: [name for name, facts in self._facts.items() if settings.split_of(facts) == split]
            for split in SPLITS
        }
        self.splits = {split: names for split, names in splits.items() if names}
        self._first, self.facts = next(iter(self._facts.items()))
        for name, facts in self._facts.items():
            self._require_alike(name, facts)
        self.cameras = self._load(self._first, "").cameras

    def __len__(self) -> int:
        return len(self._facts)

    def __iter__(self) -> Iterator[Take]:
        ordered = [(name, split) for split, names in self.splits.items() for name in names]
        for number, (name, split) in enumerate(ordered, 1):
            show_progress(f"episode {number} of {len(ordered)}")
            take = self._load(name, split)
            if take.cameras != self.cameras:
                no_depth = _described(take.cameras, False) == _described(self.cameras, False)
                described = _described(self.cameras), _described(take.cameras)
                raise self._mixed(name, "cameras", *described, "omit --depth" if no_depth else "")
            yield take
        show_progress("")

    def _load(self, name: str, split: str) -> Take:
        episode = self._demos.load(name)
        cameras = {
            camera: footage if self._depth else replace(footage, depth_pngs=None)
            for camera, footage in episode.cameras.items()
        }
        return Take(name, split, replace(episode, facts=self._facts[name], cameras=cameras))

    def _require_alike(self, name: str, facts: Facts) -> None:
        for field in ("robot", "joints", "max_width_m", "rate_hz"):
            if (first := getattr(self.facts, field)) != (other := getattr(facts, field)):
                raise self._mixed(name, field, first, other, "add --rate-hz" if field == "rate_hz" else "")

    def _mixed(self, name: str, what: str, first: object, other: object, way_out: str) -> ConfigError:
        return ConfigError(
            f"{self._demos.path}: a dataset's episodes must have the same {what}, but {self._first} has "
            f"{first} and {name} has {other}; {way_out or 'keep them in separate folders'}"
        )


def _described(cameras: dict[str, Camera], depth: bool = True) -> str:
    shown = (f"{name} {one if depth else one._replace(depth=False)}" for name, one in sorted(cameras.items()))
    return ", ".join(shown) or "none"
