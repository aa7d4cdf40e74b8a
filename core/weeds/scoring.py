"""How well detected plants agree with a photo's labels."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

import cv2
import numpy as np

from ..messages.weeding import Plant
from .photos import CROP, UNLABELLED, WEED, Photo

JOIN_PX = 4  # labelled regions with a gap of no more than this are one plant
MIN_PLANT_PX = 50
MATCH_IOU = 0.5

# What a strike meets, other than a weed's number.
ON_SOIL, ON_CROP, ON_SPECK, ON_UNLABELLED = -1, -2, -3, -4


@dataclass(frozen=True)
class Score:
    """Counts, which add up over photos: `sum(scores, Score())`."""

    photos: int = 0
    masks: int = 0
    overlap_px: int = 0
    union_px: int = 0
    iou_sum: float = 0.0
    boxes_labelled: int = 0
    boxes_found: int = 0
    boxes_matched: int = 0
    weeds: int = 0
    weeds_struck: int = 0
    on_crop: int = 0
    on_soil: int = 0
    on_specks: int = 0
    on_unlabelled: int = 0
    repeats: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def weed_share(self) -> float | None:
        return _share(self.weeds_struck, self.weeds)

    @property
    def crop_share(self) -> float | None:
        """Strikes on soil, on specks and on a weed struck before do not thin it out."""
        return _share(self.on_crop, self.on_crop + self.weeds_struck)

    def figures(self) -> dict[str, Any]:
        """A share of nothing is None."""
        return {
            "photos": self.photos,
            "mask": {
                "iou": _share(self.overlap_px, self.union_px),
                "mean_iou": _share(self.iou_sum, self.masks),
            },
            "boxes": {
                "precision": _share(self.boxes_matched, self.boxes_found),
                "recall": _share(self.boxes_matched, self.boxes_labelled),
                "labelled": self.boxes_labelled,
                "found": self.boxes_found,
            },
            "strikes": {
                "weed_share": self.weed_share,
                "crop_share": self.crop_share,
                "weeds": self.weeds,
                "weeds_struck": self.weeds_struck,
                "on_crop": self.on_crop,
                "on_soil": self.on_soil,
                "on_specks": self.on_specks,
                "on_unlabelled": self.on_unlabelled,
                "repeats": self.repeats,
            },
        }


def score_photo(photo: Photo, plants: Sequence[Plant], mask: np.ndarray) -> Score:
    """Every plant that is called a weed is struck at its point."""
    targets, weeds = strike_targets(photo.labels)
    met = np.array([targets[p.point[::-1]] for p in plants if p.label == "weed"], int)
    return _score_mask(photo, mask) + _score_boxes(photo, plants) + score_strikes(met, weeds)


def strike_targets(labels: np.ndarray) -> tuple[np.ndarray, int]:
    """What a strike would meet at each pixel (a weed's number from 0, or an ON_ code), and how many weeds."""
    ids, count = _regions(labels == WEED)
    targets = np.where(ids >= 0, ids, np.where(labels == WEED, np.int32(ON_SPECK), np.int32(ON_SOIL)))
    targets[labels == CROP] = ON_CROP
    targets[labels == UNLABELLED] = ON_UNLABELLED
    return targets, count


def score_strikes(met: np.ndarray, weeds: int) -> Score:
    """`met` holds `strike_targets` at one photo's strikes."""
    hits = met[met >= 0]
    struck = len(np.unique(hits))
    return Score(
        photos=1,
        weeds=weeds,
        weeds_struck=struck,
        on_crop=int(np.sum(met == ON_CROP)),
        on_soil=int(np.sum(met == ON_SOIL)),
        on_specks=int(np.sum(met == ON_SPECK)),
        on_unlabelled=int(np.sum(met == ON_UNLABELLED)),
        repeats=len(hits) - struck,
    )


def _regions(pixels: np.ndarray) -> tuple[np.ndarray, int]:
    """Numbers from 0 on the pixels of each plant that is large enough, and -1 elsewhere."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (JOIN_PX + 1, JOIN_PX + 1))
    count, ids = cv2.connectedComponents(cv2.dilate(pixels.view(np.uint8), disc))
    large = np.bincount(ids[pixels], minlength=count) >= MIN_PLANT_PX
    numbers = np.where(large, np.cumsum(large) - 1, -1).astype(np.int32)
    return numbers[ids * pixels], int(large.sum())


def _score_mask(photo: Photo, mask: np.ndarray) -> Score:
    labelled = (photo.labels == WEED) | (photo.labels == CROP)
    overlap = int(np.count_nonzero(labelled & mask))
    union = int(np.count_nonzero(labelled | (mask & (photo.labels != UNLABELLED))))
    if not (photo.outlined and union):
        return Score()
    return Score(masks=1, overlap_px=overlap, union_px=union, iou_sum=overlap / union)


def _score_boxes(photo: Photo, plants: Sequence[Plant]) -> Score:
    """Whatever their labels. Boxes too small to count as a plant are left out on both sides."""
    labelled = _region_boxes(photo.labels) if photo.boxes is None else photo.boxes
    labelled = labelled[_areas(labelled) >= MIN_PLANT_PX]
    found = np.reshape([p.box for p in plants if photo.labels[p.point[::-1]] != UNLABELLED], (-1, 4))
    free = found = found[_areas(found) >= MIN_PLANT_PX]
    for box in labelled:
        shared = _areas(np.hstack((np.maximum(free[:, :2], box[:2]), np.minimum(free[:, 2:], box[2:]))))
        iou = shared / (_areas(free) + _areas(box) - shared)
        if iou.max(initial=0) >= MATCH_IOU:
            free = np.delete(free, iou.argmax(), axis=0)
    return Score(boxes_labelled=len(labelled), boxes_found=len(found), boxes_matched=len(found) - len(free))


def _region_boxes(labels: np.ndarray) -> np.ndarray:
    from scipy.ndimage import find_objects  # slow to import, and a robot never needs it

    spans = [span for kind in (WEED, CROP) for span in find_objects(_regions(labels == kind)[0] + 1)]
    return np.reshape([(u.start, v.start, u.stop, v.stop) for v, u in spans], (-1, 4))


def _areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] - boxes[..., :2]).clip(0).prod(axis=-1)


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None
