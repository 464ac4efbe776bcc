"""In which order a ROS lidar takes its beams, as the walls show it while the robot turns.

A LaserScan says that its first beam was taken first. But a lidar that spins clockwise, as both
TurtleBots' do, is published with its last beam first, and Gazebo takes all at one instant.
"""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from lexbridge.ros.odometry import Progress
from lexcore._utils.arrays import Floats, Floats32
from lexcore.io.logs.sweeps import likeliest_ages
from lexcore.motion.deskew import deskewed_points, velocity_between
from lexcore.motion.odometry import dead_reckon
from lexcore.recording import Scans


@dataclass(frozen=True)
class BeamOrderConfig:
    """The evidence from which the order of the beams is decided."""

    scans: int = 24  # This many scans in a row are compared,
    beams: int = 180  # each thinned to this many beams.
    min_turning_scans: int = 8  # This many must have been taken while the robot turned,
    min_turn_radians: float = math.radians(4)  # by more than this since the scan before.


CONFIG = BeamOrderConfig()


class BeamOrder:
    """Learns from one lidar's scans when, within a sweep, each beam is taken."""

    def __init__(self) -> None:
        self._ends: tuple[float, float] | None = None
        """When the first and the last beam are taken, as shares of the sweep, if known."""
        self._seen: deque[tuple[Floats32, Floats, Progress]] = deque(maxlen=CONFIG.scans)
        # Compile this kernel now, and not while the robot turns.
        deskewed_points(np.zeros((2, 3)), np.ones(2, np.float32), np.zeros(2), np.zeros(3))

    def shares(self, count: int) -> Floats:
        """Return when each of `count` beams is taken, as a share of the sweep from 0 to 1.

        While the order is unknown, all are put in the middle.
        """
        first, last = self._ends or (0.5, 0.5)
        return np.linspace(first, last, count)

    def watch(self, metres: Floats32, beams: Floats, progress: Progress, seconds: float) -> None:
        """Take in one scan, and decide the order once enough have been taken during turns.

        `metres` is its ranges, and `beams`, of shape (beams, 3), their poses on the robot.
        `progress` is the odometry at the scan's stamp, and `seconds` is how long its sweep took.

        A `Progress` has the seconds, the metres driven and the radians turned since the robot's
        first message. Each beam's pose is x and y in metres, and its direction in radians.
        """
        if self._ends or not seconds:
            return
        thinned = np.linspace(0, len(metres) - 1, CONFIG.beams).round().astype(int)
        self._seen.append((metres[thinned], beams[thinned], progress))
        ranges, layouts, odometry = map(np.array, zip(*self._seen, strict=True))
        elapsed, forward, turn = np.diff(odometry, axis=0, prepend=odometry[:1]).T
        turning_scans = np.count_nonzero(np.abs(turn) > CONFIG.min_turn_radians)
        if len(ranges) < CONFIG.scans or turning_scans < CONFIG.min_turning_scans:
            return
        # Before a turn begins, someone may have put the robot down, which its odometry misses.
        if abs(turn[1]) <= CONFIG.min_turn_radians:
            return

        poses = dead_reckon(np.zeros(3), forward, turn)
        motions = np.zeros_like(poses)
        motions[:-1] = seconds * velocity_between(poses[:-1], poses[1:], elapsed[1:].clip(1e-3))
        scans = Scans(ranges, layouts, np.arange(CONFIG.scans))
        ages = likeliest_ages("the robot's lidar", scans, poses, motions)
        self._ends = (-float(ages[0]), -float(ages[-1]))
