"""A robot in lock-step that is spoken to."""

from rig import changed_robot, note_outcome
from zenrig.core.messages import topics
from zenrig.core.runtime.blueprint import Blueprint
from zenrig.core.runtime.lockstep import LockStep
from zenrig.core.runtime.stack import assemble
from zenrig.core.skills.language import say
from zenrig.core.skills.registry import Operator, find_skill


def stack_of(robot="rover", agent=None, changes=None, **options):
    return assemble(changed_robot(robot, {"agent": agent or {}, **(changes or {})}), **options)


class AgentRig(LockStep):
    """A person gives the orders."""

    def __init__(self, stack, journals=None):
        person = Blueprint(Operator, Operator.Params(origin="person"))
        super().__init__(stack.setup, {**stack.blueprints, "person": person}, journals)
        self.traces = self.collect(topics.TRACE)
        self.run(0.0)

    def collect(self, topic):
        messages = []
        self.watch(topic, messages.append)
        return messages

    def begin(self, sequence):
        """The list that comes back later holds the result or the GoalFailed."""
        outcome, host = [], self.hosts["person"]
        host.act(self.now_s, lambda: note_outcome(outcome, sequence(host.node)))
        return outcome

    def wait_for(self, outcome, timeout_s=120.0):
        assert self.run(timeout_s, until=lambda: outcome), f"no result in {timeout_s} s"
        return outcome[0]

    def tell(self, text):
        return self.begin(lambda person: say(person, text))

    def say(self, text, timeout_s=120.0):
        return self.wait_for(self.tell(text), timeout_s)

    def skill(self, name, /, *args, **kwargs):
        return self.wait_for(self.begin(find_skill(name).bind(*args, **kwargs)))
