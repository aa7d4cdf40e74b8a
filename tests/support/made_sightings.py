"""Round plants on level ground, and the noisy sightings that a spotter would make of them."""

import math
from typing import NamedTuple

import numpy as np
from zenrig.core.messages.weeding import Plant, Sighting, Sightings

NEAR_M, FAR_M, SIDE_M = 0.24, 0.52, 0.25  # of the view, in the arm's frame
RING = np.array([(math.cos(angle), math.sin(angle)) for angle in np.arange(10) * math.tau / 10])


class Made(NamedTuple):
    label: str
    x_m: float
    y_m: float
    radius_m: float = 0.01


def crop_row(from_m, to_m, y_m=lambda x_m: 0.0):
    return [Made("crop", x_m, y_m(x_m), 0.035) for x_m in np.arange(from_m, to_m, 0.25).tolist()]


def weeds_among(crops, rng, count, from_m, to_m):
    """Clear of the crop and of each other."""
    plants = list(crops)
    while len(plants) < len(crops) + count:
        weed = Made("weed", rng.uniform(from_m, to_m), rng.uniform(-0.17, 0.17))
        if all(math.dist(weed[1:3], other[1:3]) > other.radius_m + 0.03 for other in plants):
            plants.append(weed)
    return plants[len(crops) :]


def sightings_of(plants, ground_from_arm, stamp_s, rng, noise_m=0.0015):
    seen, low_m, high_m = [], (NEAR_M, -SIDE_M), (FAR_M, SIDE_M)
    for plant in plants:
        centre_m = ground_from_arm.inverse().apply(np.array(plant[1:3]))
        outline_m = centre_m + plant.radius_m * RING
        inside = ((outline_m > low_m) & (outline_m < high_m)).all(axis=1)
        if inside.any():
            outline_m = outline_m.clip(low_m, high_m) + rng.normal(0, noise_m / 2, 2)
            x_m, y_m = outline_m.mean(axis=0) + rng.normal(0, noise_m, 2)
            found = Plant(box=(0, 0, 1, 1), point=(0, 0), label=plant.label, confidence=0.9)
            cut = not inside.all()
            seen.append(Sighting(plant=found, point_m=(x_m, y_m, 0), outline_m=outline_m.tolist(), cut=cut))
    view_m = ((FAR_M, SIDE_M), (FAR_M, -SIDE_M), (NEAR_M, -SIDE_M), (NEAR_M, SIDE_M))
    return Sightings(stamp_s=stamp_s, plants=tuple(seen), view_m=view_m)
