"""A limit on the size of an HTTP answer, which holds while the answer still arrives."""

from collections.abc import AsyncIterator
from typing import Any

import httpx2


def limit_size(response: httpx2.Response, limit_bytes: int, error: Exception) -> None:
    """For a client's response hook. The request must ask for no compression, which would evade the limit."""
    response.headers.pop("content-encoding", None)
    response.stream = _Limited(response.stream, limit_bytes, error)


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, stream: Any, limit_bytes: int, error: Exception) -> None:
        self._stream, self._limit_bytes, self._error = stream, limit_bytes, error

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > self._limit_bytes:
                raise self._error
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
