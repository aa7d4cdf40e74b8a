"""What is kept of past stops, and of the drivers' troubles."""

from figures import over
from zenrig.core.messages.motion import DeviceReport
from zenrig.core.safety import rules
from zenrig.core.safety.history import History
from zenrig.core.safety.troubles import Troubles, explained


def test_a_stop_begins_once_and_a_latch_or_a_halt_keeps_its_own_date():
    history = History()
    for stop in (rules.ESTOP(), rules.PAUSED()):
        assert [history.note(why, 5.0) for why in (stop, None, stop)] == [True, False, False]
        assert history.current == stop
    assert history.note(rules.OBSTACLE_SLOW(), 5.0) is history.note(rules.STARTING(), 5.0) is False
    assert [history.note(rules.OBSTACLE_STOP(now_s), now_s) for now_s in (6.0, 7.0)] == [True, False]


def test_the_newest_eight_rules_are_kept():
    history = History()
    for name in "abcdefghi":
        history.add_stop(rules.STOPPED._replace(name=name)())
    assert "".join(stop.rule for stop in history.stops) == "bcdefghi"


def test_a_trouble_lasts_while_it_is_repeated_and_explains_only_its_devices_silence():
    troubles, silent = Troubles(), rules.LIDAR_STALE()
    for device in ("base", "lidar", "imu"):
        troubles.hear(DeviceReport(device=device, cause="unplugged"), 0.0)
    troubles.hear(DeviceReport(device="imu", cause=""), 0.0)
    current = troubles.current(1.5)
    assert len(current) == 2 and troubles.current(over(1.5)) == ()
    assert explained(silent, current).cause == "the lidar is silent: unplugged"
    assert (explained(silent, current[:1]), explained(None, current)) == (silent, None)


def test_sixteen_troubles_are_kept_and_those_stay_up_to_date():
    troubles = Troubles()
    for device, cause in [*((str(index), "old") for index in range(17)), ("0", "new")]:
        troubles.hear(DeviceReport(device=device, cause=cause), 5.0)
    assert [trouble.cause for trouble in troubles.current(5.0)] == ["new"] + ["old"] * 15
