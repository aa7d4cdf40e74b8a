"""The bodies of OpenVLA's `POST /act`, in both directions. Each reader raises ValueError with the cause.

Arrays travel as the json-numpy package writes them. OpenVLA's vla-scripts/deploy.py reads `image`, and gives
one action. OpenVLA-OFT's reads `full_image`, each key with "wrist" in it and `state`, and gives a list of
actions. Each ignores the other's keys, so one request suits both.
"""

import json
from base64 import b64decode, b64encode
from typing import Any

import numpy as np

from ..inputs import parse_json
from .card import Card, Observation, fitted

MAX_REQUEST_BYTES = 2**26
MAX_REPLY_BYTES = 2**20
MAX_ACTIONS = 500  # in a chunk
MAX_INSTRUCTION = 1000  # characters
FAILURE = b'"error"'  # all that OpenVLA's server says, and with status 200
_MAX_VALUES = 100_000


def write_request(observation: Observation, unnorm_key: str | None = None) -> bytes:
    first, *others = map(_packed, observation.images)
    body = {"image": first, "full_image": first, "instruction": observation.instruction}
    body |= {f"wrist_image{f'_{place + 1}' if place else ''}": image for place, image in enumerate(others)}
    body["state"] = _packed(np.asarray(observation.state, np.float32))
    return json.dumps(body | ({"unnorm_key": unnorm_key} if unnorm_key else {})).encode()


def read_request(content: bytes, card: Card) -> tuple[Observation, bool]:
    """With the pictures in the card's size, and whether the reply must be encoded twice as the request was.

    A request without `state`, as a stock OpenVLA client sends it, gives an empty one.
    """
    body = _parsed(content)
    if twice := isinstance(body, dict) and isinstance(body.get("encoded"), str):
        body = _parsed(body["encoded"].encode())
    if not isinstance(body, dict):
        raise ValueError("expected an object with `image` and `instruction`")
    instruction = body.get("instruction")
    if not isinstance(instruction, str) or len(instruction) > MAX_INSTRUCTION:
        raise ValueError(f"instruction: expected a text of at most {MAX_INSTRUCTION} characters")
    keys = ["image" if "full_image" not in body else "full_image", *(key for key in body if "wrist" in key)]
    if len(keys) < len(card.cameras):
        raise ValueError(f"this policy sees {', '.join(card.cameras)}; send `image`, then `wrist_image`")
    images = [fitted(_image(key, body.get(key)), card.image_px) for key in keys[: len(card.cameras)]]
    state = _array("state", body.get("state", [])).astype(np.float32)
    if state.ndim != 1 or not np.isfinite(state).all():
        raise ValueError("state: expected a row of finite numbers")
    return Observation(np.stack(images), state, instruction), twice


def write_reply(actions: np.ndarray, twice: bool = False) -> bytes:
    """One action as OpenVLA gives it, and several as OpenVLA-OFT does."""
    rows = [_packed(row) for row in np.atleast_2d(np.asarray(actions, float))]
    text = json.dumps(rows[0] if len(rows) == 1 else rows)
    return (json.dumps(text) if twice else text).encode()


def read_reply(content: bytes) -> np.ndarray:
    """A chunk: one action in each row. Its values are not judged here."""
    body = _parsed(content)
    if body == "error":
        raise ValueError('it answered "error"; its own log has the cause')
    if isinstance(body, list) and 0 < len(body) <= MAX_ACTIONS and isinstance(body[0], dict):
        body = [_array("actions", row) for row in body]
    actions = _array("actions", body).astype(float)
    if actions.ndim not in (1, 2) or not actions.size or len(chunk := np.atleast_2d(actions)) > MAX_ACTIONS:
        raise ValueError(f"expected from 1 to {MAX_ACTIONS} actions, not an array of shape {actions.shape}")
    return chunk


def _parsed(content: bytes) -> Any:
    try:
        return parse_json(content, _MAX_VALUES)
    except ValueError as error:
        raise ValueError(f"not JSON that can be read: {error}") from None


def _packed(array: np.ndarray) -> dict[str, Any]:
    return {"__numpy__": b64encode(array.tobytes()).decode(), "dtype": array.dtype.str, "shape": array.shape}


def _array(key: str, value: Any) -> np.ndarray:
    """From json-numpy's form or from plain lists. Only numbers pass."""
    try:
        if isinstance(value, dict):
            flat = np.frombuffer(b64decode(value["__numpy__"]), np.dtype(str(value["dtype"])))
            array = flat.reshape(value["shape"])
        else:
            array = np.asarray(value)
        if array.dtype.kind in "uif":
            return array
    except (KeyError, TypeError, ValueError, OverflowError, SyntaxError):
        pass
    raise ValueError(f"{key:.60}: expected an array of numbers, as json-numpy writes it")


def _image(key: str, value: Any) -> np.ndarray:
    image = _array(key, value)
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise ValueError(
            f"{key:.60}: expected uint8 of shape (rows, columns, 3), not {image.dtype} {image.shape}"
        )
    return image
