import pytest
from bombs import BOMBS, refuse
from zenrig.tools import cli

ALL = {f"{kind}: {bomb.what}": bomb for kind, bombs in BOMBS.items() for bomb in bombs}


@pytest.mark.parametrize("name", ALL)
def test_an_oversized_or_endless_file_is_refused_with_its_cause(name, tmp_path, monkeypatch, capsys):
    ALL[name].write(tmp_path)
    monkeypatch.chdir(tmp_path)
    assert cli.run(ALL[name].command.split()) == 2
    assert ALL[name].cause in capsys.readouterr().err


@pytest.mark.parametrize("name", ["Logs: JSON Lines, 8 GiB in one", "Logs: a recording's chunk of 4 GiB"])
def test_the_hungriest_refusals_take_under_500_mb(name, tmp_path):
    refusal = refuse(ALL[name], tmp_path)
    assert refusal.named_the_cause and refusal.megabytes < 500, refusal
