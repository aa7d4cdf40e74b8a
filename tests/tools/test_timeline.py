import pytest
from made_recordings import TURNED, estimate, make_recording, safety, stored, truth, write_log
from zenrig import topics
from zenrig.core.messages.log import LogLine
from zenrig.core.runtime.recording import read_messages
from zenrig.core.safety import rules
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import run_trial
from zenrig.tools.timeline import load_timeline


def goal_status(time_s, id, state, text=""):
    status = topics.GO_TO.status.schema(id=id, state=state, text=text, interrupted=text == "cancelled")
    return stored(time_s, topics.GO_TO.status, status)


def events_of(folder, messages):
    return [
        (event.time_s, event.kind) for event in load_timeline(make_recording(folder / "run", messages)).events
    ]


def test_times_count_from_the_runs_start_as_in_why_and_not_from_its_first_message(tmp_path):
    timeline = load_timeline(make_recording(tmp_path / "run", [safety(101.5)], started_s=100.0))
    assert (timeline.zero_s, timeline.start_s) == (100.0, 101.5)


def test_a_run_gives_its_messages_and_its_events_without_start_up_noise(tmp_path):
    (tmp_path / "scenario.yaml").write_text(
        "changes: {nodes: {camera: {enabled: false}}}\nsteps: [{wait: 4}, {go_to: [500, 2]}]\n"
        "faults: [{at_s: 1, silence: lidar, for_s: 1}, {at_s: 3, kill: imu}]"
    )
    run_trial(load_scenario(str(tmp_path / "scenario.yaml")), 0, tmp_path / "run")
    timeline, messages = load_timeline(tmp_path / "run"), list(read_messages(tmp_path / "run"))
    assert [event.kind for event in timeline.events] == ["stop", "death", "restart", "failure"]
    assert [event.time_s for event in timeline.events] == pytest.approx([1.3, 3.0, 3.2, 4.0], abs=0.1)
    assert (timeline.start_s, timeline.end_s) == (messages[0].time_s, messages[-1].time_s)
    assert timeline.topics == sorted({message.topic for message in messages})
    for topic in timeline.topics:
        own = [message for message in messages if message.topic == topic]
        assert timeline.between(topic, 1, 3) == [message for message in own if 1 <= message.time_s <= 3]
        assert timeline.at(topic, 2) == [None, *(message for message in own if message.time_s <= 2)][-1]
    assert timeline.at("no/such", 2) is None and timeline.at(topics.POSE.name, -1) is None


def test_a_flickering_stop_a_lasting_latch_and_a_repeated_result_count_once(tmp_path):
    stop, latch = rules.OBSTACLE_STOP(), rules.ESTOP(detail="asked")
    messages = [safety(1, stop), safety(1.1), safety(1.2, stop), safety(5, stop), safety(6), safety(9, stop)]
    messages += [safety(time_s, latch, latch) for time_s in (10, 11)]
    messages += [goal_status(time_s, "a", "failed", "no way") for time_s in (12, 13)]
    messages += [goal_status(14, "b", "failed", "cancelled"), goal_status(15, "c", "failed", "no way")]
    messages += [estimate(16, TURNED, "lost"), estimate(17, TURNED, "lost")]
    messages += [truth(18, TURNED, contacts=1), truth(19, TURNED, contacts=1)]
    expected = [(1, "stop"), (9, "stop"), (10, "latch"), (12, "failure"), (15, "failure")]
    assert events_of(tmp_path, messages) == [*expected, (16, "lost"), (18, "contact")]


def test_a_lidar_that_never_starts_is_a_stop(tmp_path):
    assert events_of(tmp_path, [safety(time_s, rules.LIDAR_MISSING()) for time_s in range(30)]) == [
        (11, "stop")
    ]


@pytest.mark.parametrize("max_bytes", [0, 200_000])
def test_thinning_is_even_and_keeps_logs_results_changes_and_the_last_message(tmp_path, max_bytes):
    kept = [stored(time_s, topics.LOG, LogLine(level="info", text="x")) for time_s in range(100)]
    kept += [safety(50.01, rules.OBSTACLE_STOP()), safety(50.06), goal_status(70, "a", "failed")]
    fast = [estimate(step / 50, TURNED) for step in range(5000)]
    others = [safety(step / 10) for step in range(1000)]
    timeline = load_timeline(make_recording(tmp_path / "run", kept + fast + others), max_bytes)
    assert all(timeline.at(each.topic, each.time_s).packet == each.packet for each in kept)
    assert timeline.at(topics.SAFETY.name, 50.06).time_s == 50.06
    poses = timeline.between(topics.POSE.name, 0, 100)
    assert sum(len(each.packet.payload) for each in poses) < max_bytes + 1000 and poses[-1].time_s == 99.98
    if max_bytes:
        assert all(timeline.between(topics.POSE.name, time_s, time_s + 1) for time_s in range(99))


def test_bad_messages_and_cut_or_damaged_journals_leave_the_rest_readable(tmp_path):
    payloads = (b"", b"[]", b"[" * 5000, b'{"state":"lost","contacts":3}', b'{"id":[],"state":{}}', b"\xff")
    bad = [
        stored(1, t, each)
        for t in (topics.SAFETY, topics.POSE, topics.SIM_STATE, topics.GO_TO.status)
        for each in payloads
    ]
    folder = make_recording(tmp_path / "run", [*bad, estimate(2, TURNED)])
    whole = write_log(tmp_path / "whole", [truth(3, TURNED)]).read_bytes()
    (folder / "imu.1.0000.mcap").write_bytes(whole[:60])
    (folder / "lidar.1.0000.mcap").write_bytes(b"")
    (folder / "simulator.0.0000.mcap").write_bytes(whole[:100] + bytes(200) + whole[300:])
    (folder / "simulator.0.0001.mcap").write_bytes(whole[:-30])
    timeline = load_timeline(folder)
    assert not timeline.events and timeline.end_s == 3
    assert len(timeline.damage) == 1 and "simulator.0.0000" in timeline.damage[0]
