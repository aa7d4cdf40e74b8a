"""Telling the robot what to do in words. Labels show text as it is, so nobody's words become markup."""

from nicegui import events, ui

from ....core.agent.interruption import interruption
from ....core.errors import ZenrigError
from ....core.messages import topics
from ..conversation import Line
from ..panel import TONES, Panel, View, sentence

EXAMPLES = {
    "base": "go to the kitchen",
    "arm": "pick up the red cube",
    "both": "bring the red cube to the desk",
    "weeder": "weed the row",
}
# The field is read and emptied in the browser, so that nothing typed meanwhile is lost or sent twice.
SEND = """(event) => {
  event.preventDefault();
  const field = event.target.elements.words;
  emit(field.value);
  field.value = "";
}"""


class ChatPanel(Panel):
    style = "chat-card"

    def __init__(self, view: View) -> None:
        super().__init__(view)
        with ui.element().classes("spread"):
            ui.label("Chat").classes("card-title")
            with ui.element().classes("halts"):
                _button("Pause", "pause").on_click(lambda: view.order("pause"))
                self._resume = _button("Resume", "play_arrow").on_click(lambda: view.order("resume"))
                _button("Stop", "stop").on_click(lambda: view.order("stop")).classes("bad")
        with ui.element().classes("lines"):
            self._log = ui.element().props("role=log")
        # In a `form` the space bar types a space, and is not the e-stop.
        with ui.element("form").classes("form say").on("submit", self._send, js_handler=SEND):
            field = ui.element("input").props("type=text name=words autocomplete=off maxlength=4000")
            field.props["aria-label"] = "Tell the robot"
            field.props["placeholder"] = f"Such as “{EXAMPLES[self.source.setup.robot.kind]}”"
            _button("", "send").props("type=submit aria-label=Send")
        self._rules = ui.label().classes("muted rules")
        self._replies: dict[Line, tuple[ui.element, ui.label]] = {}

    def refresh(self) -> None:
        safety, route = self.source.latest(topics.SAFETY), self.source.under_way(topics.ROUTE)
        paused = bool(safety and safety.halt and safety.halt.action == "pause")
        self._resume.enabled = paused or bool(route and "paused" in route.text)
        lines = self.view.console.conversation.lines
        for line in self._replies.keys() - lines:
            self._replies.pop(line)[0].delete()
        for line in lines:
            if line not in self._replies:
                with self._log, ui.element().classes("line") as entry:
                    ui.label(line.text).classes("said")
                    self._replies[line] = entry, ui.label()
            reply = self._replies[line][1]
            reply.text = sentence(line.reply)
            reply.classes(replace=f"reply {TONES.get(line.outcome, '')}")
        rules = standing.rules if (standing := self.source.latest(topics.RULES)) else ()
        self._rules.text = "\n".join(("Standing rules", *(f"• {rule}" for rule in rules))) if rules else ""

    def _send(self, event: events.GenericEventArguments) -> None:
        if not (text := str(event.args).strip()[:4000]):
            return
        try:
            if not interruption(text):
                self.view.check_current()
            self.view.console.conversation.say(self.view.pilot, text, event.client.tab_id or "")
        except ZenrigError as error:
            ui.notify(sentence(str(error)), type="negative", position="top")


def _button(label: str, icon: str) -> ui.button:
    return ui.button(label, icon=icon, color=None).props("flat dense no-caps")
