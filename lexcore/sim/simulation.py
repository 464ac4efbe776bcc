"""A whole simulated recording: a tour of a floor plan, with noisy ranges and drifting odometry."""

import math

import numpy as np

from lexcore._ext.robots.body import Slip
from lexcore._utils import progress
from lexcore._utils.arrays import Floats
from lexcore.motion.odometry import dead_reckon
from lexcore.motion.poses import compose, wrap
from lexcore.recording import Recording, Scans
from lexcore.settings import Trials, Value
from lexcore.sim.bodies import BODIES, FittedSensor, SensorType, fan, spread
from lexcore.sim.lidar import recorded_scans
from lexcore.sim.plans import load_plan
from lexcore.sim.rays import Scenery
from lexcore.sim.route_planner import tour
from lexcore.sim.settings import SimulationSettings
from lexcore.sim.wheels import TRACK_SHARE, Wheels

METRES_PER_SECOND = 0.3
"""The speed of the drive."""
MAX_STEP_METRES = 0.025
"""The robot moves in steps that are no longer than this."""


def simulate(
    settings: SimulationSettings = SimulationSettings(), seed: int = 0, **options: Value
) -> Recording:
    """Drive a robot with a range sensor around a floor plan.

    Parameters
    ----------
    settings : SimulationSettings
    seed : int
        Decides the route, the robot's faults, the noise and the drift.
    **options
        Any fields of `SimulationSettings`, which overrule `settings`.

    Returns
    -------
    Recording
        `scans.ranges` is (rows, beams). `poses` is the odometry and `true_poses` is where the robot
        was, each (rows, 3).

    Examples
    --------
    >>> drive = lexcore.simulate(plan="wings", metres=5, beams=90, seed=1)
    >>> drive.scans.ranges.shape[1], round(drive.travel[-1])
    (90, 5)
    """
    settings, seed = settings.of(settings.as_dict() | options), Trials(seed=seed).seed
    route, slip, echoes, workshop = np.random.default_rng(seed).spawn(4)
    plan = load_plan(settings.plan)
    steps_per_scan = math.ceil(settings.spacing / MAX_STEP_METRES)
    step = settings.spacing / steps_per_scan
    start, moves = tour(plan, settings.metres, step, route, settings.width / 2)

    def at_scans(steps: Floats) -> Floats:
        """Add up moves, (steps, 2), from the start, and return the pose at each scan.

        A move is metres forward and radians turned. The result is (scans, 3): x, y and heading.
        """
        poses = np.vstack([start, dead_reckon(start, *steps.T)])[::steps_per_scan]
        return np.column_stack([poses[:, :2], wrap(poses[:, 2])])

    def on_the_map(poses: Floats) -> Floats:
        """Move poses, (rows, 3), from the plan's frame to that of the map that it came from."""
        poses = compose(np.array(plan.origin), poses)
        return np.column_stack([poses[:, :2], wrap(poses[:, 2])]) if plan.origin[2] else poses

    laser = SensorType(fan(settings.beams, settings.field_of_view), settings.reach)
    kind = BODIES[settings.body] if settings.body else laser
    wheels = Wheels.drawn(TRACK_SHARE * settings.width, settings, workshop)
    sensor, scenery = FittedSensor(kind, settings, workshop), Scenery(plan.cells, plan.cell)
    true_poses = at_scans(moves)
    velocities = np.vstack([np.zeros(2), moves * METRES_PER_SECOND / step])[::steps_per_scan]
    ranges = np.empty((len(true_poses), len(kind.angles)), np.float32)
    rays = len(kind.angles) * len(spread(kind.cone))
    for first, last in progress.slices("scans", len(ranges), 2**20 // rays):
        block = sensor.read(scenery, true_poses[first:last], velocities[first:last], echoes)
        block += settings.noise * echoes.standard_normal(block.shape, np.float32)
        ranges[first:last] = block
    scans = Scans.fixed(np.maximum(ranges, 0.001, out=ranges), kind.angles)
    if sensor.ages is not None:
        scans = recorded_scans(ranges, kind.angles, sensor.ages, wheels.counted(velocities))
    return Recording(
        times=np.arange(len(ranges)) * settings.spacing / METRES_PER_SECOND,
        poses=on_the_map(at_scans(_with_slip(wheels.counted(moves), settings.drift, slip))),
        true_poses=on_the_map(true_poses),
        scans=scans,
        metadata={"simulation": settings.as_dict(), "seed": seed},
    )


def _with_slip(moves: Floats, drift: float, random: np.random.Generator) -> Floats:
    """Return `moves`, (steps, 2) metres and radians, with the odometry's random error.

    `drift` is that error's standard deviation after a metre.
    """
    normals = random.standard_normal(moves.shape)
    measured = map(Slip(drift, random).added_to, *moves.T, *normals.T)
    return np.fromiter(measured, (float, 2), len(moves))
