"""The `library` and `mcp_servers` sections of `agent.yaml`."""

import ipaddress
from contextlib import suppress
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from ..config import Config
from ..secrets import Secret

Seconds = Annotated[float, Field(gt=0, le=3600)]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_-]*$")]
ServerName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9]*([_-][a-z0-9]+)*$", max_length=24)]
Values = tuple[str | int | bool, ...]
Allowed = dict[str, Values | Literal["any"]]  # by argument


class LibrarySpec(Config):
    folders: Annotated[tuple[str, ...], Field(max_length=16)] = ("library",)  # from the agent's folder


class McpServerSpec(Config):
    description: Annotated[str, Field(max_length=200)] = ""  # by which the model chooses the toolbox
    command: tuple[str, ...] = ()
    env: dict[Variable, str] = Field(default_factory=dict)
    url: str | None = None
    token: Secret | None = None  # sent as a bearer token
    secrets: dict[Variable, Secret] = Field(default_factory=dict)  # a command's variables, or a URL's headers
    tools: tuple[str, ...] | None = None  # None: all that it offers
    allow: dict[str, Allowed] = Field(default_factory=dict)  # by tool
    timeout_s: Seconds = 30.0
    start_timeout_s: Seconds = 30.0

    @field_validator("command", mode="before")
    @classmethod
    def _needs_no_shell(cls, command: object) -> object:
        if isinstance(command, str):
            raise ValueError("write the program and its arguments as a list, such as [python3, server.py]")
        return command

    @field_validator("env")
    @classmethod
    def _holds_no_secret(cls, env: dict[str, str]) -> dict[str, str]:
        for name in env:
            if name.upper().endswith(("PASSWORD", "_PASS", "SECRET", "TOKEN", "KEY")):
                raise ValueError(f"{name} goes under `secrets`, with the name of the secret for its value")
        return env

    @field_validator("url")
    @classmethod
    def _is_private(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or "@" in url or parts.query:
                raise ValueError(
                    "expected an http(s) address with no password or query; name a key in `token`"
                )
        return url

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either `command` or `url`")
        if (self.url and self.env) or (self.command and self.token):
            raise ValueError("`env` goes with `command`, and `token` with `url`")
        if self.url and (self.token or self.secrets) and not _is_secure(self.url):
            raise ValueError("a secret goes to another computer only over https")
        return self


def _is_secure(url: str) -> bool:
    parts = urlsplit(url)
    with suppress(ValueError):
        if ipaddress.ip_address(parts.hostname or "").is_loopback:
            return True
    return parts.scheme == "https" or parts.hostname == "localhost"
