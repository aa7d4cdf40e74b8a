import random
from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError
from zenrig.core.plans.asking import patrol_in
from zenrig.core.plans.timing import Timing


def first(count, after, zone="Europe/Berlin", **timing):
    after_s = datetime.fromisoformat(after).replace(tzinfo=ZoneInfo(zone)).timestamp()
    instants = islice(Timing(**timing).instants(after_s, after_s, zone), count)
    return [f"{datetime.fromtimestamp(at_s, ZoneInfo(zone)):%a %d %H:%M%z}" for at_s in instants]


@pytest.mark.parametrize(
    ("timing", "expected"),
    [
        ({"every": "day", "at": "22:00"}, ["Fri 08 22:00", "Sat 09 22:00", "Sun 10 22:00"]),
        ({"every": "weekdays", "at": "10 PM"}, ["Fri 08 22:00", "Mon 11 22:00", "Tue 12 22:00"]),
        ({"every": "weekends", "at": ["12pm", "12:05 am"]}, ["Sat 09 00:05", "Sat 09 12:00", "Sun 10 00:05"]),
        ({"every": ["Thursday", "mon"], "at": "7:30"}, ["Mon 11 07:30", "Thu 14 07:30", "Mon 18 07:30"]),
        ({"every": "fridays, sun", "at": "12:00"}, ["Sun 10 12:00", "Fri 15 12:00", "Sun 17 12:00"]),
        ({"every": "Sun-tues", "at": "10 p.m."}, ["Sun 10 22:00", "Mon 11 22:00", "Tue 12 22:00"]),
        ({"every": "sat and thurs", "at": "noon and 8:00"}, ["Sat 09 08:00", "Sat 09 12:00", "Thu 14 08:00"]),
        ({"every": "1.5 hours"}, ["Fri 08 13:30", "Fri 08 15:00", "Fri 08 16:30"]),
        ({"every": "hour"}, ["Fri 08 13:00", "Fri 08 14:00", "Fri 08 15:00"]),
        ({"once": "2027-01-09 08:00"}, ["Sat 09 08:00"]),
        ({"once": "2027-01-09T08:00", "timezone": "Asia/Kolkata"}, ["Sat 09 03:30"]),
        ({"once": "2027-01-08 12:00"}, []),
    ],
)
def test_each_way_to_say_when_gives_its_times(timing, expected):
    assert first(3, "2027-01-08 12:00", **timing) == [f"{one}+0100" for one in expected]


@pytest.mark.parametrize(
    ("text", "event"),
    [
        ("Patrol the hall every 2 hours.", {"every": "2 hours", "patrol": ["hall"]}),
        ("patrol a, b and c daily at 10pm.", {"every": "day", "at": "10pm", "patrol": ["a", "b", "c"]}),
        ("patrol the hall at 22:00", None),
        ("patrol the hall at 10 on weekdays", None),
        ("patrol the hall at 22:00 on weekdays except friday", None),
        ("do not patrol the hall every hour", None),
    ],
)
def test_a_sentence_becomes_an_event_only_if_all_of_it_is_understood(text, event):
    assert patrol_in(text) == event


def test_a_time_that_clocks_skip_falls_due_once_after_the_skip():
    due = first(3, "2027-03-27 12:00", every="day", at=["02:30", "03:30", "22:00"])
    assert due == ["Sat 27 22:00+0100", "Sun 28 03:30+0200", "Sun 28 22:00+0200"]


def test_a_time_that_clocks_repeat_falls_due_once():
    assert first(2, "2027-10-30 12:00", every="day", at="02:30") == ["Sun 31 02:30+0200", "Mon 01 02:30+0100"]


def test_an_interval_is_elapsed_time_across_a_change_of_the_clocks():
    assert first(2, "2027-10-31 01:30", every="1 h") == ["Sun 31 02:30+0200", "Sun 31 02:30+0100"]


@pytest.mark.parametrize("zone", ["America/Santiago", "Australia/Lord_Howe", "America/Nuuk", "Africa/Cairo"])
def test_a_daily_event_falls_due_once_a_day_however_often_it_is_asked(zone):
    rng, new_year_s = random.Random(zone), datetime(2027, 1, 1, 12, tzinfo=ZoneInfo(zone)).timestamp()
    for at in ("00:00", "01:45", "02:15", "23:30"):
        timing, now_s, due = Timing(every="day", at=at), new_year_s, set()
        while (at_s := next(timing.instants(now_s, 0, zone))) < new_year_s + 365 * 86_400:
            assert at_s > now_s
            due.add(at_s)
            now_s = at_s + rng.choice([0, 1800, 3600, 80_000])
        assert len(due) == 365


@pytest.mark.parametrize(
    ("timing", "cause"),
    [
        ({}, "say when"),
        ({"every": "day", "once": "2030-01-01 10:00"}, "either"),
        ({"every": "day"}, "time of day too"),
        ({"every": "day", "at": 7}, "no time of day"),
        ({"every": "day", "at": 22.3}, "no time of day"),
        ({"every": "day", "at": "24:00"}, "no time of day"),
        ({"every": "day", "at": "13 pm"}, "no time of day"),
        ({"every": "wendsday", "at": "7:00"}, "did you mean 'wednesday'"),
        ({"every": "30 min", "at": "7:00"}, "only with days"),
        ({"every": "5 s"}, "between 1 minute"),
        ({"every": "500 ms"}, "an interval reads"),
        ({"once": "01/02/2030 10:00"}, "year first"),
        ({"once": "2030-02-30 10:00"}, "out of range|must be in range"),
        ({"every": "1 h", "timezone": "new york"}, "America/New_York"),
        ({"every": "1 h", "timezone": "../../etc/passwd"}, "unknown time zone"),
    ],
)
def test_an_unclear_time_is_refused_with_its_cause(timing, cause):
    with pytest.raises(ValidationError, match=cause):
        Timing(**timing)
