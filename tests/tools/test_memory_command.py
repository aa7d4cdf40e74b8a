import io
import json
import shutil
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from zenrig.core.runtime.home import agent_store
from zenrig.hal.memory.memory import Memory
from zenrig.hal.store import Store
from zenrig.tools.cli import run

JANUARY, MARCH = 1_799_100_000, 1_804_000_000


@pytest.fixture(autouse=True)
def porter():
    with closing(Store(agent_store("porter"), durable=False)) as store:
        memory = Memory(store)
        memory.add_turn("main", "user", "Der Schlüssel\n\x1b[2J liegt hier", JANUARY, "owner")
        memory.add_turn("shed", "agent", "The ladder is long", MARCH)
        memory.set_fact("gate code", "4711", MARCH)


def ids(capsys, *arguments):
    capsys.readouterr()
    assert run(["memory", *arguments, "--json"]) == 0
    return [entry["id"] for entry in json.loads(capsys.readouterr().out)["entries"]]


@pytest.mark.parametrize(
    ("options", "chosen"),
    [
        ("--id 1 3", [1, 3]),
        ("--kind agent fact", [2, 3]),
        ("--thread shed", [2]),
        ("--containing SCHLÜSSEL", [1]),
        ("--before 2027-02-01", [1]),
        ("--containing % --kind user", []),
    ],
)
def test_delete_takes_just_what_list_shows(capsys, options, chosen):
    assert ids(capsys, "list", *options.split()) == chosen
    assert run(["memory", "delete", "porter", *options.split(), "--yes"]) == 0
    assert sorted(ids(capsys, "list") + chosen) == [1, 2, 3]


def test_a_listing_has_one_harmless_line_an_entry_and_recall_finds_by_words(capsys):
    assert run(["memory", "list"]) == 0
    shown = capsys.readouterr().out
    assert len(shown.splitlines()) == 4 and "\x1b" not in shown and "gate code: 4711" in shown
    assert ids(capsys, "recall", "any ladders?") == [2]


def test_an_export_is_whole_and_private(tmp_path, capsys):
    assert run(["memory", "export"]) == 0
    printed = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert run(["memory", "export", "-o", str(file := tmp_path / "all.jsonl")]) == 0
    assert [json.loads(line) for line in file.read_bytes().splitlines()] == printed
    assert (printed[0]["text"], printed[0]["at"]) == (
        "Der Schlüssel\n\x1b[2J liegt hier",
        "2027-01-04T22:00:00+00:00",
    )
    assert len(printed) == 3 and file.stat().st_mode & 0o777 == 0o600


def test_a_whole_export_has_all_that_the_agent_keeps_and_delete_all_leaves_none_of_it(tmp_path, capsys):
    path = agent_store("porter")
    shutil.copy(Path(__file__).parents[1] / "fixtures" / "1" / path.name, path)
    (path.parent / "files").mkdir()
    (path.parent / "files" / "ladder.jpg").write_bytes(b"a picture")
    file = tmp_path / "all.zip"
    assert run(["memory", "export", "-o", str(file)]) == 0
    with zipfile.ZipFile(file) as archive:
        kinds = {json.loads(line)["kind"] for line in archive.read("memory.jsonl").splitlines()}
        assert archive.read("files/ladder.jpg") == b"a picture"
    assert kinds == {"user", "agent", "fact", "seen", "plan", "todo", "report", "unsent", "file"}
    assert run(["memory", "delete", "--containing", "Ladder", "--yes"]) == 0
    assert "still in 1 plan, 1 to-do, 1 report, 1 unsent message, 1 file;" in capsys.readouterr().out
    with closing(Store(path)):  # as a running agent has it
        assert run(["memory", "delete", "--all", "--yes"]) == 0
        left = [one for one in path.parent.rglob("*") if one.is_file()]
        assert all(
            one.name.startswith(path.name) and b"ladder" not in one.read_bytes().lower() for one in left
        )
    capsys.readouterr()
    assert run(["memory", "export"]) == 0 and capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["delete", "--yes"], "give either --all"),
        (["delete", "--all", "--thread", "shed", "--yes"], "give either --all"),
        (["delete", "--containing", "", "--yes"], "needs some text"),
        (["delete", "--before", "monday", "--yes"], "is no date"),
        (["delete", "--all"], "would delete 3 entries"),
        (["delete", "potter", "--all", "--yes"], "did you mean 'porter'"),
        (["export", "-o", "all.csv"], "ends in .jsonl"),
    ],
)
def test_bad_input_is_named_and_deletes_nothing(capsys, arguments, cause):
    assert run(["memory", *arguments]) == 2
    assert cause in capsys.readouterr().err and ids(capsys, "list") == [1, 2, 3]


@pytest.mark.parametrize(("answer", "left"), [("\n", [1, 2, 3]), ("y\n", [])])
def test_on_a_terminal_it_asks_first(capsys, monkeypatch, answer, left):
    monkeypatch.setattr("sys.stdin", type("Terminal", (io.StringIO,), {"isatty": lambda _: True})(answer))
    run(["memory", "delete", "--all"])
    assert ids(capsys, "list") == left
