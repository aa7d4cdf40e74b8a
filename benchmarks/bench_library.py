"""Indexing and searching a library of made documents. `DOCUMENTS=10000` for growth."""

import math
import os
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import Measure, require
from zenrig.hal.store import Store
from zenrig.hal.toolboxes.library import Library

DOCUMENTS = int(os.environ.get("DOCUMENTS", 1000))
WORDS, VOCABULARY, QUESTIONS = 3000, 30_000, 30


def run(_data: Path) -> Iterator[Measure]:
    rng, shares = np.random.default_rng(0), 1 / np.arange(1, VOCABULARY + 1)  # Zipf's law
    vocabulary = np.array([f"w{number}" for number in range(VOCABULARY)])

    def words(count: int) -> str:
        return " ".join(rng.choice(vocabulary, count, p=shares / shares.sum()))

    with TemporaryDirectory() as scratch, closing(Store(Path(scratch, "agent.sqlite"))) as store:
        (folder := Path(scratch, "library")).mkdir()
        for number in range(DOCUMENTS):
            (folder / f"{number}.txt").write_text(f"{words(WORDS)} serial{number}")
        library, case = Library(store, [folder]), f"{DOCUMENTS:,} made documents of {WORDS:,} words"
        yield Measure(f"Indexing {case}", _cpu_s(library.catch_up, math.inf), "s", DOCUMENTS / 100)
        times_s = [_cpu_s(library.search_library, words(4)) for _ in range(QUESTIONS)]
        require(library.search_library(f"serial7 {words(2)}").count("[7.txt"), "a rare word was not found")
        yield Measure(f"Searching {case}, median", 1000 * statistics.median(times_s), "ms", DOCUMENTS / 10)
        yield Measure(f"Searching {case}, slowest", 1000 * max(times_s), "ms", DOCUMENTS / 4)


def _cpu_s(function: Callable[..., object], *arguments: object) -> float:
    began_s = time.process_time()
    function(*arguments)
    return time.process_time() - began_s
