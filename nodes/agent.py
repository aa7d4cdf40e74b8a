"""Turns words into skills."""

from collections.abc import Callable

from ..core.messages import topics
from ..core.messages.agent import Answer, Say, Trace
from ..core.runtime.ports import Output, serve
from ..core.skills.registry import Operator


class Agent(Operator):
    trace = Output(topics.TRACE)

    @serve(topics.DO)
    async def do(self, request: Say, progress: Callable[[str], None]) -> Answer:
        trace = Trace(task=0, text=request.text, state="refused", answer="I don't understand that.")
        self.trace.publish(trace)
        return Answer(outcome="refused", text=trace.answer, trace=trace)
