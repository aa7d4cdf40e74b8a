"""A skill's arguments as the JSON Schema that the strict modes of model APIs accept.

Every object is closed and lists all its properties as required, so null stands for a default. Tuples are
plain arrays. Providers disagree on the keywords for ranges and lengths, so limits are given in words.
"""

import json
import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from ..config import Document
from ..errors import ConfigError

Schema = dict[str, Any]

MAX_DEPTH = 8  # ends a type that contains itself
UNBOUNDED = 1e8  # such a limit only keeps arithmetic finite, and tells a reader nothing
NULL: Schema = {"type": "null"}
NUMBERS = re.compile(r"[-+.\d ]+(,[-+.\d ]+)+")
BOUNDS = {"minimum": ">=", "exclusiveMinimum": ">", "maximum": "<=", "exclusiveMaximum": "<"}
KINDS: dict[str, tuple[tuple[type, ...], str]] = {
    "string": ((str,), "text"),
    "number": ((int, float), "a number"),
    "integer": ((int,), "a whole number"),
    "boolean": ((bool,), "true or false"),
    "array": ((list, tuple), "an array"),
    "object": ((dict,), "an object"),
    "null": ((type(None),), "null"),
}


class _Tolerant(GenerateJsonSchema):
    """One odd type in a user's skill must not cost the robot all its tools."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Schema:
        return {}


def strict_schema(arguments: type[BaseModel], descriptions: dict[str, str]) -> Schema:
    whole = arguments.model_json_schema(schema_generator=_Tolerant)
    for name, part in whole["properties"].items():
        part["description"] = descriptions.get(name, part.get("description", ""))
    return _closed(whole, whole.get("$defs", {}), 0)


def is_strict(schema: Schema) -> bool:
    """False where a value may be anything, or a mapping may have any keys."""
    if "anyOf" in schema:
        return all(map(is_strict, schema["anyOf"]))
    if schema.get("type") == "object":
        return "properties" in schema and all(map(is_strict, schema["properties"].values()))
    return is_strict(schema["items"]) if "items" in schema else "type" in schema


def choices(schema: Schema) -> list[Schema]:
    return schema.get("anyOf", [schema])


def fits(value: Any, schema: Schema) -> bool:
    """By JSON type alone. Python's own conversions would take true for 1, and 5 for the room "5"."""
    if "anyOf" in schema:
        return any(fits(value, choice) for choice in schema["anyOf"])
    if (kind := schema.get("type")) is None:
        return True
    if kind == "integer" and type(value) is float:
        return value.is_integer()
    if type(value) not in KINDS[kind][0]:
        return False
    if kind == "array":
        return all(fits(item, schema["items"]) for item in value)
    return all(fits(value[key], part) for key, part in schema.get("properties", {}).items() if key in value)


def in_words(schema: Schema) -> str:
    """What fits, such as "text or an array, each item a number"."""
    if "anyOf" in schema:
        return " or ".join(sorted(map(in_words, schema["anyOf"]), key=lambda words: "array" in words))
    if "enum" in schema:
        return "one of " + ", ".join(map(json.dumps, schema["enum"]))
    if "items" in schema:
        return f"an array (each item {in_words(schema['items'])})"
    if "properties" in schema:
        return f"an object with {', '.join(schema['properties'])}"
    return KINDS[schema["type"]][1] if "type" in schema else "anything"


def without_nulls(value: Any, schema: Schema) -> Any:
    """Leave out each property that is null for its default."""
    schema = next((choice for choice in choices(schema) if fits(value, choice)), {})
    if "items" in schema:
        return [without_nulls(item, schema["items"]) for item in value]
    if "properties" not in schema:
        return value
    parts = {key: schema["properties"].get(key, {}) for key in value}
    return {
        key: without_nulls(item, parts[key])
        for key, item in value.items()
        if item is not None or NULL not in choices(parts[key])
    }


def from_text(text: str, schema: Schema) -> Any:
    """What a person typed. A list or a mapping is YAML; other text is left to the skill's own types."""
    kinds = {choice.get("type") for choice in choices(schema)} - {"null"}
    if not kinds & {"array", "object", None}:
        return text
    if not text.startswith(("[", "{")):
        if not (kinds == {"array"} or ("array" in kinds and NUMBERS.fullmatch(text))):
            return text
        text = f"[{text}]"
    try:
        return Document.parse(Path(), f"value: {text}".encode(errors="replace")).data["value"]
    except ConfigError as error:
        cause = str(error).partition(" ")[2]
        raise ConfigError(f"{text!r:.100} is not a YAML list or mapping: {cause}") from None


def _closed(schema: Schema, definitions: Schema, depth: int) -> Schema:
    properties = {}
    for name, part in schema["properties"].items():
        plain, notes = _plain(part, definitions, depth + 1), [part.get("description"), _limits(part)]
        if name not in schema.get("required", ()):
            plain = _either([plain, NULL])
            if part.get("default") is not None:
                notes.append(f"Null means {json.dumps(part['default'])}.")
        description = " ".join(filter(None, notes))
        properties[name] = plain | ({"description": description} if description else {})
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


def _plain(schema: Schema, definitions: Schema, depth: int) -> Schema:
    if depth > MAX_DEPTH:
        return {}
    if "$ref" in schema:
        return _plain(definitions[schema["$ref"].rpartition("/")[2]], definitions, depth + 1)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return _either([_plain(option, definitions, depth) for option in options])
    if "properties" in schema:
        return _closed(schema, definitions, depth)
    if schema.get("type") == "array":
        items = schema.get("prefixItems") or [schema.get("items", {})]
        return {"type": "array", "items": _either([_plain(item, definitions, depth + 1) for item in items])}
    plain = {key: schema[key] for key in ("type", "enum") if key in schema}
    return plain | ({"enum": [schema["const"]]} if "const" in schema else {})


def _either(options: list[Schema]) -> Schema:
    flat = [choice for option in options for choice in choices(option)]
    distinct = [choice for index, choice in enumerate(flat) if choice not in flat[:index]]
    return distinct[0] if len(distinct) == 1 else {"anyOf": distinct}


def _limits(schema: Schema) -> str:
    options = [choice for choice in choices(schema) if choice != NULL]
    only = options[0] if len(options) == 1 else {}
    bounds = [f"{sign} {only[key]:g}" for key, sign in BOUNDS.items() if abs(only.get(key, 1e9)) < UNBOUNDED]
    if "maxItems" in only:
        least, most = only.get("minItems", 0), only["maxItems"]
        return f"{most} items." if least == most else f"{least} to {most} items."
    return f"Must be {' and '.join(bounds)}." if bounds else ""
