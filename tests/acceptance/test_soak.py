"""Short forms of the long runs."""

from long_patrol import Simulated, patrol_live


def test_a_simulated_patrol_stays_under_its_cap_and_its_incident_replays(tmp_path):
    seen = Simulated(tmp_path, cap_mb=4).run(duration_s=200, incidents=1)
    assert not seen.failure and seen.distance_m > 20 and not seen.contacts
    assert max(seen.disk_mb) <= 4 < seen.written_mb
    assert seen.incidents_kept() == 1 and seen.ends_whole(4)


def test_a_live_patrol_shows_its_lateness_and_replays(tmp_path):
    seen = patrol_live(tmp_path, duration_s=3, cap_mb=50)
    assert not seen.failure and {"drive", "supervisor"} < seen.growth_mb().keys()
    drive = next(node for node in seen.status["nodes"] if node["name"] == "drive")
    assert drive["lateness"]["ticks"] and seen.ends_whole(50)
