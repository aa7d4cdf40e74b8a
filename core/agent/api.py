"""The `api` section of agent.yaml: who may reach the agent through the host's port."""

from typing import Any

from pydantic import Field, model_validator

from ..config import Config
from ..secrets import Secret


class ApiSpec(Config):
    tokens: tuple[Secret, ...] = Field(default=(), max_length=32)  # with none, nobody may

    @model_validator(mode="before")
    @classmethod
    def _lists_names(cls, data: Any) -> Any:
        """The usual error would quote what stands there, which is most likely a token."""
        if not isinstance(data, dict) or not isinstance(data.get("tokens", ()), list | tuple):
            raise ValueError("expected `api: {tokens: [NAME]}`, with the names of secrets")
        return data
