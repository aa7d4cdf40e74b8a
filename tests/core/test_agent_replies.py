import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.agent.replies import Completion, Unusable, propose
from zenrig.core.agent.task import clip

CALL = '{"name": "go_to", "arguments": {"target": "hall"}}'


@pytest.mark.parametrize("text", [CALL, f"```json\n{CALL}\n```", f"<tool_call>{CALL}</tool_call>"])
def test_a_text_that_is_only_a_call_is_taken(text):
    assert propose(Completion(text=text))[:2] == ("go_to", {"target": "hall"})


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I will go_to the hall.",
        'go_to(target="hall")',
        f"I must not run {CALL}",
        f"{CALL} would be unsafe",
        f"{CALL}\n{CALL}",
        f"[{CALL}]",
        CALL[:-1],
        '{"name": "go_to", "target": "hall"}',
        '{"name": "drive_by", "arguments": {"distance_m": NaN}}',
        '{"name": "drive_by", "arguments": {"distance_m": 1e999}}',
        '{"name": "go_to", "arguments": {"target": ' + "[" * 100 + "]" * 100 + "}}",
    ],
)
def test_no_call_is_guessed_from_any_other_text(text):
    with pytest.raises(Unusable):
        propose(Completion(text=text))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.text(), st.integers(4, 40))
def test_a_note_is_bounded_and_holds_no_control_characters(text, limit):
    note = clip(text, limit)
    assert len(note.encode()) <= limit and note.replace("\n", "").isprintable()
