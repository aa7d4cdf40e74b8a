"""Hosted agents in lock-step, beside a simulated robot or alone, on a simulated calendar."""

from datetime import datetime

import yaml
from agent_rig import AgentRig, stack_of
from scripted_model import ScriptedModel
from zenrig.core.messages import topics
from zenrig.core.runtime.blueprint import Blueprint
from zenrig.core.runtime.home import agent_store
from zenrig.core.runtime.lockstep import LockStep
from zenrig.hal.memory.memory import Memory
from zenrig.hal.store import Store
from zenrig.nodes.hosted.node import HostedAgent
from zenrig.nodes.hosted.residence import Residence, read_character
from zenrig.tools.agents.contact import Contact


def agent_folder(parent, name="butler", settings=None, files=None):
    """`files` has texts or bytes by their paths within the folder."""
    for path, content in {"agent.yaml": yaml.safe_dump(settings or {"version": 1}), **(files or {})}.items():
        (file := parent / name / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
    return parent / name


class HostedRig(AgentRig):
    """With a `stack`, a person at the robot can still use `tell` and `skill`.

    An agent's state lies in `.state/NAME` beside its folder, so that a second rig finds it.
    """

    def __init__(self, *folders, stack=None, began="2027-01-04T21:59:00+00:00"):
        if stack:
            super().__init__(stack)
        else:
            LockStep.__init__(self, None, {})
        self.epoch_s, self.outbound = datetime.fromisoformat(began).timestamp(), []
        self._folders = {folder.name: folder for folder in folders}
        self._contacts = {name: Contact(name) for name in self._folders}
        for name, contact in self._contacts.items():
            contact.listen(self.outbound.append)
            self._start(name)
        self.run(0.0)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def contact(self, name=None):
        return self._contacts[name or next(iter(self._contacts))]

    def agent(self, name=None):
        return self.hosts[f"hosted-{self.contact(name).name}"].node

    def say(self, text, name=None, timeout_s=300.0, **options):
        return self.wait(self.contact(name).say(text, **options).end, timeout_s)

    def wait(self, future, timeout_s=300.0):
        assert self.run(timeout_s, until=future.done), f"no result in {timeout_s} s"
        return future.result()

    def restart(self, name=None, down_s=0.0):
        """As after a SIGKILL: no sequence gets to tidy up."""
        contact, agent = self.contact(name), self.agent(name)
        contact.detach("killed")
        self.kill(f"hosted-{contact.name}")
        agent.close()
        agent.store.close()
        self.run(down_s)
        self._start(contact.name)
        self.run(0.0)

    def close(self):
        super().close()
        for name in self._contacts:
            self.agent(name).store.close()

    def _start(self, name):
        folder, contact, node = self._folders[name], self._contacts[name], f"hosted-{name}"
        store = Store(folder.parent / ".state" / name / agent_store(name).name, durable=False)
        residence = Residence(
            read_character(folder),
            store,
            Memory(store),
            lambda: self.epoch_s + self.now_s,
            self._post,
            contact.tell,
        )
        self.blueprints[node] = Blueprint(HostedAgent, residence)
        self.launch(node)
        host = self.hosts[node]

        def step(action):
            if self.hosts.get(node) is host:
                host.act(self.now_s, action)

        contact.attach(host.node, lambda action: self.at(self.now_s, lambda: step(action)))

    def _post(self, name, action):
        return name in self._contacts and self._contacts[name].post(action)


def beside_a_robot(stack, parent, *replies, robot="rover", others=(), **settings):
    """The rig of a butler and its model, which `stack` closes. `others` has names with their settings."""
    model = stack.enter_context(ScriptedModel(*replies))
    section = model.section() if replies else {}
    folders = [agent_folder(parent, "butler", section | settings | {"robot": robot})]
    folders += [agent_folder(parent, name, section | own) for name, own in others]
    rig = stack.enter_context(HostedRig(*folders, stack=stack_of(robot)))
    rig.statuses = rig.collect(topics.SAFETY)
    return rig, model


def has_moved(rig):
    return any(status.linear_mps or status.angular_rps for status in rig.statuses)
