"""Sowing a bed from a seed: a row of crop seedlings, and weeds wherever they fall."""

import colorsys
import math
from typing import NamedTuple

import numpy as np

from .bed import CropBed, Kind, Leaf, Seedling

Span = tuple[float, float]

STEMS_APART_M = 0.012  # two plants never share a spot
CLUMP_M = (0.02, 0.05)  # from a weed to the one that it grows beside
SOWING_ERROR_M = (0.02, 0.006)  # standard deviations along the row and across it
MAX_GAP = 2  # crops missing in a row


class Habit(NamedTuple):
    """How a kind of plant grows. Each plant draws from these ranges."""

    leaves: tuple[int, int]
    radius_m: Span
    upright: Span  # the height of a leaf's tip over its length
    hue_deg: Span
    saturation: Span


class Blade(NamedTuple):
    """Each leaf draws from these ranges. See `Leaf`."""

    slender: Span  # its width over its length
    stalk: Span
    widest: Span
    notch: Span
    bend: float


HABITS: dict[Kind, Habit] = {
    "crop": Habit((4, 6), (0.024, 0.046), (0.6, 1.1), (86, 116), (0.45, 0.7)),
    "grass": Habit((3, 5), (0.014, 0.034), (0.6, 1.4), (78, 110), (0.45, 0.72)),
    "rosette": Habit((5, 8), (0.011, 0.027), (0.15, 0.4), (90, 128), (0.4, 0.65)),
    "sprout": Habit((2, 4), (0.006, 0.013), (0.5, 1.0), (78, 112), (0.48, 0.72)),
    "goosefoot": Habit((4, 6), (0.012, 0.026), (0.5, 1.2), (100, 134), (0.38, 0.58)),
}
BLADES: dict[Kind, Blade] = {
    "crop": Blade((0.42, 0.56), (0.18, 0.3), (0.46, 0.58), (0, 0.04), 0.08),
    "grass": Blade((0.11, 0.17), (0, 0.01), (0.3, 0.45), (0, 0), 0.3),
    "rosette": Blade((0.3, 0.42), (0.08, 0.2), (0.6, 0.72), (0.35, 0.6), 0.15),
    "sprout": Blade((0.5, 0.75), (0.1, 0.3), (0.45, 0.55), (0, 0), 0.08),
    "goosefoot": Blade((0.42, 0.6), (0.2, 0.35), (0.28, 0.4), (0.1, 0.25), 0.1),
}
WEEDS: tuple[Kind, ...] = ("grass", "rosette", "sprout", "goosefoot")


def sow(bed: CropBed, seed: int) -> CropBed:
    """The bed with its plants, in their order along it."""
    bed, rng = bed.model_copy(update={"seed": seed}), np.random.default_rng([seed, *b"plants"])
    crops_m = _crop_stems_m(bed, rng)
    plants = [_grow("crop", stem_m, rng) for stem_m in crops_m]
    plants += [_grow(WEEDS[rng.integers(len(WEEDS))], at_m, rng) for at_m in _weed_stems_m(bed, crops_m, rng)]
    return bed.model_copy(update={"plants": tuple(sorted(plants, key=lambda plant: plant.stem_m))})


def _crop_stems_m(bed: CropBed, rng: np.random.Generator) -> np.ndarray:
    x_m = np.arange(min(bed.crop_spacing_m, bed.length_m) / 2, bed.length_m, bed.crop_spacing_m)
    missing = rng.random(len(x_m)) < bed.gaps
    missing[[0, -1]] = False
    for index in range(MAX_GAP, len(x_m)):
        missing[index] &= not missing[index - MAX_GAP : index].all()
    return (np.column_stack((x_m, bed.row_m(x_m))) + rng.normal(0, SOWING_ERROR_M, (len(x_m), 2)))[~missing]


def _weed_stems_m(bed: CropBed, crops_m: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    low_m, high_m = (0, -bed.width_m / 2), (bed.length_m, bed.width_m / 2)
    count, wanted = len(crops_m), round(bed.weeds_per_m * bed.length_m)
    stems_m = np.concatenate((crops_m, np.zeros((wanted, 2))))
    while count < len(stems_m):
        stem_m = rng.uniform(low_m, high_m)
        if count > len(crops_m) and rng.random() < bed.clumped:
            way_rad, other_m = rng.uniform(0, math.tau), stems_m[rng.integers(len(crops_m), count)]
            stem_m = other_m + rng.uniform(*CLUMP_M) * np.array((math.cos(way_rad), math.sin(way_rad)))
        on_bed = ((low_m <= stem_m) & (stem_m <= high_m)).all()
        if on_bed and np.hypot(*(stems_m[:count] - stem_m).T).min() >= STEMS_APART_M:
            stems_m[count] = stem_m
            count += 1
    return stems_m[len(crops_m) :]


def _grow(kind: Kind, stem_m: np.ndarray, rng: np.random.Generator) -> Seedling:
    """Leaves go round the stem unevenly. A crop's two seed leaves are narrower and shorter than the rest."""
    habit, blade = HABITS[kind], BLADES[kind]
    count, radius_m = int(rng.integers(*habit.leaves, endpoint=True)), rng.uniform(*habit.radius_m)
    upright, first_rad = rng.uniform(*habit.upright), rng.uniform(0, math.tau)
    leaves = []
    for index in range(count):
        seed_leaf = kind == "crop" and index in (0, count // 2)
        length_m = radius_m * rng.uniform(0.7, 1.0) * (0.75 if seed_leaf else 1.0)
        leaf = Leaf(
            yaw_rad=first_rad + (index + rng.uniform(-0.2, 0.2)) * math.tau / count,
            length_m=length_m,
            width_m=length_m * rng.uniform(*blade.slender) * (0.6 if seed_leaf else 1.0),
            tip_m=length_m * upright * rng.uniform(0.7, 1.0),
            stalk=rng.uniform(*blade.stalk),
            widest=rng.uniform(*blade.widest),
            bend=rng.uniform(-blade.bend, blade.bend),
            notch=rng.uniform(*blade.notch),
            shade=rng.uniform(0.85, 1.15),
        )
        leaves.append(Leaf(*(round(value, 4) for value in leaf)))
    colour = rng.uniform(*habit.hue_deg) / 360, rng.uniform(*habit.saturation), rng.uniform(105, 165)
    red, green, blue = map(round, colorsys.hsv_to_rgb(*colour))
    return Seedling(
        kind=kind,
        stem_m=tuple(stem_m.round(4).tolist()),
        stem_height_m=round(0.25 * radius_m * upright, 4),
        rgb=(red, green, blue),
        leaves=tuple(leaves),
    )
