"""Linear maps that an agent learns from its own views, and sees all views through."""

from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array, Floats32

DIRECTIONS = 20
RIDGE = 0.5
"""Noise added in every direction, as a share of the mean noise, so that none seems free of it."""
ROUNDING = 1e-13
"""A spread below this share of a feature's size is only rounding, as in the mean of a constant."""
FARTHEST = 1e6
"""Spreads from the mean. A wilder value counts as this, so that it fits single precision."""


class Projection(NamedTuple):
    offset: Floats32
    axes: Floats32
    """(features, directions); or a scale for each feature; or empty, to change nothing."""

    def __call__(self, views: Array) -> Floats32:
        if not self.axes.size:
            return views
        if self.axes.ndim == 2:
            return np.asarray(views @ self.axes - self.offset @ self.axes)
        with np.errstate(over="ignore"):
            scaled = (views - self.offset) * self.axes
        single: Floats32 = scaled.clip(-FARTHEST, FARTHEST, out=scaled).astype(
            np.float32, copy=False
        )
        single[np.isnan(single)] = 0
        return single


UNCHANGED = Projection(np.empty(0, np.float32), np.empty(0, np.float32))


def standardised(views: Array) -> Projection:
    """Gives each feature the same spread. A missing value, NaN, becomes the feature's mean."""
    # In units of a power of two near its size, a feature's squares neither overflow nor vanish.
    unit = np.ldexp(0.5, np.frexp(np.fmax.reduce(np.abs(views), initial=0))[1])
    known = np.ma.masked_invalid(views / unit)
    spread = known.std(axis=0).filled(0)
    scales = np.divide(1, spread * unit, out=np.zeros_like(spread), where=spread > ROUNDING)
    return Projection(known.mean(axis=0).filled(0) * unit, scales)


def steady_directions(views: Floats32, shaken: Floats32) -> Projection:
    """The directions that differ most between places, and least when the robot is shaken.

    They are the leading solutions v of C v = λ N v, where C is the covariance of the views and N
    that of their change under shaking. Along each, that change has unit variance.
    """
    offset = views.mean(axis=0)
    centred, change = views - offset, views - shaken
    signal, noise = (centred.T @ centred).astype(float), (change.T @ change).astype(float)
    noise += (RIDGE * noise.trace() / len(noise) + 1e-9) * np.eye(len(noise))
    whiten = np.linalg.inv(np.linalg.cholesky(noise / len(views))).T
    _, directions = np.linalg.eigh(whiten.T @ signal @ whiten)
    return Projection(offset, (whiten @ directions[:, : -DIRECTIONS - 1 : -1]).astype(np.float32))
