"""What the policy node asks of a learned policy, wherever that runs."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import numpy as np

from ..core.config import Document
from ..core.policy.card import Card, Observation
from ..core.policy.source import Server, is_server_file, is_url
from .policy_onnx import OnnxPolicy, cached_policy
from .policy_remote import TIMEOUT_S, RemotePolicy

__all__ = ["OnnxPolicy", "Policy", "RemotePolicy", "open_policy"]


class Policy(Protocol):
    @property
    def card(self) -> Card: ...

    def act(self, observation: Observation) -> np.ndarray:
        """A chunk, one action in each row. Row k is due (k + 1) / rate_hz after the observation."""
        ...


def open_policy(
    source: str | Path,
    card: Card | None = None,
    unnorm_key: str | None = None,
    timeout_s: float = TIMEOUT_S,
    wanted: Callable[[], bool] = lambda: True,
) -> Policy:
    """An ONNX file, a server's URL, or a YAML file that describes one. The rest is for a server."""
    if is_url(str(source)):
        return RemotePolicy(str(source), card, unnorm_key, timeout_s, wanted)
    if is_server_file(source):
        server = Document.read(Path(source)).validate(Server)
        return RemotePolicy(
            server.url, card or server.card, unnorm_key or server.unnorm_key, timeout_s, wanted
        )
    return cached_policy(Path(source))
