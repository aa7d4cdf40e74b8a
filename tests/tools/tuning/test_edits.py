import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.agent.folder import read_folder
from zenrig.core.agent.loop import tools_of
from zenrig.core.agent.replies import Completion
from zenrig.core.errors import ConfigError
from zenrig.tools.learning.subject import Result
from zenrig.tools.tuning.desk import desk_tools
from zenrig.tools.tuning.edits import KINDS, USUAL_KINDS, Edit, applied
from zenrig.tools.tuning.reviser import Reviser

FOLDER = read_folder(Path(__file__).parents[3] / "examples" / "stores")
TOOLS = tools_of(desk_tools(FOLDER.spec().briefing))
RULE = {"kind": "constraint", "text": "Be brief.", "reason": "It rambles."}


def edited(kind, folder=FOLDER, permitted=KINDS, **fields):
    return applied(Edit(kind=kind, reason="why", **fields), folder, TOOLS, permitted)


def test_all_six_kinds_reach_the_model_and_keep_the_owners_comments():
    folder = edited("section", heading="answers", text="Say `bay N`.")
    folder = edited("section", folder, heading="Parts", text="Names are singular.")
    folder = edited("constraint", folder, text="Look it\nup.")
    folder = edited("display_name", folder, tool="lookup", text="find_part")
    folder = edited("tool_description", folder, tool="find_part", text="Bay: and # count")
    folder = edited("parameter_description", folder, tool="lookup", parameter="q", text="null")
    folder = edited("schema", folder, tool="lookup", parameter="q", accepts={"enum": ["bolt", "belt"]})
    briefing = folder.spec().briefing
    assert briefing.prompt.endswith("## Answers\n\nSay `bay N`.\n\n## Parts\n\nNames are singular.\n")
    assert briefing.rules == ("Never guess a bay or a count.", "Look it up.")
    tool = briefing.worded(TOOLS)["lookup"]
    assert (briefing.shown("lookup"), tool.description) == ("find_part", "Bay: and # count")
    assert tool.parameters["properties"]["q"] == {
        "type": "string",
        "enum": ["bolt", "belt"],
        "description": "null",
    }
    assert folder.texts["agent.yaml"].startswith(FOLDER.texts["agent.yaml"])


def test_a_section_can_be_removed_and_a_heading_in_code_is_none():
    folder = FOLDER.with_texts({"prompt.md": "# A\n```\n# B\n```\n# B\nold\n# C\nkept\n"})
    assert (
        edited("section", folder, heading="B", text="").texts["prompt.md"]
        == "# A\n```\n# B\n```\n# C\nkept\n"
    )


@pytest.mark.parametrize(
    ("kind", "fields", "cause"),
    [
        ("section", {"heading": "Answers", "text": "Be helpful."}, "changes nothing"),
        ("section", {"heading": "A", "text": "a\n# B\nb"}, "no heading"),
        ("section", {"heading": "A", "text": "a" * 19_999}, "longer than the limit"),
        ("constraint", {"text": "Never guess a bay or a count."}, "there already"),
        ("constraint", {"text": "a" * 501}, "limit"),
        ("tool_description", {"tool": "look_up", "text": "a"}, "did you mean 'lookup'"),
        ("parameter_description", {"tool": "lookup", "parameter": "p", "text": "a"}, "unknown parameter"),
        ("display_name", {"tool": "lookup", "text": "finish"}, "another tool"),
        ("display_name", {"tool": "lookup", "text": "a b"}, "pattern"),
        ("schema", {"tool": "lookup", "parameter": "q", "accepts": {"type": "integer"}}, "takes no integer"),
    ],
)
def test_an_unsound_edit_is_refused_with_the_cause(kind, fields, cause):
    with pytest.raises(ConfigError, match=cause):
        edited(kind, **fields)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# mine", "# mine\ntools:\n  lookup:\n    description: New.\n"),
        ("{}", "{tools: {lookup: {description: New.}}}\n"),
        ("tools:  # none\nmax_steps: 3\n", "tools: {lookup: {description: New.}}  # none\nmax_steps: 3\n"),
        ("tools: {lookup: {name: 'a'}}\n", "tools: {lookup: {name: 'a', description: New.}}\n"),
        (
            "tools:\n    lookup:\n        description: >\n            Old.\n        name: a  # mine\n",
            "tools:\n    lookup:\n        description: New.\n        name: a  # mine\n",
        ),
        (
            "tools:\n    lookup:\n        name: a  # mine\nmax_steps:   3\n",
            "tools:\n    lookup:\n        name: a  # mine\n        description: New.\nmax_steps:   3\n",
        ),
        (
            "tools:\n  finish: &same {description: Old.}\n  lookup: *same\n",
            "tools:\n  finish: &same {description: Old.}\n  lookup: {description: New.}\n",
        ),
    ],
)
def test_an_edit_changes_no_other_character_of_the_settings(before, after):
    folder = FOLDER.with_texts({"agent.yaml": before})
    assert edited("tool_description", folder, tool="lookup", text="New.").texts["agent.yaml"] == after


def test_an_underlined_heading_begins_a_section():
    folder = FOLDER.with_texts({"prompt.md": "Hi.\n\nTone\n----\nold\n\nParts\n=====\nkept\n"})
    prompt = edited("section", folder, heading="Tone", text="new").texts["prompt.md"]
    assert prompt == "Hi.\n\nTone\n----\n\nnew\n\nParts\n=====\nkept\n"


def test_a_constraint_does_not_join_the_list_above_it():
    folder = edited("constraint", FOLDER.with_texts({"rules.md": "Never:\n- guess"}), text="Be brief.")
    assert folder.spec().briefing.rules == ("Never: guess", "Be brief.")


def test_a_schema_edit_is_off_by_default():
    with pytest.raises(ConfigError, match="not permitted"):
        edited("schema", permitted=USUAL_KINDS, tool="lookup", parameter="q", accepts={"enum": ["bolt"]})


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(["a", "\nurl: http://x/", ": ", "#", "'", '"', "*b", "---", "\n", "é", "1e3"]))
)
def test_no_text_of_a_model_becomes_a_setting(pieces):
    text = f"{''.join(pieces)}!"[-900:].strip()
    spec = edited("tool_description", tool="lookup", text=text).spec()
    assert spec.briefing.tools["lookup"].description == text and spec.url is None


def revised(*replies):
    script, prompts = list(replies), []

    def ask(role, instructions, parts):
        prompts.append(parts)
        return Completion(text=reply if isinstance(reply := script.pop(0), str) else json.dumps(reply))

    failure = Result(case="bolts @1", passed=False, details={"input": "Which bay has all the bolts?"})
    return Reviser(ask, TOOLS, USUAL_KINDS).revise(FOLDER, [failure], []), prompts


def analysis(kind="wrong_format"):
    return {"failures": [{"case": "bolts", "class": kind, "why": "A sentence."}]}


def test_a_sound_edit_applies_beside_refused_ones():
    quoting = RULE | {"text": "To 'which bay has all the bolts?' say bay 3."}
    proposal = {"edits": [quoting, {"kind": "model", "text": "openai"}, RULE | {"reason": ""}, RULE]}
    revision, _ = revised(analysis(), f"Here:\n```json\n{json.dumps(proposal)}\n```")
    assert revision.diagnosis == "bolts: wrong_format: A sentence."
    assert revision.texts == FOLDER.texts | {"rules.md": FOLDER.texts["rules.md"] + "- Be brief.\n"}
    assert revision.reasons[0] == "constraint: It rambles." and "quotes a case" in revision.reasons[1]
    assert len(revision.reasons) == 4


def test_a_bad_reply_gets_one_more_try_with_the_reason_and_then_spends_the_round():
    revision, prompts = revised(analysis("laziness"), analysis(), {"edits": []}, "no")
    assert "missing_step" in prompts[1][1] and "at least 1" in prompts[3][1]
    assert "the editor's reply could not be used" in revision.invalid and revision.texts == FOLDER.texts
