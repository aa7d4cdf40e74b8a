"""Trials on a Ray cluster, which zenrig joins as a client and never starts."""

import hashlib
import importlib
import json
import os
import re
import socket
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from ...core.errors import ConfigError, ZenrigError, missing_extra
from ...core.files import write_atomically
from ...core.runtime.recording import MANIFEST, current_versions
from ..terminal import note
from ..workers import Lost, attempt, in_order
from .batch import Trial, perform
from .bundle import SOURCE_FOLDERS, pack, unpack
from .file import Recipe, Scenario
from .trial import Outcome

QUEUED = 1000  # trials that the cluster knows of at a time, unless --jobs gives their number
RETRIES = 2  # of a trial whose worker dies, since that may be the machine's fault
CONNECT_S = 5.0
QUIET_S = 60.0
FILES = "zenrig-files"

_loaded: dict[str, Scenario] = {}  # in a worker, by recipe


class _Order(NamedTuple):
    recipe: Recipe
    seed: int
    record: bool
    picture_suffix: str | None
    versions: dict[str, str]


class _Reply(NamedTuple):
    outcome: Outcome
    recording: dict[str, bytes]
    picture: bytes
    cpu: str


def on_cluster(address: str, trials: list[Trial], jobs: int | None) -> Generator[Outcome | Lost, None, None]:
    where = re.fullmatch(r"(?:ray://)?(([\w.-]{1,253}):(\d{1,5}))", address, re.ASCII)
    if not where or int(where[3]) > 65535:
        raise ConfigError(f"a cluster is given as HOST:PORT, such as head-node:10001, not {address!r:.80}")
    orders = [*map(_order, trials)]
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        ray, _ = map(importlib.import_module, ("ray", "grpc"))
    except ImportError:
        raise missing_extra("a cluster", "ray") from None
    with TemporaryDirectory(prefix="zenrig-") as stage:
        count = pack({repr(order.recipe): order.recipe for order in orders}.values(), Path(stage, FILES))
        try:
            socket.create_connection((where[2], int(where[3])), CONNECT_S).close()  # Ray tries for minutes
            note(f"Sending {count} of your files to {where[1]}.")
            environment = {"working_dir": stage, "env_vars": {"OPENCV_FOR_THREADS_NUM": "1"}}
            client = ray.init(f"ray://{where[1]}", runtime_env=environment, logging_level="error")
        except (OSError, RuntimeError, ValueError) as error:
            raise ZenrigError(f"can't join a Ray cluster at {where[1]}: {_last_line(error)}") from None
    try:
        cpus = {_versions()["cpu"]}
        for trial, reply in zip(trials, in_order(_as_they_end(ray, orders, jobs or QUEUED)), strict=True):
            if isinstance(reply, _Reply) and reply.cpu not in cpus:
                cpus.add(reply.cpu)
                note(f"warning: a worker has another CPU, {reply.cpu}, so its runs may differ from ours")
            yield reply if isinstance(reply, Lost) else _store(trial, reply)
    except ConnectionError as error:
        raise ZenrigError(f"lost the cluster at {where[1]}: {_last_line(error)}") from None
    finally:
        client.disconnect()


def _order(trial: Trial) -> _Order:
    if trial.scenario.recipe is None:
        raise ConfigError("a cluster runs only what `load_scenario` gave; make changes with its `changes`")
    suffix = trial.picture and trial.picture.suffix
    return _Order(trial.scenario.recipe, trial.seed, bool(trial.recording), suffix, _versions())


@cache
def _versions() -> dict[str, str]:
    """Two copies of zenrig with one version number can still differ."""
    files = (file for folder in SOURCE_FOLDERS for file in sorted(folder.rglob("*")))
    source = b"".join(file.read_bytes() for file in files if file.suffix in (".py", ".yaml", ".urdf"))
    return current_versions() | {"zenrig's source": hashlib.sha256(source).hexdigest()[:12]}


def _as_they_end(ray: Any, orders: list[_Order], jobs: int) -> Iterator[tuple[int, Any]]:
    task = ray.remote(num_cpus=1, max_retries=RETRIES)(_serve)
    waiting, busy = deque(enumerate(orders)), dict[Any, int]()
    try:
        while waiting or busy:
            while waiting and len(busy) < jobs:
                index, order = waiting.popleft()
                busy[task.remote(order)] = index
            if not (ready := ray.wait([*busy], timeout=QUIET_S)[0]):
                note(f"No run has ended for {QUIET_S:g} s. `ray status` shows whether the cluster has room.")
            for reference in ready:
                yield busy.pop(reference), _fetch(ray, reference)
    finally:
        with suppress(ConnectionError):
            for reference in busy:
                ray.cancel(reference, force=True)


def _fetch(ray: Any, reference: Any) -> Any:
    errors = ray.exceptions
    try:
        return ray.get(reference)
    except (errors.WorkerCrashedError, errors.NodeDiedError, errors.OutOfMemoryError) as error:
        return Lost(f"died on the cluster ({type(error).__name__})")
    except errors.RayError as error:
        advice = "each of its machines needs this zenrig"
        raise ZenrigError(f"the cluster can't do a run: {_last_line(error)}; {advice}") from None


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2]


def _store(trial: Trial, reply: _Reply) -> Outcome:
    if trial.recording:
        trial.recording.mkdir(parents=True)
        for name in sorted(reply.recording, key=lambda name: name == MANIFEST):  # which makes it a recording
            write_atomically(trial.recording / name, reply.recording[name], durable=False)
    if trial.picture:
        write_atomically(trial.picture, reply.picture, durable=False)
    return replace(reply.outcome, recording=trial.recording and str(trial.recording))


# The rest runs in a worker.


def _serve(order: _Order) -> Any:
    return attempt(_work, order)


@cache
def _root() -> Path:
    """Ray starts a worker in its copy of what was sent."""
    return Path.cwd() / FILES


def _work(order: _Order) -> _Reply:
    root, own = _root(), _versions()
    for name, version in order.versions.items():
        if name not in ("cpu", "python") and own.get(name) != version:  # Ray itself checks Python's
            raise ZenrigError(f"{name} is {version} here, but {own.get(name)} on {socket.gethostname()}")
    if (key := repr(order.recipe)) not in _loaded:
        _loaded[key] = unpack(order.recipe, root)
    with TemporaryDirectory(prefix="zenrig-") as scratch:
        recording = Path(scratch, "run") if order.record else None
        picture = Path(scratch, f"run{order.picture_suffix}") if order.picture_suffix else None
        outcome = perform(Trial(_loaded[key], order.seed, recording, picture))
        files = {file.name: file.read_bytes() for file in recording.iterdir()} if recording else {}
        if recording:  # so that it replays with the user's own files
            files[MANIFEST] = files[MANIFEST].replace(json.dumps(str(root))[1:-1].encode(), b"")
        outcome = replace(outcome, reason=outcome.reason.replace(str(root), ""))
        return _Reply(outcome, files, picture.read_bytes() if picture else b"", own["cpu"])
