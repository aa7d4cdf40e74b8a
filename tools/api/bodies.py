"""What callers send: a message as JSON or as a form with files, and a query."""

from typing import Any, TypeVar

from pydantic import Field, ValidationError
from pydantic_core import from_json
from starlette.exceptions import HTTPException
from starlette.requests import Request

from ...core.config import Config, first_problem
from ...core.errors import ConfigError
from ...core.messages.conversation import MAX_FILE_BYTES, MAX_FILES
from ..serving import check_length

MAX_JSON_BYTES = 2**16
MAX_FORM_BYTES = MAX_FILES * MAX_FILE_BYTES + MAX_JSON_BYTES
JSON, FORM = "application/json", "multipart/form-data"

Fields = TypeVar("Fields", bound=Config)


class Message(Config):
    text: str = ""  # files may come alone
    thread: str = "main"


class Page(Config):
    thread: str = "main"
    limit: int = Field(default=50, ge=1, le=1000)


async def read_message(request: Request) -> tuple[Message, list[tuple[str, bytes]]]:
    """With its files, by name."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in (JSON, FORM):
        raise HTTPException(415, f"send the Content-Type {JSON} or {FORM}")
    check_length(request.headers, MAX_FORM_BYTES if kind == FORM else MAX_JSON_BYTES)
    if kind == JSON:
        try:
            data = from_json(await request.body())
        except ValueError as error:
            raise ConfigError(f"the request is no JSON: {error}") from None
        if not isinstance(data, dict):
            raise ConfigError('send an object, such as {"text": "hello"}')
        return checked(Message, data), []
    async with request.form(max_files=MAX_FILES, max_fields=8, max_part_size=MAX_JSON_BYTES) as form:
        parts = form.multi_items()
        message = checked(Message, {key: part for key, part in parts if isinstance(part, str)})
        return message, [(p.filename or "file", await p.read()) for _, p in parts if not isinstance(p, str)]


def checked(fields: type[Fields], data: Any) -> Fields:
    try:
        return fields.model_validate(data)
    except ValidationError as error:
        raise ConfigError(first_problem(error)[1]) from None
