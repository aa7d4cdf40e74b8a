"""A skill's result as JSON: whole for programs, and short for models and people."""

import json
import math
from typing import Any

from pydantic_core import to_jsonable_python

from ..messages.message import Message
from ..messages.topic import encode
from ..runtime.difference import readable

MAX_CHARACTERS = 8000


def result_data(result: Any) -> Any:
    return (
        readable(encode(result)) if isinstance(result, Message) else to_jsonable_python(result, fallback=str)
    )


def result_text(result: Any, *, spaced: bool = False) -> str:
    """Always valid JSON. Numbers are rounded to 0.001, and long lists and texts are cut until it fits."""
    data: Any = "done" if result is None else result_data(result)
    if isinstance(result, Message):
        data = {key: value for key, value in data.items() if key not in Message.model_fields}
    for most in (256, 64, 32, 16, 8, 4, 2, 1):
        text = json.dumps(
            _shortened(data, most), ensure_ascii=False, separators=None if spaced else (",", ":")
        )
        if len(text) <= MAX_CHARACTERS:
            return text
    return '"done, with a result too large to show"'


def _shortened(data: Any, most: int) -> Any:
    if isinstance(data, float):
        return round(data, 3) + 0.0 if math.isfinite(data) else str(data)
    if isinstance(data, str):
        return data if len(data) <= 100 * most else f"{data[: 100 * most]}..."
    if isinstance(data, dict):
        rest = {"...": f"and {len(data) - 16 * most} more"} if len(data) > 16 * most else {}
        return {key: _shortened(data[key], most) for key in [*data][: 16 * most]} | rest
    if isinstance(data, list):
        rest = [f"and {len(data) - most} more"] if len(data) > most else []
        return [_shortened(item, most) for item in data[:most]] + rest
    return data
