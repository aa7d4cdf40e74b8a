"""The pages for the runs of `zenrig practice` and `zenrig tune`. They only read."""

import asyncio
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from nicegui import ui

from ...core.errors import ConfigError, ZenrigError
from ..learning import report
from ..learning.folder import RECORD, RunFolder, run_paths
from ..learning.record import Exchange, Version
from ..learning.subject import Result
from ..terminal import one_line
from .panel import sentence

PICTURES = "/learning/picture"
# The e-stop shares this process, so no page may take long to build.
MAX_RUNS, MAX_FAILURES, MAX_LINES, MAX_CHARACTERS = 200, 30, 600, 20_000
WATCH_S = 2.0
TONES = {"running": "busy", "trying": "busy", "done": "good", "accepted": "good"}
TONES |= dict.fromkeys(("capped", "interrupted", "rejected"), "warn")
TONES |= dict.fromkeys(("failed", "unreadable", "reverted", "invalid"), "bad")

Link = Callable[..., str]  # a page's path and a query, to an address that keeps the chosen robot


def episode_file(name: str) -> Path | None:
    """RUN/episodes/..., if it is there and in a listed run, so that a link can't reach any other file."""
    run, _, rest = name.partition("/")
    with suppress(OSError, ValueError, RuntimeError):
        folder = _listed(run).path
        if (file := (folder / rest).resolve(strict=True)).is_relative_to(folder / "episodes"):
            return file
    return None


async def fill(link: Link, run: str | None, number: int | None, against: int | None) -> None:
    """Files are read off the console's loop, and again when a run has changed."""
    with ui.element("main").classes("listing learning"):
        content = ui.element().classes("sheets")
    shown: object = None

    async def refresh() -> None:
        nonlocal shown
        try:
            now = await asyncio.to_thread(_stamp, run) if run else await asyncio.to_thread(_briefs)
            if now != shown:
                shown, sheet = now, run and await asyncio.to_thread(_RunSheet, run, number, against)
                content.clear()
                with content:
                    sheet.draw(link) if sheet else _draw_list(now, link)
        except (ZenrigError, OSError) as error:
            content.clear()
            with content:
                ui.label(sentence(str(error))).classes("card cause bad")

    await refresh()
    ui.timer(WATCH_S, refresh, immediate=False)


def _listed(run: str) -> RunFolder:
    for path in run_paths():
        if path.name == run:
            return RunFolder(path)
    raise ConfigError("there is no such run")


def _stamp(run: str) -> Any:
    folder = _listed(run)
    return (folder.path / RECORD).stat().st_mtime_ns, folder.is_locked


def _briefs() -> list[dict[str, Any]]:
    return [{"name": path.name} | report.brief(RunFolder(path)) for path in run_paths()[:MAX_RUNS]]


def _tone(state: str, succeeded: bool) -> str:
    return "warn" if state == "done" and not succeeded else TONES[state]


def _draw_list(briefs: Sequence[dict[str, Any]], link: Link) -> None:
    with _card("Learning runs"):
        for one in briefs:
            with ui.link(target=link("/learning", run=one["name"])).classes("recording run"):
                ui.label(one_line(one["title"]))
                ui.label(one["kind"]).classes("muted")
                ui.label(_when(one["started"])).classes("muted")
                ui.label(report.final_of(one))
                ui.label(one["state"]).classes(_tone(one["state"], one["success"]))
        if not briefs:
            ui.label("There are none yet. “zenrig practice” and “zenrig tune” make them.").classes("muted")


class _RunSheet:
    """A run, with one of its versions: by default the best."""

    def __init__(self, name: str, number: int | None, against: int | None) -> None:
        self.name, self.folder = name, (folder := _listed(name))
        self.record, self.state, self.receipt = folder.record, folder.state, folder.receipt
        usual = self.record.best_version or next(reversed(self.record.versions), None)
        self.version = usual if number is None else self.record.version(number)
        if version := self.version:
            self.other = self.record.compared_with(version, against)
            self.difference = report.difference(self.other, version) if self.other else []
            self.failures = report.distinct(folder.failures_of(version))
            self.answers = folder.answers_of(version.round)

    def draw(self, link: Link) -> None:
        record = self.record
        with _card(f"zenrig {record.kind} · {_when(record.started)}"):
            with ui.element().classes("spread"):
                ui.label(record.title[:500]).classes("state cause")
                ui.label(self.state).classes(f"chip {_tone(self.state, record.succeeded)}")
            if record.final:
                measured = report.measured(record.final)
                ui.label(f"On fresh cases, version {record.final.version} passed {measured}.")
            if report.falls_short(record):
                ui.label(report.FALLS_SHORT).classes("bad")
            ui.label(record.reason and f"{sentence(record.reason)}.").classes("cause")
            ui.label(report.spent(record, self.receipt)).classes("muted")
            ui.label(report.way_on(self.folder)).classes("muted numbers")
            if self.receipt.roles:
                _table(report.receipt_rows(self.receipt))
        if self.version:
            self._draw_versions(link)
            self._draw_version(self.version, link)
            self._draw_failures(self.version, link)

    def _draw_versions(self, link: Link) -> None:
        head, *rows = report.version_rows(self.record)
        with _card("Versions"):
            with ui.element().classes("version muted"):
                for text in head:
                    ui.label(text)
            for one, row in zip(self.record.versions, rows, strict=True):
                target = link("/learning", run=self.name, version=str(one.number))
                with ui.link(target=target).classes(f"version {'current' if one is self.version else ''}"):
                    ui.label(row[0] + (" best" if one is self.record.best_version else ""))
                    for text in row[1:]:
                        ui.label(text).classes(TONES.get(text, "") if text == one.verdict else "")

    def _draw_version(self, version: Version, link: Link) -> None:
        revision = version.revision
        with _card(f"Version {version.number}"):
            for text in filter(None, (sentence(version.why), revision.diagnosis, *revision.reasons[:50])):
                ui.label(text[:MAX_CHARACTERS]).classes("prose")
            others = [one.number for one in self.record.versions if one is not version]
            if others:
                here = {"run": self.name, "version": str(version.number)}
                ui.select(
                    {number: f"version {number}" for number in others},
                    label="Changes from",
                    value=self.other.number if self.other and self.other is not version else None,
                    on_change=lambda event: ui.navigate.to(
                        link("/learning", **here, against=str(event.value))
                    ),
                ).props("dense outlined options-dense").classes("against")
            if self.difference:
                styles = {"+": "added", "-": "removed", "@": "muted"}
                _code([(line, styles.get(line[0], "")) for line in self.difference])
            failed = {result.line for result, _ in self.failures}
            for name, text in revision.texts.items():
                with _fold(name, opened=not self.other):
                    lines = enumerate(text.splitlines(), 1)
                    _code([(f"{n:4}  {line}", "removed" if n in failed else "") for n, line in lines])
                failed = set()  # they are lines of the first text
            for exchange in self.answers:
                _draw_exchange(exchange)

    def _draw_failures(self, version: Version, link: Link) -> None:
        with _card(f"Failed cases of version {version.number}"):
            for result, label in self.failures[:MAX_FAILURES]:
                with ui.element().classes("failure"):
                    self._draw_failure(version, result, label, link)
            if more := self.failures[MAX_FAILURES:]:
                command = f"zenrig runs {self.name} {version.number}"
                ui.label(f"There are {len(more)} more. “{command}” lists them all.").classes("muted")
            elif not self.failures:
                ui.label("None." if self.record.tallies_of(version) else "It has no results.").classes(
                    "muted"
                )

    def _draw_failure(self, version: Version, result: Result, label: str, link: Link) -> None:
        with ui.element().classes("spread"):
            ui.label(f"{label} · score {result.score:.2f}").classes("muted")
            if result.recording:
                ui.link("Recording", link("/recordings", open=self._name_of(result.recording)))
        ui.label(result.reason[:MAX_CHARACTERS]).classes("prose bad")
        if line := report.failed_line(version, result):
            _code([(line, "")])
        details = dict(result.details)
        captions = captions if isinstance(captions := details.pop("captions", None), list) else []
        with ui.element().classes("frames"):
            for number, picture in enumerate(result.pictures[:12]):
                caption = str(captions[number]) if number < len(captions) else ""
                address = f"{PICTURES}?{urlencode({'file': self._name_of(picture)})}"
                with ui.link(target=address, new_tab=True):
                    ui.element("img").props.update(src=address, alt=caption, loading="lazy")
                    ui.label(caption).classes("muted")
        if details := {key: value for key, value in details.items() if value not in ("", [], None)}:
            with _fold("Details"):
                _text("\n".join(f"{key}: {_in_words(value)}" for key, value in details.items()))

    def _name_of(self, file: str) -> str:
        return self.name + file.removeprefix(str(self.folder.path))


def _draw_exchange(exchange: Exchange) -> None:
    with _fold(f"What the {exchange.role} was asked, and its reply"):
        reply = exchange.reply
        for text in (exchange.system, "\n\n".join(exchange.parts), reply.text + reply.arguments):
            _text(text)


@contextmanager
def _card(title: str) -> Iterator[None]:
    with ui.element("section").classes("card"):
        ui.label(title).classes("card-title")
        yield


@contextmanager
def _fold(title: str, *, opened: bool = False) -> Iterator[None]:
    with ui.element("details").props("open" if opened else ""):
        with ui.element("summary"):
            ui.label(title)
        yield


def _table(rows: list[list[str]]) -> None:
    with ui.element().classes("receipt"):
        for row in rows:
            for text in row:
                ui.label(text).classes("muted" if row is rows[0] else "")


def _code(lines: Sequence[tuple[str, str]]) -> None:
    """Each line with its style. Neighbours of one style share an element."""
    with ui.element().classes("code"):
        for style, same in groupby(lines[:MAX_LINES], key=lambda line: line[1]):
            ui.label("\n".join(text[:2000] for text, _ in same)).classes(style)
        if more := lines[MAX_LINES:]:
            ui.label(f"… and {len(more)} more lines").classes("muted")


def _text(text: str) -> None:
    ui.label(text[:MAX_CHARACTERS] + ("…" if text[MAX_CHARACTERS:] else "")).classes("code")


def _in_words(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(one, str) for one in value):
        return "".join(f"\n  {one}" for one in value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return f"\n{text}" if "\n" in text else text


def _when(started: str) -> str:
    with suppress(ValueError):
        return f"{datetime.fromisoformat(started):%a %d %b %Y, %H:%M}"
    return ""
