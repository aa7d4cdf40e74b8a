"""JSON schemas in the plain form that viewers read: Foxglove's own types, and zenrig's messages."""

import json
from typing import Any

from ...core.messages.topic import TABLE
from ...core.runtime.logfile import json_schema

Schema = dict[str, Any]


def _record(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties}


def _list(item: Schema) -> Schema:
    return {"type": "array", "items": item}


_TEXT, _NUMBER, _WHOLE = {"type": "string"}, {"type": "number"}, {"type": "integer", "minimum": 0}
_BYTES = {"type": "string", "contentEncoding": "base64"}
_NUMBERS = _list(_NUMBER)
_TIME = _record(sec=_WHOLE, nsec=_WHOLE) | {"title": "time"}
_VECTOR = _record(x=_NUMBER, y=_NUMBER, z=_NUMBER)
_QUATERNION = _record(x=_NUMBER, y=_NUMBER, z=_NUMBER, w=_NUMBER)
_POSE = _record(position=_VECTOR, orientation=_QUATERNION)
_HEADER = {"timestamp": _TIME, "frame_id": _TEXT}

FOXGLOVE = {
    "foxglove.LaserScan": _record(
        **_HEADER, pose=_POSE, start_angle=_NUMBER, end_angle=_NUMBER, ranges=_NUMBERS, intensities=_NUMBERS
    ),
    "foxglove.FrameTransform": _record(
        timestamp=_TIME,
        parent_frame_id=_TEXT,
        child_frame_id=_TEXT,
        translation=_VECTOR,
        rotation=_QUATERNION,
    ),
    "foxglove.PoseInFrame": _record(**_HEADER, pose=_POSE),
    "foxglove.PosesInFrame": _record(**_HEADER, poses=_list(_POSE)),
    "foxglove.Grid": _record(
        **_HEADER,
        pose=_POSE,
        column_count=_WHOLE,
        cell_size=_record(x=_NUMBER, y=_NUMBER),
        row_stride=_WHOLE,
        cell_stride=_WHOLE,
        fields=_list(_record(name=_TEXT, offset=_WHOLE, type=_WHOLE)),
        data=_BYTES,
    ),
    "foxglove.Log": _record(
        timestamp=_TIME, level=_WHOLE, message=_TEXT, name=_TEXT, file=_TEXT, line=_WHOLE
    ),
    "foxglove.CompressedImage": _record(**_HEADER, data=_BYTES, format=_TEXT),
    "foxglove.CameraCalibration": _record(
        **_HEADER,
        width=_WHOLE,
        height=_WHOLE,
        distortion_model=_TEXT,
        D=_NUMBERS,
        K=_NUMBERS,
        R=_NUMBERS,
        P=_NUMBERS,
    ),
}


def own_schema(topic: str, example: dict[str, Any]) -> tuple[str, Schema]:
    """The name and schema of a zenrig topic. One that is not in the table is described by its example."""
    if topic not in TABLE:
        return f"zenrig.{topic.replace('/', '.')}", _shape_of(example) or _record()
    message = TABLE[topic].schema
    document = json.loads(json_schema(message))
    return f"zenrig.{message.__name__}", _flatten(document, document.get("$defs", {})) or _record()


def _flatten(schema: Schema, definitions: dict[str, Schema]) -> Schema | None:
    """Without references and unions, which viewers refuse. None for a value of several types."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        others = {key: value for key, value in definitions.items() if key != name}  # ends a recursive type
        return _flatten(definitions[name], others) if name in definitions else None
    if "anyOf" in schema:
        return _common([_flatten(each, definitions) for each in schema["anyOf"] if each != {"type": "null"}])
    if schema.get("type") == "object":
        fields = {name: _flatten(each, definitions) for name, each in schema.get("properties", {}).items()}
        return _record(**{name: each for name, each in fields.items() if each})
    if schema.get("type") == "array":
        items = schema.get("prefixItems") or [schema.get("items", {})]
        return _list_of([_flatten(each, definitions) for each in items])
    return {key: schema[key] for key in ("type", "contentEncoding") if key in schema} or None


def _shape_of(value: Any) -> Schema | None:
    if isinstance(value, dict):
        return _record(**{name: shape for name, each in value.items() if (shape := _shape_of(each))})
    if isinstance(value, list):
        return _list_of([_shape_of(each) for each in value])
    return {bool: {"type": "boolean"}, str: _TEXT, int: _NUMBER, float: _NUMBER}.get(type(value))


def _list_of(items: list[Schema | None]) -> Schema | None:
    """Viewers have no type for a list of lists."""
    item = _common(items)
    return _list(item) if item and item["type"] != "array" else None


def _common(options: list[Schema | None]) -> Schema | None:
    return options[0] if options and all(option == options[0] for option in options) else None
