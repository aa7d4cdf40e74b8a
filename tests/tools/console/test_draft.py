import copy
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from zenrig import ConfigError
from zenrig.core.builtin import locate
from zenrig.core.world_edit import read_layer
from zenrig.core.world_spec import WorldFile
from zenrig.tools.console.draft import Draft

LAYER = read_layer(locate("world", "apartment"))

points = st.tuples(st.floats(0, 12), st.floats(0, 8))
edits = st.one_of(
    st.tuples(st.just("add"), st.sampled_from(sorted(LAYER)), points, points),
    st.tuples(st.just("select"), points, st.just(0.3)),
    st.tuples(st.just("move"), points),
    st.sampled_from([("delete",), ("undo",), ("redo",)]),
)


@given(st.lists(edits, max_size=12))
def test_any_edits_give_a_well_formed_layer_and_can_all_be_undone_and_redone(script):
    draft = Draft(copy.deepcopy(LAYER))
    for name, *arguments in script:
        with suppress(ConfigError):
            getattr(draft, name)(*arguments)
    final, steps = copy.deepcopy(draft.layer), len(draft.past)
    WorldFile.model_validate(final)
    for _ in range(steps):
        draft.undo()
    assert draft.layer == draft.saved == LAYER and not draft.changed
    for _ in range(steps):
        draft.redo()
    assert draft.layer == final


def test_the_smallest_thing_under_the_finger_is_selected():
    draft = Draft(LAYER)
    draft.add("keep_out", (1, 1), (2, 2))
    found = [
        draft.select(point, 0.15) or draft.selected
        for point in ((1.5, 1.5), (3, 3), (0.8, 4.1), (6, 0.1), (20, 0))
    ]
    assert found == [("keep_out", 0), ("rooms", "living room"), ("places", "dock"), ("walls", 0), None]


@pytest.mark.parametrize("name", ["Kitchen", " ", "dock"])
def test_a_name_must_be_new(name):
    draft = Draft(LAYER)
    draft.add("places", (3, 3), (3, 3))
    with pytest.raises(ConfigError, match="name"):
        draft.rename(name)


def test_changes_to_the_file_join_the_draft_and_survive_undo():
    draft = Draft(LAYER)
    draft.add("keep_out", (1, 1), (2, 2))
    draft.select((0.8, 4.1), 0.1)
    draft.delete()
    theirs = LAYER | {"places": LAYER["places"] | {"rug": [3, 3]}, "walls": LAYER["walls"][1:]}
    draft.follow(theirs)
    assert list(draft.layer["places"]) == ["fridge", "front door", "rug"]
    assert draft.layer["walls"] == theirs["walls"] and len(draft.layer["keep_out"]) == 1
    draft.undo()
    draft.undo()
    assert draft.layer == theirs and not draft.changed
