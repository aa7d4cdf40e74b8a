"""Serving the console."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from nicegui import run, ui

from .door import Door
from .fleet import Fleet
from .pages import add_pages

IDLE_UPDATE_S = 0.5  # with no page open, the log and the counters are still kept


def serve(door: Door, stack: str | None, recording: Path | None = None) -> None:
    """Serve until SIGINT or SIGTERM. With no stack and no recording, it serves every robot."""
    fleet = Fleet(stack, recording and recording.resolve())
    fleet.update()

    async def keep_listening() -> None:
        while True:
            await asyncio.sleep(IDLE_UPDATE_S)
            fleet.update()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        listening = asyncio.create_task(keep_listening())
        yield
        listening.cancel()
        fleet.close()

    here, app = Path(__file__).parent, FastAPI(lifespan=lifespan, openapi_url=None)
    app.mount("/widgets", StaticFiles(directory=here / "widgets"))
    add_pages(fleet)
    run.process_pool_start_method = "fork"  # the pool is never used, and this kind starts no helper process
    ui.run_with(
        app,
        title=f"{stack} · zenrig" if stack else "zenrig",
        favicon=here / "logo.svg",
        dark=True,
        tailwind=False,
        binding_refresh_interval=None,
        message_history_length=0,  # after a lost link the page loads anew, and nothing old is replayed
        show_welcome_message=False,
    )
    settings = uvicorn.Config(
        door.guard(app),
        interface="asgi3",
        log_level="error",
        proxy_headers=False,
        ws_max_size=2**20,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=1,
    )
    uvicorn.Server(settings).run([door.socket])
