"""An agent's memory over a long life, and beside simulated robots."""

import json
import math

from agent_rig import stack_of
from hosted_rig import HostedRig, agent_folder
from scripted_model import ScriptedModel, call
from zenrig.core.agent.replies import Completion
from zenrig.core.furniture import resting_pose
from zenrig.hal.memory.memory import Choice
from zenrig.nodes.hosted import turn


def test_a_fact_is_recalled_after_a_restart_and_1000_later_turns(tmp_path, monkeypatch):
    """Each later turn is about a gate or a code too, and 50 newer facts push it out of the standing list."""

    def chatter(_spec, prompt, *_, **__):
        """In place of the HTTP exchange alone, which would take most of the time."""
        request, _, steps = prompt.parts[-1].partition("Your steps so far")
        number = int(request.split()[-1])
        name, arguments = "finish", {"summary": f"Noted, number {number}."}
        if number % 20 == 0 and not steps:
            name, arguments = "remember", {"key": f"code of locker {number}", "value": str(number)}
        return Completion(name=name, arguments=json.dumps(arguments), calls=1)

    script = [call("remember", key="north gate code", value="4711"), call("finish", summary="Okay.")]
    with ScriptedModel(*script) as model:
        folder = agent_folder(tmp_path, settings=model.section())
        with HostedRig(folder) as rig:
            assert rig.say("My sister Ilse waters the orchids. And note the number on my card.").ok
            rig.restart()
            with monkeypatch.context() as patch:
                patch.setattr(turn, "complete", chatter)
                for number in range(1000):
                    topic = ("The north gate is shut", "The code changed on door", "A van is at bay")[
                        number % 3
                    ]
                    assert rig.say(f"{topic} {number}").ok
        with HostedRig(folder, began="2027-03-01T08:00:00+00:00") as rig:
            assert rig.agent().memory.count(Choice()) == 2 * 1001 + 51
            for question in (
                "How is the weather?",
                "What is the north gate's code?",
                "Who waters my orchid?",
            ):
                rig.say(question)
    unrelated, of_gate, of_orchid = map(model.prompt, (-3, -2, -1))
    assert "4711" in of_gate and "Ilse" in of_orchid and "4711" not in unrelated and "Ilse" not in unrelated
    assert len(of_gate) < len(model.prompt(0)) + 4000


def test_it_says_where_it_saw_a_cube_days_later_with_no_model_and_no_robot(tmp_path):
    folder, stack = agent_folder(tmp_path, settings={"robot": "fetcher"}), stack_of("fetcher")
    with HostedRig(folder, stack=stack) as rig:
        assert rig.say("bring the red cube to the desk").ok
        rig.run(3)
    with HostedRig(folder, began="2027-01-07T23:00:00+00:00") as rig:
        moved, left = (rig.say(f"Where did you last see the {one} cube?").text for one in ("red", "green"))
        (seen,) = rig.agent().memory.last_seen("green cube")
        assert rig.say("where did you last see my keys").text == "I have no sighting of 'keys'."
    assert moved.startswith("3 days ago") and "red cube on the desk in the study" in moved
    assert "green cube on the kitchen table in the kitchen" in left
    world = stack.setup.world
    item = next(item for item in world.scene.items if item.name == "green cube")
    assert math.dist(seen.point_m, resting_pose(item, world.site.landmarks.tables, 0)[:2, 3]) < 0.05


def test_a_model_learns_of_a_tag_that_the_robot_passed_on_a_persons_errand(tmp_path):
    with ScriptedModel(call("last_seen", thing="tag 1"), call("finish", summary="By the dock.")) as model:
        folder = agent_folder(tmp_path, settings=model.section(robot="rover"))
        with HostedRig(folder, stack=stack_of("rover")) as rig:
            rig.skill("dock", tag=1)
            assert rig.say("Is the charger's marker still there?").ok
            assert len(rig.agent().memory.last_seen("tag 1")) == 1
    assert "I saw the tag 1 near the dock in the living room" in model.prompt()
