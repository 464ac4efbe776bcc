"""Dead reckoning: from a two-wheeled robot's own small motions to where it believes that it is."""

import numpy as np

from lexcore._utils.arrays import Floats


def dead_reckon(start: Floats, forward: Floats, turn: Floats) -> Floats:
    """The pose after each step from `start`. A step is an arc, `forward` long, through `turn`."""
    headings = start[2] + np.cumsum(turn)
    chords, midway = forward * np.sinc(turn / (2 * np.pi)), headings - turn / 2
    x = start[0] + np.cumsum(chords * np.cos(midway))
    y = start[1] + np.cumsum(chords * np.sin(midway))
    return np.column_stack([x, y, headings])
