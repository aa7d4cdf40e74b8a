import math

import pytest
from mapping_rig import MappingRig, coverage, stray_walls
from rig import box_world
from zenrig.core.errors import GoalFailed
from zenrig.core.geometry import Pose2, wrap_angle
from zenrig.core.messages import topics
from zenrig.core.messages.mapping import NamePlace, SaveMap
from zenrig.core.messages.navigation import GoTo, SetPose
from zenrig.core.messages.sensors import LaserScan
from zenrig.core.messages.simulation import SimCarry
from zenrig.core.nav.grid import FREE, UNKNOWN, Grid
from zenrig.core.runtime.replay import verify
from zenrig.core.slam.slam import Slam
from zenrig.core.world import KeepOut, Landmarks, Obstacle, Site
from zenrig.core.world_file import load_world
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import run_trial

FLAT = load_world("apartment")
TRUTH = FLAT.site.grid
BLIND = {"nodes": {"camera": {"enabled": False}, "tags": {"enabled": False}}}


def toured(*goals, changes=BLIND, **options):
    rig = MappingRig(FLAT, changes=changes, **options)
    for goal in goals:
        rig.call(topics.GO_TO, GoTo(target=goal))
    rig.run(1.5)
    return rig


def west_rooms(**landmarks):
    cells = TRUTH.cells.copy()
    cells[:, TRUTH.cell_at(7.05, 1)[1] :] = UNKNOWN
    return Site(Grid(cells, TRUTH.resolution_m, TRUTH.map_from_grid), Landmarks(**landmarks))


def test_a_saved_map_has_the_tags_that_were_seen_and_the_places_that_were_named(tmp_path):
    rig = toured((4.2, 2.5, 0.0), changes={})
    named = rig.call(topics.NAME_PLACE, NamePlace(name=" by the tag "))
    stood = rig.truth.pose
    rig.call(topics.GO_TO, GoTo(target=(3.0, 2.5)))
    rig.call(topics.GO_TO, GoTo(target="by the tag"))
    assert named.file is None and rig.truth.pose.distance_to(stood) < 0.15
    rig.call(topics.SAVE_MAP, SaveMap(folder=str(tmp_path)))
    saved = load_world(tmp_path).site.landmarks
    assert stood.distance_to(saved.places["by the tag"]) < 0.08 and 0 in [tag.id for tag in saved.tags]
    for tag in saved.tags:
        true = FLAT.site.landmarks.tags[tag.id].pose
        assert tag.pose.distance_to(true) < 0.15 and abs(wrap_angle(tag.pose.yaw_rad - true.yaw_rad)) < 0.3


def test_a_map_that_takes_several_rounds_to_refine_is_saved_after_the_last(tmp_path, monkeypatch):
    rig, rounds = toured(), [True, False, False]
    monkeypatch.setattr(Slam, "finish", lambda slam: rounds.pop())
    rig.call(topics.SAVE_MAP, SaveMap(folder=str(tmp_path)))
    assert not rounds and (load_world(tmp_path).site.grid.cells == FREE).any()


def test_a_tag_of_another_size_is_not_saved_in_mid_air():
    rig = MappingRig(FLAT, Site.unmapped(Landmarks(tag_size_m=0.12)), start=Pose2(3.5, 2.5))
    sightings = rig.collect(topics.TAGS)
    rig.run(2.5)
    assert sum(len(seen.tags) for seen in sightings) > 5 and not rig.map.tags


def test_it_finds_itself_in_an_old_map_and_maps_on_from_there():
    zone = KeepOut(outline=((1, 0.6), (1.5, 0.6), (1.5, 1)))
    old = west_rooms(places={"sofa": (1.6, 2.3)}, keep_out=(zone,))
    rig = toured((8.5, 4.0), site=old, known_start=False, start=Pose2(3.6, 3.2, 1.0))
    site = rig.map.site(old)
    assert rig.error_m < 0.15 and stray_walls(site.grid, TRUTH) < 0.02
    assert coverage(site.grid, TRUTH, (2, 2)) > coverage(old.grid, TRUTH, (2, 2)) + 0.1
    assert site.landmarks == old.landmarks


def test_carried_it_says_so_and_finds_itself_in_the_map_so_far():
    rig = toured((2.4, 6.2), (3.5, 2.5))
    log, states = rig.collect(topics.LOG), rig.collect(topics.POSE)
    rig.publish(topics.SIM_CARRY, SimCarry(pose=Pose2(2.2, 6.3, 2.0)))
    assert rig.run(3, until=lambda: states and states[-1].state == "lost")
    assert rig.run(15, until=rig.is_tracking) and rig.error_m < 0.15
    rig.call(topics.GO_TO, GoTo(target=(5.8, 6.3)))
    assert any(line.text.startswith("lost") for line in log) and stray_walls(rig.map.grid(), TRUTH) < 0.02


def test_carried_to_unmapped_ground_it_stays_lost_until_it_is_told_its_pose():
    rig, study = toured((3.5, 2.5)), Pose2(10.7, 2.0, 1.0)
    with pytest.raises(GoalFailed, match="on unmapped ground, but the scans fit"):
        rig.call(topics.SET_POSE, SetPose(pose=study))
    rig.publish(topics.SIM_CARRY, SimCarry(pose=study))
    rig.run(2)
    assert not rig.run(8, until=rig.is_tracking)
    with pytest.raises(GoalFailed, match="off the map"):
        rig.call(topics.SET_POSE, SetPose(pose=Pose2(1e8, 0)))
    rig.call(topics.SET_POSE, SetPose(pose=study))
    rig.call(topics.GO_TO, GoTo(target=(10.2, 4.0)))
    assert rig.error_m < 0.15 and stray_walls(rig.map.grid(), TRUTH) < 0.02


def test_a_restart_in_mid_drive_loses_neither_the_map_nor_its_places():
    rig = toured((2.4, 6.2))
    named = rig.call(topics.NAME_PLACE, NamePlace(name="stove"))
    arrival = rig.begin(topics.GO_TO, GoTo(target=(8.5, 4.0)))
    rig.run(5)
    before_m2 = rig.map.floor_m2
    rig.kill("mapper")
    rig.run(0.3)
    updates = rig.collect(topics.MAP)
    rig.launch("mapper")
    assert rig.run(60, until=lambda: arrival) and not isinstance(arrival[0], GoalFailed)
    assert min(update.floor_m2 for update in updates) > 0.85 * before_m2
    assert rig.error_m < 0.15 and math.dist(rig.map.places["stove"], named.pose) < 0.1


def test_the_autosave_follows_the_map_and_a_full_disk_only_warns(tmp_path):
    def with_autosave(folder):
        return {"nodes": BLIND["nodes"] | {"mapper": {"params": {"autosave": str(folder)}}}}

    rig = toured((3.5, 2.5), changes=with_autosave(tmp_path / "auto"))
    rig.run(6)
    floor_m2 = (load_world(tmp_path / "auto").site.grid.cells == FREE).sum() * 0.05**2
    assert floor_m2 == pytest.approx(rig.map.floor_m2, abs=0.8)
    assert rig.call(topics.NAME_PLACE, NamePlace(name="x")).file == str(tmp_path / "auto" / "world.yaml")
    assert "x" in load_world(tmp_path / "auto").site.landmarks.places

    rig = MappingRig(FLAT, changes=with_autosave(tmp_path / "auto" / "map.pgm" / "none"))
    log = rig.collect(topics.LOG)
    assert rig.call(topics.NAME_PLACE, NamePlace(name="x")).file is None
    assert any("no autosave" in line.text for line in log)


@pytest.mark.parametrize("mapping", [True, False])
def test_names_are_checked_and_a_known_one_moves(mapping):
    rig = MappingRig(FLAT, FLAT.site, changes=BLIND, mapping=mapping)
    for name, cause in ((" ", "can't be named"), ("a\nb", "can't be named"), ("Kitchen", "name of a room")):
        with pytest.raises(GoalFailed, match=cause):
            rig.call(topics.NAME_PLACE, NamePlace(name=name))
    assert rig.call(topics.NAME_PLACE, NamePlace(name="FRIDGE")).name == "fridge"
    rig.call(topics.GO_TO, GoTo(target=(3.5, 2.2)))
    rig.call(topics.GO_TO, GoTo(target="fridge"))
    assert rig.truth.pose.distance_to(FLAT.scene.start) < 0.15


def test_on_a_saved_map_a_place_is_stored_with_it(tmp_path):
    file = tmp_path / "world.yaml"
    toured(site=FLAT.site, mapping=False).call(topics.SAVE_MAP, SaveMap(folder=str(tmp_path)))
    changes = {"nodes": {"estimator": {"params": {"world_file": str(file)}}}}
    rig = MappingRig(FLAT, load_world(file).site, changes=changes, mapping=False)
    rig.call(topics.NAME_PLACE, NamePlace(name="first"))
    rig.kill("estimator")
    rig.launch("estimator")
    assert rig.call(topics.NAME_PLACE, NamePlace(name="second")).file == str(file)
    assert list(rig.map.places) == ["first", "second"] == list(load_world(file).site.landmarks.places)[-2:]


def test_odd_scans_do_not_end_the_mapper():
    rig = toured()
    for ranges_m in ([], [1.0], [math.nan] * 90, [math.inf] * 90, [9e3] * 90, [0.01] * 90):
        for _ in range(6):
            scan = LaserScan(angle_min_rad=0, angle_step_rad=0.07, range_max_m=1e4, ranges_m=ranges_m)
            rig.publish(topics.LIDAR, scan)
        rig.run(0.3)
    assert rig.run(20, until=rig.is_tracking) and rig.error_m < 0.15 and not rig.rejected


def test_a_mapping_run_replays_exactly_and_writes_nothing_unasked(tmp_path, monkeypatch):
    monkeypatch.setenv("ZENRIG_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run.yaml").write_text(
        "known_map: false\nfaults: [{at_s: 3, kill: mapper}]\n"
        "steps: [{explore: {limit_s: 7}}, {name_place: here}, {save_map: flat}]\n"
    )
    outcome = run_trial(load_scenario(tmp_path / "run.yaml"), 0, tmp_path / "recording")
    assert outcome.success, outcome.reason
    (tmp_path / "flat").rename(tmp_path / "kept")
    verification = verify(tmp_path / "recording")
    assert verification.identical and verification.complete
    assert all(node.outputs for node in verification.nodes if node.node in ("mapper", "explorer"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept", "recording", "run.yaml"]


def test_someone_who_stood_in_the_door_long_enough_to_be_mapped_is_waited_for():
    person = Obstacle(route=((3.05, 2.0), (4.0, 2.0), (4.0, 3.5)), start_s=8, loop=False)
    world = box_world(blocks=[(3, 0, 3.1, 1.55), (3, 2.45, 3.1, 4)], obstacles=(person,))
    rig = MappingRig(world)
    rig.call(topics.GO_TO, GoTo(target=(5.0, 2.0)))
    assert rig.truth.pose.distance_to((5.0, 2.0)) < 0.15
