"""Linear maps that an agent learns from its own views, and sees all views through."""

from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array, Floats, Floats32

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
            scaled = views - self.offset
            scaled *= self.axes
        scaled.clip(-FARTHEST, FARTHEST, out=scaled)
        single: Floats32 = scaled.astype(np.float32, copy=False)
        single[np.isnan(single)] = 0
        return single


UNCHANGED = Projection(np.empty(0, np.float32), np.empty(0, np.float32))


def standardised(views: Array) -> Projection:
    """Gives each feature the same spread. A missing value, NaN, becomes the feature's mean."""
    # In units of a power of two near its size, a feature's squares neither overflow nor vanish.
    unit = np.ldexp(0.5, np.frexp(np.fmax.reduce(np.abs(views), initial=0))[1])
    values = views / unit.astype(np.result_type(views, np.float32))
    missing = ~np.isfinite(values)
    counts = np.maximum(len(views) - missing.sum(axis=0, dtype=np.int32), 1)
    values[missing] = 0
    mean = (values.sum(axis=0, dtype=np.float64) / counts).astype(values.dtype)
    values -= mean
    values[missing] = 0
    spread = np.sqrt(np.einsum("vf,vf->f", values, values) / counts)
    scales = np.divide(1, spread * unit, out=np.zeros_like(spread), where=spread > ROUNDING)
    return Projection((mean * unit).astype(values.dtype), scales.astype(values.dtype))


def steady_directions(views: Floats32, shaken: Floats32) -> Projection:
    """The directions that differ most between places, and least when the robot is shaken.

    They are the leading solutions v of C v = λ N v, where C is the covariance of the views and N
    that of their change under shaking. Along each, that change has unit variance.
    """
    offset = views.mean(axis=0)
    signal, noise = covariance(views - offset), covariance(views - shaken)
    whiten = whitening(noise, RIDGE * noise.trace() / len(noise) + 1e-12)
    _, directions = np.linalg.eigh(whiten.T @ signal @ whiten)
    return Projection(offset, (whiten @ directions[:, : -DIRECTIONS - 1 : -1]).astype(np.float32))


def covariance(deviations: Floats32) -> Floats:
    return (deviations.T @ deviations).astype(np.float64) / len(deviations)


def whitening(noise: Floats, ridge: float) -> Floats:
    """The axes along which a covariance, with `ridge` added in every direction, is the identity."""
    return _lower_inverse(np.linalg.cholesky(noise + ridge * np.eye(len(noise)))).T


def _lower_inverse(lower: Array) -> Floats:
    """By halves, since NumPy would treat a triangle as any matrix, and take three times as long."""
    if (half := len(lower) // 2) < 20:
        return np.asarray(np.linalg.inv(lower))
    inverse = np.zeros_like(lower)
    inverse[:half, :half] = first = _lower_inverse(lower[:half, :half])
    inverse[half:, half:] = second = _lower_inverse(lower[half:, half:])
    inverse[half:, :half] = -second @ lower[half:, :half] @ first
    return inverse
