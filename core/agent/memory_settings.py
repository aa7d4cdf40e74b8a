"""The `memory` section of `agent.yaml`."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from ..config import Config
from .settings import Endpoint


class EmbeddingSpec(Endpoint):
    timeout_s: Annotated[float, Field(gt=0, le=60)] = 5.0  # then that recall goes by words alone

    @model_validator(mode="after")
    def _names_its_model(self) -> Self:
        """A profile's default is a model that chats."""
        if not (self.model or "").partition(":")[2]:
            raise ValueError("needs `model: PROFILE:NAME`, such as ollama:nomic-embed-text")
        return self


class MemorySpec(Config):
    recent_turns: Annotated[int, Field(ge=0, le=200)] = 20  # of the thread, in every prompt
    recalled: Annotated[int, Field(ge=0, le=50)] = 6  # older entries that fit the message
    facts: Annotated[int, Field(ge=0, le=200)] = 20  # the latest, in every prompt
    shared: bool = False  # between all the people on its chat apps
    sightings: bool = True
    embeddings: EmbeddingSpec | None = None
