"""What beams and discs meet on a bare floor plan.

A plan is a grid of `cells`, indexed [x, y], each of which is floor, wall or a post, and is `cell`
metres across. Places are in metres from its lower left corner.
"""

import numpy as np

from lexcore._ext.robots.rays import Scenery as Scenery
from lexcore._utils.arrays import Array, Floats, Floats32
from lexcore.motion.poses import beam_rays
from lexcore.sim.plans import FloorPlan


def cast(plan: FloorPlan, poses: Floats, beams: Floats, reach: float) -> Floats32:
    """Return the exact metres that each beam runs from each pose, as (poses, beams).

    `poses`, (poses, 3), are on the plan, and `beams`, (beams, 3), on the robot. Each is x and y in
    metres and a direction in radians counter-clockwise from x, which on the robot is ahead. Both
    arrays are float64. A beam runs from its own origin to a wall or a round post, and all outside
    the plan is wall. A range from inside a wall is 0, and one beyond `reach` metres is infinite.
    """
    ranges = np.empty((len(poses), len(beams)), np.float32)
    Scenery(plan.cells, plan.cell).cast(poses, beam_rays(beams), reach, ranges)
    return ranges


def touches(cells: Array, cell: float, x: float, y: float, radius: float) -> bool:
    """Say whether a disc of `radius` metres at (x, y) overlaps a wall or a post.

    `cells` is the plan's grid, and `cell` the metres across each of its cells.
    """
    return Scenery(cells, cell).touches(x, y, radius)
