"""The one registry of skills. `connect()`, scenario steps and the command line are views of it."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, get_type_hints

from pydantic import ValidationError, create_model

from ..config import Config, first_problem
from ..errors import ConfigError, GoalFailed, unknown_name
from ..messages import topics
from ..messages.message import Origin
from ..messages.topic import M, Topic
from ..robot import Kind
from ..runtime.node import Node
from ..runtime.ports import Input

SkillFunction = TypeVar("SkillFunction", bound=Callable[..., Awaitable[Any]])

SKILLS: dict[str, "Skill"] = {}


class Operator(Node):
    """The node on which skills run, on behalf of a person, a program or a model."""

    class Params(Config):
        origin: Origin = "program"
        kind: Kind | None = None  # of the robot; None: unknown

    @property
    def origin(self) -> Origin:
        return self.params.origin

    def progress(self, text: str) -> None:
        """Tell whoever waits how the skill is going. A client replaces this."""

    def listen(self, topic: Topic[M]) -> Input[M]:
        self._check_kind(topic)
        return super().listen(topic)

    def publish(self, topic: Topic[M], message: M) -> None:
        self._check_kind(topic)
        super().publish(topic, message)

    def _check_kind(self, topic: Topic[Any]) -> None:
        """Nothing would ever answer, so there is no point in waiting."""
        if self.params.kind == "arm" and topic in topics.BASE_ONLY:
            raise GoalFailed("that needs a wheeled base, and this robot is an arm")
        if self.params.kind == "base" and topic in topics.ARM_ONLY:
            raise GoalFailed("that needs an arm, and this robot is a wheeled base")
        if self.params.kind not in (None, "weeder") and topic in topics.WEEDER_ONLY:
            raise GoalFailed("that needs a weeder, and this robot's file has no `weeding` section")


@dataclass(frozen=True)
class Skill:
    function: Callable[..., Awaitable[Any]]

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.function) or ""

    @cached_property
    def signature(self) -> inspect.Signature:
        """Without the operator, which comes first."""
        whole = inspect.signature(self.function)
        return whole.replace(parameters=list(whole.parameters.values())[1:])

    @cached_property
    def arguments(self) -> type[Config]:
        hints = get_type_hints(self.function, include_extras=True)
        fields: dict[str, Any] = {
            name: (hints.get(name, Any), ... if parameter.default is parameter.empty else parameter.default)
            for name, parameter in self.signature.parameters.items()
        }
        return create_model(self.name, __base__=Config, **fields)

    def bind(self, *args: Any, **kwargs: Any) -> Callable[[Operator], Awaitable[Any]]:
        """Check the arguments now, before anything moves, and give the skill ready to run."""
        positional = dict(zip(self.signature.parameters, args, strict=False))
        if len(positional) < len(args) or positional.keys() & kwargs.keys():
            raise ConfigError(
                f"{self.name} takes {', '.join(self.signature.parameters) or 'no arguments'}, once each"
            )
        try:
            checked = dict(self.arguments.model_validate(positional | kwargs))
        except ValidationError as error:
            raise ConfigError(f"{self.name}: {first_problem(error)[1]}") from None
        return lambda operator: self.function(operator, **checked)


def skill(function: SkillFunction) -> SkillFunction:
    """Register `async def name(robot: Operator, ...)`, with typed arguments and a docstring."""
    if not inspect.iscoroutinefunction(function) or not function.__doc__:
        raise ConfigError(f"the skill {function.__name__} must be an `async def` with a docstring")
    known = SKILLS.get(function.__name__)
    if known and known.function.__module__.startswith(f"{__package__}."):
        raise ConfigError(f"{function.__name__} is a built-in skill; give yours another name")
    SKILLS[function.__name__] = Skill(function)
    return function


def find_skill(name: str) -> Skill:
    if name not in SKILLS:
        raise ConfigError(unknown_name("skill", name, SKILLS))
    return SKILLS[name]
