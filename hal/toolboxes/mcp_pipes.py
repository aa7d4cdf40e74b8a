"""MCP over a program's standard input and output. The library's own transport keeps a line of any length."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO, Any

import anyio
import anyio.lowlevel
from anyio.abc import ByteReceiveStream, ByteSendStream, ObjectReceiveStream, ObjectSendStream, Process
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp import types
from mcp.client.stdio import get_default_environment
from mcp.os.posix.utilities import terminate_posix_process_tree
from mcp.shared.message import SessionMessage

GRACE_S = 2.0  # to end by itself, and again after SIGTERM

_GONE = (anyio.IncompleteRead, anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)


@asynccontextmanager
async def over_pipes(
    command: Sequence[str],
    variables: Mapping[str, str],
    folder: Path,
    errors: IO[Any],
    limit_bytes: int,
    on_overflow: Callable[[], object],
) -> AsyncIterator[tuple[Any, Any]]:
    """A line past the limit ends the connection. One that is no message, such as a banner, is passed over."""
    process = await anyio.open_process(
        command,
        env={**get_default_environment(), **variables},
        cwd=folder,
        stderr=errors,
        start_new_session=True,
    )
    hearing, heard = anyio.create_memory_object_stream[SessionMessage | Exception]()
    saying, said = anyio.create_memory_object_stream[SessionMessage]()
    assert process.stdin and process.stdout
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(_read, process.stdout, hearing, limit_bytes, on_overflow)
        tasks.start_soon(_write, said, process.stdin, hearing)
        try:
            with heard, saying:
                yield heard, saying
        finally:
            with anyio.CancelScope(shield=True):
                await _end(process)
            tasks.cancel_scope.cancel()


async def _read(
    pipe: ByteReceiveStream,
    hearing: ObjectSendStream[SessionMessage | Exception],
    limit_bytes: int,
    on_overflow: Callable[[], object],
) -> None:
    lines = BufferedByteReceiveStream(pipe)
    async with hearing:
        try:
            while True:
                line = (await lines.receive_until(b"\n", limit_bytes)).decode(errors="replace")
                with suppress(ValueError):
                    message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
                    await hearing.send(SessionMessage(message))
                await anyio.lowlevel.checkpoint()
        except anyio.DelimiterNotFound:
            on_overflow()
        except _GONE:
            pass


async def _write(
    said: ObjectReceiveStream[SessionMessage], pipe: ByteSendStream, hearing: ObjectSendStream[Any]
) -> None:
    async with said, hearing:  # so that no call waits for a server that can't hear it
        with suppress(*_GONE):
            async for one in said:
                await pipe.send(
                    f"{one.message.model_dump_json(by_alias=True, exclude_unset=True)}\n".encode()
                )


async def _end(process: Process) -> None:
    """As the protocol asks: the end of its input, then SIGTERM, then SIGKILL."""
    assert process.stdin
    with anyio.move_on_after(GRACE_S), suppress(*_GONE):
        await process.stdin.aclose()
        await process.wait()
    if process.returncode is None:
        await terminate_posix_process_tree(process, GRACE_S)
    with anyio.move_on_after(GRACE_S):
        await process.aclose()
