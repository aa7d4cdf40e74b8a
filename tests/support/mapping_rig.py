"""The whole robot in lock-step with no map or a saved one, and a map judged against the truth."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from rig import Probe, Rig, changed_robot
from scipy import ndimage
from zenrig.core.messages import topics
from zenrig.core.messages.mapping import Explore, Explored, NamePlace, SaveMap
from zenrig.core.messages.navigation import GoTo
from zenrig.core.nav.grid import FREE, OCCUPIED
from zenrig.core.robot import load_robot
from zenrig.core.runtime.blueprint import Blueprint
from zenrig.core.runtime.lockstep import LockStep
from zenrig.core.runtime.stack import assemble
from zenrig.core.world import Site
from zenrig.core.world_file import load_world
from zenrig.tools.scenarios.layout import random_pose


class MappingRig(Rig):
    """The robot knows `site`, by default nothing. `options` are those of `assemble`."""

    def __init__(self, world, site=None, robot="rover", changes=None, mapping=True, **options):
        document = changed_robot(robot, changes)
        stack = assemble(document, world.known_as(site or Site.unmapped()), mapping=mapping, **options)
        LockStep.__init__(self, stack.setup, stack.blueprints | {"probe": Blueprint(Probe)})
        self.map = self.truth = self.pose = None
        for name, topic in (("map", topics.MAP), ("truth", topics.SIM_STATE), ("pose", topics.POSE)):
            self.watch(topic, lambda message, name=name: setattr(self, name, message))

    @property
    def error_m(self):
        return self.pose.pose.distance_to(self.truth.pose)

    def is_tracking(self):
        return self.pose and self.pose.state == "tracking" and self.now_s - self.pose.stamp_s < 0.1


def values_at(values, grid, points_m, outside):
    cells = np.floor(grid.in_cells(points_m)[:, ::-1]).astype(int)
    inside = ((cells >= 0) & (cells < grid.cells.shape)).all(axis=1)
    return np.where(inside, values[tuple((cells * inside[:, None]).T)], outside)


def coverage(grid, truth, start, room_m=0.3):
    """The share of the floor that is mapped, of that on which a disc can get from the start."""
    regions = ndimage.label(
        ndimage.distance_transform_edt(truth.cells == FREE) * truth.resolution_m > room_m
    )[0]
    floor_m = truth.centres(np.argwhere(regions == regions[truth.cell_at(*start[:2])]))
    return float((values_at(grid.cells, grid, floor_m, -1) == FREE).mean())


def stray_walls(grid, truth, within_m=0.15):
    """The share of the map's walls that stand on open floor."""
    open_m = ndimage.distance_transform_edt(truth.cells == FREE) * truth.resolution_m
    return float(
        (values_at(open_m, truth, grid.centres(np.argwhere(grid.cells == OCCUPIED)), 0) > within_m).mean()
    )


class Story(NamedTuple):
    explored: Explored
    coverage: float
    miss_m: float  # between where the place was named and where the restarted robot stops, in truth
    contacts: int


def explore_save_and_return(world, folder, seed):
    """A new robot explores, names a place and saves. Restarted elsewhere, untold, it goes there."""
    truth, rng, body = world.site.grid, np.random.default_rng(seed), load_robot("rover").body
    first = MappingRig(
        world, start=random_pose(truth, body, world.scene.start, rng), seed=seed, known_start=False
    )
    origin = first.setup.world.scene.start  # of the map's frame, which is unlike the simulator's
    explored = first.call(topics.EXPLORE, Explore(), timeout_s=3700)
    first.run(2, until=lambda: not first.truth.linear_mps and not first.truth.angular_rps)
    first.call(topics.NAME_PLACE, NamePlace(name="the spot"))
    first.call(topics.SAVE_MAP, SaveMap(folder=str(folder)))

    saved, spot = load_world(folder).site, first.truth.pose
    while (start := random_pose(truth, body, world.scene.start, rng)).distance_to(spot) < 3:
        pass
    second = MappingRig(world, saved, mapping=False, start=start, seed=seed, known_start=False)
    second.call(topics.GO_TO, GoTo(target="the spot"), timeout_s=300)
    placed = replace(saved.grid, map_from_grid=origin @ saved.grid.map_from_grid)
    contacts = first.truth.contacts + second.truth.contacts
    return Story(explored, coverage(placed, truth, origin), second.truth.pose.distance_to(spot), contacts)
