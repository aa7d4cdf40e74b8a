"""The options that `zenrig practice` and `zenrig tune` share."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from cyclopts import Parameter
from pydantic import BaseModel, ValidationError

from ...core.agent.settings import AgentSpec
from ...core.config import Document, first_problem
from ...core.errors import ConfigError, unknown_name
from ..terminal import note, require_positive
from .budget import Caps
from .folder import RunFolder, find_run
from .run import Run

# A whole program, or a set of edits, takes more and longer than a robot's next step.
WRITER = {"reply_tokens": 8000, "reply_timeout_s": 300.0}
_OF_A_TASK = ("max_steps", "max_task_s", "max_tokens", "max_cost_usd")
_OF_A_NEW_RUN = ("model", "url", "key_env", "price", "vision", "roles", "out")

Checked = TypeVar("Checked", bound=BaseModel)


@Parameter(name="*")
@dataclass(frozen=True)
class RunOptions:
    model: Annotated[str | None, Parameter(help="PROFILE[:NAME] for every role, such as ollama:qwen3.")] = (
        None
    )
    url: Annotated[str | None, Parameter(help="The model's endpoint, in place of the profile's.")] = None
    key_env: Annotated[str | None, Parameter(help="The variable that holds the key for --url.")] = None
    price: Annotated[str | None, Parameter(help="IN,OUT: US dollars for a million tokens.")] = None
    vision: Annotated[bool, Parameter(help="The model takes pictures, whatever its profile says.")] = False
    roles: Annotated[Path | None, Parameter(help="A YAML file that gives roles models of their own.")] = None
    rounds: Annotated[int | None, Parameter(help="The cap on rounds.")] = None
    minutes: Annotated[float | None, Parameter(help="The cap on time. By default 60.")] = None
    usd: Annotated[
        float | None, Parameter(help="The cap on money, for models with a price. By default 2.")
    ] = None
    tokens: Annotated[int | None, Parameter(help="The cap for those with none. By default a million.")] = None
    jobs: Annotated[int | None, Parameter(help="How many cases at once. By default one for each core.")] = (
        None
    )
    out: Annotated[Path | None, Parameter(help="A new folder for the run.")] = None
    resume: Annotated[str | None, Parameter(help="Go on with a run: its name, its folder, or last.")] = None

    def models(
        self, roles: Sequence[str], base: AgentSpec | None = None, *, under_test: Sequence[str] = ()
    ) -> dict[str, AgentSpec]:
        """The roles file outranks the options, and those outrank `base`.

        A role `under_test` keeps the limits on replies that it would have on a robot.
        """
        file = Document.read(self.roles) if self.roles else Document(Path("--roles"), {})
        for role, own in file.data.items():
            if role not in roles:
                raise file.error((role,), unknown_name("role", role, roles))
            if not isinstance(own, dict):
                raise file.error((role,), f"{role}: expected settings, such as `{{model: openai}}`")
            if role not in under_test and (idle := [key for key in own if key in _OF_A_TASK]):
                cause = "it caps a robot's task; a run's caps are --rounds, --minutes, --usd and --tokens"
                raise file.error((role, idle[0]), f"{idle[0]} does nothing here, since {cause}")
        shared, specs = self._shared(base or AgentSpec()), {}
        for role in roles:
            own = file.data.get(role, {})
            section = (
                shared.with_model(own["model"]) if isinstance(own.get("model"), str) else shared.section()
            )
            if "url" in own:  # a key goes only to the endpoint that it was named for
                section |= {"key_env": None}
            defaults = {} if role in under_test else WRITER
            specs[role] = file.validate_part(AgentSpec, defaults | section | own, (role,))
            if not specs[role].model:
                raise ConfigError(
                    f"the role {role} has no model; name one with --model, such as --model openai"
                )
        return specs

    def start(
        self,
        kind: str,
        title: str,
        *,
        settings: Mapping[str, Any] | None = None,
        models: Mapping[str, AgentSpec] | None = None,
        caps: Caps | None = None,
    ) -> AbstractContextManager[Run]:
        """`caps` are the command's defaults."""
        caps = Caps.model_validate((caps or Caps()).model_dump() | self._caps())
        if self.usd is not None and (free := [role for role, one in (models or {}).items() if not one.price]):
            raise ConfigError(
                f"--usd needs the price of the {free[0]} model: give --price IN,OUT, or use --tokens"
            )
        return Run.start(
            kind,
            title,
            settings=settings,
            models=models,
            caps=caps,
            folder=self.out,
            jobs=self.cores,
            note=note,
        )

    def reopen(self, kind: str) -> AbstractContextManager[Run]:
        if given := [name for name in _OF_A_NEW_RUN if getattr(self, name)]:
            raise ConfigError(f"a resumed run keeps its models and folder; leave out {_option(given[0])}")
        path = find_run(self.resume or "last", kind)
        record = RunFolder(path).record
        if record.kind != kind:
            raise ConfigError(f"{path}: is a run of zenrig {record.kind}, and not of zenrig {kind}")
        if self.usd is not None and (
            free := [role for role, one in record.models.items() if not one.get("price")]
        ):
            raise ConfigError(f"--usd can't cap the {free[0]} model, which has no price; use --tokens")
        return Run.resume(path, caps=self._caps(), jobs=self.cores, note=note)

    @property
    def cores(self) -> int:
        require_positive("--jobs", self.jobs)
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.jobs or usable or 1

    def _caps(self) -> dict[str, Any]:
        given = {name: value for name in Caps.model_fields if (value := getattr(self, name)) is not None}
        _checked(Caps, given)
        return given

    def _shared(self, base: AgentSpec) -> AgentSpec:
        section = base.with_model(self.model) if self.model else base.section()
        section.pop("briefing", None)
        if self.url:
            section |= {"url": self.url, "key_env": None}
        section |= {name: value for name in ("key_env", "vision") if (value := getattr(self, name))}
        if self.price is not None:
            if self.price.count(",") != 1:
                raise ConfigError("--price takes IN,OUT in US dollars for a million tokens, such as 0.25,2")
            section["price"] = dict(zip(("input_usd", "output_usd"), self.price.split(","), strict=True))
        return _checked(AgentSpec, section)


def _option(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _checked(model: type[Checked], values: dict[str, Any]) -> Checked:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        location, text = first_problem(error)
        raise ConfigError(
            _option(str(location[0])) + text.removeprefix(str(location[0])) if location else text
        ) from None
