"""The robot file's `agent` section: which model, if any, and what one task may spend."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from ..config import Config
from ..errors import unknown_name
from ..geometry import NonNegative, Positive
from ..secrets import Secret
from .briefing import Briefing


@dataclass(frozen=True)
class Profile:
    """How one provider's chat endpoint wants to be asked."""

    url: str
    key_env: str | None = None
    default_name: str = ""
    vision: bool = False
    strict: bool = False  # it enforces tool schemas
    limit_field: str = "max_tokens"
    with_tools: dict[str, Any] = field(default_factory=dict)  # fields that go beside `tools`
    always: dict[str, Any] = field(default_factory=dict)


_ONE_CALL = {"tool_choice": "required", "parallel_tool_calls": False}

PROFILES = {
    "openai": Profile(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        "gpt-5-mini",
        vision=True,
        strict=True,
        limit_field="max_completion_tokens",
        with_tools=_ONE_CALL,
    ),
    # A model that thinks can't be forced to call a tool, so the choice is left open.
    "anthropic": Profile(
        "https://api.anthropic.com/v1",
        "ANTHROPIC_API_KEY",
        "claude-haiku-4-5",
        vision=True,
        with_tools={"parallel_tool_calls": False},
    ),
    "deepseek": Profile(
        "https://api.deepseek.com",
        "DEEPSEEK_API_KEY",
        "deepseek-flash",
        with_tools={"tool_choice": "required"},
        always={"thinking": {"type": "disabled"}},
    ),
    "ollama": Profile("http://127.0.0.1:11434/v1"),
    # Unlike "auto", "required" needs no parser on the server's command line.
    "vllm": Profile("http://127.0.0.1:8000/v1", with_tools={"tool_choice": "required"}),
}


class Price(Config):
    """US dollars for a million tokens."""

    input_usd: NonNegative
    output_usd: NonNegative


class Endpoint(Config):
    """A model, where it is served, and which key may go there."""

    model: Annotated[str, Field(max_length=200)] | None = None  # PROFILE[:NAME]; None: nothing is sent out
    url: str | None = None  # in place of the profile's
    key_env: Secret | None = None  # the name of the key for `url`

    @field_validator("model")
    @classmethod
    def _names_a_model(cls, model: str | None) -> str | None:
        if model is not None:
            profile, _, name = model.partition(":")
            if profile not in PROFILES:
                raise ValueError(unknown_name("profile", profile, PROFILES))
            if not (name or PROFILES[profile].default_name):
                raise ValueError(f"{profile} has no default model; write {profile}:NAME")
        return model

    @field_validator("url")
    @classmethod
    def _holds_no_secret(cls, url: str | None) -> str | None:
        """The robot file is copied into every recording. No error here repeats the value."""
        if url is not None and not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./~%-]*)?", url, re.ASCII):
            raise ValueError("expected http(s)://HOST[:PORT]/PATH; a key belongs in the variable `key_env`")
        return url

    @model_validator(mode="after")
    def _keeps_keys_with_their_providers(self) -> Self:
        for name, profile in PROFILES.items():
            if self.model and self.key_env and self.key_env == profile.key_env and not self._is_at(profile):
                raise ValueError(
                    f"{self.key_env} goes only to {name}; put this URL's key in another variable"
                )
        return self

    @property
    def profile(self) -> Profile:
        return PROFILES[(self.model or "").partition(":")[0]]

    @property
    def model_name(self) -> str:
        return (self.model or "").partition(":")[2] or self.profile.default_name

    @property
    def base_url(self) -> str:
        return self.url or self.profile.url

    @property
    def key_variable(self) -> str | None:
        return self.key_env or (self.profile.key_env if self._is_at(self.profile) else None)

    def _is_at(self, profile: Profile) -> bool:
        return urlsplit(self.base_url)[:2] == urlsplit(profile.url)[:2]


class AgentSpec(Endpoint):
    vision: bool | None = None  # None: as the profile has it
    price: Price | None = None
    max_steps: Annotated[int, Field(ge=1, le=200)] = 20  # replies of the model
    max_task_s: Positive = 600.0  # motion included, pauses not
    max_tokens: Annotated[int, Field(ge=1)] = 150_000
    max_cost_usd: Positive = 0.5  # where `price` is given
    reply_timeout_s: Annotated[float, Field(gt=0, le=600)] = 60.0
    reply_tokens: Annotated[int, Field(ge=1, le=32_000)] = 2000
    second_look: bool = True  # with no detector, the model confirms its aim before the jaws close
    min_confidence: Annotated[float, Field(gt=0, le=1)] = 0.7  # of that confirmation
    briefing: Briefing = Briefing()  # read from the agent's folder, so that a recording holds it

    @property
    def sees(self) -> bool:
        """Whether there is a model, and it takes images."""
        return bool(self.model) and (self.profile.vision if self.vision is None else self.vision)

    def cost_usd(self, tokens_in: int, tokens_out: int) -> float | None:
        price = self.price
        return None if price is None else (tokens_in * price.input_usd + tokens_out * price.output_usd) / 1e6

    def section(self) -> dict[str, Any]:
        """As a robot file would have it."""
        return self.model_dump(mode="json", exclude_unset=True)

    def with_model(self, model: str) -> dict[str, Any]:
        """The section for another model. What described the old one is dropped, and the budgets stay."""
        section = self.section()
        if self.model and self.model != model:
            same_provider = self.model.partition(":")[0] == model.partition(":")[0]
            section |= dict.fromkeys(("vision", "price", *(() if same_provider else ("url", "key_env"))))
        return section | {"model": model}
