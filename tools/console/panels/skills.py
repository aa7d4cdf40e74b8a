"""A form for each skill that the robot offers, made from the skill's schema."""

import asyncio
from collections.abc import Callable
from typing import Any

from nicegui import ui

from ....core.errors import GoalInterrupted, ZenrigError
from ....core.skills.client import Order, offered_by
from ....core.skills.results import result_text
from ....core.skills.schema import NULL, Schema, choices, from_text
from ..panel import NEVER_TOO_LATE, Panel, View, sentence

# Their own controls ask for a confirmation, and take no path from the network.
ELSEWHERE = ("reset", "save_map")
BY_HAND = ("drive", "jog")  # they outrank goals, so they end with the page, as the stick does


class SkillPanel(Panel):
    title = "Skill"
    style = "skill-card"

    def __init__(self, view: View) -> None:
        super().__init__(view)
        offer = offered_by(view.running.status)
        self._skills = {name: offer[name] for name in sorted(offer) if name not in ELSEWHERE}
        self._readers: dict[str, Callable[[], Any]] = {}
        self._order: Order | None = None
        self._news = ""
        with ui.element().classes("spread"):
            self._choice = ui.select([*self._skills], label="Skill", on_change=self._show_fields)
            self._choice.props("dense outlined options-dense")
            self._start = ui.button("Run", on_click=self._run).props("unelevated no-caps")
            self._cancel = ui.button("Cancel", on_click=lambda: self._order and self._order.cancel())
            self._cancel.props("flat no-caps")
        self._fields = ui.element().classes("form")
        self._outcome = ui.label()
        self._result = ui.label().classes("skill-result")
        self._tell("Choose one of the robot's skills.", "muted")
        self.refresh()

    def refresh(self) -> None:
        self._start.enabled = bool(self._choice.value) and not self._order
        self._choice.enabled, self._cancel.enabled = not self._order, bool(self._order)
        if self._order:
            self._tell(sentence(self._news))

    def _tell(self, text: str, tone: str = "") -> None:
        self._outcome.text = text
        self._outcome.classes(replace=f"cause skill-state {tone}")

    def _show_fields(self) -> None:
        skill = self._skills[self._choice.value]
        tool, fields = skill.tool(), skill.arguments.model_fields
        with self._fields.clear():
            ui.label(sentence(tool["description"])).classes("muted")
            self._readers = {
                name: _add_field(name, schema, None if fields[name].is_required() else fields[name].default)
                for name, schema in tool["parameters"]["properties"].items()
            }
        self._result.text = ""
        self._tell("")
        self.refresh()

    async def _run(self) -> None:
        if self._order or not self._choice.value:
            return
        self._result.text, self._news = "", "under way"
        try:
            result = await self._perform(self._choice.value)
            self._result.text = "" if result is None else result_text(result, spaced=True)
            self._tell("Done.", "good")
        except ZenrigError as error:
            self._tell(sentence(str(error)), "warn" if isinstance(error, GoalInterrupted) else "bad")
        except Exception as error:  # a user's skill may raise anything
            self._tell(f"It raised {error!r:.1000}", "bad")
        self._order = None
        self.refresh()

    async def _perform(self, name: str) -> Any:
        if name not in NEVER_TOO_LATE:
            self.view.check_current()
        given = {key: value for key, read in self._readers.items() if (value := read()) is not None}
        order = self._order = self.view.pilot.begin(
            self._skills[name].bind(**given), lambda text: setattr(self, "_news", text)
        )
        outcome = asyncio.wrap_future(order.outcome)
        while not (await asyncio.wait([outcome], timeout=0.1))[0]:
            if name in BY_HAND and not self.view.is_current():
                order.cancel()
        return outcome.result()


def _add_field(name: str, schema: Schema, default: Any) -> Callable[[], Any]:
    """Gives what reads the field. An empty one reads as None, which leaves the default."""
    options = [choice for choice in choices(schema) if choice != NULL]
    only = options[0] if len(options) == 1 else {}
    with ui.element():
        if only.get("type") == "boolean" and isinstance(default, bool):
            field = ui.checkbox(name, value=default).props("dense")
            field.props["aria-label"] = name
        elif listed := only.get("enum", [True, False] if only.get("type") == "boolean" else None):
            field = ui.select(listed, label=name, clearable=True).props("dense outlined stack-label")
        else:
            field = ui.input(name).props("dense outlined stack-label")
        ui.label(schema.get("description", "").replace("Null means", "Default:")).classes("muted")
    if isinstance(field, ui.input):
        return lambda: from_text(field.value, schema) if field.value else None
    return lambda: field.value
