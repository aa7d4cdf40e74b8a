"""The keys of `agent.yaml` that only a hosted agent uses."""

from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from ..builtin import NAME_PATTERN
from ..config import Config
from .api import ApiSpec
from .chat_apps import ChatAppsSpec
from .memory_settings import MemorySpec
from .toolbox_settings import LibrarySpec, McpServerSpec, ServerName

Name = Annotated[str, Field(pattern=NAME_PATTERN)]


class Hosting(Config):
    robot: Name | None = None  # a running stack's name
    toolboxes: tuple[str, ...] | None = None  # all that it may use; None: all that it has
    open_toolboxes: tuple[str, ...] | None = None  # in a new conversation; None: as each has it
    delegates: tuple[Name, ...] = ()  # the agents that it may ask
    timezone: str | None = None  # None: the computer's
    chat_apps: ChatAppsSpec = Field(default_factory=ChatAppsSpec)
    memory: MemorySpec = MemorySpec()
    library: LibrarySpec = LibrarySpec()
    mcp_servers: Annotated[dict[ServerName, McpServerSpec], Field(max_length=16)] = Field(
        default_factory=dict
    )
    api: ApiSpec = ApiSpec()

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError(f"unknown time zone {name!r:.60}; write one such as Europe/Berlin") from None
