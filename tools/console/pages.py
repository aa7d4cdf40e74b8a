"""The console's pages, and the panels on each. A new feature adds its panels to these tables."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from urllib.parse import urlencode

from fastapi.responses import FileResponse, RedirectResponse, Response
from nicegui import app, events, ui

from ...core.errors import ZenrigError
from ...core.robot import Kind
from ...core.runtime.home import home
from ...core.runtime.recording import MANIFEST
from ..demos.listed import holds_episodes
from ..learning.folder import run_paths
from ..timeline import Timeline, load_timeline
from . import episodes, learning
from .fleet import EVERY_ROBOT, Fleet
from .overview import Overview
from .panel import Console, Panel, View, sentence
from .panels.arm import ArmGoalPanel, JogPanel
from .panels.arm_cameras import ArmCameraPanel
from .panels.camera import CameraPanel
from .panels.chat import ChatPanel
from .panels.driving import DrivePanel, GoalPanel
from .panels.editor import EditorMap, SavePanel, SelectionPanel
from .panels.graph import GraphPanel
from .panels.map import MapPanel, OperatingMap
from .panels.mapping import MappingPanel
from .panels.messages import LogPanel, MessagePanel
from .panels.safety import SafetyPanel, StateChip, add_estop
from .panels.skills import SkillPanel
from .panels.table import OperatingTable, TablePanel, ThingsPanel
from .panels.tasks import TasksPanel
from .panels.timeline import EventPanel, TimelinePanel
from .panels.weed_camera import WeedCamera
from .panels.weed_row import BedPanel, RowPanel
from .panels.weed_tuning import TuningPanel
from .source import Recorded, Running, Source
from .widgets import Pulse

STYLE = Path(__file__).with_name("console.css").read_text("utf-8")
LISTED_RECORDINGS = 200


@dataclass(frozen=True)
class Page:
    title: str
    icon: str
    main: tuple[type[Panel], ...]
    side: tuple[type[Panel], ...]
    talk: tuple[type[Panel], ...] = ()


TALK = (ChatPanel, TasksPanel)
# Controls come before panels that change their height, so nothing shifts under a finger.
DRIVE = Page(
    "Operate",
    "sports_esports",
    (OperatingMap,),
    (DrivePanel, MappingPanel, GoalPanel, SafetyPanel, CameraPanel),
    TALK,
)
ARM = Page(
    "Operate",
    "precision_manufacturing",
    (OperatingTable,),
    (JogPanel, ArmGoalPanel, SafetyPanel, ArmCameraPanel, ThingsPanel),
    TALK,
)
WEED = Page("Weed", "grass", (WeedCamera, BedPanel), (RowPanel, DrivePanel, TuningPanel, SafetyPanel), TALK)
TOOL = Page("Tool", ARM.icon, (TablePanel,), (JogPanel, ArmGoalPanel, SafetyPanel, ArmCameraPanel), TALK)
OVERVIEW = Page("Robots", "grid_view", (), ())
LEARNING = Page("Learning", "school", (), ())
EPISODES = Page("Episodes", "video_library", (), ())
EDIT = Page("Edit map", "edit_location_alt", (EditorMap,), (SelectionPanel, SavePanel))


def _inspect(*cameras: type[Panel]) -> Page:
    return Page("Inspect", "account_tree", (GraphPanel, LogPanel), (MessagePanel, *cameras))


def _skills(*views: type[Panel]) -> dict[str, Page]:
    return {"/skills": Page("Skills", "bolt", views, (SkillPanel, SafetyPanel))}


def _recording(views: tuple[type[Panel], ...], goals: tuple[type[Panel], ...]) -> Page:
    side = (SafetyPanel, EventPanel, TasksPanel, *goals, MessagePanel, LogPanel)
    return Page("Recordings", "history", (TimelinePanel, *views), side)


LIVE_PAGES: dict[Kind, dict[str, Page]] = {
    "base": {"/": DRIVE, **_skills(MapPanel), "/inspect": _inspect(CameraPanel), "/edit": EDIT},
    "arm": {"/": ARM, **_skills(TablePanel), "/inspect": _inspect(ArmCameraPanel)},
    "both": {
        "/": replace(DRIVE, title="Drive"),
        "/arm": replace(ARM, title="Arm"),
        **_skills(MapPanel, TablePanel),
        "/inspect": _inspect(CameraPanel, ArmCameraPanel),
        "/edit": EDIT,
    },
    "weeder": {"/": WEED, "/arm": TOOL, **_skills(BedPanel), "/inspect": _inspect(ArmCameraPanel)},
}
RECORDINGS: dict[Kind, Page] = {
    "base": _recording((MapPanel,), (GoalPanel,)),
    "arm": _recording((TablePanel,), (ArmGoalPanel, ThingsPanel)),
    "both": _recording((MapPanel, TablePanel), (GoalPanel, ArmGoalPanel, ThingsPanel)),
    "weeder": _recording((BedPanel,), (RowPanel,)),
}


def add_pages(fleet: Fleet) -> None:
    for path in {path for pages in LIVE_PAGES.values() for path in pages}:
        ui.page(path)(_live_page(fleet, path))

    @ui.page("/recordings", response_timeout=600)
    async def recordings(open: str | None = None, robot: str | None = None) -> None:
        await _recordings_page(fleet, _console_of(fleet, robot), open)

    @ui.page("/learning", response_timeout=60)
    async def runs(
        run: str | None = None,
        version: int | None = None,
        against: int | None = None,
        robot: str | None = None,
    ) -> None:
        console = _console_of(fleet, robot)
        _frame(fleet, console.running and View(console, console.running), "/learning")
        await learning.fill(partial(_link, fleet, console.running), run, version, against)

    @app.get(learning.PICTURES)
    def picture(file: str) -> Response:
        path = learning.episode_file(file)
        is_picture = path and path.suffix in (".jpg", ".jpeg", ".png") and path.is_file()
        return FileResponse(path) if path and is_picture else Response(status_code=404)

    @ui.page(episodes.PAGE, response_timeout=120)
    async def demos(folder: str | None = None, episode: str | None = None, robot: str | None = None) -> None:
        await _episodes_page(fleet, _console_of(fleet, robot), folder, episode)

    @app.get(episodes.PICTURES)
    def frame(folder: str, episode: str, camera: str, frame: int, depth: bool) -> Response:
        return episodes.picture(episodes.folders(fleet.opened).get(folder), episode, camera, frame, depth)

    if fleet.is_open:
        ui.page("/robots")(lambda: _overview_page(fleet))


def _console_of(fleet: Fleet, robot: str | None) -> Console:
    """Among several, a page's address names its robot, so that no reload can lead to another."""
    name = robot if fleet.is_open else next(iter(fleet.consoles), None)
    return fleet.consoles.get(name or "") or Console("")


def _live_pages(running: Source | None) -> dict[str, Page]:
    return {} if running is None else LIVE_PAGES[running.setup.robot.kind]


def _live_page(fleet: Fleet, path: str) -> Callable[..., Awaitable[RedirectResponse | None]]:
    async def build(robot: str | None = None, token: str | None = None) -> RedirectResponse | None:
        fleet.update()
        console = _console_of(fleet, robot)
        if console.running is None and fleet.is_open and (robot or fleet.consoles):
            alone = not robot and len(fleet.consoles) == 1
            # A browser that came from another site does not yet send the cookie.
            query = ({"robot": next(iter(fleet.consoles))} if alone else {}) | (
                {"token": token} if token else {}
            )
            return RedirectResponse(f"{path if alone else '/robots'}?{urlencode(query)}".rstrip("?"))
        if fleet.opened and holds_episodes(fleet.opened):
            return await _episodes_page(fleet, console, None, None)
        if console.running is None:
            return await _recordings_page(fleet, console, fleet.opened and fleet.opened.name)
        console.hear_everything()
        view = View(console, console.running)
        _frame(fleet, view, path)
        try:
            if path not in (pages := _live_pages(console.running)):
                raise ZenrigError(f"this robot has no {'map to edit' if path == '/edit' else 'such page'}")
            _fill(view, pages[path])
        except ZenrigError as error:
            ui.label(sentence(str(error))).classes("card notice bad")

    return build


def _overview_page(fleet: Fleet) -> None:
    with _header(fleet, None, "/robots", ""):
        overview = Overview(fleet)
    overview.fill()

    def beat() -> None:
        overview.refresh()
        pulse.run_method("answer", time.monotonic())

    pulse = Pulse().on("beat", beat)


async def _episodes_page(fleet: Fleet, console: Console, folder: str | None, episode: str | None) -> None:
    _frame(fleet, console.running and View(console, console.running), episodes.PAGE)
    await episodes.fill(
        partial(_link, fleet, console.running), episodes.folders(fleet.opened), folder, episode
    )


async def _recordings_page(fleet: Fleet, console: Console, name: str | None) -> None:
    """Only what is listed here or in a run opens, so a link can't make the console read any other folder."""
    folders = sorted(
        (path.parent for path in home().glob(f"recordings/*/*/{MANIFEST}")), key=lambda f: f.name
    )[::-1]
    listed = {fleet.opened.name: fleet.opened} if fleet.opened and (fleet.opened / MANIFEST).exists() else {}
    listed |= {f"{folder.parent.name}/{folder.name}": folder for folder in folders[:LISTED_RECORDINGS]}
    problem = "" if name is None else "There is no such recording."
    chosen = name and (listed.get(name) or learning.episode_file(name))
    if chosen and (chosen / MANIFEST).is_file():
        try:
            view = View(console, Recorded(await asyncio.to_thread(_timeline, chosen, _size(chosen))))
            _frame(fleet, view, "/recordings")
            return _fill(view, RECORDINGS[view.source.setup.robot.kind])
        except ZenrigError as error:
            problem = sentence(str(error))
    _frame(fleet, console.running and View(console, console.running), "/recordings")
    with ui.element("main").classes("listing"), ui.element().classes("card"):
        ui.label("Recordings").classes("card-title")
        ui.label(problem).classes("cause bad")
        for key, folder in listed.items():
            with ui.link(target=_link(fleet, console.running, "/recordings", open=key)).classes("recording"):
                ui.label(
                    f"{datetime.fromtimestamp((folder / MANIFEST).stat().st_mtime):%a %d %b %Y, %H:%M:%S}"
                )
                ui.label(key).classes("muted numbers")
                ui.label(f"{_size(folder) / 1e6:.1f} MB").classes("muted numbers")
        if not listed:
            ui.label("There are none yet. Every run of a robot makes one.").classes("muted")


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.iterdir())


@lru_cache(maxsize=1)
def _timeline(folder: Path, size_bytes: int) -> Timeline:
    """Pages share it. The size is part of the key, since a recording may still grow."""
    return load_timeline(folder)


def _link(fleet: Fleet, running: Running | None, path: str, **query: str) -> str:
    query |= {"robot": running.folder.name} if fleet.is_open and running and path != "/robots" else {}
    return f"{path}?{urlencode(query, safe='/')}" if query else path


def _header(fleet: Fleet, running: Running | None, path: str, subject: str) -> ui.element:
    ui.add_css(STYLE)
    ui.colors(primary="#0ea5e9", negative="#e11d48", positive="#16a34a", warning="#fbbf24", dark="#131c2e")
    pages = {"/robots": OVERVIEW} if fleet.is_open else {}
    pages |= {**_live_pages(running), "/recordings": RECORDINGS["base"]}
    pages |= {episodes.PAGE: EPISODES} if path == episodes.PAGE or episodes.folders(fleet.opened) else {}
    pages |= {"/learning": LEARNING} if path == "/learning" or run_paths() else {}
    with ui.element("header").classes("top") as header:
        ui.element("img").props("src=/favicon.ico alt=''").classes("logo")
        ui.label(running.folder.name if fleet.is_open and running else "zenrig").classes("brand")
        ui.label(subject).classes("muted subject")
        with ui.element("nav"):
            for target, page in pages.items():
                with ui.link(target=_link(fleet, running, target)).classes(
                    "current" if target == path else ""
                ):
                    ui.icon(page.icon)
                    ui.label(page.title)
    return header


def _frame(fleet: Fleet, view: View | None, path: str) -> None:
    """The header, and the beat that refreshes the view's panels."""
    running, subject = view and view.console.running, ""
    if view:
        kind = view.source.nature if isinstance(view.source, Running) else "recording"
        named = view.source is running and not fleet.is_open
        name = view.console.name if named else view.source.setup.robot.name
        subject = f"{name} · {view.source.setup.world.name} · {kind}"
    with _header(fleet, running, path, subject):
        if view and running:
            ui.page_title(f"{view.console.name} · zenrig")
            view.panels.append(StateChip(view))
            add_estop(fleet, view.console.name)
        elif fleet.is_open:
            add_estop(fleet, EVERY_ROBOT, "E-STOP ALL").on("press", lambda: ui.navigate.to("/robots"))
    if view:
        _add_pulse(fleet, view)


def _add_pulse(fleet: Fleet, view: View) -> None:
    refreshed_s: dict[Panel, float] = {}
    joined = view.console.running

    def beat(event: events.GenericEventArguments) -> None:
        view.beat_s, now_s = float(event.args), time.monotonic()
        if view.console.running:
            view.console.running.update()
        if view.console.running is not joined or (joined and view.console not in fleet.consoles.values()):
            return ui.navigate.reload()
        for panel in view.panels:
            if now_s >= refreshed_s.get(panel, -math.inf) + panel.period_s:
                refreshed_s[panel] = now_s
                panel.refresh()
        pulse.run_method("answer", now_s)

    pulse = Pulse().on("beat", beat)


def _fill(view: View, page: Page) -> None:
    with ui.element("main").classes("page"):
        for column, panels in (("talk", page.talk), ("stage", page.main), ("side", page.side)):
            with ui.element().classes(column):
                for panel in panels:
                    with ui.element("section").classes(f"card {panel.style}"):
                        if panel.title:
                            ui.label(panel.title).classes("card-title")
                        view.panels.append(panel(view))
