"""Recall from an agent's memory of made entries, by words and by embeddings. See ENTRIES for growth."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import Measure, require
from zenrig.core.agent.memories import Sighting
from zenrig.hal.memory.memory import Choice, Embedded, Memory
from zenrig.hal.store import Store

ENTRIES = int(os.environ.get("ENTRIES", 100_000))
DIMENSIONS = int(os.environ.get("DIMENSIONS", 1536))
VOCABULARY, TOPICS, QUESTIONS, CHUNK = 30_000, 300, 200, 5000
REPORT = "patrol ended kitchen hall office store dock door closed lights dark nobody present floor clear"
TARGET_MS = 50


def run(_data: Path) -> Iterator[Measure]:
    rng = np.random.default_rng(1)
    with TemporaryDirectory() as folder, closing(Store(Path(folder, "a.sqlite"), durable=False)) as store:
        memory = Memory(store)
        topics = rng.standard_normal((TOPICS, DIMENSIONS), np.float32)
        meant = _vectors(rng, topics, QUESTIONS)
        nearest, cosines = np.zeros(QUESTIONS, int), np.full(QUESTIONS, -1.0)
        memory.set_fact("gate code", "4711", 0)
        for start in range(0, ENTRIES, CHUNK):
            with store.writing():
                texts = _texts(rng, CHUNK, 5, 60)
                texts[::4] = [f"{REPORT} {text}" for text in texts[::4]]
                ids = [memory.add_turn("main", "user", text, start) for text in texts]
                memory.add_embeddings("made", ids, vectors := _vectors(rng, topics, CHUNK))
                place = {"where": "on the desk", "point_m": (start / CHUNK, 0), "at": start}
                memory.add_sightings(Sighting(name=f"cube {number}", **place) for number in range(50))
            exact = meant @ vectors.T
            nearest = np.where(exact.max(axis=1) > cosines, np.take(ids, exact.argmax(axis=1)), nearest)
            cosines = np.maximum(cosines, exact.max(axis=1))
        yield Measure("Loading the embeddings' index", _ms(memory.use_model, "made", DIMENSIONS), "ms", 1000)

        questions, meanings = _texts(rng, QUESTIONS, 3, 15), [Embedded("made", one) for one in meant]
        old = memory.recall(f"what was the gate code on the {REPORT[:20]}?")
        require("4711" in [entry.text for entry in old], "the oldest entry was not recalled")
        worst = [f"{REPORT} {' '.join(f'w{rank}' for rank in range(1, 10))}"] * 20
        cases = {
            "by words": (memory.recall, questions),
            "by words and embeddings": (memory.recall, questions, [8] * QUESTIONS, meanings),
            "of the 24 commonest words, with embeddings": (memory.recall, worst, [8] * 20, meanings),
            "of a thing's last place": (memory.last_seen, ["the cube"] * 20),
        }
        for case, (function, *arguments) in cases.items():
            what = f"Recall {case}, {ENTRIES:,} made entries, 99th percentile"
            yield Measure(what, _slow_ms(function, *arguments), "ms", TARGET_MS)
        firsts = [memory.recall("", 1, meaning)[0].id for meaning in meanings]
        what = f"The exactly nearest of the made {DIMENSIONS}-number embeddings comes first"
        yield Measure(what, 100 * float(np.mean(firsts == nearest)), "%", 90, higher_is_better=True)
        yield Measure("The file", store.path.stat().st_size / ENTRIES / 1000, "kB an entry", 4)
        yield Measure("Deleting an entry without trace", _ms(memory.delete, Choice([1])) / 1000, "s", 30)


def _texts(rng: np.random.Generator, count: int, least: int, most: int) -> list[str]:
    """Words by Zipf's law. The search knows none of them for a filler, so it is spared nothing."""
    shares = 1 / np.arange(1, VOCABULARY + 1)
    words = rng.choice(VOCABULARY, (count, most), p=shares / shares.sum()) + 1
    return [" ".join(f"w{rank}" for rank in row[: rng.integers(least, most + 1)]) for row in words.tolist()]


def _vectors(rng: np.random.Generator, topics: np.ndarray, count: int) -> np.ndarray:
    """All lean one way, as many models' do: unrelated ones have a cosine of 0.67."""
    vectors = topics[rng.integers(1, TOPICS, count)] + rng.standard_normal((count, DIMENSIONS), np.float32)
    vectors += 2 * topics[0]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _ms(function: Callable[..., object], *arguments: object) -> float:
    began_s = time.process_time()
    function(*arguments)
    return 1000 * (time.process_time() - began_s)


def _slow_ms(function: Callable[..., object], *arguments: Sequence[object]) -> float:
    return float(np.percentile([_ms(function, *given) for given in zip(*arguments, strict=False)], 99))
