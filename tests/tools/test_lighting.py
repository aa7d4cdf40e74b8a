import numpy as np
import pytest
from zenrig.core.errors import ConfigError
from zenrig.core.lighting import BRIGHTNESS, Lighting
from zenrig.core.messages import topics
from zenrig.core.world_file import load_world
from zenrig.tools.scenarios.file import load_scenario, with_lighting
from zenrig.tools.scenarios.trial import Run, draw_layout


@pytest.fixture(scope="module")
def scenario():
    sensor = {"width_px": 64, "height_px": 48, "noise_levels": 0}
    return load_scenario("so101-lift", changes={"cameras.overhead.params": sensor})


def first_frame(scenario, lighting):
    run, frames = Run(with_lighting(scenario, lighting), 0, None), []
    run.runner.watch(topics.CAMERAS, frames.append)
    assert run.runner.run(3.0, until=lambda: frames)
    run.runner.close()
    return frames[0]


def test_brightness_and_tint_scale_the_colours_up_to_white_and_leave_the_depth(scenario):
    plain = first_frame(scenario, "default")
    lit = first_frame(scenario, Lighting(brightness=0.5, tint=(4, 1, 0.5)))
    table = np.median(plain.rgb, axis=(0, 1))
    assert np.median(lit.rgb, axis=(0, 1)) == pytest.approx((255, table[1] / 2, table[2] / 4), abs=1)
    assert np.array_equal(lit.depth_m, plain.depth_m)


def test_a_low_lamp_lights_the_table_less(scenario):
    high, low = (first_frame(scenario, Lighting(direction=way)).rgb for way in ((0, 0, 1), (1, 0, 0.2)))
    assert np.median(low) < 0.8 * np.median(high)


def test_random_lighting_goes_by_the_seed_and_moves_no_item(scenario):
    random = with_lighting(scenario, "random")
    scenes = [draw_layout(random, seed)[0].world.scene for seed in (0, 1, 2, 0)]
    assert scenes[0] == scenes[3] and len({scene.lighting for scene in scenes}) == 3
    assert all(BRIGHTNESS[0] <= scene.lighting.brightness <= BRIGHTNESS[1] for scene in scenes)
    assert scenes[1].items == draw_layout(scenario, 1)[0].world.scene.items


def test_a_scenario_has_its_worlds_lighting_unless_it_names_another(tmp_path):
    (tmp_path / "world.yaml").write_text("items: []\nlighting: dim\n")
    (tmp_path / "scenario.yaml").write_text("robot: so101\nworld: world.yaml\nsteps: [wait: 1]\n")
    dim = load_world(tmp_path).scene.lighting
    assert dim.brightness < 1 and load_scenario(tmp_path).stack.setup.world.scene.lighting == dim
    other = load_scenario(tmp_path, changes={"lighting.brightness": 2})
    assert other.stack.setup.world.scene.lighting == Lighting(brightness=2)


@pytest.mark.parametrize(
    ("name", "lighting", "text"),
    [
        ("so101-lift", "dimm", "did you mean 'dim'"),
        ("so101-lift", {"direction": [0, 0, 0]}, "points to the lamp"),
        ("so101-lift", {"brightness": -1}, "brightness"),
        ("kitchen", "dim", "is for an arm's table"),
    ],
)
def test_bad_lighting_is_refused(name, lighting, text):
    with pytest.raises(ConfigError, match=text):
        load_scenario(name, changes={"lighting": lighting})
