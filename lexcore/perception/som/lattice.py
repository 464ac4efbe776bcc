"""Where a map's nodes lie: on a rectangle that may wrap, numbered row by row."""

from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Bools, Floats, Ints

MIN_WEIGHT = 1e-3
"""Along each axis, a smaller weight of the neighbourhood counts as 0."""


class Lattice(NamedTuple):
    """The rectangle of a map's nodes. If it is `toroidal`, opposite edges meet."""

    rows: int
    columns: int
    toroidal: bool

    @property
    def size(self) -> int:
        """The number of nodes."""
        return self.rows * self.columns

    def neighbourhood(self, radii: Floats) -> tuple[Floats, Floats]:
        """Return the Gaussian neighbourhood function, as a factor for rows and one for columns.

        A node at an offset of (i, j) from the winning node has the weight exp(-i² / 2r²) exp(-j² /
        2r²). `radii` has the standard deviations r, in steps on the lattice. Each factor is
        (radii, 2 × side - 1), over the offsets from 1 - side to side - 1.
        """

        def along(side: int) -> Floats:
            """Return the factor for an axis of `side` nodes, as (radii, 2 × side - 1)."""
            steps = self._steps(np.arange(1 - side, side), side)
            weights: Floats = np.exp(-0.5 * (steps / radii[:, np.newaxis]) ** 2)
            return weights * (weights >= MIN_WEIGHT)

        return along(self.rows), along(self.columns)

    def adjacent(self, first: Ints, second: Ints) -> Bools:
        """Return, for each n, whether nodes `first[n]` and `second[n]` share a side or a corner."""
        down = self._steps(first // self.columns - second // self.columns, self.rows)
        across = self._steps(first % self.columns - second % self.columns, self.columns)
        return (down <= 1) & (across <= 1)

    def u_matrix(self, nodes: Floats) -> Floats:
        """Return (rows, columns): each node's mean distance to those that share a side with it.

        `nodes` is (nodes, features), and the distances are Euclidean, in the features' units.
        """
        grid = nodes.reshape(self.rows, self.columns, -1)
        sums, counts = np.zeros((2, self.rows, self.columns))
        for axis, side in enumerate(grid.shape[:2]):
            linked = np.ones_like(counts)
            np.moveaxis(linked, axis, 0)[-1] = self.toroidal and side > 2
            gaps = linked * np.hypot.reduce(np.roll(grid, -1, axis) - grid, axis=2, initial=0)
            sums += gaps + np.roll(gaps, 1, axis)
            counts += linked + np.roll(linked, 1, axis)
        return np.asarray(sums / np.maximum(counts, 1))

    def _steps(self, offsets: Ints, side: int) -> Ints:
        """Return the steps that `offsets` take along an axis of `side` nodes, the shorter way."""
        steps: Ints = np.abs(offsets)
        return np.minimum(steps, side - steps) if self.toroidal else steps
