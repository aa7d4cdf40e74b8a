import json

import pytest
from zenrig.core.builtin import builtin_files
from zenrig.core.robot import load_robot
from zenrig.tools.cli import run


@pytest.mark.parametrize("parent", sorted(builtin_files("robot")))
def test_a_new_robot_has_its_parents_devices(parent, tmp_path):
    assert run(["new", str(tmp_path / "mine"), "--robot", parent]) == 0
    made, original = load_robot(tmp_path / "mine"), load_robot(parent)
    assert (made.name, made.devices) == ("mine", original.devices)
    text = (tmp_path / "mine/robot.yaml").read_text()
    assert all(spec.params.get("port", "") in text for spec in original.devices.values())


@pytest.mark.parametrize(
    ("folder", "name"),
    [("My Röbot #2", "My-Robot-2"), ("ロボ", "robot"), ("no", "no"), ("007", "007"), ("$x" * 40, "x-" * 16)],
)
def test_any_folder_gives_a_valid_name(folder, name, tmp_path, capsys):
    assert run(["new", str(tmp_path / "deep" / folder), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["name"] == load_robot(tmp_path / "deep" / folder).name == name


def test_nothing_is_written_where_a_file_would_be_overwritten(tmp_path, capsys):
    (tmp_path / "scenario.yaml").write_text("mine")
    assert run(["new", str(tmp_path)]) == 2
    assert run(["new", str(tmp_path / "scenario.yaml")]) == 2
    assert run(["new", str(tmp_path / "other"), "--robot", "rovr"]) == 2
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("scenario.yaml", "mine")]
    assert "already holds scenario.yaml" in capsys.readouterr().err
