import random
import signal
from pathlib import Path

import numpy as np
import pytest
from live_stack import LiveStack, background, eventually, zenrig, zenrig_json
from made_policies import made_card, served, write_policy
from policy_rig import HOME, PolicyRig, sweep
from resuming import shadow
from wild_messages import wild
from zenrig import connect, topics
from zenrig.core.arm.reach import solve
from zenrig.core.messages.arm import GRIPPING
from zenrig.core.messages.topic import Parcel
from zenrig.core.policy.act_protocol import FAILURE, read_request, write_reply
from zenrig.core.runtime.replay import verify
from zenrig.core.table import Item
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import run_trial

BARE = "extends: so101\nname: bare\nnodes:\n" + "".join(
    f"  {node}: {{enabled: false}}\n" for node in ("perception", "picker", "calibrator", "agent", "teacher")
)


def write_sweep(folder):
    return write_policy(folder / "wave.onnx", sweep([0]), per_state=[1, 0, 0, 0, 0, 0], duration_s=0.6)


def test_a_scenario_finds_its_policy_beside_it_and_replays_without_it(tmp_path):
    file = Path(write_sweep(tmp_path))
    (tmp_path / "wave.yaml").write_text("robot: so101\nsteps:\n  - run_policy: wave.onnx\n")
    outcome = run_trial(load_scenario(tmp_path / "wave.yaml"), 0, tmp_path / "run")
    assert outcome.success, outcome.reason
    file.unlink()
    verified = verify(tmp_path / "run", nodes=["policy"])
    assert verified.identical and verified.complete and verified.outputs > 45


def test_a_node_restored_from_a_checkpoint_between_two_runs_goes_on_alike(tmp_path):
    rig, file = PolicyRig(), write_sweep(tmp_path)
    twin = shadow(rig, 0.3)["policy"]
    for _ in range(2):
        saved = len(twin.times_s)
        rig.complete(file)
        rig.run(0.5)
        assert len(twin.times_s) > saved
    assert twin.compared > 45


def test_a_cube_stays_in_the_fingers_while_a_server_fails_and_is_let_go_when_it_says_so():
    rig = PolicyRig(items=[Item(name="cube", colour="red", pose=(0.195, 0, 0))])
    above = solve(rig.arm, (0.175, 0, 0.07), (0, 0, -1), (1, 0, 0), (0, 0, 0, 1.5, 0))
    low = solve(rig.arm, (0.175, 0, 0.005), (0, 0, -1), (1, 0, 0), above)
    card, wish = made_card(start=[*above, 0.06]), []

    def answer(path, _):
        if path == "/card":
            return 200, [card.model_dump_json().encode()]
        return 200, [write_reply(np.tile(wish, (5, 1))) if wish else FAILURE]

    with served(answer) as url:
        outcome = rig.order(url, open_loop=True)
        assert rig.says("holding", 15.0)
        for wish[:] in ([*low, 0.06], [*low, 0], [*above, 0], []):
            rig.run(1.3)
        assert rig.says('answered "error"', 0.0) and rig.stands_for(0.3)
        assert rig.item_pose("cube")[2, 3] > 0.06 and rig.truth.grip_load > GRIPPING
        wish[:] = [*above, 0.06]
        rig.run(1.0)
    assert rig.item_pose("cube")[2, 3] < 0.03 and not outcome


@pytest.mark.parametrize("seed", range(4))
def test_wild_messages_during_a_run_never_end_the_node(tmp_path, seed):
    rig, rng, file = PolicyRig(), random.Random(seed), write_sweep(tmp_path)
    glimpses, readings = rig.collect(topics.GLIMPSES), rig.collect(topics.JOINTS)
    rig.order(file, duration_s=10)
    assert rig.says("acting")
    likes = {topics.GLIMPSES: glimpses[-1], topics.JOINTS: readings[-1], topics.LOOK: None}
    for topic in [*rng.choices(list(likes), k=120), *[topics.RUN_POLICY.requests] * 30]:
        if packet := wild(topic, rng, likes.get(topic), rig.now_s):
            rig.deliver(Parcel(topic, topic.decode(packet)))
            rig.run(rng.choice((0.0, 0.02)))
    rig.run(1.5)
    assert rig.complete(file).played


def test_zenrig_policy_run_drives_a_stock_arm_from_a_file_and_from_a_server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_sweep(tmp_path)
    Path("robot.yaml").write_text(BARE)
    card = made_card(actions="tool_delta", rate_hz=5)

    def answer(path, body):
        if path == "/card":
            return 200, [card.model_dump_json().encode()]
        up_m = 0.01 if read_request(body, card)[0].instruction == "go up" else 0.0
        return 200, [write_reply(np.array([0, 0, up_m, 0, 0, 0, 1]))]

    with (
        LiveStack("robot.yaml", "--no-console", name="bare"),
        connect("bare") as robot,
        served(answer) as url,
    ):
        refusal = zenrig("policy", "run", "wave.onnx", "juggle")
        assert refusal.returncode == 2 and "it knows 'wave'" in refusal.stderr
        assert zenrig_json("policy", "run", "wave.onnx")["played"]
        arm = robot.joints()
        assert arm.q_rad[0] > HOME[0] + 0.05
        running = background("policy", "run", url, "go up", "--seconds", 300)
        try:
            eventually(lambda: robot.joints().xyz_m[2] > arm.xyz_m[2] + 0.02)
            assert "has the arm" in zenrig("policy", "run", "wave.onnx").stderr
        finally:
            running.send_signal(signal.SIGINT)
            running.communicate(timeout=60)
        assert running.returncode == 130
