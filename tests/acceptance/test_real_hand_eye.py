import json

import numpy as np
from zenrig.tools import cli

VISP_CAMERA_M = (0.954, -0.051, 0.476)


def test_the_camera_of_eight_real_images_is_where_visp_has_it(data, capsys):
    assert cli.run(["calibrate", "hand-eye", str(data / "hand_eye" / "eye-to-hand"), "--json"]) == 0
    [finding] = json.loads(capsys.readouterr().out)["cameras"].values()
    assert (
        np.linalg.norm(np.array(finding["calibration"]["mount_from_optical"])[:3, 3] - VISP_CAMERA_M) < 0.004
    )
    assert finding["quality"]["used"] == 8 and finding["quality"]["error_m"] < 0.004
