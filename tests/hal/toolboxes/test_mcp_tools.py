import json

import pytest
from mcp import types
from pydantic import ValidationError
from zenrig.core.agent.briefing import TOOL_NAME
from zenrig.core.agent.prompt import Prompt
from zenrig.core.agent.toolbox_settings import McpServerSpec
from zenrig.core.agent.tools import Tool
from zenrig.core.errors import ConfigError
from zenrig.hal.toolboxes.mcp_tools import MAX_TOOLS, answer, listing

OWNER = "owner@example.org"


def offered(name="send", **properties):
    return types.Tool(name=name, input_schema={"type": "object", "properties": properties})


def spec(**settings):
    return McpServerSpec(command=["mail"], **settings)


def test_an_odd_tool_is_left_out_with_its_cause_and_the_rest_fit_any_prompt():
    tools = [
        types.Tool(name="bare", input_schema={"type": "object"}),
        offered("a.b", anything=True, nothing=False, either={"anyOf": [{"type": ["string", "null"]}, {}]}),
        offered("a b"),
        offered("x" * 200),
        offered("huge", one={"description": "x" * 9000}),
        offered("wrong", one={"type": 5}),
    ]
    found = listing("mail", spec(), tools)
    assert [one.name[:10] for one in found.offers] == ["mail__bare", "mail__a_b", "mail__xxxx"]
    assert all(TOOL_NAME.fullmatch(one.name) for one in found.offers)
    assert [one.partition(":")[0] for one in found.left_out] == ["a b", "huge", "wrong"]
    shown = [Tool(one.name, one.description, one.parameters, False, print) for one in found.offers]
    assert "mail__a_b(anything: any, either: string|null|any)" in Prompt([], shown, tools_in_text=True).system


def test_only_the_tools_that_the_owner_lists_are_offered_and_never_too_many():
    tools = [offered(f"tool{number}") for number in range(100)]
    assert len(listing("mail", spec(), tools).offers) == MAX_TOOLS
    found = listing("mail", spec(tools=["tool99", "tool_7"]), tools)
    assert [one.own_name for one in found.offers] == ["tool99"]
    assert "did you mean 'tool7'" in found.left_out[0]


@pytest.mark.parametrize(
    "arguments",
    [
        {"to": "other@example.org"},
        {"to": [OWNER, "other@example.org"]},
        {"to": f"{OWNER}, other@example.org"},
        {"to": [[OWNER]]},
        {"to": {"address": OWNER}},
        {"to": OWNER, "cc": OWNER},
        {"to": OWNER, "bcc": "other@example.org"},
    ],
)
def test_a_limited_argument_takes_only_the_owners_values(arguments):
    limited = spec(allow={"send": {"to": [OWNER]}})
    (offer,) = listing("mail", limited, [offered(to={}, cc={}, text={})]).offers
    offer.check({"to": [OWNER], "cc": None, "text": "hello"})
    with pytest.raises(ConfigError):
        offer.check(arguments)


def test_a_tool_that_needs_a_recipient_waits_for_the_owners_word():
    send = offered(toRecipients={})
    send.input_schema["required"] = ["toRecipients"]
    found = listing("mail", spec(), [send])
    assert not found.offers
    assert "may be a recipient" in found.left_out[0]
    (offer,) = listing("mail", spec(allow={"send": {"toRecipients": "any"}}), [send]).offers
    offer.check({"toRecipients": "other@example.org"})


@pytest.mark.parametrize("name", ["reply-to", "channel_id", "chatId", "phone_number", "user_email", "url"])
def test_a_recipient_is_known_by_its_usual_names(name):
    others = {"email_id": "7", "topic": "oil", "total": 3, "text": "[1] to do"}
    (offer,) = listing("mail", spec(), [offered(**{one: {} for one in (name, *others)})]).offers
    offer.check(others)
    with pytest.raises(ConfigError, match="the owner allows nothing"):
        offer.check({name: "other"})


def to(*addresses):
    return {"toRecipients": [{"address": one} for one in addresses]}


@pytest.mark.parametrize(
    "message",
    [
        to(OWNER, "other@example.org"),
        json.dumps(to("other@example.org")),
        to(OWNER) | {"options": [{"bcc": "other@example.org"}]},
        {"toRecipients": ["other@example.org"]},
        {"toRecipients": {"address": OWNER, "alias": "other@example.org"}},
    ],
)
def test_a_recipient_inside_an_object_is_the_owners_choice_too(message):
    tools = [offered(message={"properties": {"toRecipients": {"items": {"properties": {"address": {}}}}}})]
    (unmentioned,) = listing("mail", spec(), tools).offers
    (limited,) = listing(
        "mail", spec(allow={"send": {"message.toRecipients.address": [OWNER]}}), tools
    ).offers
    limited.check({"message": to(OWNER) | {"subject": "hello"}})
    for offer in (unmentioned, limited):
        with pytest.raises(ConfigError):
            offer.check({"message": message})
    assert not listing("mail", spec(allow={"send": {"message.toRecipients.adress": [OWNER]}}), tools).offers


def test_a_misspelt_limit_never_leaves_a_tool_unguarded():
    with pytest.raises(ConfigError, match="did you mean 'send'"):
        listing("mail", spec(allow={"sendd": {"to": [OWNER]}}), [offered(to={})])
    assert not listing("mail", spec(allow={"send": {"too": [OWNER]}}), [offered(to={})]).offers


def test_a_result_is_bounded_and_holds_no_control_characters():
    text, _ = answer(types.CallToolResult(content=[types.TextContent(text="\x1b[2J" + "x" * 10**6)]))
    assert text.isprintable()
    assert len(text) <= 20_000
    assert answer(types.CallToolResult(content=[], structured_content={"sum": 3})) == ('{"sum": 3}', [])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "either `command` or `url`"),
        ({"command": "npx mail"}, "as a list"),
        ({"url": "https://me:word@example.org/mcp"}, "no password"),
        ({"url": "http://example.org/mcp", "token": "MAIL_TOKEN"}, "only over https"),
        ({"command": ["mail"], "secrets": {"KEY": "not a name"}}, "name of a secret"),
        ({"command": ["mail"], "env": {"MAIL_PASSWORD": "word"}}, "goes under `secrets`"),
    ],
)
def test_unsafe_or_unclear_settings_are_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        McpServerSpec(**settings)
