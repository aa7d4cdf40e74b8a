import pytest
from zenrig.tools.cli import run


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["pick"], "say which thing"),
        (["pick", "1,2,3"], "or [x, y] in metres"),
        (["place", "at", "0.2,nan"], "is not X,Y"),
        (["place", "-200,0"], "or [x, y] in metres"),
        (["push", "red", "cube"], "--to"),
        (["push", "red", "--to", "x" * 101], "a few words"),
    ],
)
def test_bad_words_are_refused_before_connecting(arguments, words, capsys):
    assert run(arguments) == 2
    assert words in capsys.readouterr().err
