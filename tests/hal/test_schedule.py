import random
import time
from datetime import datetime

import pytest
from zenrig.core.errors import ConfigError
from zenrig.hal import clock_check
from zenrig.hal.plan_book import MAX_KEPT, PlanBook
from zenrig.hal.schedule import TIME_SERVER_TICKS, EventsFile, Schedule
from zenrig.hal.store import Store

ROUND = """\
# Mine.
timezone: Europe/Berlin
events:
  # The insurer asks for this one.
  night round:
    every: weekdays   # not at weekends
    at: 22:00
    patrol: [kitchen, hall]
"""
MONDAY_S = datetime.fromisoformat("2027-01-04T22:00+01:00").timestamp()
DAY_S = 86_400


class Diary:
    def __init__(self, folder):
        self.file, self.store = EventsFile(folder, "UTC"), Store(folder / "agent.sqlite", durable=False)
        self.book = PlanBook(self.store)
        self.file.path.write_text(ROUND)
        self.restart()

    def restart(self):
        self.schedule = Schedule(self.file, self.store)

    def tick(self, now_s):
        """The plans that it adds."""
        before = len(self.book.newest(MAX_KEPT))
        self.schedule.tick(now_s)
        self.schedule.tick(now_s)
        return self.book.newest(MAX_KEPT)[::-1][before:]


@pytest.fixture
def diary(tmp_path):
    diary = Diary(tmp_path)
    assert diary.tick(MONDAY_S - 60) == []
    yield diary
    diary.store.close()


def test_an_event_falls_due_once_through_restarts_and_a_clock_set_back(diary):
    (plan,) = diary.tick(MONDAY_S)
    assert (plan.state, [one.step.do for one in plan.steps]) == ("waiting", ["go to kitchen", "go to hall"])
    for now_s in (MONDAY_S + 1, MONDAY_S - 30, MONDAY_S + 2, 0, MONDAY_S + 3):
        diary.restart()
        assert diary.tick(now_s) == []


@pytest.mark.parametrize("cure", ["time server", "battery", "owner"])
def test_nothing_runs_by_the_time_that_a_board_saved_before_it_lost_power(diary, tmp_path, monkeypatch, cure):
    monkeypatch.setattr(clock_check, "SAVED_TIMES", [tmp_path])
    monkeypatch.setattr(clock_check, "SYNCED", synced := tmp_path / "synced")
    monkeypatch.setattr(clock_check, "RTC", rtc := tmp_path / "rtc")
    monkeypatch.setattr(clock_check, "_is_synced", lambda: False)
    rtc.write_text("14\n")
    diary.restart()
    assert not any(diary.schedule.tick(MONDAY_S + second) for second in range(TIME_SERVER_TICKS))
    with pytest.raises(ConfigError, match="no time server"):
        diary.tick(MONDAY_S + 121)
    morning_s = MONDAY_S + 9 * 3600
    file, text = {
        "time server": (synced, ""),
        "battery": (rtc, f"{time.time():.0f}\n"),
        "owner": (diary.file.path, f"{ROUND}trust_clock: true"),
    }[cure]
    file.write_text(text)
    assert [(plan.state, plan.due_s) for plan in diary.tick(morning_s)] == [("missed", MONDAY_S)]


def test_a_waiting_plan_outlasts_neither_a_restart_nor_a_clock_set_back(diary):
    diary.tick(MONDAY_S)
    assert diary.book.begin_next(MONDAY_S - 3600) is None
    diary.tick(MONDAY_S + DAY_S)
    diary.book.recover("Killed.")
    assert diary.book.begin_next(MONDAY_S + DAY_S + 1) is None


def test_missed_times_become_one_notice_and_no_run(diary):
    (plan,) = diary.tick(MONDAY_S + 2 * DAY_S + 301)
    assert plan.state == "missed"
    assert "3 times since Mon 2027-01-04 22:00 CET" in plan.note
    assert diary.book.begin_next(MONDAY_S + 2 * DAY_S + 301) is None


def test_a_plan_that_waits_too_long_is_missed(diary):
    diary.tick(MONDAY_S + 299)
    assert diary.book.begin_next(MONDAY_S + 301) is None
    assert [plan.state for plan in diary.book.untold()] == ["missed"]


def test_no_plan_begins_late_or_twice_whatever_the_outages(diary):
    diary.file.write("often", {"every": "7 min", "do": "dock", "late_min": 2})
    rng, now_s, begun = random.Random(0), MONDAY_S - 60, []
    for _ in range(150):
        diary.schedule.tick(now_s := now_s + rng.choice([1, 100, 200, 400, -90, DAY_S]))
        if rng.random() < 0.2:
            diary.restart()
        if rng.random() < 0.8 and (plan := diary.book.begin_next(now_s)):
            assert now_s - plan.due_s <= (120 if plan.name == "often" else 300)
            begun.append((plan.name, diary.book.save(plan.finished()).due_s))
    assert len(set(begun)) == len(begun) > 10


def test_an_edit_counts_from_now(diary):
    diary.file.path.write_text(ROUND.replace("22:00", "21:58, 22:30"))
    assert diary.tick(MONDAY_S - 30) == diary.tick(MONDAY_S + 60) == []
    assert [plan.due_s for plan in diary.tick(MONDAY_S + 1800)] == [MONDAY_S + 1800]


def test_a_reminder_comes_late_and_a_past_time_is_told_of_once(diary):
    diary.file.write("bins", {"once": "2027-01-04 22:00", "remind": "Put the bins out."})
    diary.file.write("typo", {"once": "2026-01-04 22:00", "do": "dock"})
    diary.file.write("night round", None)
    (typo,) = diary.tick(MONDAY_S - 10)
    diary.restart()
    (bins,) = diary.tick(MONDAY_S + DAY_S)
    assert (typo.state, bins.state) == ("missed", "done")
    assert bins.note.startswith("Put the bins out.\nIt fell due at Mon")


def test_nothing_falls_due_while_the_file_has_a_fault_and_it_is_not_overwritten(diary):
    diary.file.path.write_text(broken := ROUND.replace("patrol", "patrl"))
    with pytest.raises(ConfigError, match=r"events.yaml:8: unknown key 'patrl'; did you mean 'patrol'"):
        diary.tick(MONDAY_S)
    with pytest.raises(ConfigError, match="patrl"):
        diary.file.write("other", {"every": "1 h", "do": "dock"})
    assert (diary.book.newest(1), diary.file.path.read_text()) == ([], broken)
    diary.file.path.write_text(ROUND)
    assert [plan.state for plan in diary.tick(MONDAY_S + 3600)] == ["missed"]


def test_a_half_saved_file_loses_no_event(diary):
    diary.file.path.write_text("")
    diary.schedule.tick(MONDAY_S - 1)
    diary.file.path.write_text(ROUND)
    assert [plan.state for plan in diary.tick(MONDAY_S + 1)] == ["waiting"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_edits_keep_every_other_character(diary, newline):
    file = diary.file
    file.path.write_bytes(original := ROUND.replace("\n", newline).encode())
    file.write("x", {"every": "1 h", "remind": "a: b # c\nevents: {}"})
    assert file.read()[0].events["x"].remind == "a: b # c\nevents: {}"
    file.write("x", None)
    assert file.path.read_bytes() == original
    file.write("night round", file.written("night round") | {"every": "day"})
    assert file.path.read_bytes() == original.replace(b"weekdays", b"day")


@pytest.mark.parametrize("text", ["", "# Mine.", "events:\n", "events: {}\n"])
def test_the_first_event_goes_into_any_empty_file(diary, text):
    diary.file.path.write_text(text)
    for _ in range(2):
        diary.file.write("a", {"every": "1 h", "do": "dock"})
        assert list(diary.file.read()[0].events) == ["a"]
        diary.file.write("a", None)
    assert diary.file.path.read_text().startswith(text.rstrip("{}\n"))


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ("[{do: a, after: 2}, b]", "wait for each other"),
        ("[{do: a, id: load}, {do: b, after: lod}]", "did you mean 'load'"),
        ("[a, {do: b, id: 1}]", "two steps have the id '1'"),
        (f"[{'a, ' * 41}]", "at most 40"),
    ],
)
def test_a_graph_that_cannot_run_is_refused_at_its_line(diary, steps, cause):
    with pytest.raises(ConfigError, match=f"events.yaml:4: .*{cause}"):
        diary.file.read(f"events:\n  x:\n    every: 1 h\n    steps: {steps}".encode())
