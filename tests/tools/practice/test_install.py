import json
from dataclasses import replace
from pathlib import Path

import pytest
from agent_rig import AgentRig
from learned_skills import installed, stacking, visiting
from situations import ARM
from zenrig.core.agent.grammar import understand
from zenrig.core.errors import ConfigError, ZenrigError
from zenrig.core.learned.store import file_of, installed_names, read_all, with_learned
from zenrig.core.robot import Robot, read_robot
from zenrig.core.runtime.stack import assemble
from zenrig.core.skills.offer import offered
from zenrig.tools.cli import run
from zenrig.tools.practice.install import check_name, install
from zenrig.tools.practice.task import task_from_scenario


def offer_of(robot):
    return offered(with_learned(read_robot(robot), read_all()[0]).validate(Robot))


def test_an_installed_skill_is_a_tool_that_states_its_measured_rate():
    stacking()
    skill = offer_of("so101-kit")["stack_cubes"]
    assert skill.moves and skill.for_models and not skill.built_in and skill.tool()["strict"]
    assert "49 of 50 unseen layouts on a simulated so101 (95%: 90% to 100%)" in skill.tool()["description"]


def test_a_skill_from_a_scenario_with_no_sentence_says_what_it_brings_about():
    install("lift", task_from_scenario("so101-lift"), 'pick("red cube")', 49, 50, Path())
    assert "red cube is held at least 30 mm" in offer_of("so101")["lift"].tool()["description"]


def test_a_robot_offers_only_what_suits_its_kind_and_its_skills():
    stacking(), visiting()
    installed("plug_in", "dock", "dock(1)", robot="rover", success={"near": [1, 4]})
    learned = set(installed_names())
    assert learned & offer_of("rover").keys() == {"visit", "plug_in"}
    assert learned & offer_of("jackal").keys() == {"visit"}
    assert not learned & offer_of("fetcher").keys()


@pytest.mark.parametrize(
    "name", ["", "../up", "Stack", "a\n", "a" * 41, "for", "pick", "why", "run", "finish"]
)
def test_a_name_that_would_not_work_everywhere_is_refused(name):
    with pytest.raises(ConfigError):
        check_name(name)


def test_a_skill_named_as_a_verb_leaves_that_verbs_other_orders_alone():
    situation = replace(ARM, own={"lift": ()})
    assert understand("lift the red cube", situation) == understand("lift the red cube", ARM)
    assert "skill='lift'" in repr(understand("run lift", situation))


@pytest.mark.parametrize("has_others", [False, True])
def test_a_skill_that_the_rehearsers_host_lacks_names_that_host(has_others):
    hosts = {"hosts": {"pi": {"address": "127.0.0.1"}, "laptop": {}}}
    rover = replace(rover := read_robot("rover"), data=rover.data | hosts)
    other = installed("creep", "creep on", "drive_by(0.5)", robot="rover", success={"near": [3.1, 2.2]})
    on_laptop = assemble(with_learned(rover, [visiting()]))
    on_pi = assemble(with_learned(rover, [other] * has_others))
    rig = AgentRig(replace(on_laptop, blueprints=on_pi.blueprints))
    refusal = rig.wait_for(rig.begin(offered(on_laptop.setup.robot)["visit"].bind()))
    assert "the host pi must be up and have the skill: copy skills/visit.json" in str(refusal)


def test_a_program_that_never_succeeded_replaces_nothing():
    before = stacking()
    with pytest.raises(ZenrigError, match="none of 50"):
        stacking(source="wait(1)", passed=0)
    assert read_all() == ([before], [])


def test_skills_are_listed_shown_and_removed(capsys):
    stacking()
    assert run(["learned", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["skills"][0]["success_rate"] == 0.98
    assert run(["learned", "stack_cubes"]) == 0
    assert 'pick("red cube")' in capsys.readouterr().out
    assert run(["learned", "stack_cube", "--remove"]) == 2
    assert "did you mean 'stack_cubes'" in capsys.readouterr().err
    assert run(["learned", "stack_cubes", "--remove"]) == 0
    assert not installed_names()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:200], "Invalid JSON"),
        (lambda text: text.replace('"version": 1', '"new": 1, "version": 2'), "a version other than 1"),
        (lambda text: text.replace('"stack_cubes"', '"other"'), "holds the skill other"),
        (lambda text: text + " " * 2**20, "limit"),
    ],
)
def test_a_damaged_skill_is_named_and_left_out_and_can_be_removed(damage, cause):
    stacking()
    good = stacking("good")
    (path := file_of("stack_cubes")).write_text(damage(path.read_text()))
    skills, (fault,) = read_all()
    assert skills == [good] and str(path) in fault and cause in fault
    assert run(["learned", "stack_cubes", "--remove"]) == 0
