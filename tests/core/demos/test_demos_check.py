import re
from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_demos import made_episode, with_frames
from zenrig.core.demos.check import check_folder, faults_of
from zenrig.core.demos.episode import Track
from zenrig.core.demos.folder import Demos
from zenrig.core.demos.smoothing import smoothed
from zenrig.core.demos.split import held_out

CLEAN = made_episode(duration_s=4, cameras=("front", "wrist"), depth=False)
FRAMES, JOINTS = np.arange(41), np.r_[0:50, 65:201]


def folder_of(path, episodes):
    demos = Demos(path)
    for episode in episodes:
        demos.add(episode)
    return demos


def test_clean_episodes_have_no_findings_and_their_lags_are_measured(tmp_path):
    found = check_folder(folder_of(tmp_path, (made_episode(seed, duration_s=4) for seed in range(5))))
    assert found.findings == []
    assert (found.camera_lags_s, found.servo_lag_s) == ({"camera": pytest.approx(0, abs=0.02)}, 0.04)


def test_an_arm_that_stands_still_before_a_camera_without_noise_is_no_fault():
    still = Track(CLEAN.states.stamps_s, np.zeros_like(CLEAN.states.postures))
    episode = replace(with_frames(CLEAN, "front", pictures=0 * FRAMES), states=still, actions=still)
    assert faults_of(episode) == []


@pytest.mark.parametrize(
    ("episode", "kind", "words"),
    [
        (
            with_frames(CLEAN, "wrist", np.delete(FRAMES, [7, 20, 21])),
            "dropped",
            "wrist lacks 3 of 41 frames",
        ),
        (with_frames(CLEAN, "front", FRAMES[:-6]), "lag", "stamps of front end 600 ms before"),
        (with_frames(CLEAN, "wrist", late_s=0.048), "lag", "wrist and front expose 48 ms apart"),
        (with_frames(CLEAN, "front", pictures=np.r_[0:9, 8, 10:41]), "duplicate", "first at 0.9 s"),
        (with_frames(CLEAN, "front", np.r_[0:9, 8:41]), "duplicate", "front repeats"),
        (replace(CLEAN, facts=CLEAN.facts.model_copy(update={"rate_hz": 13})), "dropped", "12 of 53 frames"),
        (
            replace(CLEAN, states=Track(CLEAN.states.stamps_s[JOINTS], CLEAN.states.postures[JOINTS])),
            "dropped",
            "states pause for 0.32 s",
        ),
        (made_episode(duration_s=4, camera_lag_s=0.2), "lag", "camera shows motion (19|20|21)0 ms after"),
        (made_episode(duration_s=4, camera_lag_s=-0.3), "lag", "camera shows motion (29|30|31)0 ms before"),
        (made_episode(duration_s=4, servo_lag_s=0.35), "lag", "joints move 350 ms after the actions"),
        (made_episode(duration_s=4, servo_lag_s=-0.1), "lag", "joints move 100 ms before the actions"),
    ],
)
def test_an_injected_fault_is_found(episode, kind, words):
    assert any(found == kind and re.search(words, text) for found, text in faults_of(episode)), faults_of(
        episode
    )


def test_a_lag_that_all_episodes_share_is_one_finding_with_its_cure(tmp_path):
    late = (made_episode(seed, duration_s=4, camera_lag_s=0.1) for seed in range(5))
    (finding,) = check_folder(folder_of(tmp_path, late)).findings
    assert len(finding.episodes) == 5
    assert re.search("(9|10|11)0 ms after.*latency_s", finding.text)


def test_copies_strangers_and_damaged_files_are_named(tmp_path):
    odd = [made_episode(0, demonstrator="bob"), made_episode(2, robot="rebot"), made_episode(3, rate_hz=20)]
    demos = folder_of(tmp_path, [made_episode(0), made_episode(1), *odd, made_episode(4, size=(32, 24))])
    (tmp_path / "000007.episode").write_bytes(b"")
    assert [(finding.kind, *finding.episodes) for finding in check_folder(demos).findings] == [
        ("duplicate", "000003"),
        ("damaged", "000007"),
        ("mixed", "000004"),
        ("mixed", "000006"),
        ("mixed", "000005"),
    ]


def test_smoothing_takes_tremor_away_but_delays_nothing_and_leaves_the_fingers():
    stamps_s = np.cumsum(np.random.default_rng(0).uniform(0.015, 0.025, 200))
    meant_rad, width_m = np.tanh(2 * (stamps_s - 2)), np.where(stamps_s < 2.5, 0.06, 0.0)
    shaky = Track(stamps_s, np.column_stack([meant_rad + 0.03 * np.sin(2 * np.pi * 10 * stamps_s), width_m]))
    calm = smoothed(shaky, 0.05).postures
    assert np.abs(calm[:, 0] - meant_rad)[10:-10].max() < 0.007  # a delay of 4 ms would be more
    assert np.array_equal(calm[:, 1], width_m)


@settings(max_examples=30)
@given(st.lists(st.floats(-3, 3), min_size=2, max_size=50), st.floats(0.001, 1))
def test_smoothing_never_leaves_the_range_that_was_demonstrated(angles_rad, sigma_s):
    track = Track(0.02 * np.arange(len(angles_rad)), np.column_stack([angles_rad, angles_rad]))
    calm = smoothed(track, sigma_s).postures
    assert min(angles_rad) - 1e-9 <= calm.min() <= calm.max() <= max(angles_rad) + 1e-9


@settings(max_examples=50)
@given(st.dictionaries(st.sampled_from("abcdef"), st.integers(1, 60), min_size=2), st.floats(0.01, 0.99))
def test_no_group_of_people_is_nearer_to_the_share_than_those_held_out(episodes, share):
    def miss(group):
        return abs(sum(episodes[name] for name in group) - share * sum(episodes.values()))

    groups = [group for size in range(1, len(episodes)) for group in combinations(sorted(episodes), size)]
    assert (held := held_out(Counter(episodes), None, share)) in groups
    assert miss(held) == min(map(miss, groups))
