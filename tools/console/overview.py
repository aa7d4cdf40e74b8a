"""The page with a card for each robot."""

from nicegui import ui

from ...core.messages import topics
from ...core.runtime.home import network_troubles
from ..condition import other_troubles
from .fleet import EVERY_ROBOT, Fleet
from .panel import Console, ago, sentence
from .panels.safety import add_estop, unconfirmed_estop
from .source import ACTIVITIES, Running


class Overview:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._cards = fleet, dict[Console, _Card]()
        self._chip = ui.label().classes("chip")
        self._chip.props["role"] = "status"
        add_estop(fleet, EVERY_ROBOT, "E-STOP ALL")

    def fill(self) -> None:
        with ui.element("main").classes("listing"):
            self._grid = ui.element().classes("robots")
            self._none = ui.label("No robot is running. Each one that starts appears here.").classes("muted")
        self.refresh()

    def refresh(self) -> None:
        """A new card comes last, so that no e-stop moves under a finger."""
        consoles = self._fleet.consoles.values()
        for console in self._cards.keys() - consoles:
            self._cards.pop(console).element.delete()
        with self._grid:
            self._cards |= {each: _Card(self._fleet, each) for each in consoles if each not in self._cards}
        tones = [card.refresh() for card in self._cards.values()]
        troubled, self._none.visible = tones.count("bad"), not tones
        self._chip.text = f"{troubled} of {len(tones)} need you" if troubled else f"{len(tones)} running"
        self._chip.classes(replace=f"chip {'bad' if troubled else 'good'}")


class _Card:
    def __init__(self, fleet: Fleet, console: Console) -> None:
        self._console, name = console, console.name
        with ui.element("section").classes("card robot") as self.element:
            with ui.element().classes("spread"):
                ui.label(name).classes("state name")
                add_estop(fleet, name, f"E-STOP {name}", in_header=False)
            self._subject, self._word, self._cause, self._estop, self._troubles, self._doing, self._last = (
                ui.label().classes(style)
                for style in ("muted", "state", "cause", "cause bad", "cause warn", "muted", "earlier")
            )
            self._open = ui.link("Open", f"/?robot={name}").classes("open")
            self._forget = ui.button("Forget", on_click=lambda: fleet.forget(name)).props("flat no-caps")

    def refresh(self) -> str:
        """The robot's tone."""
        console, running = self._console, self._console.running
        self._estop.text = unconfirmed_estop(console)
        self._open.visible, self._forget.visible = console.alive, not console.alive
        if running and running.alive:
            running.update()
            word, tone, _, cause = running.condition()
            self._describe(running)
        else:
            word, tone, cause = "Not connected", "bad", console.absence
            self._troubles.text = self._doing.text = self._last.text = ""
        self._word.text, self._cause.text = word, f"{sentence(cause)}."
        self._word.classes(replace=f"state word {tone}")
        tone = "bad" if console.estop_trouble else tone
        self.element.classes(replace=f"card robot tone-{tone}")
        return tone

    def _describe(self, running: Running) -> None:
        setup, safety, pose = running.setup, running.latest(topics.SAFETY), running.latest(topics.POSE, 1.0)
        self._subject.text = f"{setup.robot.name} · {setup.world.name} · {running.nature}"
        nodes = (node for node in running.status["nodes"] if node["state"] != "ready")
        troubles = [
            *network_troubles(running.status),
            *other_troubles(safety),
            *(f"the {node['name']} node is {node['state']}" for node in nodes),
        ]
        troubles += [f"the robot is {pose.state}"] if pose and pose.state != "tracking" else []
        self._troubles.text = " ".join(f"{sentence(text)}." for text in troubles)
        doing = [
            f"{goal.name.partition('/')[2].replace('_', ' ')}: {status.text or 'starting'}"
            for goal in ACTIVITIES
            if (status := running.under_way(goal))
        ]
        place = ["at {:.1f}, {:.1f}".format(*pose.pose[:2])] if pose and pose.state == "tracking" else []
        self._doing.text = sentence(" · ".join(place + doing))
        shown = running.condition().record
        last = next((stop for stop in reversed(safety.recent_stops if safety else ()) if stop != shown), None)
        self._last.text = f"Stopped {ago(running.now_s - last.at_s)}: {last.cause}" if last else ""
