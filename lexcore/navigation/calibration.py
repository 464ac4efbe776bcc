"""What a robot has found out about the errors of its own wheels, with no help from its user."""

from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Floats


class Calibration(NamedTuple):
    """A linear model of how the range sensor truly moves when the wheels count a step.

        (ahead, leftward, turn) = model @ (counted metres, counted radians)

    So `model[0, 0]` is the wheels' scale, `model[2, 0]` the radians by which a straight metre truly
    bends, and `model[2, 1]` the scale of turns. The rest comes of a sensor that is mounted at an
    angle or off centre. The default is a robot that has never driven.
    """

    model: Floats = np.array([[1.0, 0.0], [0.0, 0.0], [0.0, 1.0]])
    """(3, 2): the matrix of the equation above."""
    variances: Floats = np.array([0.07, 0.05]) ** 2
    """(2,): the variance of the robot's estimate of the numbers in each column."""
