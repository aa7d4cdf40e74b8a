"""Seeded messages for any topic, made from its schema: valid but wild ones, and malformed ones."""

import json
import math
from contextlib import suppress

import numpy as np
from zenrig.core.errors import SchemaError
from zenrig.core.messages.topic import Packet, encode

# No absolute path is among them, so no goal writes a file.
WORDS = (
    "",
    " ",
    "kitchen",
    "red cube",
    "wrist",
    "lidar",
    "stop",
    "go to the study",
    "\0",
    "é\n<b>",
    "x" * 99,
)
NUMBERS = (0.0, 5e-324, 1e-9, 0.01, 0.3, 1.0, math.pi, 50.0, 1e4, 1e8, 1e300)
JUNK = (None, True, "", "x" * 5000, -1, 1e308, 10**400, math.nan, math.inf, [], [[]], {}, {"dtype": "x"})


def wild(topic, rng, like=None, now_s=0.0):
    """A packet that the topic accepts, or None. It keeps most values of the message `like`."""
    topic.schema.model_rebuild()
    for _ in range(20):
        data = _Maker(rng).make(topic.schema.__pydantic_core_schema__, like and like.model_dump())
        data["version"], data["stamp_s"] = topic.version, rng.choice((now_s,) * 6 + (1e-9, 1e12, -1e12))
        if "runs" in data and not like:  # no chance would make a map's runs fill it
            data["rows"], data["columns"] = rng.choice((1, 2, 200)), rng.choice((1, 3, 150))
            data["runs"] = [[rng.choice((0, 0, 100, -1)), data["rows"]] for _ in range(data["columns"])]
        with suppress(ValueError):
            packet = encode(topic.schema.model_validate(data))
            with suppress(SchemaError):
                topic.decode(packet)
                return packet
    return None


def malformed(topic, valid, rng):
    """A packet that the topic refuses, made by damaging a valid one."""
    while True:
        packet = rng.choice(_DAMAGES)(*valid, rng)
        try:
            topic.decode(packet)
        except SchemaError:
            return packet


def _cut(payload, attachment, rng):
    return Packet(payload[: rng.randrange(len(payload))], attachment)


def _flip(payload, attachment, rng):
    at = rng.randrange(len(payload))
    return Packet(payload[:at] + rng.randbytes(1) + payload[at + 1 :], attachment)


def _noise(payload, attachment, rng):
    return Packet(rng.randbytes(rng.randrange(200)), rng.randbytes(rng.randrange(20)))


def _nest(payload, attachment, rng):
    return Packet(b'{"version":1,"sender":' + rng.choice((b"[", b'{"a":')) * rng.choice((50, 190, 900)))


def _reattach(payload, attachment, rng):
    return Packet(payload, rng.choice((attachment[:-1], b"\xff" * (len(attachment) + 1))))


def _edit(payload, attachment, rng):
    parent = data = json.loads(payload)
    while True:
        key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (isinstance(parent[key], dict | list) and parent[key] and rng.random() < 0.8):
            break
        parent = parent[key]
    if rng.random() < 0.2:
        del parent[key]
    else:
        parent[key if isinstance(parent, list) or rng.random() < 0.9 else "extra"] = rng.choice(JUNK)
    return Packet(json.dumps(data).encode(), attachment)


_DAMAGES = (_cut, _flip, _noise, _nest, _reattach, _edit, _edit, _edit, _edit)


class _Maker:
    """Walks pydantic's own form of a schema."""

    def __init__(self, rng):
        self.rng, self.definitions = rng, {}
        self.wildness = rng.choice((0.05, 0.3, 1.0))

    def make(self, schema, like=None):
        rng, kind = self.rng, schema["type"]
        if kind == "definitions":
            self.definitions |= {each["ref"]: each for each in schema["definitions"]}
        if kind == "definition-ref":
            return self.make(self.definitions[schema["schema_ref"]], like)
        if kind == "model-fields":
            like, fields = like or {}, schema["fields"]
            return {
                name: self.make(field["schema"], like.get(name))
                for name, field in fields.items()
                if like or field["schema"]["type"] != "default" or name == "request" or rng.random() < 0.5
            }
        if kind == "named-tuple":
            return [
                self.make(field["schema"], like and like[at]) for at, field in enumerate(schema["fields"])
            ]
        if kind == "nullable" and rng.random() < 0.15:
            return None
        if "schema" in schema:
            return self.make(schema["schema"], like)
        if like is not None and rng.random() > self.wildness:
            return like
        return getattr(self, f"_{kind.replace('-', '_')}")(schema, like)

    def _float(self, schema, _=None):
        low = schema.get("ge", math.nextafter(schema.get("gt", -1e308), math.inf))
        high = schema.get("le", math.nextafter(schema.get("lt", 1e308), -math.inf))
        size = self.rng.choice(NUMBERS) if self.rng.random() < self.wildness else self.rng.random() / 2
        return min(max(self.rng.choice((-1, 1)) * size, low), high)

    def _int(self, schema, _):
        low, high = (
            schema.get("ge", schema.get("gt", -(2**63)) + 1),
            schema.get("le", schema.get("lt", 2**63) - 1),
        )
        return min(max(self.rng.choice((0, 1, 1, 2, 5, 300, 2**31, 2**63, -1)), low), high)

    def _str(self, *_):
        return self.rng.choice(WORDS)

    def _bool(self, *_):
        return self.rng.random() < 0.3

    def _literal(self, schema, _):
        return self.rng.choice(schema["expected"])

    def _union(self, schema, _):
        return self.make(self.rng.choice(schema["choices"]))

    def _tuple(self, schema, like):
        items = schema["items_schema"]
        if "variadic_item_index" not in schema:
            return [self.make(item, like and like[at]) for at, item in enumerate(items)]
        if like and self.rng.random() < 0.7:
            return [self.make(items[0], each) for each in like]
        length = max(schema.get("min_length", 0), self.rng.choice((0, 1, 1, 2, 3, 5, 6)))
        return [self.make(items[0]) for _ in range(min(length, schema.get("max_length", length)))]

    def _dict(self, schema, _):
        entries = range(self.rng.randrange(3))
        return {self.make(schema["keys_schema"]): self.make(schema["values_schema"]) for _ in entries}

    def _json_or_python(self, *_):
        """Any JSON value."""
        plain = [None, self._bool(), self._str(), self._float({}), self._int({}, None)]
        return self.rng.choice([*plain, plain, {self._str(): plain}])

    def _function_plain(self, schema, like):
        array, rng = schema["function"]["function"].__self__, self.rng
        if like is not None and rng.random() < 0.5:
            values = like.copy()
        else:
            shape = [length or rng.choice((0, 1, 2, 7, 40)) for length in array.shape]
            values = np.random.default_rng(rng.getrandbits(32)).uniform(0, 5, shape).astype(array.dtype)
        if values.dtype.kind == "f" and values.size:
            extremes = (0, -1, 1e-30, 1e8, -1e8, *(() if array.max_magnitude else (np.nan, np.inf, -np.inf)))
            values.flat[:: rng.choice((1, 2, 50))] = rng.choice(extremes)
        return values
