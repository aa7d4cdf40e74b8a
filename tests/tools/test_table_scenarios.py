from pathlib import Path

import pytest
from zenrig.core.errors import ConfigError
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import draw_layout, run_trial

TABLE = """
robot: rebot
changes: {nodes: {overhead: {enabled: false}}}
items:
  - {name: low, colour: red, pose: [0.3, 0, 0]}
  - {name: high, colour: blue, pose: [0.305, 0, 0.5], above_m: 0.03}
  - {name: tray, shape: tray, colour: yellow, pose: [0.3, 0.15, 0]}
  - {name: inside, shape: cylinder, colour: green, pose: [0.31, 0.15, 0], above_m: 0.003}
  - {name: mat, shape: mat, colour: green, pose: [0.3, -0.15, 0]}
  - {name: loose, colour: red, pose: [0.3, -0.15, 0]}
  - {name: astride, colour: red, pose: [0.335, -0.15, 0]}
  - {name: falling, colour: red, pose: [0.2, -0.15, 0], above_m: 0.02}
"""
WAIT = "steps: [{wait: 0.5}]\n"
COUNTER = """
from zenrig import Node
from zenrig.core.messages.message import Record

class Tally(Record):
    starts: int

class Counter(Node):
    async def start(self):
        tally = await self.recall("tally", Tally, durable=True) or Tally(starts=0)
        assert tally.starts == (1 if self.scene.items else 0)
        await self.remember("tally", Tally(starts=tally.starts + 1), durable=True)

    sees_truth = True
"""


@pytest.fixture
def scenario(tmp_path):
    def load(text, table=TABLE):
        (tmp_path / "scenario.yaml").write_text(table + text)
        return load_scenario(tmp_path)

    return load


def test_true_endings_pass(scenario):
    endings = (
        "{high: {on: low}, inside: {on: tray}, loose: {on: mat, near: mat}, "
        "low: {near: [0.3, 0], pushed: true}}"
    )
    outcome = run_trial(scenario(f"{WAIT}success: {{items: {endings}}}"), 0)
    assert (outcome.success, outcome.reason, outcome.contacts) == (True, "done", 0)
    assert outcome.items[1]["final_m"] == pytest.approx([0.305, 0, 0.045], abs=0.001)


def test_each_false_ending_is_named(scenario):
    endings = (
        "{low: {on: high}, high: {on: tray}, astride: {on: mat}, inside: {lifted_m: 0.001}, "
        "loose: {near: [0.3, -0.1], on: low}}"
    )
    outcome = run_trial(scenario(f"{WAIT}success: {{items: {endings}, undisturbed_m: 0.005}}"), 0)
    assert outcome.reason.split("; ") == [
        "low is not on high",
        "high is not in tray",
        "inside is not in the gripper",
        "loose is not on low",
        "loose ended 0.050 m from [0.3, -0.1]",
        "astride is not on mat",
        "falling was moved by 0.020 m",
    ]


def test_an_item_on_top_of_another_is_not_beside_it(scenario):
    outcome = run_trial(scenario(f"{WAIT}success: {{items: {{high: {{near: low, within_m: 0.06}}}}}}"), 0)
    assert outcome.reason == "high is stacked with low, and not beside it"


def test_faults_move_and_remove_items(scenario):
    faults = "faults: [{at_s: 0.1, move: loose, by_m: [0, -0.1]}, {at_s: 0.1, remove: inside}]\n"
    endings = "success: {items: {loose: {near: [0.3, -0.25], within_m: 0.001}, inside: {on: tray}}}"
    assert run_trial(scenario(WAIT + faults + endings), 0).reason == "inside is not in tray"


def test_a_blocked_arm_stays_and_an_echoing_one_only_seems_to_move(scenario):
    def outcome(faults):
        return run_trial(scenario(f"steps: [{{move: [0.25, -0.1, 0.12]}}]\nfaults: {faults}"), 0)

    free, blocked, echoing = map(outcome, ("[]", "[{at_s: 0, block: arm}]", "[{at_s: 0, echo: arm}]"))
    assert free.success and free.final_pose[:2] == pytest.approx((0.25, -0.1), abs=0.01)
    assert not blocked.success
    assert blocked.final_pose[:2] == pytest.approx(echoing.final_pose[:2], abs=0.01)
    assert echoing.final_pose.distance_to((0.25, -0.1)) > 0.1


def test_every_run_begins_with_what_the_preparation_stored(scenario, tmp_path):
    (tmp_path / "tally_counter.py").write_text(COUNTER)
    (tmp_path / "robot.yaml").write_text("extends: so101\nnodes: {counter: tally_counter.py}")
    prepared = scenario(f"prepare: [{{wait: 0.1}}]\n{WAIT}", table="robot: robot.yaml\n")
    assert [run_trial(prepared, seed).reason for seed in (0, 1)] == ["done", "done"]


def test_a_failed_preparation_fails_the_run(scenario):
    outcome = run_trial(scenario(f"prepare: [{{move: [5, 0, 0.2]}}]\n{WAIT}"), 0)
    assert not outcome.success and outcome.reason.startswith("while preparing, step 1, move")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("success: {items: {lwo: {on: mat}}}", "did you mean 'low'"),
        ("success: {items: {low: {on: rug}}}", "unknown item 'rug'"),
        ("success: {in_room: hall}", "`in_room` is for a base"),
        ("start: random", "`start` is for a base"),
        ("faults: [{at_s: 1, carry: [0, 0, 0]}]", "is for a base"),
        ("faults: [{at_s: 1, remove: rug}]", "unknown item 'rug'"),
        ("world: tabletop", "only one of them"),
    ],
)
def test_a_bad_scenario_is_refused_with_its_line(scenario, text, complaint):
    with pytest.raises(ConfigError, match=rf"scenario.yaml:\d+: .*{complaint}"):
        scenario(WAIT + text)


def test_a_task_serves_every_arm_with_a_layout_for_each_seed():
    heron = str(Path(__file__).parents[2] / "examples" / "heron")
    for loaded, robot in (
        (load_scenario("rebot-stack"), "rebot"),
        (load_scenario("arm-stack", heron), "heron"),
    ):
        assert (loaded.name, loaded.stack.setup.robot.name) == (f"{robot}-stack", robot)
        first, second, again = (draw_layout(loaded, seed)[0].world.scene.items for seed in (1, 2, 1))
        assert first == again != second
