"""The random numbers of a user's game: SplitMix64, behind the names of NumPy's `Generator`.

It is plain Python, and is compiled just as the user's classes are. So a game that fails can be
played again in the interpreter with the very same numbers, to find the line at fault.
"""

import math
from typing import Any

import numpy as np

STEP = np.uint64(0x9E3779B97F4A7C15)
FIRST_MIX, SECOND_MIX = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
TOLERANCE = 1e-6
"""By which probabilities may miss a sum of 1. Those of type float32 need this much."""


class Random:
    """A generator whose whole state is one number. Each call gives one value."""

    def __init__(self, state: np.uint64) -> None:
        """Start from this `state`, which is any 64-bit seed."""
        self.state = state

    def random(self) -> float:
        """A number from 0 up to, but not including, 1."""
        self.state = bits = np.uint64(self.state) + STEP
        bits = (bits ^ (bits >> np.uint64(30))) * FIRST_MIX
        bits = (bits ^ (bits >> np.uint64(27))) * SECOND_MIX
        bits = bits ^ (bits >> np.uint64(31))
        return float(np.int64(bits >> np.uint64(11))) * 2.0**-53

    def integers(self, low: int, high: int | None = None) -> int:
        """A whole number below `low`, or from `low` up to, but not including, `high`."""
        if high is None:
            first, count = 0, int(low)
        else:
            first, count = int(low), int(high - low)
        if count < 1:
            raise ValueError("there is no whole number in this range")
        return first + int(self.random() * count)

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        """A number from `low` up to, but not including, `high`."""
        return low + (high - low) * self.random()

    def normal(self, loc: float = 0.0, scale: float = 1.0) -> float:
        """A normal number with mean `loc` and deviation `scale`, by the Box-Muller transform."""
        if scale < 0:
            raise ValueError("the scale is negative")
        radius = math.sqrt(-2 * math.log(1 - self.random()))
        return loc + scale * radius * math.cos(2 * math.pi * self.random())

    def choice(self, a: Any, p: Any = None) -> Any:
        """Draw a member of the array `a` or, if `a` is a whole number, a number below it.

        `p` has a probability for each choice, which must sum to 1. With None, all are as likely.
        """
        if p is None:
            return member(a, self.integers(size(a)))
        if len(p) != size(a):
            raise ValueError("there must be one probability for each choice")
        drawn = self.random()
        total, chosen = 0.0, 0
        for index in range(len(p)):
            if p[index] < 0:
                raise ValueError("a probability is negative")
            if p[index] > 0 and total <= drawn:
                chosen = index
            total += p[index]
        if not abs(total - 1) <= TOLERANCE:
            raise ValueError("the probabilities do not sum to 1")
        return member(a, chosen)


def size(choices: Any) -> int:
    """The number of choices in an array. A whole number n stands for the choices 0 to n - 1."""
    if isinstance(choices, (int, np.int64, np.int32)):
        return int(choices)
    return len(choices)


def member(choices: Any, index: int) -> Any:
    """The choice at `index` in an array, or the index itself if `choices` is a whole number."""
    if isinstance(choices, (int, np.int64, np.int32)):
        return index
    return choices[index]
