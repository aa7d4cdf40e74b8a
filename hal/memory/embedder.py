"""Embeddings from an OpenAI-compatible endpoint, for questions and for the entries that lack one."""

import json
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

import numpy as np

from ...core.agent.memory_settings import EmbeddingSpec
from ...core.agent.replies import Completion
from ...core.errors import ZenrigError
from ..model import exchange
from ..secrets import hide
from .memory import Embedded, Memory

BATCH = 8  # whose reply stays within the size limit at MAX_DIMENSIONS
MAX_DIMENSIONS = 4096
LENGTHS = (1000, 250, 60)  # characters of a text: some servers refuse what is too long for the model


class Embedder:
    """Its calls block, and raise ZenrigError when the endpoint fails."""

    def __init__(self, spec: EmbeddingSpec, memory: Memory) -> None:
        self._spec, self._memory, self._dimensions = spec, memory, 0

    def meaning(self, text: str) -> Embedded:
        return Embedded(self._spec.model_name, self._embed([text])[0])

    def catch_up(self) -> bool:
        """Embed one batch. False if none was due."""
        if not self._dimensions:  # only its reply tells whether the stored vectors are this model's
            self._embed(["memory"])
        if entries := self._memory.unembedded(BATCH):
            vectors = self._embed([f"{e.name}: {e.text}" if e.kind == "fact" else e.text for e in entries])
            self._memory.add_embeddings(self._spec.model_name, [entry.id for entry in entries], vectors)
        return bool(entries)

    def _embed(self, texts: Sequence[str]) -> np.ndarray:
        spec, reply = self._spec, Completion()
        for length in LENGTHS:
            request = {"model": spec.model_name, "input": [hide(t)[:length].strip() or "-" for t in texts]}
            reply = exchange(spec, "/embeddings", request, spec.timeout_s, lambda: True)
            if isinstance(reply, bytes):
                vectors = self._read(reply, len(texts))
                if vectors.shape[1] != self._dimensions:
                    self._memory.use_model(spec.model_name, vectors.shape[1])
                    self._dimensions = vectors.shape[1]
                return vectors
            assert isinstance(reply, Completion)
            if reply.remedy == "timeout" or max(map(len, texts)) <= LENGTHS[-1]:
                break
        raise ZenrigError(reply.error)

    def _read(self, body: bytes, count: int) -> np.ndarray:
        with suppress(ValueError, TypeError, LookupError, OverflowError, RecursionError):
            by_index = {one["index"]: one["embedding"] for one in json.loads(body)["data"]}
            vectors = np.array([by_index[index] for index in range(count)], np.float64)
            sound = (
                vectors.ndim == 2 and (np.abs(vectors) < 1e30).all() and vectors.shape[1] <= MAX_DIMENSIONS
            )
            if sound and (vectors := vectors.astype(np.float32)).any(axis=1).all():
                return vectors
        host = urlsplit(self._spec.base_url).netloc
        raise ZenrigError(
            f"the reply of {host} is not one embedding a text, of 1 to {MAX_DIMENSIONS} numbers"
        )
