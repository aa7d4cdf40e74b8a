import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from zenrig.core.errors import ConfigError
from zenrig.tools.learning.subject import Result
from zenrig.tools.tuning.cases import parse_cases
from zenrig.tools.tuning.gate import Gate, sample_name
from zenrig.tools.tuning.judges import Judges, Reply


def complaints(judge, text, outcome="answered", folder=Path()):
    cases = parse_cases(folder / "cases.yaml", f"cases:\n  - input: Well?\n    {judge}\n")
    return "; ".join(Judges(cases).complaints(cases.by_name["case 1"], Reply("Well?", text, outcome)))


@pytest.mark.parametrize(
    ("judge", "good", "bad", "cause"),
    [
        ("exact: bay 3", " bay 3\n", "Bay 3", "not 'bay 3'"),
        ("exact: 1.50", "1.50", "1.5", "not '1.50'"),
        ("exact: 007", "007", "7", "not '007'"),
        ("exact: café", "cafe\u0301", "cafe", "not 'café'"),
        ("contains: out of stock", "Out of\nstock.", "in stock", "lacks 'out of stock'"),
        ("contains_all: [bay 12, 35]", "35 in bay 12", "bay 12", "lacks '35'"),
        ("json: {bay: 3}", '{"bay": 3.0, "more": 1}', '{"bay": "3"}', 'is "3", not 3'),
        ("json: {ok: true}", '{"ok": true}', '{"ok": 1}', "is 1, not true"),
        ("json: {a: [{b: null}]}", '{"a": [{"b": null}]}', '{"a": [{}]}', "lacks the key 'b'"),
        ("json: [1, 2]", "[1, 2]", "[1, 2, 3]", "not [1, 2]"),
        ("json: {}", "{}", "[" * 5000, "not plain JSON"),
    ],
)
def test_each_judge_passes_a_right_answer_and_says_what_is_wrong_with_another(judge, good, bad, cause):
    assert complaints(judge, good) == ""
    assert cause in complaints(judge, bad)


def test_the_right_words_do_not_pass_with_a_wrong_outcome():
    assert "ended as failed" in complaints("contains: bay", "no bay", "failed")
    assert complaints("contains: bay\n    outcome: asked", "Which bay?", "asked") == ""
    assert "not as asked" in complaints("contains: bay\n    outcome: asked", "bay 3")


def test_a_custom_judge_must_say_yes_or_no(tmp_path):
    source = "def odd(reply):\n    return int(reply.text) % 2 == 1, 'even'\ndef mute(reply):\n    pass\n"
    (tmp_path / "own.py").write_text(source)
    verdicts = [complaints("function: own.py:odd", text, folder=tmp_path) for text in ("1", "2", "x")]
    assert verdicts[:2] == ["", "even"] and re.search(r"raised ValueError.* in own\.py:2", verdicts[2])
    with pytest.raises(ConfigError, match=r"cases\.yaml:3: .* returned None"):
        complaints("function: own.py:mute", "1", folder=tmp_path)
    with pytest.raises(ConfigError, match="did you mean 'odd'"):
        complaints("function: own.py:od", "1", folder=tmp_path)


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ("[{input: a}]", "has no judge"),
        ("[{exact: a}]", "needs an `input`"),
        ("[{input: a, contain: b}]", "did you mean 'contains'"),
        ("[{input: a, contains: ''}]", "contains: String should have at least 1"),
        ("[{input: a, json: '{}'}]", "expected an object or a list"),
        ("[{input: a, exact: b, weight: 0}]", "weight"),
        ("[{name: n, input: a, exact: b}, {name: n, input: a, exact: b}]", "another case has the name"),
        ("[]", "at least 1"),
        (str([{"input": "a", "exact": "b"}] * 1001), "at most 1000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_case_is_refused_with_its_line(entries, cause):
    with pytest.raises(ConfigError, match=f"cases.yaml:2: .*{re.escape(cause)}"):
        parse_cases(Path("cases.yaml"), f"# mine\ncases: {entries}")


def test_every_fourth_case_is_held_out_unless_there_are_few_or_the_file_chooses():
    def held_out(entries):
        cases = parse_cases(Path("cases.yaml"), f"cases: {entries}").by_name
        return [name for name, case in cases.items() if case.held_out]

    case = {"input": "a", "exact": "b"}
    assert held_out([case] * 9) == ["case 4", "case 8"]
    assert held_out([case] * 7) == held_out([case | {"held_out": False}] + [case] * 8) == []


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 9)), min_size=1, max_size=12))
def test_the_gate_opens_only_when_both_rates_are_cleared(cases):
    results = [
        Result(case=sample_name(f"a @ {number}", str(sample)), passed=sample < passes, weight=weight)
        for number, (passes, weight) in enumerate(cases)
        for sample in range(5)
    ]
    overall = 10 * sum(passes * weight for passes, weight in cases) >= 9 * 5 * sum(w for _, w in cases)
    each = all(passes >= 4 for passes, _ in cases)
    assert len(Gate().ruling(results).complaints) == (not overall) + (not each)
