"""Weeds struck on real photos left out, with the network and the threshold both made without them."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from harness import Measure
from zenrig.core.weeds.photos import CROP, Photo
from zenrig.core.weeds.scoring import strike_targets
from zenrig.core.weeds.settings import FinderSettings
from zenrig.core.weeds.training import train
from zenrig.tools.weeds.datasets import read_dataset

TARGETS = {"carrot": 80, "soy": 40}
FOLDS = {"carrot": 5, "soy": 8}  # one video at a time


def run(data: Path) -> Iterator[Measure]:
    for name, target in TARGETS.items():
        folder = data / "weeds" / name
        command = ["weeds", "eval", str(folder), "--cross-validate", f"--folds={FOLDS[name]}", "--json"]
        strikes = json.loads(subprocess.check_output([sys.executable, "-m", "zenrig", *command]))["strikes"]
        weeds, struck, on_crop = strikes["weeds"], strikes["weeds_struck"], strikes["on_crop"]
        what = f"Weeds struck, {name}, nested cross-validation: {struck} of {weeds}"
        yield Measure(what, 100 * struck / weeds, "%", target, True)
        what = f"The same: strikes on crop, {on_crop} of {on_crop + struck}"
        yield Measure(what, 100 * (strikes["crop_share"] or 0), "%", 1)
        photos = read_dataset(folder)
        clear = weeds - sum(map(_slivers, photos))
        what = "The same: the most possible, without labelled weeds that lie mostly within 3 px of the crop"
        yield Measure(what, 100 * clear / weeds, "%", target, True)
        began_s = time.perf_counter()
        train(photos, FinderSettings())
        yield Measure(f"Training on its {len(photos)} photos", time.perf_counter() - began_s, "s", 60)


def _slivers(photo: Photo) -> int:
    targets, _ = strike_targets(photo.labels)
    by_crop = cv2.dilate((photo.labels == CROP).view(np.uint8), np.ones((7, 7), np.uint8))
    weeds = targets[targets >= 0]
    return int(np.sum(np.bincount(weeds, by_crop[targets >= 0]) > np.bincount(weeds) / 2))
