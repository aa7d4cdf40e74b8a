import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.errors import ConfigError
from zenrig.core.programs.program import Program
from zenrig.tools.practice.sentence import Unread, read_sentence
from zenrig.tools.practice.stage import Stage, usual_stage
from zenrig.tools.practice.task import Task, task_from_scenario
from zenrig.tools.practice.wording import task_in_words
from zenrig.tools.scenarios.file import with_program
from zenrig.tools.scenarios.trial import draw_layout, run_trial


@pytest.fixture(scope="module")
def arm():
    return Stage.of("so101")


def task_of(sentence, stage):
    return stage.task(sentence, read_sentence(sentence, stage), "grammar")


@pytest.mark.parametrize(
    ("sentence", "endings"),
    [
        ("stack the red cube on the blue one", {"red cube": {"on": "blue cube"}}),
        ("Lift the cube by 6 cm.", {"red cube": {"lifted_m": 0.06}}),
        ("push the red cube onto the green mat", {"red cube": {"on": "green mat", "pushed": True}}),
        ("put the red cube at 0.2, 0.05", {"red cube": {"near": (0.2, 0.05)}}),
        (
            "put the red and green cubes in the tray",
            {"red cube": {"on": "yellow tray"}, "green cube": {"on": "yellow tray"}},
        ),
    ],
)
def test_a_sentence_gives_its_predicate_and_a_distractor_that_must_stay(arm, sentence, endings):
    scenario = task_of(sentence, arm).scenario
    assert scenario.settings.success.model_dump(exclude_defaults=True) == {
        "items": endings,
        "undisturbed_m": 0.005,
    }
    assert scenario.items[-1].name == "purple cylinder"


@pytest.mark.parametrize(
    ("sentence", "robot", "condition"),
    [
        ("lift the red cube", "so101", "red cube is held at least 30 mm above where it began"),
        ("go to the kitchen", "rover", "the robot ends in kitchen"),
        ("weed the row", "weeder, in field\n", "90% of the reachable weeds are struck"),
        (
            "bring the red cube from the kitchen to the desk",
            "fetcher",
            "red cube is let go and rests on desk",
        ),
    ],
)
def test_the_sentence_picks_the_robot_and_the_predicate_is_put_in_words(sentence, robot, condition):
    words = task_in_words(task_of(sentence, usual_stage(sentence)))
    assert f"Robot: {robot}" in words and condition in words


@pytest.mark.parametrize(
    "sentence",
    [
        "pick up the banana",
        "don't lift the red cube",
        "lift the red cube and put it down",
        "put the red cube on the blue cube then put the red cube in the tray",
        "dance",
    ],
)
def test_the_grammar_guesses_no_predicate(arm, sentence):
    with pytest.raises(Unread):
        read_sentence(sentence, arm)


@pytest.mark.parametrize(
    ("sentence", "cause"),
    [
        ("lift the tray", "fixed to the table"),
        ("put the red cube on the blue cube and the blue cube on the red cube", "and under it"),
        ("lift the red cube by 90 cm", "within its workspace"),
        ("put the red cube at 5, 5", "outside the workspace"),
    ],
)
def test_a_task_that_is_plainly_impossible_is_refused(arm, sentence, cause):
    with pytest.raises(ConfigError, match=cause):
        task_of(sentence, arm)


WORDS = "lift put push stack the red blue cube tray mat one it on in to and then by 5 cm 0.2, cubes drop"


@settings(max_examples=40)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=8).map(" ".join) | st.text(max_size=20))
def test_any_sentence_gives_a_predicate_or_a_reason(arm, ending):
    for sentence in (ending, f"put the red cube {ending}"):
        try:
            assert read_sentence(sentence, arm)["success"]["items"]
        except Unread as reason:
            assert str(reason)


@pytest.mark.parametrize(
    ("success", "cause"),
    [
        ({}, "asks for nothing"),
        ({"items": {"cube": {}}}, "holds from the start"),
        ({"items": {"cube": {"lifted_m": 0.03}}, "fails_safely": True}, "a program that fails would pass"),
    ],
)
def test_a_task_that_an_idle_program_would_pass_is_refused(success, cause):
    keys = {"robot": "so101", "items": [{"name": "cube", "colour": "red"}], "success": success}
    with pytest.raises(ConfigError, match=cause):
        Task.of("lift it", keys, "user").check()


def test_a_bed_without_weeds_is_no_task():
    keys = {"robot": "weeder", "bed": {"weeds_per_m": 0}, "success": {"weeds_struck": 0.9}}
    with pytest.raises(ConfigError, match="holds from the start"):
        Task.of("weed", keys, "user").check()


@pytest.mark.parametrize(
    "robot",
    [
        "extends: so101-kit\narm: {params: {port: PORT}}",
        "extends: so101\nleader: {driver: so101, params: {port: PORT}}\nnodes: {leader: {}}",
        "extends: rover\nlidar: {driver: ld19, params: {port: PORT}}",
    ],
    ids=["a kit", "a real leader of a simulated arm", "a real lidar on a simulated base"],
)
def test_practice_opens_no_port_of_a_real_device(robot, tmp_path, monkeypatch):
    port, opened, really_open = str(tmp_path / "port"), [], os.open
    (tmp_path / "robot.yaml").write_text(robot.replace("PORT", port))
    monkeypatch.setattr(
        os, "open", lambda path, *rest, **more: opened.append(path) or really_open(path, *rest, **more)
    )
    idle = Task.of("wait", {"robot": str(tmp_path / "robot.yaml")}, "user").scenario
    assert run_trial(with_program(idle, Program("wait(0.1)"), check=False), 0).success
    assert port not in opened


def test_a_real_gamepad_has_no_part_in_practice():
    changes = {"gamepad": {"driver": "sdl"}, "nodes": {"gamepad": None}}
    assert "gamepad" not in Task.of("wait", {"changes": changes}, "user").scenario.stack.blueprints


def test_layouts_that_begin_solved_are_left_out():
    success = {"items": {"cube": {"near": [0.2, 0.0], "within_m": 0.1}}}
    keys = {"robot": "so101", "items": [{"name": "cube", "colour": "red"}], "success": success}
    task = Task.of("move it", keys, "user")
    seeds = task.layouts(0, 8)
    for seed in range(seeds[-1] + 1):
        start = draw_layout(task.scenario, seed)[0].world.scene.items[0].pose
        assert (seed in seeds) == (start.distance_to((0.2, 0.0)) > 0.1)
    assert seeds != list(range(8))


def test_a_scenario_needs_no_steps_and_its_files_are_found_from_any_folder(tmp_path, monkeypatch):
    (tmp_path / "arm.yaml").write_text("extends: so101\nname: mine\n")
    lines = ["robot: arm.yaml", "items: [{name: c, colour: red}]", "success: {items: {c: {lifted_m: 0.02}}}"]
    (tmp_path / "task.yaml").write_text("\n".join(lines))
    monkeypatch.chdir(tmp_path)
    text = task_from_scenario("task.yaml").text
    monkeypatch.chdir("/")
    assert Task("lift", text, "user").scenario.stack.setup.robot.name == "mine"
