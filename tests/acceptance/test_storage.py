"""Short forms of the trial of kills and full disks."""

from storage_trial import trial


def test_a_map_and_a_calibration_are_old_or_new_wherever_a_save_is_cut_short():
    saves = trial("saving", "another map", "a calibration")
    assert saves["damage"] == [] and saves["kills"] > 10 and saves["refusals"] > 2


def test_a_robot_drives_and_latches_on_a_full_disk_and_then_records_again():
    assert trial("recording", 0, 1)["faults"] == []
