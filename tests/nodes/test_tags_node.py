from dataclasses import replace

import pytest
from rig import Rig, box_world
from zenrig.core.geometry import Pose2, wrap_angle
from zenrig.core.messages import topics
from zenrig.core.messages.simulation import SimCarry
from zenrig.core.world import Landmarks, Obstacle, Tag
from zenrig.core.world_file import load_world

NODES = ["simulator", "camera", "tags"]
TAG = Tag(id=42, pose=(3.0, 2.0, 3.14))


def sightings(tag=TAG, camera=None, **layout):
    world = box_world(**layout)
    world = replace(world, site=replace(world.site, landmarks=Landmarks(tags=[tag], tag_size_m=0.2)))
    rig = Rig(world, NODES, changes={"camera": camera or {}})
    frames, seen = rig.collect(topics.CAMERA), rig.collect(topics.TAGS)
    rig.run(0.1)
    assert [frame.stamp_s for frame in frames] == [message.stamp_s for message in seen] == [0.02]
    return seen[0].tags


@pytest.mark.parametrize(
    ("start", "camera"),
    [
        ((1.5, 1.2, 0.3), {}),
        ((2.0, 2.8, -0.9), {"height_m": 0.8, "pitch_rad": 0.4}),
        (
            (1.8, 1.0, -1.0),
            {"pose": (-0.1, 0.1, 1.57), "params": {"width_px": 800, "field_of_view_rad": 1.6}},
        ),
        ((2.0, 2.0, 0.0), {"height_m": 0.3, "params": {"noise_levels": 0}}),
    ],
)
def test_a_rendered_tag_is_found_where_it_truly_stands(start, camera):
    (seen,) = sightings(start=start, camera=camera)
    truth = Pose2(*start).inverse() @ TAG.pose
    assert seen.id == 42
    assert seen.base_from_tag.distance_to(truth) < min(0.015, 3 * seen.range_sigma_m)
    assert abs(wrap_angle(seen.base_from_tag.yaw_rad - truth.yaw_rad)) < min(0.05, 3 * seen.yaw_sigma_rad)


@pytest.mark.parametrize(
    "layout",
    [
        {"blocks": [(2.8, 1.0, 2.85, 3.0)]},
        {"obstacles": [Obstacle(route=[(2.0, 2.0)])]},
        {"start": (5.0, 2.0, 3.14)},
        {"start": (2.0, 2.0, 3.14)},
        {"start": (2.95, 2.0, 1.57)},
    ],
)
def test_a_tag_is_not_seen_through_things_from_behind_or_out_of_view(layout):
    assert sightings(**layout) == ()


@pytest.mark.parametrize("name", ["apartment", "warehouse"])
def test_each_tag_of_a_built_in_world_can_be_read_from_in_front(name):
    world = load_world(name)
    rig = Rig(world, NODES)
    seen = rig.collect(topics.TAGS)
    for tag in world.site.landmarks.tags:
        rig.publish(topics.SIM_CARRY, SimCarry(pose=tag.pose @ Pose2(1.1, 0.0, 3.0)))
        rig.run(0.2)
        assert tag.id in [sighting.id for sighting in seen[-1].tags]


def test_the_camera_is_silent_in_a_world_without_tags():
    rig = Rig(nodes=NODES)
    frames = rig.collect(topics.CAMERA)
    rig.run(1.0)
    assert frames == []
