import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig import ConfigError
from zenrig.core.programs.program import BadProgram, Program
from zenrig.core.programs.tunables import tunables, with_values

SOURCE = """\
größe = "é"; DROP_M = tunable(-0.01, low=-0.05, high=0.05)  # below the top
TRIES: int = tunable(
    2, low=1, high=5
)
move([0, 0, tunable(1e-1, low=0, high=1)], speed=tunable(0.5, low=0.1, high=1))
move([0, 0, 0], speed=tunable(1, low=0.1, high=1))
"""


def test_constants_are_named_after_what_they_are_given_to():
    assert [(each.name, each.value, each.whole, each.line) for each in tunables(SOURCE)] == [
        ("DROP_M", -0.01, False, 1),
        ("TRIES", 2, True, 2),
        ("line 5", 0.1, False, 5),
        ("speed", 0.5, False, 5),
        ("speed (5)", 1, False, 6),
    ]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_rewriting_changes_nothing_but_the_values(ending):
    changed = with_values(SOURCE.replace("\n", ending), {"DROP_M": 0.0123456789, "TRIES": 3.6})
    assert changed == SOURCE.replace("(-0.01,", "(0.0123457,").replace("    2,", "    4,")


@settings(max_examples=40)
@given(st.lists(st.floats(-10, 10), min_size=5, max_size=5))
def test_any_values_are_read_back_within_their_bounds_and_of_their_kind(values):
    before = tunables(SOURCE)
    wanted = {each.name: value for each, value in zip(before, values, strict=True)}
    for old, new in zip(before, tunables(with_values(SOURCE, wanted)), strict=True):
        assert (new.name, new.low, new.high, new.whole) == (old.name, old.low, old.high, old.whole)
        clipped = min(max(wanted[old.name], old.low), old.high)
        assert new.value == pytest.approx(clipped, abs=0.5 if old.whole else 1e-6)


def test_a_value_for_an_unknown_constant_is_refused():
    with pytest.raises(ConfigError, match="did you mean 'DROP_M'"):
        with_values(SOURCE, {"DROP": 0.0})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("tunable(1, 0, 2)", ":2: write tunable"),
        ("tunable(x, low=0, high=2)", ":2: write tunable"),
        ("tunable(True, low=0, high=2)", ":2: write tunable"),
        ("tunable(1, low=0, high=1e999)", ":2: write tunable"),
        ("other = tunable", ":2: write tunable"),
        ("tunable(3, low=0, high=2)", ":2: tunable: 3 is not between"),
        ("tunable(1, low=1, high=1)", ":2: tunable: low=1 must be less"),
        ("tunable(1, low=0, high=2)\n" * 65, "limit of 64 tunable"),
        ("if x", ":2: expected ':'"),
        ("#" * 2**16, "limit of 64 KiB"),
        ("-" * 60_000 + "1", "nested deeper|too complex"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_declaration_or_text_is_refused_with_its_cause(line, cause):
    with pytest.raises(BadProgram, match=cause):
        tunables(Program(f"x = 1\n{line}"))
