"""Sources that lie close together, told apart by a nonlinear least-squares fit of Gaussian lobes.

A sensor's *lobe* is its response against the angle to a source, which is taken to be a Gaussian
bell. At heading h, a sensor reads

    dark + sum over sources of  height (USUAL_WIDTH / width) exp(-(h ± aim - bearing)² / 2 width²)

with + for a left sensor. Every sensor's aim and width are fitted with the sources, by the
Levenberg-Marquardt method, so nothing need be calibrated. Sources are added until only noise is
left. If that never happens, the lobes are not bells, and the fit is not used.

A *guess* is the vector of all parameters: each sensor's width, aim and reading in the dark, and
then each source's bearing and its height on each pair of sensors. Angles are in radians. A
*residual* is the error of a reading, relative to its size.
"""

import math
from dataclasses import dataclass

import numpy as np

from lexcore._utils.arrays import Floats, Ints
from lexcore._utils.jit import kernel

WIDTH, AIM, DARK, TERMS = 0, 1, 2, 3
"""The indices of a sensor's parameters within its part of a guess, and their number."""
USUAL_WIDTH = math.radians(13)
"""A typical lobe's standard deviation, in radians."""
USUAL_AIM = math.radians(15)
"""The radians by which a typical sensor looks to its own side."""

# These are plain numbers, since the kernels read them.
BLENDED_SHARE = 0.02
"""Sources may have merged if a pair's share of the light differs more between the sides."""
SPILLED_SHARE = 0.07
"""Up to this much more of a difference is put down to light from neighbouring sources."""
STIFFNESS = 1000.0
"""Aims and widths move little while the residual is large, or they would stand in for a source."""
MAX_STEPS = 20
"""The most iterations of one fit."""


@dataclass(frozen=True)
class LobeConfig:
    """The thresholds for adding sources to a fit, for trusting it, and for merging its sources."""

    fitted_rows: int = 72  # About so many steps of a turn are fitted.
    floor_share: float = 0.05  # Residuals are relative to the reading plus this share of the peak.
    explained_rms: float = 0.01  # A smaller RMS residual calls for no more sources.
    credible_rms: float = 0.02  # A fit with a smaller one is trusted.
    noisy_rms: float = 0.06  # The same limit for a fit whose residuals are only noise.
    noise_correlation: float = 0.4  # Residuals are noise if neighbouring rows correlate less.
    gain_share: float = 0.85  # A further source must leave at most this share of the residual.
    max_added_sources: int = 5
    max_crossings: int = 16  # With more, nothing is fitted.
    closest_radians: float = math.radians(5)  # Sources nearer to each other are one object.
    alike_share: float = 0.08  # So are those in one lobe whose pairs' shares all differ by less.
    faintest_share: float = 0.03  # A source below this share of the brightest is dropped.


CONFIG = LobeConfig()


@kernel()
def has_merged_sources(bearings: Floats, sides: Floats) -> bool:
    """Return whether any of the objects found seems to hold several sources.

    `bearings` is (objects,), and `sides` is (objects, pairs, 2): the left and right readings there.
    A lone source gives both sides the same mix, whatever the shape of their lobes. Unlike sources
    close together do not, since each side sees more of its own.
    """
    for at in range(len(sides)):
        left = right = 1e-300  # One side may be dark.
        spilled = 0.0
        for pair in range(sides.shape[1]):
            left, right = left + sides[at, pair, 0], right + sides[at, pair, 1]
            for other in range(len(sides)):
                apart = math.pi - abs(abs(bearings[at] - bearings[other]) - math.pi)
                if other != at:
                    off = (apart - USUAL_AIM) / USUAL_WIDTH
                    spilled += 2 * sides[other, pair, 0] * math.exp(-0.5 * off * off)
        for pair in range(sides.shape[1]):
            blend = abs(sides[at, pair, 0] / left - sides[at, pair, 1] / right)
            if blend > BLENDED_SHARE + min(spilled / left, SPILLED_SHARE):
                return True
    return False


def separate(signal: Floats, bearings: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """Fit lobes to one turn, and return the bearings and levels of all the sources found.

    `signal` is (steps, pairs, 2), above its darkest and with the sums of the sides made equal. The
    fit starts from `bearings`, (objects,), and `levels`, (objects, pairs), which are each pair's
    reading when it faces each object. They are returned unchanged if no bells fit.
    """
    steps, pairs, _ = signal.shape
    if steps < CONFIG.fitted_rows or len(bearings) > CONFIG.max_crossings:
        return bearings, levels
    rows = np.arange(0, steps, steps // CONFIG.fitted_rows)
    headings = rows * (math.tau / steps)
    seen = signal[rows].reshape(len(rows), -1)
    sensors = [USUAL_WIDTH, USUAL_AIM, 0] * (2 * pairs)
    guess = np.append(sensors, np.column_stack([bearings, 2 * levels]))
    fit = _Fit(headings, seen, guess, alike=True).completed()
    if fit.added or not fit.is_credible():  # Sensors that differ look like further sources.
        unlike = _Fit(headings, seen, guess, alike=False).completed()
        # Their freedom must gain as much as one source would have to.
        needed_share = CONFIG.gain_share ** (1 + unlike.added - fit.added)
        better = unlike.residual < fit.residual * needed_share
        if better or not fit.is_credible():
            fit = unlike
    if not fit.is_credible():
        return bearings, levels
    widths = fit.sensors[:, WIDTH]
    aims = fit.sensors[:, AIM] * ([1, -1] * pairs)
    # Straight ahead is midway between the aims, and a level is the reading there.
    ahead = aims.mean()
    sources = fit.guess[fit.sensors.size :].reshape(-1, 1 + pairs)
    bells = np.exp(-0.5 * ((aims - ahead) / widths) ** 2) * USUAL_WIDTH / widths
    sources[:, 0] -= ahead
    sources[:, 1:] *= (bells[::2] + bells[1::2]) / 2
    sources = _distinct(sources, widths.mean())
    return sources[:, 0], sources[:, 1:]


def _distinct(sources: Floats, width: float) -> Floats:
    """Drop the faint sources, merge those that are one object, and sort the rest by bearing.

    Each row of `sources` is a bearing and then a level for each pair. `width` is a lobe's standard
    deviation in radians. Close bells of one mix are one source, seen in a lobe of odd shape.
    """
    light = sources[:, 1:].sum(axis=1)
    kept: list[Floats] = []
    bright = np.count_nonzero(light > CONFIG.faintest_share * light.max())
    for at in np.argsort(-light)[:bright]:
        for other in kept:
            apart = math.remainder(sources[at, 0] - other[0], math.tau)
            brighter = other[1:].sum()
            difference = np.abs(sources[at, 1:] / light[at] - other[1:] / brighter).max()
            reach = 2.5 * width if difference < CONFIG.alike_share else CONFIG.closest_radians
            if abs(apart) < reach:
                other[0] += apart * light[at] / (light[at] + brighter)
                other[1:] += sources[at, 1:]
                break
        else:
            kept.append(sources[at].copy())
    found = np.reshape(kept, (-1, sources.shape[1]))
    found[:, 0] %= math.tau
    return found[found[:, 0].argsort()]


class _Fit:
    """One least-squares fit from the guess `first`. Its result is `guess`, with an RMS `residual`.

    `seen` is (rows, sensors), with left and right by turns, and `headings` has each row's radians.
    If the sensors are `alike`, all have the first one's width and aim. `added` counts the sources
    that have been added to the original guess.
    """

    def __init__(
        self, headings: Floats, seen: Floats, first: Floats, alike: bool, added: int = 0
    ) -> None:
        self.added = added
        self._headings = headings
        self._seen = seen
        self._alike = alike
        self._residuals = np.zeros(seen.shape)
        floor = CONFIG.floor_share * seen.max()
        size = len(first)
        guesses = np.array([first, first])
        scratch = np.zeros((3, size, size + 1)), np.empty(size), np.empty(size, np.int64)
        squares = _levenberg_marquardt(
            headings, seen, floor, alike, guesses, self._residuals, *scratch
        )
        self.guess = guesses[0]
        self.residual = math.sqrt(squares / seen.size)
        self.sensors = self.guess[: TERMS * seen.shape[1]].reshape(-1, TERMS)
        if alike:
            self.sensors[:, :DARK] = self.sensors[0, :DARK]

    def completed(self) -> "_Fit":
        """Return the fit with sources added one by one, for as long as each clearly helps."""
        fit = self
        while fit.added < CONFIG.max_added_sources:
            if fit.residual < CONFIG.explained_rms or fit._only_noise():
                break
            fuller = fit._with_another_source()
            if not fuller.residual < CONFIG.gain_share * fit.residual:
                break
            fit = fuller
        return fit

    def is_credible(self) -> bool:
        """Return whether the fit explains the readings, with sensors that look outward.

        Sensors that seem to look inward are those of a robot that turns the other way.
        """
        outward = self.sensors[:, AIM].sum() > 0
        return bool(outward) and (self.residual < CONFIG.credible_rms or self._only_noise())

    def _only_noise(self) -> bool:
        """Return whether the residuals are small, and uncorrelated from one row to the next.

        A missing source or a lobe of another shape leaves smooth residuals, and noise does not.
        """
        if not self.residual < CONFIG.noisy_rms:
            return False
        residuals = self._residuals
        lagged = np.vdot(residuals[1:], residuals[:-1])
        return bool(lagged < CONFIG.noise_correlation * np.vdot(residuals, residuals))

    def _with_another_source(self) -> "_Fit":
        """Return a new fit with one more source, begun where most light is left unexplained."""
        count, sensors = self._seen.shape
        aims = self.sensors[:, AIM] * ([1, -1] * (sensors // 2))
        lags = np.rint(aims / self._headings[1]).astype(int)
        facing = (np.arange(count)[:, np.newaxis] - lags) % count, np.arange(sensors)
        spare = np.maximum(self._residuals[facing], 0)
        seen = self._seen[facing]
        at = spare.sum(axis=1).argmax()
        heights = (spare[at] + 0.1) * seen[at]
        source = [self._headings[at], *(heights[::2] + heights[1::2]) / 2]
        return _Fit(
            self._headings, self._seen, np.append(self.guess, source), self._alike, self.added + 1
        )


@kernel()
def _levenberg_marquardt(
    headings: Floats,
    seen: Floats,
    floor: float,
    alike: bool,
    guesses: Floats,
    residuals: Floats,
    systems: Floats,
    slopes: Floats,
    terms: Ints,
) -> float:
    """Fit the lobes to the readings, and return the least sum of squared residuals that was found.

    headings       (rows,): each row's radians
    seen           (rows, sensors): the readings, with left and right by turns
    floor          a residual is (seen - predicted) / (seen + floor)
    alike          whether all sensors have the first one's width and aim
    guesses        (2, parameters): both start as the first guess, and row 0 ends as the best
    residuals      (rows, sensors): is filled with those of the last guess that was tried
    systems        (3, parameters, parameters + 1): scratch for the normal equations
    slopes, terms  (parameters,): scratch for one reading's derivatives and their indices
    """
    best, tried, size = guesses[0], guesses[1], len(terms)
    first, stride = TERMS * seen.shape[1], 1 + seen.shape[1] // 2
    least, damping = math.inf, 0.01
    for _ in range(MAX_STEPS):
        # Keep a step that helped, and be bolder; or else be more wary.
        system = systems[1]
        squares = _linearise(headings, seen, floor, alike, tried, residuals, system, slopes, terms)
        if squares < least:
            settled = squares > 0.98 * least
            least = squares
            damping /= 5
            for row in range(size):
                best[row] = tried[row]
                for column in range(size + 1):
                    systems[0, row, column] = system[row, column]
            for row in range(0, 0 if alike else first, TERMS):
                systems[0, row + WIDTH, row + WIDTH] += STIFFNESS * squares
                systems[0, row + AIM, row + AIM] += STIFFNESS * squares
            if settled:
                break
        else:
            damping *= 10
        # Take the next from the best so far. No source gives less than no light.
        _solve_damped(systems[0], damping, systems[2], tried)
        for row in range(size):
            tried[row] += best[row]
            if row >= first and (row - first) % stride:
                tried[row] = max(tried[row], 0.0)
    return least


@kernel()
def _linearise(
    headings: Floats,
    seen: Floats,
    floor: float,
    alike: bool,
    guess: Floats,
    residuals: Floats,
    system: Floats,
    slopes: Floats,
    terms: Ints,
) -> float:
    """Fill `system` with the normal equations at `guess`, and return the sum of squared residuals.

    `seen` is (rows, sensors) of light in any one unit, and `headings` has each row's radians.
    `residuals`, shaped like `seen`, is filled with r = (seen - predicted) / (seen + `floor`). With
    `alike`, all sensors have the first one's lobe. `system` is (parameters, parameters + 1): the
    upper half of JᵀJ, and then Jᵀr, where J is the Jacobian of -r. `slopes` and `terms` are scratch
    arrays for one reading's derivatives and their indices.

    If a width is not positive, the result is infinity and the arrays are left unfinished.
    """
    size, sensors, squares = len(guess), seen.shape[1], 0.0
    for row in range(size):
        for column in range(size + 1):
            system[row, column] = 0
    for sensor in range(sensors):
        own = TERMS * sensor  # Where this sensor's parameters start.
        pair = 1 + sensor // 2  # Where its pair's height lies, among a source's parameters.
        left = 1 - 2 * (sensor % 2)  # 1 for a left sensor, and -1 for a right one.
        lobe = 0 if alike else own
        if not guess[lobe + WIDTH] > 0:
            return math.inf
        sharp, aim = 1 / guess[lobe + WIDTH], left * guess[lobe + AIM]
        terms[WIDTH], terms[AIM], terms[DARK] = lobe + WIDTH, lobe + AIM, own + DARK
        for step in range(len(headings)):
            # The reading that the sources give, and its slope in each term that bears on it.
            # A wider bell is lower, since both sides have the same sum.
            reading, by_width, by_aim, count = guess[own + DARK], 0.0, 0.0, TERMS
            for at in range(TERMS * sensors, size, 1 + sensors // 2):
                off = headings[step] + aim - guess[at]
                off = (off - math.tau * np.rint(off * (1 / math.tau))) * sharp
                if abs(off) < 4:
                    bell = math.exp(-0.5 * off * off) * USUAL_WIDTH * sharp
                    light = guess[at + pair] * bell
                    reading += light
                    by_width += light * (off * off - 1) * sharp
                    by_aim -= light * off * sharp
                    terms[count], terms[count + 1] = at, at + pair
                    slopes[count], slopes[count + 1] = light * off * sharp, bell
                    count += 2
            slopes[WIDTH], slopes[AIM], slopes[DARK] = by_width, left * by_aim, 1.0
            # Its part in the equations.
            weight = 1 / (seen[step, sensor] + floor)
            residual = residuals[step, sensor] = (seen[step, sensor] - reading) * weight
            squares += residual * residual
            for a in range(count):
                slope, equation = slopes[a] * weight, system[terms[a]]
                equation[size] += slope * residual
                for b in range(a, count):
                    equation[terms[b]] += slope * weight * slopes[b]
    return squares


@kernel()
def _solve_damped(system: Floats, damping: float, work: Floats, step: Floats) -> None:
    """Solve (A + damping diag(A)) step = b by Gaussian elimination, and write the result to `step`.

    `system` holds the upper half of the symmetric A, with b as its last column. `work` is a scratch
    array of the same shape. No pivots are needed, since the damped matrix is positive definite.
    """
    size = len(step)
    for row in range(size):
        for column in range(row, size + 1):
            work[row, column] = system[row, column]
        work[row, row] += damping * system[row, row] + 1e-9
    for row in range(size):
        for below in range(row + 1, size):
            factor = work[row, below] / work[row, row]
            for column in range(below, size + 1):
                work[below, column] -= factor * work[row, column]
    for row in range(size - 1, -1, -1):
        rest = work[row, size]
        for column in range(row + 1, size):
            rest -= work[row, column] * step[column]
        step[row] = rest / work[row, row]
