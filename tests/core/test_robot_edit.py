"""Saving the finder's settings to robot files."""

import pytest
from zenrig.core.builtin import locate
from zenrig.core.errors import ConfigError
from zenrig.core.robot import Robot, load_robot, read_robot
from zenrig.core.robot_edit import save_finder, save_values, with_edits
from zenrig.core.weeds.settings import FinderSettings

CHANGES = {"green_floor": 20, "gap_px": 6.5, "hsv_low": (20, 50, 60)}
TUNED = load_robot("weeder").weeding.finder.model_copy(update=CHANGES)
BLOCK = """extends: weeder  # mine
weeding:
  # tuned in May
  finder:
    green_floor: 20  # pale soil
    gap_px: 3  # fine leaves
  speed_mps: 0.2  # slowly
"""


def test_only_the_changed_values_of_a_users_file_are_touched(tmp_path):
    (file := tmp_path / "robot.yaml").write_text(BLOCK)
    assert save_finder(file, tmp_path / "store", TUNED) == file
    edited = BLOCK.replace("3  # fine leaves\n", "6.5  # fine leaves\n    hsv_low: [20, 50, 60]\n")
    assert file.read_text() == edited and not (tmp_path / "store").exists()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "section",
    [
        "",
        "weeding: {}",
        "weeding: {speed_mps: 0.2}",
        "weeding:\n    speed_mps: 0.2",
        "weeding:\n  finder: {}",
        "weeding: {finder: {gap_px: 2}}",
        "weeding:\n  finder:\n    hsv_low:\n    - 1\n    - 2\n    - 3",
        "weeding:\n  finder:\n    gap_px: &gap 1\n    min_neighbours: 5\n  speed_mps: *gap",
        "weeding:\n  <<: {finder: {gap_px: 2}}",
    ],
)
def test_a_file_in_any_style_gets_the_settings_and_keeps_all_else(tmp_path, section, newline):
    (file := tmp_path / "robot.yaml").write_text(f"\ufeffextends: weeder  # é\n{section}", newline=newline)
    before = load_robot(file)
    save_finder(file, tmp_path / "store", TUNED)
    assert load_robot(file).weeding == before.weeding.model_copy(update={"finder": TUNED})
    assert "# é" in file.read_text()


def test_a_built_in_robot_is_left_alone_and_its_edits_add_up_elsewhere(tmp_path):
    original = locate("robot", "weeder")
    content = original.read_bytes()
    for finder in (FinderSettings(green_floor=30), TUNED):
        assert tmp_path in save_finder(original, tmp_path, finder).parents
        edited = with_edits(read_robot("weeder"), tmp_path)
        assert edited.validate(Robot).weeding.finder == finder and edited.path == original
    assert original.read_bytes() == content


def test_a_file_that_was_broken_meanwhile_is_not_written(tmp_path):
    (file := tmp_path / "robot.yaml").write_text(broken := BLOCK.replace("speed_mps", "sped_mps"))
    with pytest.raises(ConfigError, match=r"robot\.yaml:7"):
        save_finder(file, tmp_path / "store", TUNED)
    assert file.read_text() == broken


def test_calibrated_values_keep_the_comments_and_every_earlier_file(tmp_path):
    text = "extends: rover  # mine\nbase:\n  track_m: 0.3  # measured\n  params: {noise_ticks: 0}\n"
    (file := tmp_path / "robot.yaml").write_text(text)
    values = {"base": {"track_m": 0.31, "wiring": {"swapped": True}}, "lidar": {"upside_down": False}}
    first = save_values(file, tmp_path / "store", values, back_up=True)
    assert file.read_text() == text.replace("0.3 ", "0.31 ") + "  wiring:\n    swapped: true\n"
    second = save_values(file, tmp_path / "store", {"base": {"wiring": {"swapped": False}}}, back_up=True)
    assert (first.backup.read_text(), "true" in second.backup.read_text()) == (text, True)
    assert "swapped: false" in file.read_text()
