"""A policy in an ONNX file, which carries its card. docs/policy-node.md has the contract."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from ..core.config import first_problem
from ..core.errors import ConfigError
from ..core.inputs import check_input
from ..core.policy.card import CARD_KEY, Card, Observation
from ..core.vision.onnx_model import open_session


class OnnxPolicy:
    def __init__(self, path: Path) -> None:
        self.path, self._session = path, open_session(path)
        metadata = self._session.get_modelmeta().custom_metadata_map
        if CARD_KEY not in metadata:
            raise ConfigError(f"{path}: not a policy, for its metadata has no {CARD_KEY!r}")
        try:
            card = Card.model_validate_json(metadata[CARD_KEY])
        except ValidationError as error:
            raise ConfigError(f"{path}: its card is damaged: {first_problem(error)[1]}") from None
        self._inputs = {each.name for each in self._session.get_inputs()}
        if not {"images", "state"} <= self._inputs <= {"images", "state", "instruction"}:
            raise ConfigError(f"{path}: expected the inputs images, state and perhaps instruction")
        if "actions" not in (each.name for each in self._session.get_outputs()):
            raise ConfigError(f"{path}: expected an output named actions")
        self.card = card.model_copy(update={"reads_text": False})

    def act(self, observation: Observation) -> np.ndarray:
        inputs = {"images": observation.images[None], "state": observation.state[None].astype(np.float32)}
        if "instruction" in self._inputs:
            known = self.card.instruction_for(observation.instruction)
            inputs["instruction"] = np.array([self.card.instructions.index(known)], np.int64)
        try:
            return np.asarray(self._session.run(["actions"], inputs)[0][0], float)
        except Exception as error:  # onnxruntime's errors share no other base
            raise ConfigError(f"{self.path}: failed to run: {error}") from None


def cached_policy(path: Path) -> OnnxPolicy:
    """An evaluation asks for one file hundreds of times. A file that has changed is read again."""
    check_input(path)
    status = path.stat()
    return _loaded(path.absolute(), (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=4)
def _loaded(path: Path, version: tuple[int, ...]) -> OnnxPolicy:
    return OnnxPolicy(path)
