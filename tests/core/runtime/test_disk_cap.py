import math
import shutil

import pytest
from made_recordings import make_recording, safety, write_log
from zenrig import topics
from zenrig.core.runtime import disk_cap
from zenrig.core.runtime.checkpoint import schedule
from zenrig.core.runtime.disk_cap import enforce_cap
from zenrig.core.runtime.events import Event, note_death, note_events, read_events
from zenrig.core.runtime.holes import holes, span_of
from zenrig.core.runtime.recording import journals, read_messages, segment_path
from zenrig.core.runtime.replay import verify
from zenrig.core.runtime.rerun import Terms
from zenrig.tools.replay_report import describe
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import run_trial
from zenrig.tools.timeline import load_timeline
from zenrig.tools.views.pictures import save_picture

SEGMENT_BYTES = 8192  # of a made one, in whole blocks


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def add_segment(folder, number, kind=None):
    """Half a minute of a journal, with an incident in its middle."""
    path = write_log(segment_path(folder, "drive", 0, number), [safety(30 * number + s) for s in (0, 29.9)])
    if kind:
        note_events(path, [Event(time_s=30 * number + 16, kind=kind, text=str(number))])


def made(folder, segments, incidents=()):
    make_recording(folder, [])
    for number in range(segments):
        add_segment(folder, number, dict(incidents).get(number))
    return folder


def numbers(folder):
    return sorted(int(path.name.split(".")[2]) for path in folder.glob("*.mcap"))


def test_earlier_recordings_go_first_but_for_their_incidents_and_no_other_folder_is_touched(tmp_path):
    made(tmp_path / "1", 30), made(tmp_path / "2", 30, {9: "latch"}), made(tmp_path / "3", 30)
    (tmp_path / "mine").mkdir()
    add_segment(tmp_path / "mine", 0)
    enforce_cap(tmp_path / "3", 1, alone=True)
    assert numbers(tmp_path / "3") == [29] and len(numbers(tmp_path / "1")) == 30
    for number in range(30, 70):
        add_segment(tmp_path / "3", number)
    enforce_cap(tmp_path / "3", 40 * SEGMENT_BYTES)
    assert not (tmp_path / "1").exists() and numbers(tmp_path / "2") == [8, 9, 29]
    assert numbers(tmp_path / "3")[-20:] == list(range(50, 70)) and numbers(tmp_path / "mine") == [0]
    assert holes(tmp_path / "2") == [(-math.inf, 240), (299.9, 870)]


def test_an_earlier_recording_of_nothing_but_notes_goes(tmp_path):
    next(made(tmp_path / "1", 1).glob("*.mcap")).unlink()
    for life in range(3):
        note_death(tmp_path / "1", "drive", life, 1.0, "raised")
    enforce_cap(made(tmp_path / "2", 3), 1)
    assert not (tmp_path / "1").exists() and numbers(tmp_path / "2") == [2]


def test_endless_incidents_stay_under_the_cap_with_the_first_the_grave_and_the_newest(tmp_path):
    folder, cap_bytes = made(tmp_path / "run", 1), 60 * SEGMENT_BYTES
    for number in range(1, 150):
        add_segment(folder, number, "latch" if number == 50 else "stop")
        enforce_cap(folder, cap_bytes)
        assert size_of(folder) <= cap_bytes
    assert {1, 50, *range(140, 150)} <= set(numbers(folder))
    assert {"1", "50", "149"} <= {event.text for event in read_events(folder)}


def test_a_restarted_nodes_hole_begins_where_its_earlier_life_ends(tmp_path):
    folder = made(tmp_path / "run", 2)
    write_log(segment_path(folder, "drive", 1, 3), [safety(150), safety(160)])
    write_log(segment_path(folder, "drive", 2, 0), [safety(163)])
    assert holes(folder) == [(59.9, 150)]


def test_a_segments_time_is_the_same_from_its_summary_and_after_a_kill(tmp_path):
    path = write_log(tmp_path / "a.mcap", [safety(3.5), safety(7.25)])
    whole = span_of(path)
    path.write_bytes(path.read_bytes()[:-30])
    assert whole == span_of(path) == (3.5, 7.25)


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """The periods are cut to a tenth or so, to keep the run short."""
    folder = tmp_path_factory.mktemp("capped")
    (folder / "long.yaml").write_text(
        "changes: {nodes: {camera: {enabled: false}, tags: {enabled: false}}, recording: {cap_mb: 2.5}}\n"
        "steps: [{go_to: kitchen}, {wait: 40}]\nfaults: [{at_s: 20, kill: lidar, for_s: 1}]"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(schedule, "SEGMENT_S", 3.0)
        patch.setattr(disk_cap, "BEFORE_S", 2.0)
        patch.setattr(disk_cap, "AFTER_S", 2.0)
        run_trial(load_scenario(str(folder / "long.yaml")), 0, folder / "run")
    return folder / "run"


def test_a_long_run_stays_under_its_cap_and_its_incident_verifies_from_checkpoints(capped):
    assert 1.8e6 < size_of(capped) <= 2.5e6 and len(holes(capped)) == 2
    result = verify(capped, terms=Terms(19.0, 23.0))
    assert result.identical and result.complete and result.outputs > 500


def test_verifying_goes_on_after_each_hole_and_lists_it(capped):
    result, (first, second) = verify(capped), holes(capped)
    (drive,) = (node for node in result.nodes if node.node == "drive")
    assert result.identical and drive.checkpoints >= 2 and drive.outputs > 1000
    assert drive.gaps[0].from_s is None and first.to_s < 19 and 23 < second.from_s <= drive.gaps[-1].to_s
    for gap in (gap for node in result.nodes for gap in node.gaps):  # the nodes cut up to 0.4 s apart
        assert gap.to_s < first.to_s + 0.5 or second.from_s - 0.5 < gap.from_s < gap.to_s < second.to_s + 0.5


def test_a_life_that_is_gone_altogether_is_a_gap_in_its_time_only(capped, tmp_path):
    copy = shutil.copytree(capped, tmp_path / "copy")
    for segment in journals(copy)["lidar", 0]:
        segment.unlink()
    assert not verify(copy, nodes=["lidar"], terms=Terms(19.0, 23.0)).complete
    assert verify(copy, nodes=["lidar"], terms=Terms(22.0, 23.0)).complete
    assert not verify(capped, nodes=["lidar"], terms=Terms(2.0, 5.0)).complete


def test_a_node_whose_source_is_gone_is_compared_only_in_each_segments_first_second(capped, tmp_path):
    copy = shutil.copytree(capped, tmp_path / "copy")
    for (node, _), segments in journals(copy).items():
        for segment in segments if node == "simulator" else ():
            segment.unlink()
    result = verify(copy, nodes=["imu"])
    (imu,) = result.nodes
    assert not result.complete and imu.outputs <= 50 * imu.checkpoints and imu.gaps[-1].to_s is None
    span = span_of(journals(copy)["imu", 0][1])
    later = verify(copy, nodes=["imu"], terms=Terms(span.from_s + 1.1, span.to_s))
    assert not (later.outputs or later.identical or later.first_difference or imu.difference)
    assert describe(later).endswith("Nothing could be compared.")


def test_viewers_skip_the_holes_and_still_have_the_latched_messages(capped, tmp_path):
    timeline = load_timeline(capped)
    first, second = timeline.holes
    assert timeline.start_s == 0 and timeline.after(0, 1) == first.to_s + 1
    assert timeline.after(0, timeline.kept_s) == pytest.approx(timeline.end_s)
    assert "restart" in [event.kind for event in timeline.events]
    paths = [stored for stored in read_messages(capped) if stored.topic == topics.PATH.name]
    assert paths[-1].role == "standing" and paths[-1].time_s > second.from_s
    save_picture(timeline, tmp_path / "run.png")
