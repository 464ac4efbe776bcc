"""A sonar hears a slanting wall only now and then, and a silence must not look like an opening."""

import numpy as np
import pytest

from lexcore import Observation, RangeSensor
from lexcore.driving.proximity import FAR, Proximity

SONARS = RangeSensor(np.radians([-80, -40, 0, 40, 80]), reach=4.0)


def range_ahead_after(silent_poses):
    """The front sonar hears a wall at 0.5 m, and then nothing at these poses."""
    proximity = Proximity(SONARS, radius=0.1)
    proximity.update(Observation(0.0, (0.0, 0.0, 0.0), np.array([np.inf, np.inf, 0.5, 2, 2])))
    for step, pose in enumerate(silent_poses, 1):
        proximity.update(Observation(0.05 * step, pose, np.full(5, np.inf)))
    return proximity.ahead()


def test_the_wall_comes_nearer_as_the_robot_drives_on():
    assert range_ahead_after([(0.1, 0, 0), (0.2, 0, 0)]) == pytest.approx(0.3)


@pytest.mark.parametrize("pose", [(0.35, 0, 0), (0, 0, 0.6)])
def test_it_is_forgotten_after_some_travel_or_a_turn(pose):
    assert range_ahead_after([pose] * 10) == FAR
