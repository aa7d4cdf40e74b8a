"""A rover on two machines, each with its own home and clock, and the partitions that it is put through."""

import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import zenoh
from bad_network import ADDRESSES, other_clock
from live_stack import ZENRIG, eventually
from zenrig import connect, topics
from zenrig.core.runtime.home import RunFolder
from zenrig.core.runtime.mesh import configuration

OFFSET_S = 86_400
OLD_S = 0.75  # every order that is sent into a cut is at least this old when the link returns
ORDERS = ("cmd/velocity", "goal/go_to", "safety/reset")
ROBOT = """
extends: rover
nodes: {{camera: {{enabled: false}}, tags: {{enabled: false}}, docker: {{enabled: false}}}}
hosts:
  base: {{address: "{address}"}}
  laptop: {{nodes: [planner, routes, agent]}}
"""


class Machine:
    def __init__(self, home, prefix=()):
        self.home, self._prefix = Path(home), prefix
        self._environment = os.environ | {"ZENRIG_HOME": str(home)}

    def json(self, *arguments, status=0):
        command = [*self._prefix, *ZENRIG, *map(str, arguments), "--json"]
        result = subprocess.run(command, capture_output=True, text=True, env=self._environment, timeout=120)
        assert result.returncode == status, result.stdout + result.stderr
        return json.loads(result.stdout)

    @contextmanager
    def running(self, *arguments):
        command = [*self._prefix, *ZENRIG, *map(str, arguments)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=self._environment) as process:
            try:
                yield process
            finally:
                process.terminate()

    def status(self):
        with self._at_home():
            return RunFolder("rover").read_status() or {"ready": False}

    def connect(self):
        """Only for the machine that has this process's clock."""
        with self._at_home():
            return connect(origin="person")

    def plain_client(self):
        """What it sends has no stamp, so it needs no clock."""
        return zenoh.open(configuration(None, [(self.home / "run/rover/scratch/gateway.sock").resolve()]))

    def _at_home(self):
        return mock.patch.dict(os.environ, ZENRIG_HOME=str(self.home))


@dataclass
class Outcome:
    braking_s: float  # from the cut until the gate acts
    standing_s: float  # until the simulated base stands
    lost: str  # what the robot's status said
    refused: int  # late messages that did arrive
    old_orders: int  # that reached the robot's bus once the link was back
    latched: bool
    back_s: float  # from the end of the cut until both hosts are ready


class SplitRover:
    def __init__(self, folder, network):
        self.network, self._folder = network, Path(folder)
        clock = other_clock(OFFSET_S)
        self.offset_s = -OFFSET_S if clock else 0
        self.base = Machine(self._folder / "base", network.inside(0))
        self.laptop = Machine(self._folder / "laptop", [*network.inside(1), *clock])
        self.desk = Machine(self._folder / "desk", [*network.inside(1), *other_clock(2 * OFFSET_S)])

    def __enter__(self):
        (file := self._folder / "robot.yaml").write_text(ROBOT.format(address=ADDRESSES[0]))
        made = self.base.json("certs", file, "--operator", "driver", "--viewer", "guest")["certificates"]
        self.files = {each["name"]: each["file"] for each in made}
        with ExitStack() as undo:
            for machine, host in ((self.base, "base"), (self.laptop, "laptop")):
                undo.enter_context(
                    machine.running("up", file, "--no-console", "--certificate", self.files[host])
                )
            eventually(self.is_ready, 240)
            self.recordings = [machine.status()["recording"] for machine in (self.base, self.laptop)]
            self.robot = undo.enter_context(self.base.connect())
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *_):
        self._undo.close()

    def is_ready(self):
        return self.base.status()["ready"] and self.laptop.status()["ready"]

    def speed_mps(self):
        return abs(self.robot.read(topics.ODOMETRY).linear_mps)

    def await_standstill(self):
        eventually(lambda: self.speed_mps() < 0.005)
        return time.monotonic()

    def cut_a_goal(self, place):
        """Cut the link once the robot is under way: why the goal failed, and when the base stood."""
        with ThreadPoolExecutor(1) as client:
            goal = client.submit(self.robot.go_to, place)
            eventually(lambda: goal.done() or self.speed_mps() > 0.3)
            self.network.cut, cut_s = True, time.monotonic()
            return str(goal.exception()), self.await_standstill() - cut_s

    def heal(self):
        eventually(lambda: not (self.base.status()["ready"] or self.laptop.status()["ready"]))
        self.network.cut = False
        eventually(self.is_ready)

    def partition(self, lasting_s, linear_mps):
        """Cut the link while the laptop drives the base, and have it send orders into the cut."""
        drive = json.dumps({"version": 1, "linear_mps": linear_mps})
        late_before, heard = self.base.status()["network"]["late"], []
        with self.laptop.plain_client() as laptop, self.base.plain_client() as base:

            def is_driving():
                laptop.put("rover/cmd/velocity", drive)
                return self.speed_mps() > 0.9 * abs(linear_mps)

            eventually(is_driving)
            self.network.cut, cut_s = True, time.monotonic()
            for key, request in (
                ("goal/go_to", {"target": "kitchen"}),
                ("safety/reset", {"origin": "person"}),
            ):
                laptop.put(
                    f"rover/{key}", json.dumps({"version": 1, "id": f"old/{cut_s}", "request": request})
                )
            eventually(lambda: not is_driving())
            sent_s = time.monotonic()
            standing_s = self.await_standstill()
            stop = self.robot.safety().recent_stops[-1]
            self.robot.estop()
            time.sleep(max(0.0, cut_s + lasting_s - time.monotonic(), sent_s + OLD_S - time.monotonic()))
            lost = self.base.status()["hosts"][0]["cause"]
            listeners = [_listen(base, f"rover/{key}", heard) for key in ORDERS]
            self.network.cut, healed_s = False, time.monotonic()
            time.sleep(0.6)  # a status that is older may not know of the cut yet
            eventually(self.is_ready)
            back_s = time.monotonic() - healed_s
            time.sleep(0.6)
            latched = self.robot.safety().latch is not None
            refused, old_orders = self.base.status()["network"]["late"] - late_before, len(heard)
            self.robot.reset()
            eventually(lambda: len(heard) > old_orders)  # so the listeners do hear
            del listeners
        return Outcome(stop.at_s - cut_s, standing_s - cut_s, lost, refused, old_orders, latched, back_s)


def _listen(session, key, heard):
    return session.declare_subscriber(key, zenoh.handlers.Callback(heard.append, indirect=False))
