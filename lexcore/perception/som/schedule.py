"""The course of online training: which row comes at each step, and how far it moves the nodes.

One *step* learns from one row. A `lattice` is the rectangle on which the nodes lie, and a radius is
the neighbourhood's standard deviation on it. A `watcher` is called with (task, done, total).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Floats, Ints
from lexcore._utils.progress import Watcher
from lexcore._utils.simd import LANES
from lexcore.perception.som.lattice import Lattice

SLICE_WORK = 2**29
"""Multiplications between two reports of progress."""


class Schedule(NamedTuple):
    """The neighbourhood's radius and the learning rate, in equally long phases of training."""

    radii: Floats
    """(phases,): in steps on the lattice."""
    rates: Floats
    """(phases,): the share of the way to a row that the nearest node moves."""
    steps: int
    """The steps in all phases together."""

    def neighbourhood(self, lattice: Lattice) -> tuple[Floats, Floats]:
        """Return the learning rate times the neighbourhood, as factors for rows and for columns.

        Their product is the share of the way that a node of `lattice` moves toward the data. Each
        factor has a row for each phase, over the offsets from the winning node of 1 - side to side
        - 1. The first holds the rate. The second ends in `LANES` zeros, so that a SIMD vector can
        be loaded at any offset.
        """
        down, across = lattice.neighbourhood(self.radii)
        return down * self.rates[:, np.newaxis], np.hstack([across, np.zeros((len(down), LANES))])

    def slices(
        self, count: int, size: int, random: np.random.Generator, watcher: Watcher | None = None
    ) -> Iterator[tuple[int, Ints]]:
        """Cut the training into slices of `size` steps, and yield each one's first step and rows.

        The rows are an array with the index of the data's row for each step. Each epoch takes all
        `count` rows in a new order, which `random` draws.
        """
        order = np.empty(0, np.intp)
        for start, stop in progress.slices("map", self.steps, size, watcher):
            missing = stop - start - len(order)
            if missing > 0:
                fresh = np.tile(np.arange(count), (-(-missing // count), 1))
                random.permuted(fresh, axis=1, out=fresh)
                order = np.append(order, fresh) if len(order) else fresh.ravel()
            chosen, order = order[: stop - start], order[stop - start :]
            yield start, chosen
