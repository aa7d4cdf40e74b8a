"""The one registry of skills. `connect()`, scenario steps, commands, tools and forms are views of it."""

import inspect
import reprlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeVar, get_args, get_type_hints, overload

from pydantic import ValidationError, create_model

from ..config import Config, first_problem
from ..errors import ConfigError, GoalFailed, unknown_name
from ..messages import topics
from ..messages.goal import Goal
from ..messages.message import Origin
from ..messages.topic import M, Topic
from ..robot import Kind
from ..runtime.heeding import give_order, until_stopped
from ..runtime.node import Node
from ..runtime.ports import Input
from .schema import Schema, fits, in_words, is_strict, strict_schema, without_nulls

SkillFunction = TypeVar("SkillFunction", bound=Callable[..., Awaitable[Any]])

Part = Literal["base", "arm", "gripper", "explorer"]
Need = Part | Goal[Any, Any] | Topic[Any]  # a goal that a node serves, or a topic that one publishes

DECLARED = "__zenrig_skill__"
SKILLS: dict[str, "Skill"] = {}  # the built-in ones, and a program's own


class Operator(Node):
    """The node on which skills run, on behalf of a person, a program or a model."""

    class Params(Config):
        origin: Origin = "program"
        kind: Kind | None = None  # of the robot; None: unknown
        viewer: bool = False  # for a clear error only: it is the network that refuses a viewer

    @property
    def origin(self) -> Origin:
        return self.params.origin

    def progress(self, text: str) -> None:
        """Tell whoever waits how the skill is going. A client replaces this."""

    def listen(self, topic: Topic[M]) -> Input[M]:
        self._check_kind(topic)
        return super().listen(topic)

    def publish(self, topic: Topic[M], message: M) -> None:
        if self.params.viewer:
            raise GoalFailed("a viewer may not command the robot; that takes an operator's certificate")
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
    needs: tuple[Need, ...] = ()
    moves: bool = True
    for_models: bool = True

    @property
    def built_in(self) -> bool:
        return self.function.__module__.startswith(f"{__package__}.")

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

    def by_name(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        positional = dict(zip(self.signature.parameters, args, strict=False))
        if len(positional) < len(args) or positional.keys() & kwargs.keys():
            raise ConfigError(
                f"{self.name} takes {', '.join(self.signature.parameters) or 'no arguments'}, once each"
            )
        return {**positional, **kwargs}

    def bind(self, /, *args: Any, **kwargs: Any) -> Callable[[Operator], Awaitable[Any]]:
        """Check the arguments now, before anything moves, and give the skill ready to run."""
        try:
            checked = dict(self.arguments.model_validate(self.by_name(args, kwargs)))
        except ValidationError as error:
            raise ConfigError(f"{self.name}: {first_problem(error)[1]}") from None

        async def run(operator: Operator) -> Any:
            if not self.moves:
                return await self.function(operator, **checked)
            await give_order(operator, operator.origin, operator.progress)
            return await until_stopped(operator, lambda: self.function(operator, **checked))

        return run

    def tool(self) -> dict[str, Any]:
        """`name`, `description`, `parameters` and `strict`: a function as the chat APIs declare one."""
        description, schema = self._described
        return {
            "name": self.name,
            "description": description,
            "parameters": schema,
            "strict": is_strict(schema),
        }

    def bind_json(self, arguments: Any) -> Callable[[Operator], Awaitable[Any]]:
        """The same as `bind`, for arguments that follow `tool()`. Null or absence means the default."""
        schema, takes = self._described[1], ", ".join(self.signature.parameters) or "no arguments"
        if not isinstance(arguments, dict):
            raise ConfigError(f"{self.name}: the arguments must be a JSON object; it takes {takes}")
        for name, value in arguments.items():
            if (part := schema["properties"].get(name)) is None:
                raise ConfigError(f"{self.name}: there is no argument {reprlib.repr(name)}; it takes {takes}")
            if not fits(value, part):
                raise ConfigError(f"{self.name}: {name} must be {in_words(part)}, not {reprlib.repr(value)}")
        required = [name for name, field in self.arguments.model_fields.items() if field.is_required()]
        for name in required:
            if name not in arguments:
                raise ConfigError(
                    f"{self.name}: {name} is missing; give {in_words(schema['properties'][name])}"
                )
        return self.bind(**dict.fromkeys(required) | without_nulls(arguments, schema))

    @cached_property
    def _described(self) -> tuple[str, Schema]:
        from docstring_parser import parse  # most commands need no schema

        doc = parse(self.doc)
        summary = " ".join(f"{doc.short_description or ''} {doc.long_description or ''}".split())
        parts = {part.arg_name: " ".join((part.description or "").split()) for part in doc.params}
        return summary, strict_schema(self.arguments, parts)


@overload
def skill(function: SkillFunction, /) -> SkillFunction: ...
@overload
def skill(
    *, needs: Need | tuple[Need, ...] = (), moves: bool = True, for_models: bool = True
) -> Callable[[SkillFunction], SkillFunction]: ...
def skill(
    function: Any = None,
    /,
    *,
    needs: Need | tuple[Need, ...] = (),
    moves: bool = True,
    for_models: bool = True,
) -> Any:
    """Declare `async def name(robot: Operator, ...)`, with typed arguments and a docstring.

    A robot offers it if it has all that it `needs`. Without `for_models`, no model or MCP client sees it.
    """
    wanted = tuple(needs) if isinstance(needs, tuple | list) else (needs,)
    for need in wanted:
        if not isinstance(need, Goal | Topic) and need not in get_args(Part):
            raise ConfigError(
                f"{unknown_name('part', str(need), get_args(Part))} (or name a goal or a topic)"
            )

    def declare(function: SkillFunction) -> SkillFunction:
        name = function.__name__
        if not inspect.iscoroutinefunction(function) or not function.__doc__:
            raise ConfigError(f"the skill {name} must be an `async def` with a docstring")
        if name in SKILLS and SKILLS[name].built_in:
            raise ConfigError(f"{name} is a built-in skill; give yours another name")
        SKILLS[name] = Skill(function, wanted, moves, for_models)
        setattr(function, DECLARED, SKILLS[name])
        return function

    return declare if function is None else declare(function)


def find_skill(name: str, offer: Mapping[str, Skill] | None = None) -> Skill:
    """A built-in skill is found even outside a robot's `offer`: running it says what is lacking."""
    if found := (offer or {}).get(name) or SKILLS.get(name):
        return found
    raise ConfigError(unknown_name("skill", name, offer or SKILLS))
