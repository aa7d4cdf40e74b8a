"""The nodes and the topics between them."""

from collections import deque
from typing import Any

from nicegui import events

from ..panel import Panel, View
from ..widgets import Graph
from .messages import MessagePanel


class GraphPanel(Panel):
    title = "Nodes and topics"
    style = "graph-card"
    period_s = 1.0

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._graph = Graph().on("pick", self._pick)
        self._statuses: deque[dict[str, Any]] = deque(maxlen=4)

    def refresh(self) -> None:
        running = self.view.running
        self._statuses.append(running.status)
        nodes = [self._describe(node) for node in running.status["nodes"]]
        # In the order of their publishers, fewer lines cross.
        names = [name for side in ("outputs", "inputs") for node in nodes for name in node[side]]
        topics = []
        for name in dict.fromkeys([*names, *running.traffic]):
            facts = running.traffic[name].summary(running.now_s) if name in running.traffic else {}
            faults = [
                f"{facts[key]} {word}"
                for key, word in (("drops", "dropped"), ("schema_errors", "bad"))
                if facts.get(key)
            ]
            rate = f"{facts['rate_hz']:.1f} Hz" if facts.get("rate_hz") else "quiet"
            tone = "warn" if faults else "good" if facts.get("rate_hz") else ""
            topics.append({"name": name, "facts": " · ".join([*faults, rate]), "tone": tone})
        self._graph.run_method("show", nodes, topics)

    def _describe(self, node: dict[str, Any]) -> dict[str, Any]:
        first, last = self._statuses[0], self._statuses[-1]
        before = next(other for other in first["nodes"] if other["name"] == node["name"])
        span_s, used_s = last["updated_s"] - first["updated_s"], node.get("cpu_s", 0) - before.get("cpu_s", 0)
        cpu = f"CPU {100 * used_s / span_s:.1f}%" if span_s and before["pid"] == node["pid"] else "CPU …"
        doing = cpu if node["state"] == "ready" else node["state"]
        facts = f"{doing} · {node['restarts']} restarts · {node['drops']} drops"
        tone = "bad" if node["state"] != "ready" else "warn" if node["restarts"] else "good"
        return {"name": node["name"], "facts": facts, "tone": tone} | {
            side: node.get(side, []) for side in ("inputs", "outputs")
        }

    def _pick(self, event: events.GenericEventArguments) -> None:
        for panel in self.view.panels:
            if isinstance(panel, MessagePanel):
                panel.choose(event.args)
