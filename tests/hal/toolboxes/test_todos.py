from contextlib import closing

import pytest
from zenrig.core.errors import ConfigError
from zenrig.hal.store import Store
from zenrig.hal.toolboxes.todos import MAX_OPEN, Todos


@pytest.fixture
def todos(tmp_path):
    with closing(Store(tmp_path / "agent.sqlite", durable=False)) as store:
        yield Todos(store)


def test_what_is_due_comes_first_and_a_repeat_adds_nothing(todos):
    for text, due in (
        ("sweep", None),
        ("oil", "2027-03-01"),
        ("order\nbolts", "2027-02-01"),
        ("sweep", None),
    ):
        todos.add_todo(text, due)
    assert todos.list_todos() == "#3 order bolts (due 2027-02-01)\n#2 oil (due 2027-03-01)\n#1 sweep"


def test_a_todo_is_ticked_off_changed_and_opened_again(todos):
    todos.add_todo("oil", "2027-03-01")
    todos.change_todo(1, done=True)
    todos.change_todo(1, text="oil the hinge", due="")
    assert (todos.list_todos(), todos.list_todos(done=True)) == (
        "No to-do is open.",
        "#1 oil the hinge (done)",
    )
    todos.change_todo(1, done=False)
    assert todos.list_todos() == "#1 oil the hinge"


def test_a_number_is_never_used_again(todos):
    todos.add_todo("oil")
    todos.remove_todo(1)
    assert todos.add_todo("sweep") == "Added #2 sweep"
    for number in (1, 10**30):
        with pytest.raises(ConfigError, match="there is no to-do number"):
            todos.remove_todo(number)


@pytest.mark.parametrize("due", ["01/02/2027", "tomorrow", "2027-02-30"])
def test_an_unclear_day_is_refused(todos, due):
    with pytest.raises(ConfigError, match="YYYY-MM-DD"):
        todos.add_todo("oil", due)


def test_a_full_list_refuses_more_and_comes_in_pages(todos):
    for number in range(MAX_OPEN):
        todos.add_todo(f"job {number}")
    with pytest.raises(ConfigError, match="the limit"):
        todos.add_todo("one more")
    assert todos.list_todos(page=4).endswith("#1000 job 999\n(page 4 of 4)")
