"""Linear maps that an agent learns from its own views, and sees all views through.

A *view* is what the agent senses at one moment, as a vector of features. The maps are
standardisation, and a generalised eigenproblem that maximises the ratio of signal to noise.
"""

from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array, Floats, Floats32

DIRECTIONS = 20
"""How many directions `signal_to_noise_projection` keeps."""
RIDGE = 0.5
"""Noise added in every direction, as a share of the mean noise, so that none seems free of it."""
ROUNDING = 1e-13
"""A spread below this share of a feature's size is only rounding, as in the mean of a constant."""
MAX_SIGMAS = 1e6
"""A standardised value is clipped to this, so that it fits single precision."""


class Projection(NamedTuple):
    """The linear map from a view x to (x - offset) @ axes."""

    offset: Floats32
    """(features,)"""
    axes: Floats32
    """(features, directions); or a scale for each feature; or empty, to change nothing."""

    def __call__(self, views: Array) -> Floats32:
        """Project the (views, features) `views`, and return (views, directions).

        Where features are only scaled, the shape stays, and NaN becomes 0.
        """
        if not self.axes.size:
            return views
        if self.axes.ndim == 2:
            return np.asarray(views @ self.axes - self.offset @ self.axes)
        with np.errstate(over="ignore"):
            scaled = views - self.offset
            scaled *= self.axes
        scaled.clip(-MAX_SIGMAS, MAX_SIGMAS, out=scaled)
        single: Floats32 = scaled.astype(np.float32, copy=False)
        single[np.isnan(single)] = 0
        return single


UNCHANGED = Projection(np.empty(0, np.float32), np.empty(0, np.float32))


def standardised(views: Array) -> Projection:
    """Fit the projection that gives each feature of (views, features) mean 0 and variance 1.

    A missing value, NaN, is taken as the feature's mean. A constant feature becomes 0.
    """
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


def signal_to_noise_projection(views: Floats32, jittered: Floats32) -> Projection:
    """Fit the projection onto the `DIRECTIONS` directions with the highest signal-to-noise ratio.

    `views` is (views, features), and `jittered` holds the same views from slightly different poses.
    The directions are the leading solutions v of C v = λ N v, where C is the covariance of the
    views and N that of their change under jitter, plus a ridge. So they differ most between places,
    and least within one. Along each, N has unit variance.
    """
    offset = views.mean(axis=0)
    signal = covariance(views - offset)
    noise = covariance(views - jittered)
    whiten = whitening(noise, RIDGE * noise.trace() / len(noise) + 1e-12)
    _, directions = np.linalg.eigh(whiten.T @ signal @ whiten)
    leading = directions[:, : -DIRECTIONS - 1 : -1]  # The eigenvalues come in rising order.
    return Projection(offset, (whiten @ leading).astype(np.float32))


def covariance(deviations: Floats32) -> Floats:
    """Return the (features, features) covariance of (views, features) deviations from a mean."""
    return (deviations.T @ deviations).astype(np.float64) / len(deviations)


def whitening(noise: Floats, ridge: float) -> Floats:
    """Return the matrix W with Wᵀ (noise + ridge I) W = I, for the covariance matrix `noise`.

    W is upper triangular: the transposed inverse of the Cholesky factor.
    """
    return _lower_inverse(np.linalg.cholesky(noise + ridge * np.eye(len(noise)))).T


def _lower_inverse(lower: Array) -> Floats:
    """Return the inverse of a lower triangular matrix, by inverting its two halves.

    NumPy would treat it as any matrix, and take three times as long.
    """
    half = len(lower) // 2
    if half < 20:
        return np.asarray(np.linalg.inv(lower))
    inverse = np.zeros_like(lower)
    inverse[:half, :half] = first = _lower_inverse(lower[:half, :half])
    inverse[half:, half:] = second = _lower_inverse(lower[half:, half:])
    inverse[half:, :half] = -second @ lower[half:, :half] @ first
    return inverse
