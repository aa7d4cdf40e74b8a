"""Skills to install without practising them first."""

from pathlib import Path

from zenrig.core.learned.store import read_learned
from zenrig.tools.practice.install import install
from zenrig.tools.practice.task import Task

STACK = 'pick("red cube")\nplace(on="blue cube")\nprint("stacked")\n'
CUBES = [{"name": f"{colour} cube", "colour": colour} for colour in ("red", "blue")]
STACKED = {"items": {"red cube": {"on": "blue cube"}}, "undisturbed_m": 0.005}


def installed(name, sentence, source, passed=49, **settings):
    install(name, Task.of(sentence, settings, "user"), source, passed, 50, Path("/runs") / name)
    return read_learned(name)


def stacking(name="stack_cubes", source=STACK, passed=49):
    settings = {"robot": "so101", "items": CUBES, "success": STACKED, "timeout_s": 60}
    return installed(name, "stack the red cube on the blue one", source, passed, **settings)


def visiting():
    settings = {"robot": "rover", "success": {"in_room": "kitchen"}, "timeout_s": 30}
    return installed("visit", "go to the kitchen", 'go_to("kitchen")', **settings)


def fetching():
    settings = {"robot": "fetcher", "success": {"items": {"red cube": {"on": "desk"}}}}
    return installed("bring", "bring the red cube to the desk", 'fetch("red cube", "desk")', **settings)
