import numpy as np
import pytest
from scipy.spatial.distance import pdist
from zenrig.core.bed import CropBed, wheels_m
from zenrig.core.bed_layout import sow
from zenrig.core.errors import ConfigError
from zenrig.core.geometry import Pose2
from zenrig.core.robot import load_robot
from zenrig.core.space import apply
from zenrig.core.world import Scene
from zenrig.core.world_file import load_world

FENCE = "walls: [{points: [[0, 0], [5, 0], [5, 3], [0, 3], [0, 0]]}]\n"


def test_the_seed_decides_the_plants_and_a_recording_keeps_them():
    bed = load_world("field").scene.bed
    first, again, other = (sow(bed, seed) for seed in (1, 1, 2))
    assert first == again == sow(other, 1) and first.plants != other.plants
    scene = Scene(start=Pose2(0, 0), bed=first)
    assert Scene.model_validate_json(scene.model_dump_json()) == scene


def test_no_threshold_on_size_or_colour_parts_weeds_from_crops_and_some_touch():
    bed = sow(CropBed(length_m=30), 0)
    crops, weeds = ([plant for plant in bed.plants if plant.is_crop == kind] for kind in (True, False))
    assert len(weeds) == 240 and 120 < len(crops) < 150
    for measure in (lambda p: max(leaf.length_m for leaf in p.leaves), lambda p: p.rgb[0] / p.rgb[1]):
        assert min(map(measure, crops)) < max(map(measure, weeds))
        assert min(map(measure, weeds)) < max(map(measure, crops))
    crops_m, weeds_m = (np.array([plant.stem_m for plant in plants]) for plants in (crops, weeds))
    assert (np.linalg.norm(weeds_m[:, None] - crops_m, axis=2) < 0.04).sum() >= 5
    assert (pdist(weeds_m) < 0.04).sum() >= 20 and pdist(weeds_m).min() > 0.0115
    assert np.diff(crops_m[:, 0]).max() < 0.75 and np.abs(weeds_m[:, 1]).max() <= 0.2


def test_the_most_crowded_bed_can_be_sown():
    assert len(sow(CropBed(length_m=0.5, width_m=0.1, weeds_per_m=50, clumped=1), 0).plants) > 25


def test_the_chassis_tilts_with_the_ground_under_its_wheels():
    robot, bed = load_robot("weeder"), CropBed(head=Pose2(1, 2, 0.5), seed=3)
    assert 0.007 < np.percentile(np.abs(bed.ground_m(np.arange(0, 60, 0.01), 0.1)), 99) < 0.012
    tilts = []
    for x_m in np.arange(0, 6, 0.1):
        bed_from_base = bed.bed_from_base(robot, bed.head @ Pose2(x_m, 0.0, 0.1))
        rests_m = apply(bed_from_base, np.insert(wheels_m(robot), 2, 0, axis=1))
        above_m = rests_m[:, 2] - bed.ground_m(rests_m[:, 0], rests_m[:, 1])
        # A rigid frame on four wheels can follow all but the twist, in which diagonals agree.
        assert above_m == pytest.approx(above_m[0] * np.array((1, -1, -1, 1)), abs=5e-4)
        assert bed_from_base[:2, 3] == pytest.approx((x_m, 0), abs=0.005)
        tilts.append(bed_from_base[2, :2])
    assert (np.ptp(tilts, axis=0) > 0.01).all()


@pytest.mark.parametrize(
    ("bed", "complaint"),
    [
        ("{head: [1, 1, 0], length_m: 6}", r"world.yaml:2: the bed at .* lies in a wall"),
        ("{head: [1, 1, 0], lenght_m: 2}", "did you mean 'length_m'"),
        ("{length_m: 1e9}", "length_m"),
        ("{plants: []}", "unknown key 'plants'"),
    ],
)
def test_a_bad_bed_is_refused_with_its_cause(tmp_path, bed, complaint):
    (tmp_path / "world.yaml").write_text(f"{FENCE}bed: {bed}\n")
    with pytest.raises(ConfigError, match=complaint):
        load_world(tmp_path)
