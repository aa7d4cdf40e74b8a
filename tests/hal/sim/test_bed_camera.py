import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.bed import CropBed
from zenrig.core.bed_layout import sow
from zenrig.core.geometry import Pose2
from zenrig.core.robot import load_robot
from zenrig.core.space import apply, inverse, pose_from
from zenrig.hal.sim.bed_camera import BedCamera
from zenrig.hal.sim.bed_renderer import BedRenderer
from zenrig.hal.sim.lens import Lens
from zenrig.hal.sim.rgbd import Sensor

ROBOT, BED = load_robot("weeder"), sow(CropBed(length_m=2), 4)


def test_leaves_and_soil_lie_where_opencv_projects_them():
    camera, lens, pose = BedCamera(ROBOT, "down", BED), Sensor().intrinsics(), Pose2(0.5, 0.02, 0.1)
    _, depth_m, labels = camera.shoot(pose, np.random.default_rng(0))
    optical_from_bed = inverse(BED.bed_from_base(ROBOT, pose) @ camera.base_from_optical)

    def seen(point_m):
        optical_m = apply(optical_from_bed, np.array([point_m]))
        pixel = cv2.projectPoints(
            optical_m, np.zeros(3), np.zeros(3), lens.matrix(), np.array(lens.distortion)
        )
        u, v = np.rint(pixel[0].ravel()).astype(int)
        return labels[v, u], depth_m[v, u], optical_m[0, 2]

    blades = []
    for plant in (plant for plant in BED.plants if plant.is_crop and abs(plant.stem_m[0] - 0.98) < 0.13):
        for leaf in plant.leaves:
            x_m, y_m, _ = Pose2(*plant.stem_m, leaf.yaw_rad) @ Pose2(0.6 * leaf.length_m, 0)
            up_m = BED.ground_m(*plant.stem_m) + 0.4 * plant.stem_height_m + 0.6 * leaf.tip_m
            blades.append(seen((x_m, y_m, up_m)))
    spots = np.random.default_rng(0).uniform((0.85, -0.1), (1.1, 0.2), (200, 2))
    soil = [seen((x_m, y_m, BED.ground_m(x_m, y_m))) for x_m, y_m in spots]
    assert len(blades) >= 4 and {label for label, *_ in blades} == {2}
    for points in (blades, soil):
        assert np.median([abs(read_m - true_m) for _, read_m, true_m in points]) < 0.002
    assert 0.005 < (depth_m == 0).mean() < 0.05


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.tuples(*[st.floats(-1, 1) | st.floats(-1e6, 1e6)] * 3), st.tuples(*[st.floats(-4, 4)] * 3))
def test_a_camera_anywhere_gives_a_picture_of_any_size(xyz_m, rpy_rad):
    lens = Lens.shared(Sensor(width_px=50, height_px=33).intrinsics(), 50, 33)
    rgb, depth_m, labels = BedRenderer(BED, lens).render(pose_from(xyz_m, rpy_rad))
    assert rgb.shape == (33, 50, 3) and np.isfinite(depth_m).all() and labels.max() <= 2
