"""Valid but wild messages, fed in lock-step to every node of a robot while it works."""

import random
import traceback
from contextlib import suppress
from functools import cache, partial

from wild_messages import wild
from zenrig.core.errors import GoalFailed
from zenrig.core.messages.topic import TABLE, Parcel
from zenrig.core.runtime.blueprint import Blueprint
from zenrig.core.runtime.lockstep import LockStep, NodeCrashed
from zenrig.core.skills.registry import Operator
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import OPERATOR, draw_layout

SCENARIOS = {"rover": "kitchen", "so101": "so101-lift", "fetcher": "fetcher-fetch", "weeder": "weeder-bed"}


@cache
def _scenario(robot):
    return load_scenario(SCENARIOS[robot])


def feed_wild(robot, seed, count):
    """How many messages were fed, and the crashes: each the place in the code, the error and the topic."""
    scenario, rng = _scenario(robot), random.Random(seed)
    setup, steps = draw_layout(scenario, seed)
    operator = Blueprint(Operator, Operator.Params(origin="person", kind=setup.robot.kind))
    runner = LockStep(setup, {**scenario.stack.blueprints, OPERATOR: operator})
    seen, crashes, fed = {}, [], 0
    for topic in TABLE.values():
        runner.watch(topic, partial(seen.__setitem__, topic.name))

    async def work():
        with suppress(GoalFailed):
            await steps[0].bind()(runner.hosts[OPERATOR].node)

    runner.run(0.0)
    runner.hosts[OPERATOR].act(0.0, work)
    runner.run(rng.uniform(1, 5))
    # A few topics a run, since one stop or lost pose would keep all the rest from the code that works.
    heard = sorted({name for node, host in runner.hosts.items() if node != OPERATOR for name in host.inputs})
    chosen = [TABLE[name] for name in rng.sample(heard, rng.choice((1, 3, 10, len(heard))))]
    try:
        for _ in range(count):
            topic = rng.choice(chosen)
            like = None if topic.priority == "bulk" and rng.random() < 0.5 else seen.get(topic.name)
            if packet := wild(
                topic, rng, None if "request" in topic.schema.model_fields else like, runner.now_s
            ):
                message = topic.decode(packet)
                if "request" in topic.schema.model_fields and rng.random() < 0.9:
                    message = message.model_copy(update={"id": f"wild/{fed}"})
                fed += 1
                runner.deliver(Parcel(topic, message))
                runner.run(rng.choice((0.0, 0.0, 0.02, 0.02, 0.1)))
        runner.run(1.2)
    except NodeCrashed as crash:
        frames = traceback.extract_tb((crash.__cause__ or crash).__traceback__)[-3:]
        places = " > ".join(f"{frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in frames)
        crashes.append(f"{places}: {crash!s:.200}, after {topic.name}")
    finally:
        runner.close()
    return fed, crashes
