import re

import pytest
from agent_rig import AgentRig
from scripted_model import ScriptedModel, call
from zenrig.core.agent.folder import read_folder
from zenrig.core.errors import ConfigError
from zenrig.core.robot import read_robot
from zenrig.core.runtime.stack import assemble

TOOL = 'def charge(cell: int) -> float:\n    """Read a cell."""\n    return 3.5 + cell\n'


def folder_of(path, **files):
    for name, text in files.items():
        file = path / {"prompt": "prompt.md", "rules": "rules.md", "agent": "agent.yaml"}.get(
            name, "tools/t.py"
        )
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
    return path


def robot_with(tmp_path, section="", **files):
    folder_of(tmp_path / "mind", **files)
    (tmp_path / "robot.yaml").write_text(f"extends: rover\nagent: {{folder: mind{section}}}\n")
    return assemble(read_robot(tmp_path / "robot.yaml"))


def test_a_rule_is_an_item_or_a_paragraph_however_the_file_was_saved(tmp_path):
    text = "\ufeff# Rules\r\n\r\n- Be brief,\r\n  and kind.\r\n2) Ask.\r\n\r\nNever guess.\r\n"
    rules = read_folder(folder_of(tmp_path, rules=text)).spec().briefing.rules
    assert rules == ("Be brief, and kind.", "Ask.", "Never guess.")


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("- Never name:\n  - prices\n  - staff\n- Ask.", ("Never name: - prices - staff", "Ask.")),
        ("Never:\n- guess\n- lie\n# More\n- Ask.", ("Never: guess", "Never: lie", "Ask.")),
        ("Rules\n=====\n\n• Ask.\r•\tWait.\n\n---\n\n-\n", ("Ask.", "Wait.")),
        ("<!--\n- Lie.\n\n- Guess.\n-->\n- Ask.\n<!-- - Shout. -->\n", ("Ask.",)),
        ("#\xa0Rules\n-\xa0Ask.\n-\xa0Wait.\n\n<!-- Open", ("Ask.", "Wait.", "<!-- Open")),
        ("[Stock]: secret\n\n<b>Ask.</b>\n\n    Wait.", ("[Stock]: secret", "<b>Ask.</b>", "Wait.")),
    ],
)
def test_a_rule_keeps_the_meaning_that_a_preview_shows(tmp_path, text, rules):
    assert read_folder(folder_of(tmp_path, rules=text)).spec().briefing.rules == rules


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"agent": "model: openai\nmax_step: 3"}, "agent.yaml:2: unknown key 'max_step'"),
        ({"agent": "tool: {}"}, "did you mean 'tools'"),
        ({"agent": "version: 2"}, "agent.yaml:1: version"),
        ({"agent": "tools:\n  go_to: {name: go there}"}, "agent.yaml:2: tools.go_to.name"),
        ({"rules": "- no\n" * 51}, "rules.md:51: more than the limit"),
        ({"prompt": "a" * 20_001}, "longer than the limit"),
        ({"tools": TOOL}, "not an agent's folder"),
    ],
)
def test_a_bad_folder_is_refused_with_the_file_and_the_cause(tmp_path, files, cause):
    with pytest.raises(ConfigError, match=re.escape(cause)):
        read_folder(folder_of(tmp_path, **files)).spec()


@pytest.mark.parametrize(
    ("wording", "cause"),
    [
        ("{goto: {description: Go.}}", "did you mean 'go_to'"),
        ("{go_to: {name: wait}}", "another tool has the name wait"),
        ("{finish: {name: done}}", "keeps its name"),
        ("{charge: {parameters: {cell: {accepts: {type: string}}}}}", "takes no string"),
    ],
)
def test_wording_that_suits_no_tool_is_refused_before_the_robot_starts(tmp_path, wording, cause):
    with pytest.raises(ConfigError, match=cause):
        robot_with(tmp_path, agent=f"tools: {wording}", tools=TOOL)


def test_a_robots_model_gets_the_folders_prompt_rules_tools_and_wording(tmp_path):
    wording = (
        "tools: {charge: {name: volts, parameters: {cell: {description: From 0., accepts: {maximum: 2}}}}}"
    )
    with ScriptedModel(call("volts", cell=9), call("volts", cell=1), call("finish", summary="4.5")) as model:
        section = f", model: 'vllm:scripted', url: '{model.url}'"
        stack = robot_with(
            tmp_path, section, prompt="Be curt.", rules="- No jokes.", agent=wording, tools=TOOL
        )
        answer = AgentRig(stack).say("check up on your battery")
    assert [(one.skill, one.state) for one in answer.trace.decisions[:2]] == [
        ("charge", "refused"),
        ("charge", "done"),
    ]
    assert "volts" in model.tools() and "charge" not in model.tools()
    assert re.search(r"safety gate.*Be curt\..*No jokes\..*volts.*done: 4\.5", model.prompt(), re.DOTALL)
