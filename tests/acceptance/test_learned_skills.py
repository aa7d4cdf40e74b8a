"""Learned skills on whole robots, with each rehearsal in its own process."""

import asyncio
import json
import math
import os
import re
from dataclasses import replace

import psutil
from agent_rig import AgentRig
from learned_skills import STACK, installed, stacking, visiting
from live_stack import ZENRIG, LiveStack, background, eventually, is_gone, zenrig, zenrig_json
from mcp import Client, StdioServerParameters
from scripted_model import ScriptedModel, call
from zenrig import connect, topics
from zenrig.core.errors import GoalFailed
from zenrig.core.geometry import Pose2
from zenrig.core.learned.store import read_all, with_learned
from zenrig.core.messages.simulation import SimUpset
from zenrig.core.robot import read_robot
from zenrig.core.runtime.stack import assemble
from zenrig.core.skills.offer import offered
from zenrig.tools.scenarios.trial import run_scenario


def arm_rig(**sections):
    robot = read_robot("so101")
    robot = with_learned(replace(robot, data=robot.data | sections), read_all()[0])
    return AgentRig(assemble(robot, seed=3))


def order(rig, name="stack_cubes", **arguments):
    return rig.begin(offered(rig.setup.robot)[name].bind(**arguments))


def scenario(tmp_path, text):
    (path := tmp_path / "scenario.yaml").write_text(text)
    return run_scenario(path)


def test_a_real_arms_file_rehearses_and_then_truly_stacks(tmp_path):
    stacking()
    success = "success: {items: {red cube: {on: blue cube}}, undisturbed_m: 0.005}"
    outcome = scenario(tmp_path, f"robot: so101-kit\nsteps: [stack_cubes]\n{success}")
    assert outcome.success, outcome.reason


def test_a_program_sees_in_rehearsal_what_the_robot_sees():
    stacking(source='raise ValueError(str(list(locate("red cube").block.centre_m)))')
    rig = arm_rig()
    (cube,) = (thing for thing in rig.skill("observe").things if thing.colour == "red")
    rehearsed_m = json.loads(re.search(r"\[.*?\]", str(rig.wait_for(order(rig))))[0])
    assert math.dist(rehearsed_m, cube.block.centre_m) < 0.0015


def test_a_program_that_fails_in_rehearsal_never_moves_the_arm():
    stacking(source=STACK.replace("blue", "green"))
    rig = arm_rig()
    commands = rig.collect(topics.CMD_JOINTS)
    refusal = rig.wait_for(order(rig))
    assert isinstance(refusal, GoalFailed) and "red cube is not on blue cube" in str(refusal)
    assert not commands


def test_a_standing_rule_binds_the_calls_within_a_skill_that_is_asked_for_in_words():
    stacking(source=f'try:\n    pick("blue cube")\nexcept Exception:\n    pass\n{STACK}')
    rig = arm_rig()
    commands = rig.collect(topics.CMD_JOINTS)
    rig.say("never touch the blue cube")
    assert "stack_cubes:2: That would break the rule" in rig.say("stack cubes").text
    assert not commands


def test_a_scene_that_changes_or_lacks_an_item_is_refused():
    stacking()
    rig = arm_rig()
    commands = rig.collect(topics.CMD_JOINTS)
    outcome = order(rig)
    rig.run(1.0)
    rig.publish(topics.SIM_UPSET, SimUpset(item="green cube", pose=Pose2(0.2, 0.15)))
    assert "the green cube was moved or taken during the rehearsal" in str(rig.wait_for(outcome))
    rig.publish(topics.SIM_UPSET, SimUpset(item="blue cube"))
    rig.run(10.0)
    assert "it needs 'blue cube'" in str(rig.wait_for(order(rig)))
    assert not commands


def test_an_estop_that_is_reset_during_the_rehearsal_still_ends_the_skill():
    stacking()
    rig = arm_rig()
    commands, outcome = rig.collect(topics.CMD_JOINTS), order(rig)
    rig.run(0.5)
    rig.skill("estop"), rig.run(0.2), rig.skill("reset")
    assert "was not run" in str(rig.wait_for(outcome))
    assert not commands


def test_a_base_drives_only_if_what_its_lidar_sees_leaves_a_way(tmp_path):
    visiting()
    text = "robot: rover\nsteps: [visit]\nsuccess: {in_room: kitchen}\n"
    assert scenario(tmp_path, text).success
    in_the_door = "start: [10.1, 2.0, 1.57]\nobstacles: [{route: [[10.12, 3.2]], radius_m: 0.35}]"
    outcome = scenario(tmp_path, text + in_the_door)
    assert "failed in rehearsal: visit:1:" in outcome.reason and outcome.path_m == 0


def test_a_live_robot_offers_it_everywhere_and_a_stop_ends_the_rehearsal():
    stacking()

    async def description():
        command = StdioServerParameters(command=ZENRIG[0], args=[*ZENRIG[1:], "mcp"], env=dict(os.environ))
        async with Client(command) as client:
            return {tool.name: tool.description for tool in (await client.list_tools()).tools}["stack_cubes"]

    with LiveStack("so101", "--no-console", "--seed", 3, name="so101") as stack, connect() as robot:
        assert "49 of 50" in asyncio.run(description())
        assert "stack_cubes" in {skill["name"] for skill in zenrig_json("skill")["skills"]}
        with background("do", "stack cubes") as asking:
            rehearsal = eventually(psutil.Process(stack.node("rehearser")["pid"]).children)[0]
            robot.stop()
            assert asking.wait(60) == 1
        eventually(lambda: is_gone(rehearsal))
        done = robot.stack_cubes(rehearse_only=True)
        assert done.rehearsed_s > 1 and not done.ran
        stacking("later")
        assert "started before that was installed" in zenrig("skill", "later").stderr


def test_a_model_is_told_the_rate_and_why_a_rehearsal_failed():
    stacking(source='print("nothing to do")')
    with ScriptedModel(call("stack_cubes", rehearse_only=False), call("finish", summary="No.")) as model:
        rig = arm_rig(agent=model.section())
        commands = rig.collect(topics.CMD_JOINTS)
        rig.say("surprise me")
    assert "49 of 50" in str(model.requests[0]["tools"])
    assert "failed in rehearsal: red cube is not on blue cube" in str(model.requests[1]["messages"])
    assert not commands


def test_a_base_rehearses_on_the_map_that_it_is_making(tmp_path):
    installed("creep", "creep on", "drive_by(0.5)", robot="rover", success={"near": [3.1, 2.2]})
    text = "robot: rover\nknown_map: false\nsteps: [{wait: 2}, creep]\nsuccess: {near: [3.1, 2.2]}"
    outcome = scenario(tmp_path, text)
    assert outcome.success, outcome.reason


def test_a_live_base_runs_a_learned_skill_on_a_map_that_it_saved(tmp_path):
    installed("creep", "creep on", "drive_by(0.5)", robot="rover", success={"near": [3.1, 2.2]})
    visiting()
    with LiveStack("rover", "--mapping", "--no-console"):
        zenrig_json("skill", "turn_by", "1.5")
        zenrig_json("save-map", str(tmp_path / "flat"))
    with LiveStack("rover", "--map", tmp_path / "flat", "--no-console"):
        assert zenrig_json("skill", "creep")["result"]["ran"]
        assert "the map has no room named 'kitchen'" in zenrig("skill", "visit").stderr
