"""The registry's skills as a program sees them: plain functions that return read-only records."""

import textwrap
from collections.abc import Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel

from ..messages.message import Message
from ..skills.registry import Skill
from ..skills.results import result_data
from ..skills.toolbox import HALTING

GUIDE = """\
A program is plain synchronous Python, run from top to bottom. Use no `async` or `await`.
- Call the skills as global functions, with no import. Each returns when the robot has done it.
- Results are read-only records, as the stubs declare them: `result.field`, not `result["field"]`.
- A skill that fails raises RuntimeError with the reason, and bad arguments raise ValueError. \
The program may catch those and try again. To give up, raise RuntimeError with the reason.
- A safety stop ends the program at once, and can't be caught.
- `math` can be imported; numpy and other packages can't. There are no files, network or clock. \
Use `wait` to let time pass. What is printed appears in the trace.
- Declare a constant that may need tuning as `NAME = tunable(0.02, low=0.0, high=0.05)`, with plain numbers.
- The program is checked against the stubs before it runs. Its own computing, memory and calls are limited."""

HEADER = '''\
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeVar

Number = TypeVar("Number", int, float)

def tunable(value: Number, *, low: float, high: float) -> Number:
    """Gives `value`, which a search may change within the bounds. Three integers make it an integer."""'''


def callable_skills(offer: Mapping[str, Skill]) -> dict[str, Skill]:
    """Those that a model may use, since a model may have written the program."""
    return {name: skill for name, skill in offer.items() if skill.for_models and name not in HALTING}


def stubs(offer: Mapping[str, Skill]) -> str:
    """A `.pyi` file: what a program is checked against, and the reference for whoever writes one."""
    records: dict[str, str] = {}
    functions = [_function(name, skill, records) for name, skill in callable_skills(offer).items()]
    return "\n\n".join((HEADER, *records.values(), *functions)) + "\n"


def as_data(result: Any) -> Any:
    """JSON data. A record is {"record": NAME, "fields": ...} and a mapping {"fields": ...}."""
    if isinstance(result, BaseModel):
        fields = {name: as_data(getattr(result, name)) for name in _fields(type(result))}
        return {"record": type(result).__name__, "fields": fields}
    if isinstance(result, list | tuple):
        return [*map(as_data, result)]
    if isinstance(result, dict):
        return {"fields": {str(key): as_data(value) for key, value in result.items()}}
    return result if type(result) in (NoneType, bool, int, float, str) else as_data(result_data(result))


@cache
def _fields(record: type[BaseModel]) -> dict[str, Any]:
    """With its numeric properties, such as a block's top, and without a message's envelope."""
    envelope = Message.model_fields if issubclass(record, Message) else {}
    fields = {name: field.annotation for name, field in record.model_fields.items() if name not in envelope}
    getters = {name: member.fget for name, member in vars(record).items() if isinstance(member, property)}
    numeric = (name for name, getter in getters.items() if getter.__annotations__.get("return") is float)
    return fields | {name: float for name in numeric if not name.startswith("_")}


def _function(name: str, skill: Skill, records: dict[str, str]) -> str:
    tool, hints = skill.tool(), get_type_hints(skill.function)
    parameters, doc = [], [tool["description"]]
    for key, field in skill.arguments.model_fields.items():
        plain = type(field.default) in (NoneType, bool, int, float, str)
        default = "" if field.is_required() else f" = {field.default!r}" if plain else " = ..."
        parameters.append(f"{key}: {_type(field.annotation, None)}{default}")
        if words := tool["parameters"]["properties"][key].get("description", "").partition("Null means")[0]:
            doc.append(f"{key}: {words.strip()}")
    text = "\n".join(doc).replace("\\", "\\\\").replace('"""', "'''")
    returns = _type(hints.get("return", Any), records)
    body = textwrap.indent(f'"""{text}\n"""', "    ")
    return f"def {name}({', '.join(parameters)}) -> {returns}:\n{body}"


def _type(hint: Any, records: dict[str, str] | None) -> str:
    """A result's type adds to `records`. An argument's, with None for them, takes any sequence."""
    origin, parts = get_origin(hint), get_args(hint)
    if hint in (NoneType, None, bool, int, float, str):
        return "None" if hint in (NoneType, None) else hint.__name__
    if origin is Annotated:
        return _type(parts[0], records)
    if origin is Literal and all(type(part) in (str, int, bool) for part in parts):
        return f"Literal{list(parts)}" if records is not None else type(parts[0]).__name__
    if origin in (Union, UnionType):
        return " | ".join(dict.fromkeys(_type(part, records) for part in parts))
    if isinstance(hint, type) and issubclass(hint, tuple) and hint is not tuple:
        origin, parts = tuple, tuple(get_type_hints(hint).values())
    if origin in (tuple, list) and parts:
        items = [_type(part, records) for part in parts if part is not ...]
        if records is None:
            return f"Sequence[{' | '.join(dict.fromkeys(items))}]"
        return f"tuple[{items[0]}, ...]" if origin is list or ... in parts else f"tuple[{', '.join(items)}]"
    if records is not None and isinstance(hint, type) and issubclass(hint, BaseModel):
        return _record(hint, records)
    return "Any"


def _record(record: type[BaseModel], records: dict[str, str]) -> str:
    name = record.__name__
    if not name.isidentifier():
        return "Any"
    if name not in records:
        records[name] = ""  # it may contain itself
        fields = [f"    {key}: {_type(hint, records)}" for key, hint in _fields(record).items()]
        records[name] = "\n".join((f"class {name}(NamedTuple):", *(fields or ["    pass"])))
    return name
