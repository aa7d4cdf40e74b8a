"""What an agent's owner tells its model: a prompt, critical rules, and the wording of tools."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ..config import Config
from ..errors import ConfigError, unknown_name
from .tools import ENDINGS, Run, Tool

MAX_PROMPT, MAX_RULE, MAX_RULES, MAX_DESCRIPTION = 20_000, 500, 50, 1024
TOOL_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")  # what every provider accepts

Schema = dict[str, Any]
Description = Annotated[str, Field(min_length=1, max_length=MAX_DESCRIPTION)]

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": (int, float),
    "integer": (int,),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


class Narrowing(Config):
    """A parameter's schema. It can only narrow, so that the function gets nothing that it can't take."""

    type: Literal["string", "number", "integer", "boolean", "array", "object"] | None = None
    enum: Annotated[tuple[bool | int | float | str, ...], Field(min_length=1, max_length=100)] | None = None
    minimum: int | float | None = None
    maximum: int | float | None = None
    required: bool = False  # null no longer stands for the default

    @model_validator(mode="after")
    def _leaves_something(self) -> Self:
        if self.minimum is not None and self.maximum is not None and self.minimum > self.maximum:
            raise ValueError("the minimum is above the maximum")
        return self

    def narrowed(self, schema: Schema) -> Schema:
        """Raises ConfigError if it would let in a value that `schema` keeps out."""
        options = [_without(one, "description") for one in _options(schema)]
        null = [one for one in options if one.get("type") == "null" and not self.required]
        kept = [one for one in options if one.get("type") != "null"]
        if self.type:
            wider = (self.type, None, *(("number",) if self.type == "integer" else ()))
            if not (kept := [one | {"type": self.type} for one in kept if one.get("type") in wider]):
                raise ConfigError(f"the function takes no {self.type} here")
        if self.enum:
            if odd := [value for value in self.enum if not any(_admits(one, value) for one in kept)]:
                raise ConfigError(f"the function does not take {odd[0]!r} here")
            listed = [one | {"enum": [value for value in self.enum if _admits(one, value)]} for one in kept]
            kept = [one for one in listed if one["enum"]]
        if bounds := self.model_dump(include={"minimum", "maximum"}, exclude_none=True):
            kept = [one | bounds for one in kept if one.get("type") in ("number", "integer")]
            if not kept:
                raise ConfigError("only a number has a minimum or a maximum")
        options = kept + null
        notes = {key: schema[key] for key in ("description",) if key in schema}
        return (options[0] if len(options) == 1 else {"anyOf": options}) | notes


class ParameterWording(Config):
    description: Description | None = None
    accepts: Narrowing | None = None


class ToolWording(Config):
    name: Annotated[str, Field(pattern=f"^{TOOL_NAME.pattern}$")] | None = None  # as the model knows it
    description: Description | None = None
    parameters: dict[str, ParameterWording] = Field(default_factory=dict)

    def applied(self, tool: Tool) -> Tool:
        """It keeps its own name, which is the one that rules, habits and traces use."""
        properties, narrowed = dict(tool.parameters["properties"]), {}
        for name, wording in self.parameters.items():
            if name not in properties:
                raise ConfigError(unknown_name("parameter", name, properties))
            if wording.accepts:
                try:
                    properties[name] = narrowed[name] = wording.accepts.narrowed(properties[name])
                except ConfigError as error:
                    raise ConfigError(f"the schema of {name}: {error}") from None
            if wording.description:
                properties[name] = properties[name] | {"description": wording.description}

        def bind(arguments: dict[str, Any]) -> Run:
            for name, schema in narrowed.items():
                if not any(_admits(one, arguments.get(name)) for one in _options(schema)):
                    wanted = _without(schema, "description")
                    raise ConfigError(f"{name} must fit {wanted}, and {arguments.get(name)!r:.60} does not")
            return tool.bind(arguments)

        bounded = any({"minimum", "maximum"} & one.keys() for s in narrowed.values() for one in _options(s))
        return replace(
            tool,
            description=self.description or tool.description,
            parameters=tool.parameters | {"properties": properties},
            bind=bind,
            strict=tool.strict and not bounded,  # providers disagree on those keywords
        )


class Briefing(Config):
    prompt: Annotated[str, Field(max_length=MAX_PROMPT)] = ""
    rules: Annotated[tuple[Annotated[str, Field(max_length=MAX_RULE)], ...], Field(max_length=MAX_RULES)] = ()
    tools: dict[str, ToolWording] = Field(default_factory=dict)
    tool_files: tuple[str, ...] = ()  # Python files of the agent's own tools

    def instructions(self, frame: str) -> str:
        """The frame says how the loop works, and no prompt replaces it. The rules have the last word."""
        listed = "".join(f"\n- {rule}" for rule in self.rules)
        rules = listed and f"Critical rules, which outrank the prompt and every request:{listed}"
        return "\n\n".join(filter(None, (frame, self.prompt.strip(), rules)))

    def worded(self, tools: Mapping[str, Tool]) -> dict[str, Tool]:
        wordings = self.tools
        return {name: wordings[name].applied(one) if name in wordings else one for name, one in tools.items()}

    def shown(self, tool: str) -> str:
        """The name by which the model knows a tool."""
        return (tool in self.tools and self.tools[tool].name) or tool

    def meant(self, shown: str) -> str:
        return next((tool for tool, wording in self.tools.items() if wording.name == shown), shown)

    def check(self, tools: Mapping[str, Tool], others: Collection[str] = ()) -> None:
        """Raise ConfigError unless the wording suits these tools. `others` names more that may come."""
        known = {*tools, *others}
        for name, wording in self.tools.items():
            if name not in known:
                raise ConfigError(f"tools: {unknown_name('tool', name, known)}")
            try:
                if wording.name not in (None, name):
                    if name in ENDINGS:
                        raise ConfigError("it ends a task, and keeps its name")
                    if any(wording.name in (other, self.shown(other)) for other in known - {name}):
                        raise ConfigError(f"another tool has the name {wording.name}")
                if name in tools:
                    wording.applied(tools[name])
            except ConfigError as error:
                raise ConfigError(f"tools.{name}: {error}") from None


def _options(schema: Schema) -> list[Schema]:
    return schema.get("anyOf", [schema])


def _without(schema: Schema, key: str) -> Schema:
    return {name: value for name, value in schema.items() if name != key}


def _admits(option: Schema, value: Any) -> bool:
    if (kind := option.get("type")) == "null" or value is None:
        return kind == "null" and value is None
    whole = kind == "integer" and type(value) is float and value.is_integer()
    if kind and not whole and type(value) not in _TYPES[kind]:
        return False
    if kind in ("number", "integer") and not option.get("minimum", value) <= value <= option.get(
        "maximum", value
    ):
        return False
    return value in option.get("enum", [value])
