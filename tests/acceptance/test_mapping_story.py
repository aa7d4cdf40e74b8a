"""From a robot with no map to one that is sent to a named place, in lock-step."""

from mapping_rig import MappingRig, coverage, explore_save_and_return
from zenrig.core.messages import topics
from zenrig.core.messages.mapping import Explore
from zenrig.core.world_file import load_world


def test_the_rover_maps_the_flat_alone_and_after_a_restart_elsewhere_drives_to_a_named_place(tmp_path):
    story = explore_save_and_return(load_world("apartment"), tmp_path, seed=0)
    assert story.explored.finished and story.coverage > 0.98 and story.explored.driven_m < 70
    assert story.miss_m < 0.2 and story.contacts == 0


def test_it_maps_nav2_s_sandbox(data):
    rig = MappingRig(world := load_world(data / "maps" / "tb3_sandbox.yaml"))
    assert rig.call(topics.EXPLORE, Explore(), timeout_s=300).finished and not rig.truth.contacts
    assert coverage(rig.map.grid(), world.site.grid, world.scene.start) > 0.98
