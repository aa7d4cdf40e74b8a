"""The whole robot in lock-step with no map or a saved one, and a map judged against the truth."""

from dataclasses import replace

import numpy as np
from rig import Probe, Rig
from scipy import ndimage
from zenrig.core.messages import topics
from zenrig.core.nav.grid import FREE, OCCUPIED
from zenrig.core.robot import overlay, read_robot
from zenrig.core.runtime.blueprint import Blueprint
from zenrig.core.runtime.lockstep import LockStep
from zenrig.core.runtime.stack import assemble
from zenrig.core.world import Site


class MappingRig(Rig):
    """The robot knows `site`, by default nothing. `options` are those of `assemble`."""

    def __init__(self, world, site=None, robot="rover", changes=None, mapping=True, **options):
        document = read_robot(robot)
        document = replace(document, data=overlay(document.data, changes or {}))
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
    regions = ndimage.label(ndimage.distance_transform_edt(truth.cells == FREE) * truth.resolution_m > room_m)[0]
    floor_m = truth.centres(np.argwhere(regions == regions[truth.cell_at(*start[:2])]))
    return float((values_at(grid.cells, grid, floor_m, -1) == FREE).mean())


def stray_walls(grid, truth, within_m=0.15):
    """The share of the map's walls that stand on open floor."""
    open_m = ndimage.distance_transform_edt(truth.cells == FREE) * truth.resolution_m
    return float((values_at(open_m, truth, grid.centres(np.argwhere(grid.cells == OCCUPIED)), 0) > within_m).mean())
