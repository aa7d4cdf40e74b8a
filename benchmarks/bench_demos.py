"""What the expert's episodes cost to record, and what the check finds in them, clean and spoilt."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import Measure, chosen_seeds
from made_demos import with_frames
from zenrig.core.demos.check import check_folder, faults_of
from zenrig.core.demos.episode import Episode
from zenrig.core.demos.folder import Demos
from zenrig.tools.demos.recorder import Plan
from zenrig.tools.demos.scripted import load_demonstration, record_scripted

SEEDS = chosen_seeds(2_000_000, 30)


def late(episode: Episode, camera: str, frames: int) -> Episode:
    """Each stamp gets an older picture, so the stamps give nothing away."""
    numbers = np.arange(len(episode.cameras[camera].jpegs))
    return with_frames(episode, camera, numbers[frames:], pictures=numbers[:-frames])


def run(data: Path) -> Iterator[Measure]:
    scenario, words = load_demonstration("so101-lift", "so101-learner", "random", own_steps=False)
    plan = Plan.of(
        scenario.stack.setup, source="expert", instruction=words, demonstrator="expert", rate_hz=10
    )
    with TemporaryDirectory() as scratch:
        demos, began_s = Demos(Path(scratch) / "clean"), time.process_time()
        record_scripted(scenario, plan, SEEDS, 1, demos.add)
        recorded_s, names = time.process_time(), demos.names()
        findings = check_folder(demos).findings
        yield Measure("CPU time to record an episode", (recorded_s - began_s) / len(names), "s", 1)
        yield Measure(
            "CPU time to check one", 1000 * (time.process_time() - recorded_s) / len(names), "ms", 100
        )
        yield Measure("Its file", np.mean([demos.file(name).stat().st_size for name in names]) / 1e6, "MB", 5)
        yield Measure(f"Findings in {len(names)} clean episodes", len(findings), "", 0)
        episodes = [demos.load(name) for name in names]
        for camera in plan.cameras:
            spoilt = Demos(Path(scratch) / camera)
            for episode in episodes:
                spoilt.add(late(episode, camera, 1))
            error_ms = abs(1000 * check_folder(spoilt).camera_lags_s[camera] - 100)
            yield Measure(f"Error of the folder's lag, with {camera} 100 ms late", error_ms, "ms", 20)
            found = [
                any(f"{camera} shows motion" in text for _, text in faults_of(late(episode, camera, 2)))
                for episode in episodes
            ]
            yield Measure(
                f"Single episodes flagged, with {camera} 200 ms late", 100 * np.mean(found), "%", 50, True
            )
