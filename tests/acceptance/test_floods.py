"""Short forms of the trial of bad messages and floods."""

from flood_trial import flooded
from wild_trial import feed_wild


def test_a_flooded_rover_counts_what_is_bad_lives_on_and_can_be_stopped(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with flooded("rover", "--no-console") as flood:
        flood.send_malformed(3000)
        flood.send_oversized(huge=2)
        assert flood.uncounted() == 0
        flood.send_valid(1.0)
        assert flood.deaths() == []
    assert max(flood.growth_mb.values()) < 256


def test_no_wild_value_crashes_an_arms_node(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fed, crashes = feed_wild("so101", 0, 100)
    assert fed > 50 and crashes == []
