import json
import math
from typing import Any, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from pydantic import BaseModel
from zenrig.core.errors import ConfigError
from zenrig.core.robot import load_robot
from zenrig.core.skills.offer import offered
from zenrig.core.skills.registry import SKILLS, Skill, find_skill, skill
from zenrig.core.skills.results import MAX_CHARACTERS, result_text
from zenrig.core.skills.schema import from_text

BUILT_IN = {name: each for name, each in SKILLS.items() if each.built_in}
OWN = '''
from zenrig import Operator, skill

@skill{options}
async def {name}(robot: Operator) -> None:
    """{doc}"""
'''


class Stop(BaseModel):
    name: str
    wait_s: float = 2.0


async def tour(robot, stops: list[Stop], tone: Literal["low", "high"] = "low", laps: int | None = 3):
    """Visit the stops.

    Args:
        stops: In order.
    """
    return stops, tone, laps


def result_of(order):
    with pytest.raises(StopIteration) as ended:
        order(None).send(None)
    return ended.value.value


def offer_of(folder, changes):
    (folder / "robot.yaml").write_text(changes)
    return offered(load_robot(folder), folder)


@pytest.mark.parametrize(
    ("robot", "expected"),
    [
        ("rover", {"go_to", "dock", "where", "drive"}),
        ("jackal", {"go_to", "where", "drive"}),
        ("so101", {"pick", "open", "home", "replay"}),
        ("weeder", {"drive", "home", "weed_row"}),
    ],
)
def test_a_robot_offers_what_its_parts_and_nodes_allow(robot, expected):
    asked = {
        "go_to",
        "dock",
        "where",
        "drive",
        "explore",
        "pick",
        "open",
        "home",
        "replay",
        "weed_row",
        "fetch",
    }
    offer = offered(load_robot(robot))
    assert asked & offer.keys() == expected and {"estop", "stop", "do"} <= offer.keys()


def test_skills_go_with_the_nodes_that_serve_them_whatever_those_are_called(tmp_path):
    without = "extends: rover\nnodes:\n  planner: {enabled: false}\n"
    assert not {"go_to", "patrol"} & offer_of(tmp_path, without).keys()
    assert {"go_to", "patrol"} <= offer_of(tmp_path, f"{without}  navigator: planner\n").keys()


def test_two_robots_in_one_process_keep_their_own_skills(tmp_path):
    (tmp_path / "first_own.py").write_text(
        OWN.format(options="", name="greet", doc="First.") + OWN.format(options="", name="bow", doc="Bow.")
    )
    (tmp_path / "second_own.py").write_text(
        OWN.format(options="(moves=False)", name="greet", doc="Second.")
        + OWN.format(options="(needs='arm')", name="wave", doc="Wave.")
    )
    first, second, again = (
        offer_of(tmp_path, f"extends: rover\nskills: [{name}_own.py]")
        for name in ("first", "second", "first")
    )
    assert first == again and [first["greet"].doc, second["greet"].doc] == ["First.", "Second."]
    assert first["greet"].moves and not second["greet"].moves and not {"bow", "wave"} & second.keys()
    with pytest.raises(ConfigError, match="unknown skill 'bow'"):
        find_skill("bow", second)


def test_a_misspelt_need_is_refused():
    with pytest.raises(ConfigError, match="did you mean 'gripper'"):
        skill(needs="griper")


def test_models_get_nothing_that_resets_stores_or_drives_by_hand():
    kept = {
        "reset",
        "set_pose",
        "save_map",
        "name_place",
        "teach",
        "forget",
        "calibrate",
        "drive",
        "jog",
        "do",
    }
    assert not [name for name in kept if BUILT_IN[name].for_models]


def check_strict(schema):
    allowed = {
        "type",
        "description",
        "enum",
        "anyOf",
        "items",
        "properties",
        "required",
        "additionalProperties",
    }
    assert schema.keys() <= allowed and ("type" in schema) != ("anyOf" in schema)
    if schema.get("type") == "object":
        assert schema["required"] == [*schema["properties"]] and schema["additionalProperties"] is False
    items = [schema["items"]] if schema.get("type") == "array" else []
    for part in (*schema.get("anyOf", ()), *schema.get("properties", {}).values(), *items):
        check_strict(part)


def test_every_tool_has_a_strict_schema():
    for each in (*BUILT_IN.values(), Skill(tour)):
        tool = each.tool()
        check_strict(tool["parameters"])
        assert tool["strict"] and tool["description"] and "Parameters" not in tool["description"]
    properties = Skill(tour).tool()["parameters"]["properties"]
    assert [properties[name]["description"] for name in ("stops", "laps")] == ["In order.", "Null means 3."]


def test_a_type_that_no_strict_schema_can_describe_still_gives_a_tool():
    async def note(robot, values: dict[str, float], other: Any = None):
        """Note."""
        return values, other

    assert not Skill(note).tool()["strict"]
    assert result_of(Skill(note, moves=False).bind_json({"values": {"a": 1}, "other": [None]})) == (
        {"a": 1.0},
        [None],
    )


def test_null_means_the_default_at_any_depth():
    order = Skill(tour, moves=False).bind_json(
        {"stops": [{"name": "a", "wait_s": None}], "tone": None, "laps": None}
    )
    assert result_of(order) == ([Stop(name="a", wait_s=2.0)], "low", 3)


@pytest.mark.parametrize(
    ("name", "arguments", "advice"),
    [
        ("go_to", {}, "target is missing; give text or an array"),
        ("go_to", {"target": None}, "target must be text or an array"),
        ("go_to", {"target": 5}, "not 5"),
        ("go_to", {"target": [1]}, r"\[x, y\]"),
        ("go_to", {"room": "hall"}, "no argument 'room'; it takes target"),
        ("go_to", ["hall"], "must be a JSON object"),
        ("move", {"xyz_m": [0.2, True, 0.1]}, "each item a number"),
        ("move", {"xyz_m": [0.2, math.nan, 0.1]}, "xyz_m.1"),
        ("move", {"xyz_m": [0.2, 0, 0.1], "down": "no"}, "true or false"),
        ("home", {"speed": 7}, "less than or equal to 1"),
    ],
)
def test_wrong_arguments_are_refused_with_advice(name, arguments, advice):
    with pytest.raises(ConfigError, match=advice):
        BUILT_IN[name].bind_json(arguments)


SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from([0.1, 1, "x", "", 10**400])
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from(sorted(BUILT_IN)),
    st.lists(SCALARS | st.lists(SCALARS, max_size=3), min_size=8, max_size=8),
)
def test_what_is_accepted_follows_the_schema(name, values):
    schema = BUILT_IN[name].tool()["parameters"]
    arguments = dict(zip(schema["properties"], values, strict=False))
    try:
        BUILT_IN[name].bind_json(arguments)
    except ConfigError as error:
        assert str(error).startswith(name) and len(str(error)) < 600
    else:
        Draft202012Validator(schema).validate(arguments)


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("estop", "[no", "[no"),
        ("go_to", "1, -2", [1, -2]),
        ("go_to", "101", "101"),
        ("route", "a, [1, 2]", ["a", [1, 2]]),
    ],
)
def test_typed_text_is_read_by_the_arguments_type(name, text, value):
    assert from_text(text, next(iter(BUILT_IN[name].tool()["parameters"]["properties"].values()))) == value


def test_a_result_is_short_and_valid_json():
    assert result_text(None) == '"done"'
    assert result_text({"x_m": 0.123456, "far": math.inf}) == '{"x_m":0.123,"far":"inf"}'
    text = result_text([{"name": "é" * 50}] * 5000)
    *shown, rest = json.loads(text)
    assert len(text) <= MAX_CHARACTERS and rest == f"and {5000 - len(shown)} more"
