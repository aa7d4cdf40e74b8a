import re

import cv2
import numpy as np
from zenrig.core.vision.tags import find_tags


def test_tags_in_real_photos_match_the_c_librarys(data):
    errors_px, total = [], 0
    for photo in sorted((data / "apriltag").glob("*.jpg")):
        found = find_tags(cv2.cvtColor(cv2.imread(str(photo)), cv2.COLOR_BGR2RGB))
        lines = photo.with_suffix(".txt").read_text().splitlines()
        rows = np.array([re.findall(r"[\d.]+", line) for line in lines], float)
        assert {tag.id for tag in found} == set(rows[:, 0])
        total += len(rows)
        # The C library puts pixel centres at halves, and goes round the corners the other way.
        for corners_px in rows[:, 1:].reshape(-1, 4, 2)[:, [1, 0, 3, 2]] - 0.5:
            nearest_px = min((np.linalg.norm(tag.corners_px - corners_px, axis=1) for tag in found), key=sum)
            if nearest_px.max() < 3:
                errors_px.append(nearest_px)
    print(f"{len(errors_px)} of {total}; median, 95% and worst px: {np.percentile(errors_px, [50, 95, 100])}")
    assert len(errors_px) >= 0.9 * total > 0
    assert np.median(errors_px) < 0.5
