"""The base of every schema, and arrays that travel as raw bytes beside the JSON."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import core_schema

Origin = Literal["person", "program", "model"]
Text = Annotated[str, Field(max_length=4000)]
Count = Annotated[int, Field(ge=0, lt=2**53)]
Sender = tuple[Annotated[str, Field(max_length=64)], Count, Count]  # name, incarnation, sequence number


class Record(BaseModel):
    """Validated, immutable data: a message, a part of one, or a goal's request or result."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Message(Record):
    """What a topic carries. Publishing fills in these three fields."""

    version: int = 0
    stamp_s: Annotated[float, Field(ge=-1e12, le=1e12)] = 0.0  # capture time, monotonic clock; 0 means now
    sender: Sender | None = None


def sender_name(message: Message) -> str:
    """Empty for a client that gives none."""
    return message.sender[0] if message.sender else ""


def sender_life(message: Message) -> tuple[Any, ...]:
    """Name and incarnation. When they change, whatever the sender counts from has begun anew."""
    return (message.sender or ())[:2]


class Attachment:
    """Collects a message's arrays while its JSON is written, so that they are copied only once."""

    __slots__ = ("_arrays", "size")

    def __init__(self) -> None:
        self._arrays: list[tuple[int, np.ndarray]] = []
        self.size = 0

    def add(self, array: np.ndarray) -> int:
        """The array's offset."""
        offset = self.size + -self.size % array.itemsize
        self._arrays.append((offset, array))
        self.size = offset + array.nbytes
        return offset

    def write_into(self, target: np.ndarray) -> None:
        end = 0
        for offset, array in self._arrays:
            target[end:offset] = 0
            end = offset + array.nbytes
            target[offset:end].view(array.dtype).reshape(array.shape)[...] = array

    def to_bytes(self) -> bytes:
        if len(self._arrays) < 2:
            return self._arrays[0][1].tobytes() if self._arrays else b""
        whole = np.empty(self.size, np.uint8)
        self.write_into(whole)
        return whole.tobytes()


@dataclass(frozen=True)
class Array:
    """Declares an array field: `Annotated[np.ndarray, Array("float32", (None, 2))]`.

    On the wire the field is `{"dtype", "shape", "offset"}` and points into the attachment. A plain list
    is accepted too. The message holds a read-only copy, so later edits to the original don't reach it.
    With `borrow` it holds a view until it is published, which saves copying an image twice.
    """

    dtype: str
    shape: tuple[int | None, ...]  # None: any length
    max_items: int = 2**25
    max_magnitude: float | None = 1e8  # None admits inf and NaN as well
    borrow: bool = False  # for `bulk` topics only

    def __get_pydantic_core_schema__(self, _source: Any, _handler: Any) -> core_schema.CoreSchema:
        writer = core_schema.plain_serializer_function_ser_schema(
            self._write, info_arg=True, when_used="json"
        )
        return core_schema.with_info_plain_validator_function(self._read, serialization=writer)

    def __get_pydantic_json_schema__(self, _schema: Any, _handler: Any) -> dict[str, Any]:
        shape = {"type": "array", "items": {"type": "integer"}}
        properties = {"dtype": {"type": "string", "const": self.dtype}, "shape": shape}
        return {"type": "object", "properties": properties | {"offset": {"type": "integer"}}}

    @property
    def max_bytes(self) -> int:
        """What it can take of an attachment, with the padding before it."""
        return (self.max_items + 1) * np.dtype(self.dtype).itemsize

    def _write(self, value: np.ndarray, info: core_schema.SerializationInfo) -> Any:
        if not isinstance(info.context, Attachment):
            return value.tolist()
        return {"dtype": self.dtype, "shape": value.shape, "offset": info.context.add(value)}

    def _read(self, value: Any, info: core_schema.ValidationInfo) -> np.ndarray:
        try:
            array = self._view(value, info.context or b"") if isinstance(value, dict) else self._copy(value)
        except (TypeError, KeyError, OverflowError) as error:
            raise ValueError(f"not an array of {self.dtype}: {error!r:.100}") from None
        if array.ndim != len(self.shape) or any(
            wanted not in (None, length) for wanted, length in zip(self.shape, array.shape, strict=True)
        ):
            raise ValueError(f"expected shape {self.shape}, got {array.shape}")
        if array.size > self.max_items:
            raise ValueError(f"{array.size} items are more than the limit of {self.max_items}")
        bound = self.max_magnitude if array.dtype.kind == "f" else None
        if bound is not None and not (np.abs(array) <= bound).all():
            raise ValueError(f"every item must be finite and within ±{bound:g}")
        return array

    def _copy(self, value: Any) -> np.ndarray:
        if type(value) is np.ndarray and value.dtype == self.dtype:
            array = value.view() if self.borrow else value.copy()
        else:
            with np.errstate(over="ignore"):
                array = np.array(value, dtype=self.dtype, order="C")
        if array.shape == (0,):
            array = array.reshape([length or 0 for length in self.shape])
        array.flags.writeable = False
        return array

    def _view(self, reference: dict[str, Any], attachment: bytes | memoryview) -> np.ndarray:
        shape, offset, itemsize = reference["shape"], reference["offset"], np.dtype(self.dtype).itemsize
        if reference["dtype"] != self.dtype:
            raise ValueError(f"expected dtype {self.dtype}, got {reference['dtype']!r:.40}")
        numbers = (*shape, offset)
        if len(shape) > 8 or not all(type(n) is int and n >= 0 for n in numbers) or offset % itemsize:
            raise ValueError("shape and offset must be whole numbers, the offset a multiple of the item size")
        if offset + math.prod(shape) * itemsize > len(attachment):
            raise ValueError(f"the attachment's {len(attachment)} bytes are too few for shape {shape}")
        return np.frombuffer(attachment, self.dtype, math.prod(shape), offset).reshape(shape)


def attachment_limit(schema: type[Message]) -> float:
    """The most bytes that a message's arrays can take; inf if there can be any number of them."""

    def needed(part: Any) -> float:
        if isinstance(part, list | tuple):
            return sum(map(needed, part))
        if not isinstance(part, dict):
            return 0
        if isinstance(array := getattr(part.get("function"), "__self__", None), Array):
            return array.max_bytes if part.get("type") == "with-info" else 0  # its reader, not its writer
        total = sum(map(needed, part.values()))
        return math.inf if total and part.get("type") in ("list", "tuple", "dict", "definitions") else total

    schema.model_rebuild()
    return needed(schema.__pydantic_core_schema__)
