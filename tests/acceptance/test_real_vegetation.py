"""The default mask against the labels of real field photos."""

import cv2
import numpy as np
import pytest
from zenrig.core.weeds.finder import vegetation
from zenrig.core.weeds.settings import FinderSettings
from zenrig.tools.weeds.datasets import read_dataset


@pytest.mark.parametrize(("name", "target"), [("carrot", 0.88), ("soy", 0.82)])
def test_one_default_finds_the_vegetation_also_in_other_sizes_and_exposures(data, name, target):
    photos = list(read_dataset(data / "weeds" / name))

    def iou(scale=1.0, gain=1.0):
        shared = joint = 0
        for photo in photos:
            rgb = cv2.resize(cv2.convertScaleAbs(photo.rgb, alpha=gain), None, fx=scale, fy=scale)
            found = vegetation(rgb, FinderSettings())
            true = cv2.resize(photo.labels, found.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0
            shared, joint = shared + np.count_nonzero(found & true), joint + np.count_nonzero(found | true)
        return shared / joint

    assert iou() >= target
    assert min(iou(scale=0.5), iou(scale=2), iou(gain=0.7), iou(gain=1.2)) > target - 0.05
