"""The loop's choices, its folder, and resuming."""

import errno
import itertools
import json
import multiprocessing
import os
import shutil
import signal
import threading
import time
from pathlib import Path

import pytest
from guessing import Guessing
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from zenrig.core.errors import ConfigError, ZenrigError
from zenrig.tools.cli import run as zenrig
from zenrig.tools.learning.budget import Caps
from zenrig.tools.learning.folder import RunFolder, run_paths
from zenrig.tools.learning.loop import learn
from zenrig.tools.learning.run import Run
from zenrig.tools.learning.subject import Revision
from zenrig.tools.workers import spread

STORY = ("3", "9 1", "1", "words", "3", "6", "10")


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)


def play(*levels, kind=Guessing, **options):
    with Run.start("practice", "guess", **options) as run:
        learn(run, subject := kind(run, *levels))
    return run.folder, subject


def verdicts(folder):
    return [version.verdict for version in folder.record.versions]


def test_only_what_does_better_on_fresh_cases_becomes_the_best():
    folder, subject = play(*STORY)
    assert verdicts(folder) == ["first", "reverted", "rejected", "invalid", "invalid", "accepted", "accepted"]
    assert [best.number for best, _ in subject.shown] == [1, 1, 1, 1, 1, 6]
    assert folder.record.succeeded and (folder.path / "best" / "level.txt").read_text() == "10"
    assert [(folder.version_path(n) / "level.txt").read_text() for n in range(1, 8)] == list(STORY)


def test_a_reviser_sees_no_recheck_and_the_final_cases_are_met_once_by_the_best():
    folder, subject = play("3", "7", "5")
    shown = {result.case for _, history in subject.shown for past in history for result in past.results}
    assert shown and all(case.startswith("practice") for case in shown)
    assert [level for level, case in subject.tried if case.startswith("final")] == ["7"] * 10
    assert len(set(subject.tried)) == len(subject.tried)
    assert folder.record.final.ci95 == pytest.approx(binomtest(7, 10).proportion_ci(method="wilson"))
    assert (folder.state, folder.record.succeeded) == ("done", False)


def test_luck_in_practice_does_not_end_a_run():
    folder, _ = play("10 5", caps=Caps(rounds=3))
    assert (folder.state, folder.record.rounds, folder.record.final.passed) == ("capped", 3, 5)
    assert not folder.record.succeeded


def test_an_invalid_first_version_is_revised_and_never_tried():
    folder, subject = play("words", "10")
    assert verdicts(folder) == ["invalid", "accepted"] and {level for level, _ in subject.tried} == {"10"}
    assert play("words")[0].record.best_version is None


@pytest.mark.parametrize("stale", ["recheck", "final"])
def test_cases_that_are_not_fresh_are_refused(stale):
    class Leaky(Guessing):
        def cases(self, purpose, round):
            return super().cases("practice" if purpose == stale else purpose, 1)

    with pytest.raises(ZenrigError, match=f"{stale} case .* is not fresh"):
        play("10", kind=Leaky)
    assert RunFolder(run_paths()[0]).state == "failed"


@pytest.mark.parametrize("name", ["../../../outside", "/outside", "a/../../b", "", "a\0"])
def test_a_version_writes_nothing_outside_its_folder(name):
    class Straying(Guessing):
        def first(self):
            return Revision(texts={name: "1"})

    folder, _ = play("3", kind=Straying)
    assert verdicts(folder) == ["invalid"] and not (folder.path / "versions").exists()


def test_a_higher_cap_goes_on_and_a_better_version_gets_unseen_cases_of_its_own():
    folder, _ = play("3", "6", "10", caps=Caps(rounds=1))
    assert (folder.state, folder.record.final.passed) == ("capped", 6)
    with Run.resume(folder.path, caps={"rounds": 5}) as run:
        first, second = learn(run, Guessing(run, "3", "6", "10")).measurements
    assert second.passed == 10 and not set(first.cases) & set(second.cases)
    with Run.resume(folder.path) as run:
        assert learn(run, subject := Guessing(run, "3")).state == "done" and not subject.tried


def test_a_stored_run_of_the_first_format_resumes(tmp_path):
    """It played "3" and "6" under a cap of one round. If this fails, mend the reader and never the files."""
    stored = shutil.copytree(Path(__file__).parents[2] / "fixtures" / "1" / "learning", tmp_path / "run")
    with Run.resume(stored, caps={"rounds": 2}) as run:
        record = learn(run, Guessing(run, "3", "6", "10"))
    assert [one.passed for one in record.measurements] == [6, 10]
    assert len(run.folder.failures_of(record.version(1))) == 3 + 5


def test_with_no_rounds_it_only_measures():
    folder, subject = play("10", caps=Caps(rounds=0))
    assert folder.state == "done" and folder.record.succeeded and len(subject.tried) == 10


class Killed(BaseException):
    pass


@settings(max_examples=8)
@given(st.sets(st.integers(0, 150), min_size=1, max_size=6))
def test_a_run_that_is_cut_off_at_any_write_ends_as_an_unbroken_one_does(tmp_path_factory, cuts):
    levels, path, writes = ("3", "9 1", "words", "10"), tmp_path_factory.mktemp("run"), itertools.count()
    whole, unbroken = play(*levels)
    replace, tried = os.replace, []

    def cut_or_replace(*arguments):
        if (path / "run.json").exists() and next(writes) in cuts:
            raise Killed
        replace(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "replace", cut_or_replace)
        opening = Run.start("practice", "guess", folder=path)
        while True:
            try:
                with opening as run:
                    (subject := Guessing(run, *levels)).tried = tried
                    record = learn(run, subject)
                break
            except Killed:
                opening = Run.resume(path)
    assert record.model_dump(exclude={"started"}) == whole.record.model_dump(exclude={"started"})
    assert tried == unbroken.tried


def test_a_killed_run_shows_as_interrupted_and_resumes_past_a_torn_line_in_another_place(tmp_path):
    class Dying(Guessing):
        def judge(self, attempt):
            if len(self.tried) == 7:
                os.kill(os.getpid(), signal.SIGKILL)
            return super().judge(attempt)

    if (pid := os.fork()) == 0:
        try:
            play("3", "10", kind=Dying, folder=tmp_path / "run")
        finally:
            os._exit(1)
    assert os.waitpid(pid, 0)[1] == signal.SIGKILL
    moved = shutil.move(tmp_path / "run", tmp_path / "moved")
    assert RunFolder(moved).state == "interrupted" and run_paths() == []
    with (moved / "results.jsonl").open("a") as results:
        results.write('{"format":1,"texts":"')
    with Run.resume(moved) as run:
        assert learn(run, subject := Guessing(run, "3", "10")).succeeded
    assert subject.tried[0] == ("10", "practice 1 2")
    assert len(RunFolder(moved).failures_of(run.record.versions[0])) == 3 + 5


def test_the_time_of_a_case_that_was_killed_counts_against_the_cap(tmp_path, monkeypatch):
    class Dying(Guessing):
        def judge(self, attempt):
            ticked = threading.Semaphore(0)
            monkeypatch.setattr(time, "monotonic", lambda: ticked.release() or monotonic() + 600)
            for _ in "ab":  # by the second look at the clock, the first is written down
                ticked.acquire(timeout=10)
            os.kill(os.getpid(), signal.SIGKILL)

    monotonic = time.monotonic
    monkeypatch.setattr("zenrig.tools.learning.budget.TICK_S", 0.01)
    if (pid := os.fork()) == 0:
        try:
            play("3", kind=Dying, folder=tmp_path / "run")
        finally:
            os._exit(1)
    assert os.waitpid(pid, 0)[1] == signal.SIGKILL
    with Run.resume(tmp_path / "run", caps={"minutes": 9}) as run:
        assert learn(run, subject := Guessing(run, "3")).state == "capped" and not subject.tried
    assert run.folder.receipt.seconds >= 600


def test_a_run_has_one_writer_and_takes_no_folder_that_is_in_use(tmp_path, monkeypatch):
    monkeypatch.setattr("zenrig.tools.learning.folder.LOCK_WAIT_S", 0)
    with Run.start("tune", "one", folder=tmp_path / "run") as run:
        assert RunFolder(run.folder.path).state == "running"
        with pytest.raises(ConfigError, match="still running"), Run.resume(tmp_path / "run"):
            pass
    for taken, cause in ((tmp_path / "run", "--resume"), (tmp_path, "new or empty")):
        with pytest.raises(ConfigError, match=cause), Run.start("tune", "two", folder=taken):
            pass


@pytest.mark.parametrize(("number", "remedy"), [(errno.ENOSPC, "Make room"), (errno.EROFS, "Copy it")])
def test_a_folder_that_takes_no_more_is_named_and_the_run_goes_on_later(number, remedy, tmp_path):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    class Filling(Guessing):
        def judge(self, attempt):
            if len(self.tried) == 3:
                patch.setattr(os, "replace", refuse)
            return super().judge(attempt)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(ZenrigError, match=f"run: .*{remedy}"):
        play("3", "10", kind=Filling, folder=tmp_path / "run")
    with Run.resume(tmp_path / "run") as run:
        assert learn(run, subject := Guessing(run, "3", "10")).succeeded
    assert subject.tried[0] == ("3", "practice 1 3")


def test_of_two_processes_that_resume_a_run_one_is_refused(monkeypatch):
    monkeypatch.setattr("zenrig.tools.learning.folder.LOCK_WAIT_S", 0)
    path = play("3", "6", "10", caps=Caps(rounds=1))[0].path
    both_tried = multiprocessing.Barrier(2, timeout=60)

    def resume(_):
        try:
            with Run.resume(path, caps={"rounds": 2}) as run:
                both_tried.wait()
                return learn(run, Guessing(run, "3", "6", "10")).state
        except ConfigError as error:
            both_tried.wait()
            return str(error)

    assert set(spread(resume, range(2), 2)) == {
        "done",
        f"{path}: this run is still running in another process",
    }
    lines = (path / "results.jsonl").read_text().splitlines()
    assert len(lines) == len(set(lines))


def test_the_cap_on_time_ends_a_case_that_never_returns():
    class Hanging(Guessing):
        def judge(self, attempt):
            while True:
                try:
                    threading.Event().wait()
                except Exception:
                    continue

    folder, _ = play("3", kind=Hanging, caps=Caps(minutes=0.002))
    assert folder.state == "capped" and "--minutes" in folder.record.reason
    assert folder.record.best_version.number == 1 and folder.record.final is None


def test_the_command_lists_runs_and_shows_a_versions_changes_and_failures(capsys):
    def shown(*arguments):
        assert zenrig(["runs", *arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    assert shown() == {"runs": []}
    play("3", "6", "7 \x1b[2J 7")
    (listed,) = shown()["runs"]
    assert listed["best"] == shown(listed["name"])["best"] == 3
    version = shown("last", "2")
    assert version["diff"].endswith("-3\n+6") and {one["reason"] for one in version["failures"]} == {
        "too hard"
    }
    assert zenrig(["runs", "last", "3", "--against", "1"]) == 0
    assert "-3\n+7" in (text := capsys.readouterr().out) and "\x1b" not in text
    assert [zenrig(["runs", *bad]) for bad in (["none"], ["last", "0"], ["last", "--against", "1"])] == [
        2
    ] * 3


@pytest.mark.parametrize(
    ("old", "new", "cause"), [('"format": 1', '"format": 2', "format 2"), ("}", "", "JSON")]
)
def test_a_run_that_cannot_be_read_names_the_cause_and_hides_no_other(old, new, cause, capsys):
    file = play("10")[0].path / "run.json"
    play("10")
    file.write_text(file.read_text().replace(old, new))
    assert zenrig(["runs", str(file.parent)]) == 2 and cause in capsys.readouterr().err
    assert zenrig(["runs", "--json"]) == 0
    assert {one["state"] for one in json.loads(capsys.readouterr().out)["runs"]} == {"unreadable", "done"}
