"""The pages for folders of demonstrations: the folders, the episodes of one, and one episode."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from fastapi.responses import Response
from nicegui import ui

from ...core.demos.episode import Episode
from ...core.errors import ConfigError, ZenrigError
from ..demos.listed import holds_episodes, listed_folders
from ..terminal import many
from .learning import WATCH_S, Link
from .panel import sentence
from .shelf import Shelf, shelf_of
from .widgets import EpisodeList, EpisodePlayer

PAGE, PICTURES = "/episodes", "/episodes/picture"
MAX_FINDINGS = 30  # spelt out on one page


def folders(opened: Path | None) -> dict[str, Path]:
    """Only these open, so a link can't make the console read or change any other folder."""
    return {opened.name: opened} if opened and holds_episodes(opened) else listed_folders()


def picture(path: Path | None, episode: str, camera: str, frame: int, depth: bool) -> Response:
    with suppress(ConfigError, OSError, ValueError):
        if jpeg := path and shelf_of(path).picture(episode, camera, frame, depth):
            return Response(jpeg, media_type="image/jpeg")
    return Response(status_code=404)


async def fill(link: Link, offered: dict[str, Path], folder: str | None, episode: str | None) -> None:
    """Files are read off the console's loop."""
    if folder is None and len(offered) == 1:
        (folder,) = offered

    def here(path: str = PAGE, **query: str) -> str:
        return link(path, folder=folder, **query)

    with ui.element("main").classes("listing episodes"), ui.element().classes("sheets"):
        try:
            if folder is None:
                _draw_folders(offered, link)
            elif folder not in offered:
                raise ConfigError("there is no such folder of episodes")
            elif episode is None:
                _fill_list(shelf_of(offered[folder]), here)
            else:
                await _fill_episode(shelf_of(offered[folder]), episode, here)
        except (ZenrigError, OSError, ValueError) as error:
            ui.label(sentence(str(error))).classes("card cause bad")


def _draw_folders(offered: dict[str, Path], link: Link) -> None:
    with ui.element("section").classes("card"):
        ui.label("Demonstrations").classes("card-title")
        for name, path in offered.items():
            with ui.link(target=link(PAGE, folder=name)).classes("recording"):
                ui.label(name)
                ui.label(str(path)).classes("muted numbers")
        if not offered:
            ui.label("There are none yet. “zenrig demos record” makes them.").classes("muted")


def _fill_list(shelf: Shelf, here: Link) -> None:
    with ui.element("section").classes("card"):
        ui.label(str(shelf.demos.path)).classes("muted numbers")
        with ui.element().classes("spread"):
            verdict = ui.label("Reading the episodes…").classes("cause")
            again = ui.button("Check again").props("flat dense no-caps")
            again.visible = False
        shared = ui.element()
    listing, shown = EpisodeList(), None
    listing.props["address"] = here()

    async def refresh() -> None:
        nonlocal shown
        try:
            if (stamp := shelf.stamp()) == shown:
                return
            rows = await asyncio.to_thread(shelf.rows)
        except (ZenrigError, OSError) as error:
            verdict.text = sentence(str(error))
            return
        if rows:
            shelf.check()
        shown, kinds = (stamp[0], shelf.is_checking), {row["name"]: {} for row in rows}
        for finding in shelf.findings:
            for name in finding["episodes"]:
                kinds.get(name, {})[finding["kind"]] = None
        listing.props["rows"] = [row | {"findings": list(kinds[row["name"]])} for row in rows]
        verdict.text = _verdict(shelf, set(kinds))
        again.visible = bool(rows) and not shelf.is_checking
        with shared.clear():
            _draw_findings([finding for finding in shelf.findings if len(finding["episodes"]) > 1])

    async def check_again() -> None:
        shelf.check(again=True)
        await refresh()

    again.on_click(check_again)
    ui.timer(WATCH_S, refresh)


def _verdict(shelf: Shelf, names: set[str]) -> str:
    if not names:
        return "There are no episodes yet."
    if shelf.is_checking:
        return "Checking for lag, dropped frames and duplicates…"
    if shelf.check_failure:
        return f"The check failed: {shelf.check_failure}"
    faulty = names & {name for finding in shelf.findings for name in finding["episodes"]}
    new = f" It has not seen {many(len(names - shelf.checked), 'new one')}." if names - shelf.checked else ""
    found = f"has findings in {len(faulty)} of" if faulty else "found nothing in"
    return f"The check {found} {many(len(names & shelf.checked), 'episode')}.{new}"


def _draw_findings(findings: list[dict[str, Any]]) -> None:
    for finding in findings[:MAX_FINDINGS]:
        extent = f" ({len(finding['episodes'])} episodes)" if len(finding["episodes"]) > 1 else ""
        ui.label(f"{sentence(finding['kind'])}: {finding['text']}{extent}").classes("cause warn finding")


async def _fill_episode(shelf: Shelf, name: str, here: Link) -> None:
    name, names = shelf.demos.file(name).stem, await asyncio.to_thread(shelf.demos.names)
    with ui.element().classes("spread neighbours"):
        ui.link("All episodes", here())
        with ui.element().classes("spread"):
            for caption, place in (("Previous", names.index(name) - 1), ("Next", names.index(name) + 1)):
                if 0 <= place < len(names):
                    ui.link(caption, here(episode=names[place]))
    episode = await asyncio.to_thread(shelf.episode, name)
    facts, settings = episode.facts, shelf.demos.settings()
    about = [name, f"by {facts.demonstrator}", f"source: {facts.source}", facts.robot]
    about += ["simulated" if facts.simulated else "real", settings.split_of(facts), f"{facts.rate_hz:g} Hz"]
    about += [] if facts.seed is None else [f"seed {facts.seed}"]
    about += [f"actions smoothed over {settings.smoothing_s:g} s"] if settings.smoothing_s else []
    with ui.element("section").classes("card"):
        with ui.element().classes("spread"):
            ui.label(facts.instruction).classes("state cause")
            _add_outcome(facts.success, lambda success: shelf.demos.mark(name, success=success))
        ui.label(" · ".join(about)).classes("muted")
        _draw_findings(await asyncio.to_thread(shelf.findings_of, name))
    EpisodePlayer().props.update(
        await asyncio.to_thread(_playable, episode), address=here(PICTURES, episode=name)
    )


def _add_outcome(success: bool, mark: Callable[[bool], object]) -> None:
    """The lit button shows what is on disk, so it changes only once that is written."""
    with ui.element().classes("buttons outcomes"):
        buttons = {True: ui.button("Success"), False: ui.button("Failure")}

    def show(success: bool) -> None:
        for value, button in buttons.items():
            button.props["color"] = ("positive" if value else "negative") if value == success else None
            button.props["aria-pressed"] = "true" if value == success else "false"

    async def press(success: bool) -> None:
        try:
            await asyncio.to_thread(mark, success)
            show(success)
        except (ZenrigError, OSError) as error:
            ui.notify(sentence(str(error)), type="negative", position="top")

    for value, button in buttons.items():
        button.props("unelevated no-caps").on_click(partial(press, value))
    show(success)


def _playable(episode: Episode) -> dict[str, Any]:
    """The steps, as training and export get them."""
    steps, facts = episode.steps(), episode.facts
    scale = np.array([*[1] * len(facts.joints), 1000])
    states, actions = ((postures * scale).T.round(4).tolist() for postures in (steps.states, steps.actions))
    units = [*((joint, "rad") for joint in facts.joints), ("fingers", "mm")]
    return {
        "rate": facts.rate_hz,
        "curves": [
            {"name": name, "unit": unit, "state": state, "action": action}
            for (name, unit), state, action in zip(units, states, actions, strict=True)
        ],
        "views": [
            {"camera": camera, "depth": depth, "frames": steps.frames[camera].tolist()}
            for camera, footage in episode.cameras.items()
            for depth in ((False, True) if footage.depth_pngs else (False,))
        ],
    }
