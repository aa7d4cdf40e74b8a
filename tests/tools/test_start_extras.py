import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from zenrig.core.errors import MissingExtra, missing_extra
from zenrig.core.robot import read_robot
from zenrig.core.runtime.emulation import emulated, with_emulators

# Stands in for `zenrig up` on a robot that needs two extras, of which one may fail to take.
ZENRIG = """\
import sys
from pathlib import Path
from zenrig.core.errors import ConfigError, missing_extra
from zenrig.tools import cli

def up(*words: str) -> None:
    for extra in ("serial", words[-1]):
        try:
            if extra == "broken" or extra not in Path("installed").read_text():
                raise missing_extra("the driver", extra)
        except ConfigError as error:
            raise ConfigError(f"robot.yaml:3: {error}") from None
    print("up", words)

sys.modules["zenrig.tools.commands.up"] = sys.modules[__name__]
cli.main()
"""


@pytest.mark.parametrize(("extra", "status"), [("can", 0), ("broken", 2)])
def test_start_sh_installs_each_missing_extra_once(extra, status, tmp_path):
    shutil.copy(Path(__file__).parents[2] / "start.sh", tmp_path)
    (tmp_path / "install.sh").write_text('echo "$*" >> installed')
    (tmp_path / "up.py").write_text(ZENRIG)
    (command := tmp_path / ".venv/bin/zenrig").parent.mkdir(parents=True)
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" up.py "$@"\n')
    command.chmod(0o755)
    done = subprocess.run(["sh", "start.sh", "my bot", extra], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert (tmp_path / "installed").read_text().splitlines() == ["", "serial", f"serial {extra}"]
    assert "needs an extra" in done.stderr if status else done.stdout == "up ('my bot', 'can')\n"


def test_outside_a_clones_environment_the_command_is_that_environments_pip(monkeypatch):
    monkeypatch.setattr(sys, "prefix", "/elsewhere")
    monkeypatch.setattr(sys, "executable", "/else where/python")
    assert str(missing_extra("it", "can")).endswith("'/else where/python' -m pip install 'zenrig[can]'")


def test_an_emulated_kit_names_the_extra_that_its_cables_need(monkeypatch):
    monkeypatch.setitem(sys.modules, "serial", None)
    with pytest.raises(MissingExtra, match="serial"):
        with_emulators(emulated(read_robot("ugv")))
