"""Files that an earlier version made. When a test here fails, mend the reader and never the file."""

import json
import shutil
import sys
from collections import Counter
from contextlib import closing
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from arm_rig import ArmRig
from zenrig import Pose2, topics
from zenrig.core.learned.store import learned_by, read_all, with_learned
from zenrig.core.messages.topic import TABLE
from zenrig.core.programs.program import Program
from zenrig.core.robot import Robot, read_robot
from zenrig.core.runtime.home import home
from zenrig.core.runtime.recording import read_messages, read_setup
from zenrig.core.runtime.replay import verify
from zenrig.core.runtime.rerun import Terms
from zenrig.core.skills.offer import offered
from zenrig.core.world_file import load_world
from zenrig.hal.memory.memory import Embedded, Memory
from zenrig.hal.outbox import Outbox
from zenrig.hal.plan_book import PlanBook
from zenrig.hal.sandbox import check_program
from zenrig.hal.schedule import marks_in
from zenrig.hal.store import Store, Tables
from zenrig.hal.toolboxes.reports import Reports
from zenrig.hal.toolboxes.todos import Todos
from zenrig.tools.cli import run
from zenrig.tools.scenarios.success import Success

FIRST = Path(__file__).parents[1] / "fixtures" / "1"
RECORDING = FIRST / "recording"


def test_every_message_of_the_stored_recording_is_read_and_valid():
    messages = list(read_messages(RECORDING))
    assert all(TABLE[stored.topic].decode(stored.packet) for stored in messages)
    counts = Counter(stored.topic for stored in messages)
    assert (counts.total(), counts["sensor/lidar"], counts["sensor/odometry"]) == (304, 21, 100)
    setup = read_setup(RECORDING)[0]
    assert (setup.robot.name, setup.robot.base.track_m) == ("fixture", 0.28)
    assert "kitchen" in setup.world.site.landmarks.rooms


@pytest.mark.parametrize(("from_s", "checkpoints", "outputs"), [(0.0, 0, 21), (1.75, 1, 3)])
def test_its_own_node_replays_from_its_start_and_from_its_checkpoint(from_s, checkpoints, outputs):
    """The built-in nodes may come to behave differently. This one's code is stored too."""
    result = verify(RECORDING, nodes=["counter"], terms=Terms(from_s, tolerance=1e-9))
    assert result.identical and result.complete
    assert (result.nodes[0].checkpoints, result.outputs) == (checkpoints, outputs)


def test_it_is_explained_drawn_and_exported(tmp_path, capsys):
    assert run(["why", str(RECORDING), "--json"]) == 0
    (incident,) = json.loads(capsys.readouterr().out)["incidents"]
    assert (incident["rule"], incident["at_s"]) == ("estop", 1.8)
    files = ["--picture", str(tmp_path / "run.png"), "--export", str(tmp_path / "run.mcap")]
    assert run(["replay", str(RECORDING), *files, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert not result["damage"] and not result["invalid"] and result["topics"]["/sensor/lidar"] == 21


def test_the_stored_map_has_its_cells_and_names():
    site = load_world(str(FIRST / "map")).site
    grid = site.grid
    assert (grid.cells.shape, grid.resolution_m, grid.map_from_grid) == (
        (146, 215),
        0.05,
        Pose2(0.05, 0.05, 0),
    )
    assert np.unique(grid.cells, return_counts=True)[1].tolist() == [22022, 8779, 589]
    assert site.landmarks.places["sofa"] == Pose2(2.599, 2.2, 0.0)
    assert len(site.landmarks.rooms) == 6 and [tag.id for tag in site.landmarks.tags] == [0]


def test_the_stored_calibration_is_put_to_use():
    text = (FIRST / "calibrator.current.json").read_text(encoding="utf-8")
    entry = json.loads(text)["entries"]["overhead"]
    rig = ArmRig(nodes=("arm_simulator", "calibrator"), changes={"cameras": {"overhead": entry["camera"]}})
    rig.storage.values["calibrator.current", True] = text
    published = rig.collect(topics.CALIBRATION)
    rig.run(0.1)
    mount = published[-1].cameras["overhead"].mount_from_optical
    assert np.array_equal(mount, entry["finding"]["calibration"]["mount_from_optical"])


@pytest.mark.parametrize(
    ("robot", "name", "support"), [("so101", "stack_cubes", "blue cube"), ("fetcher", "bring", "desk")]
)
def test_a_stored_skill_is_offered_and_its_program_and_predicate_are_understood(robot, name, support):
    shutil.copytree(FIRST / "skills", home() / "skills")
    skills, faults = read_all()
    spec = with_learned(read_robot(robot), skills).validate(Robot)
    (learned,), offer = learned_by(spec), offered(spec)
    assert not faults and "49 of 50" in offer[name].tool()["description"]
    assert Success.model_validate(learned.success).items["red cube"].on == support
    check_program(Program(learned.source), offer)


@pytest.fixture
def old(tmp_path):
    with closing(Store(Path(shutil.copy(FIRST / "agent.sqlite", tmp_path)), durable=False)) as store:
        yield store


def test_the_stored_agent_has_every_part_and_ends_up_with_the_tables_of_a_new_one(old, tmp_path):
    import_module("zenrig.nodes.hosted.node")
    modules = [module for name, module in sys.modules.items() if name.startswith("zenrig.")]
    parts = {one.part: one for module in modules for one in vars(module).values() if type(one) is Tables}

    def tables(store):
        for part in parts.values():
            store.use(part)
        with store.reading() as db:
            return {row["name"]: row["sql"] for row in db.execute("SELECT * FROM sqlite_master")}

    with old.reading() as db:
        assert {row["name"] for row in db.execute("SELECT name FROM parts")} <= parts.keys()
        assert db.execute("SELECT count(*) FROM parts").fetchone()[0] == 9
    with closing(Store(tmp_path / "new.sqlite", durable=False)) as new:
        assert tables(old) == tables(new)


def test_the_stored_plans_lists_and_letters_are_read(old):
    assert [one.state for one in PlanBook(old).get(1).steps] == ["done", "running"]
    assert marks_in(old)["round"].last_s == 1.7991e9
    assert Todos(old).list_todos() == "#1 Mend the ladder (due 2027-02-01)"
    assert b'"ladder","2"' in Reports(old).file("stock")
    assert Outbox(old, "telegram").waiting() == 1


def test_the_stored_memory_is_recalled(old):
    memory = Memory(old)
    assert [(turn.name, turn.at) for turn in memory.turns("main")] == [
        ("owner", 1.7991e9),
        ("", 1.7991e9 + 1),
    ]
    assert [entry.id for words in ("ladder", "厨房", "gate") for entry in memory.recall(words)] == [
        1,
        1,
        3,
    ]
    assert memory.recall("", 1, Embedded("made", np.eye(3)[2]))[0].text == "4711"
    assert memory.last_seen("cube")[0].point_m == (6.9, 4.5)
