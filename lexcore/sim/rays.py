"""What beams and discs meet on a floor plan."""

import numpy as np

from lexcore._ext.robots.rays import cast_into as cast_into
from lexcore._ext.robots.rays import touches as touches
from lexcore._utils import progress
from lexcore._utils.arrays import Floats, Floats32
from lexcore.sim.plans import FloorPlan


def cast(plan: FloorPlan, poses: Floats, beams: Floats, reach: float) -> Floats32:
    """Exact (poses, beams) ranges, infinite past `reach`. A beam is a pose in the robot's frame."""
    ranges = np.empty((len(poses), len(beams)), np.float32)
    mounts = mounts_of(beams)
    for start, stop in progress.slices("scans", len(poses), 2**20 // len(beams)):
        cast_into(plan.cells, plan.cell, poses[start:stop], mounts, reach, ranges[start:stop])
    return ranges


def mounts_of(beams: Floats) -> Floats:
    """Each beam's origin, and its direction as a unit vector."""
    return np.column_stack([beams[:, :2], np.cos(beams[:, 2]), np.sin(beams[:, 2])])
