"""The console's pages, and the panels on each. A new feature adds its panels to these tables."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote

from nicegui import events, ui

from ...core.errors import ZenrigError
from ...core.robot import Kind
from ...core.runtime.home import home
from ...core.runtime.recording import MANIFEST
from ..timeline import Timeline, load_timeline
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
from .panels.safety import EStop, SafetyPanel
from .panels.skills import SkillPanel
from .panels.table import OperatingTable, TablePanel, ThingsPanel
from .panels.tasks import TasksPanel
from .panels.timeline import EventPanel, TimelinePanel
from .panels.weed_camera import WeedCamera
from .panels.weed_row import BedPanel, RowPanel
from .panels.weed_tuning import TuningPanel
from .source import Recorded, Source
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


def add_pages(console: Console) -> None:
    for path in {path for pages in LIVE_PAGES.values() for path in pages}:
        ui.page(path)(_live_page(console, path))

    @ui.page("/recordings", response_timeout=600)
    async def recordings(open: str | None = None) -> None:
        await _recordings_page(console, open)


def _live_pages(running: Source | None) -> dict[str, Page]:
    return {} if running is None else LIVE_PAGES[running.setup.robot.kind]


def _live_page(console: Console, path: str) -> Callable[[], Awaitable[None]]:
    async def build() -> None:
        if console.running is None:
            return await _recordings_page(console, console.opened and console.opened.name)
        view = View(console, console.running)
        _frame(view, path)
        try:
            if path not in (pages := _live_pages(console.running)):
                raise ZenrigError(f"this robot has no {'map to edit' if path == '/edit' else 'such page'}")
            _fill(view, pages[path])
        except ZenrigError as error:
            ui.label(sentence(str(error))).classes("card notice bad")

    return build


async def _recordings_page(console: Console, name: str | None) -> None:
    """Only what is listed can be opened, so a link can't make the console read any other folder."""
    folders = sorted(
        (path.parent for path in home().glob(f"recordings/*/*/{MANIFEST}")), key=lambda f: f.name
    )[::-1]
    listed = {console.opened.name: console.opened} if console.opened else {}
    listed |= {f"{folder.parent.name}/{folder.name}": folder for folder in folders[:LISTED_RECORDINGS]}
    problem = "" if name is None else "There is no such recording."
    if name in listed:
        try:
            view = View(
                console, Recorded(await asyncio.to_thread(_timeline, listed[name], _size(listed[name])))
            )
            _frame(view, "/recordings")
            return _fill(view, RECORDINGS[view.source.setup.robot.kind])
        except ZenrigError as error:
            problem = sentence(str(error))
    _frame(console.running and View(console, console.running), "/recordings")
    with ui.element("main").classes("listing"), ui.element().classes("card"):
        ui.label("Recordings").classes("card-title")
        ui.label(problem).classes("cause bad")
        for key, folder in listed.items():
            with ui.link(target=f"/recordings?open={quote(key)}").classes("recording"):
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


def _frame(view: View | None, path: str) -> None:
    """The header, and the beat that refreshes the view's panels."""
    ui.add_css(STYLE)
    ui.colors(primary="#0ea5e9", negative="#e11d48", positive="#16a34a", warning="#fbbf24", dark="#131c2e")
    running = view and view.console.running
    with ui.element("header").classes("top"):
        ui.element("img").props("src=/favicon.ico alt=''").classes("logo")
        ui.label("zenrig").classes("brand")
        if view:
            kind = "simulated" if view.source.setup.robot.simulated else "live"
            kind = "recording" if isinstance(view.source, Recorded) else kind
            name = running.folder.name if view.source is running and running else view.source.setup.robot.name
            ui.label(f"{name} · {view.source.setup.world.name} · {kind}").classes("muted subject")
        with ui.element("nav"):
            for target, page in {**_live_pages(running), "/recordings": RECORDINGS["base"]}.items():
                with ui.link(target=target).classes("current" if target == path else ""):
                    ui.icon(page.icon)
                    ui.label(page.title)
        if view and running:
            view.panels.append(EStop(view))
    if view:
        _add_pulse(view)


def _add_pulse(view: View) -> None:
    refreshed_s: dict[Panel, float] = {}
    joined = view.console.running

    def beat(event: events.GenericEventArguments) -> None:
        view.beat_s, now_s = float(event.args), time.monotonic()
        if view.console.running:
            view.console.running.update()
        if view.console.running is not joined:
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
