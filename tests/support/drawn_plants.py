"""Drawn photos of a crop with broad bluish leaves among weeds with thin yellowish ones."""

import cv2
import numpy as np
from zenrig.core.weeds.photos import CROP, WEED, Photo

HEIGHT, WIDTH = 160, 240


def draw(plants, seed=0, name="drawn"):
    """`plants` holds (kind, u, v). A kind of 0 is moss, which is labelled soil."""
    rng = np.random.default_rng(seed)
    rgb, labels = np.full((HEIGHT, WIDTH, 3), (120, 95, 80), np.uint8), np.zeros((HEIGHT, WIDTH), np.uint8)
    looks = {CROP: ((60, 140, 90), 12, 8), WEED: ((120, 170, 50), 9, 3), 0: ((50, 75, 25), 4, 4)}
    for kind, u, v in plants:
        colour, length, width = looks[kind]
        for turn in rng.uniform(0, 90) + np.arange(0, 360, 90):
            centre = u + length * np.cos(np.radians(turn)), v + length * np.sin(np.radians(turn))
            for image, value in ((rgb, colour), (labels, kind)):
                cv2.ellipse(image, (centre, (2 * length + 2, 2 * width), turn), value, -1)
    rgb = (rgb + rng.normal(0, 2, rgb.shape)).clip(0, 255).astype(np.uint8)
    return Photo(name, name, rgb, labels)


def scattered(seed):
    """Three crops, six weeds and three cushions of moss, all apart."""
    rng = np.random.default_rng(seed)
    places = [(30 + 60 * column, 27 + 53 * row) for row in range(3) for column in range(4)]
    kinds = rng.permutation([CROP] * 3 + [WEED] * 6 + [0] * 3).tolist()
    return draw([(kind, *place) for kind, place in zip(kinds, places, strict=True)], seed, f"photo{seed}")
