"""A sonar hears a slanting wall only now and then. Its silence must not draw the robot into it."""

import math

import numpy as np
import pytest

from lexcore import Observation, RangeSensor
from lexcore.driving.proximity import BESIDE_METRES, FAR, Proximity

SONARS = RangeSensor(np.radians([-80, -40, 0, 40, 80]), reach=4.0)
SLANT = math.radians(40)


def after_silence(poses):
    """The sonars ahead and at 40° to the left hear a wall at 0.5 m, and then nothing at `poses`."""
    proximity = Proximity(SONARS, radius=0.1)
    echoes = np.array([np.inf, np.inf, 0.5, 0.5, np.inf])
    proximity.update(Observation(0.0, (0.0, 0.0, 0.0), echoes))
    for step, pose in enumerate(poses, 1):
        proximity.update(Observation(0.05 * step, pose, np.full(5, np.inf)))
    return proximity


def test_a_wall_at_the_side_comes_nearer_as_the_robot_drives_on():
    proximity = after_silence([(0.1, 0, 0), (0.2, 0, 0)])
    across, _ = proximity.beside(proximity.left)
    assert across == pytest.approx((0.5 - 0.2 * math.cos(SLANT)) * math.sin(SLANT))


@pytest.mark.parametrize("pose", [(0.35, 0, 0), (0, 0, 0.6)])
def test_it_is_forgotten_after_some_travel_or_a_turn(pose):
    proximity = after_silence([pose] * 10)
    assert proximity.beside(proximity.left) == (BESIDE_METRES, False)


def test_the_echo_of_a_door_frame_does_not_hide_the_door():
    proximity = after_silence([(0, 0, 0.1)])
    assert proximity.ahead() == FAR
    assert [metres for _, metres in proximity.around(0.1)] == [FAR] * 5
