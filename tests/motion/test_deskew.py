import numpy as np
import pytest

from lexcore.motion.deskew import deskewed_beams, deskewed_points, velocity_between
from lexcore.motion.poses import compose

BEAMS = np.column_stack([np.full(21, 0.05), np.zeros(21), np.linspace(-0.5, 0.5, 21)])
AGES = np.linspace(0.2, 0, 21)


def displacement(velocity, seconds):
    """The pose of a beam at the robot's centre, which is taken so much later."""
    return deskewed_beams(np.zeros((1, 3)), -seconds[..., np.newaxis], velocity)[..., 0, :]


def test_a_quarter_circle_ends_where_it_does_on_paper():
    end = displacement(np.array([np.pi / 2, 0, np.pi / 2]), np.array(1.0))
    assert end == pytest.approx([1, 1, np.pi / 2])


def test_a_wall_that_was_swept_on_a_bend_is_straight_again():
    forward, turn = 0.5, 1.0
    headings = -turn * AGES
    path = np.column_stack([np.sin(headings), 1 - np.cos(headings), headings])
    path[:, :2] *= forward / turn
    taken = compose(path, BEAMS)
    ranges = (3 - taken[:, 0]) / np.cos(taken[:, 2])  # The wall is at x = 3.
    mended = deskewed_points(BEAMS, ranges, AGES, np.array([forward, 0, turn]))
    assert mended[:, 0] == pytest.approx(3)
    assert np.ptp(deskewed_points(BEAMS, ranges, AGES, np.zeros(3))[:, 0]) > 0.3


def test_many_scans_are_as_each_alone():
    velocities = np.random.default_rng(0).normal(size=(4, 3))
    alone = [deskewed_beams(BEAMS, AGES, velocity) for velocity in velocities]
    assert deskewed_beams(BEAMS, AGES, velocities) == pytest.approx(np.array(alone))


def test_the_velocity_between_two_poses_leads_from_one_to_the_other():
    random = np.random.default_rng(0)
    start, velocity, seconds = (
        random.normal(size=(9, 3)),
        random.normal(size=(9, 3)),
        np.ones(9) / 5,
    )
    end = compose(start, displacement(velocity, seconds))
    assert velocity_between(start, end, seconds) == pytest.approx(velocity)
    assert velocity_between(start[0], end[0], 0.2) == pytest.approx(velocity[0])
