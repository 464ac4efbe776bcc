"""Sources that lie within a lobe of each other, told apart by fitting the sensors' lobes.

Each source adds a bell to each sensor's readings. Every sensor's aim and width are fitted with the
sources, by Levenberg and Marquardt's method, so nothing need be calibrated. Sources are added until
only noise is left. If that never happens, the lobes are not bells, and the fit is not believed.

A guess is one vector: each sensor's width, aim and reading in the dark, and then each source's
bearing and its height on each pair. Angles are in radians.
"""

import math

import numpy as np

from lexcore._utils.arrays import Floats, Ints
from lexcore._utils.jit import kernel

WIDTH, AIM, DARK, TERMS = 0, 1, 2, 3
"""A sensor's part of a guess."""
USUAL_WIDTH, USUAL_AIM = math.radians(13), math.radians(15)
"""A bell's standard deviation, and how far a sensor looks to its own side."""
BLENDED = 0.02
"""If a pair's share of the light differs more between the sides, sources may have merged,"""
SPILLED = 0.07
"""but up to this much more is put down to neighbours."""
ROWS = 72
"""Of the profile, that are fitted."""
FLOOR = 0.05
"""Misfits are shares of the reading plus this share of the brightest."""
EXPLAINED = 0.01
"""A root mean square misfit that calls for no more sources,"""
BELIEVED = 0.02
"""and the most that is believed,"""
NOISY, SMOOTH = 0.06, 0.4
"""but for one up to the first, if neighbouring rows' misfits correlate less than the second."""
GAIN = 0.85
"""A further source must leave at most this share of the misfit."""
STIFFNESS = 1000.0
"""Aims and widths move little while the misfit is large, or they would stand in for a source."""
CLOSEST = math.radians(5)
"""Sources nearer to each other than this are one object,"""
UNLIKE = 0.08
"""as are those within a lobe whose shares of each pair differ by less than this."""
FAINTEST = 0.03
"""Of the brightest source."""
MAX_ADDED, MAX_SOURCES, MAX_STEPS = 5, 16, 20


@kernel()
def blended(bearings: Floats, sides: Floats) -> bool:
    """Whether any crossing seems to hold several sources. `sides` is (objects, pairs, 2).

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
            if blend > BLENDED + min(spilled / left, SPILLED):
                return True
    return False


def separate(signal: Floats, bearings: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """Better bearings and levels than the crossings', or the same if no bells fit.

    `signal` is (steps, pairs, 2), above its darkest and with the sums of the sides made equal.
    `bearings` is (objects,), and `levels` is (objects, pairs).
    """
    steps, pairs, _ = signal.shape
    if steps < ROWS or len(bearings) > MAX_SOURCES:
        return bearings, levels
    rows = np.arange(0, steps, steps // ROWS)
    headings, seen = rows * (math.tau / steps), signal[rows].reshape(len(rows), -1)
    sensors = [USUAL_WIDTH, USUAL_AIM, 0] * (2 * pairs)
    guess = np.append(sensors, np.column_stack([bearings, 2 * levels]))
    fit = _Fit(headings, seen, guess, alike=True).completed()
    if fit.added or not fit.believed():  # Sensors that differ look like further sources.
        unlike = _Fit(headings, seen, guess, alike=False).completed()
        # Their freedom must gain as much as one source would have to.
        better = unlike.misfit < fit.misfit * GAIN ** (1 + unlike.added - fit.added)
        fit = unlike if better or not fit.believed() else fit
    if not fit.believed():
        return bearings, levels
    widths, aims = fit.sensors[:, WIDTH], fit.sensors[:, AIM] * ([1, -1] * pairs)
    # Straight ahead is midway between the aims, and a level is the reading there.
    ahead, sources = aims.mean(), fit.guess[fit.sensors.size :].reshape(-1, 1 + pairs)
    bells = np.exp(-0.5 * ((aims - ahead) / widths) ** 2) * USUAL_WIDTH / widths
    sources[:, 0] -= ahead
    sources[:, 1:] *= (bells[::2] + bells[1::2]) / 2
    sources = _distinct(sources, widths.mean())
    return sources[:, 0], sources[:, 1:]


def _distinct(sources: Floats, width: float) -> Floats:
    """In rising order. Close bells of one mix are one source, seen in a lobe of odd shape."""
    light = sources[:, 1:].sum(axis=1)
    kept: list[Floats] = []
    for at in np.argsort(-light)[: np.count_nonzero(light > FAINTEST * light.max())]:
        for other in kept:
            apart, brighter = math.remainder(sources[at, 0] - other[0], math.tau), other[1:].sum()
            alike = np.abs(sources[at, 1:] / light[at] - other[1:] / brighter).max() < UNLIKE
            if abs(apart) < (2.5 * width if alike else CLOSEST):
                other[0] += apart * light[at] / (light[at] + brighter)
                other[1:] += sources[at, 1:]
                break
        else:
            kept.append(sources[at].copy())
    found = np.reshape(kept, (-1, sources.shape[1]))
    found[:, 0] %= math.tau
    return found[found[:, 0].argsort()]


class _Fit:
    """The best guess near a first one. `seen` is (rows, sensors), with left and right by turns.

    If the sensors are `alike`, all have the first one's width and aim.
    """

    def __init__(
        self, headings: Floats, seen: Floats, first: Floats, alike: bool, added: int = 0
    ) -> None:
        self.added = added
        self._headings, self._seen, self._alike, size = headings, seen, alike, len(first)
        self._misfits, floor = np.zeros(seen.shape), FLOOR * seen.max()
        guesses, systems = np.array([first, first]), np.zeros((3, size, size + 1))
        room = np.empty(size), np.empty(size, np.int64)
        squares = _descend(headings, seen, floor, alike, guesses, self._misfits, systems, *room)
        self.guess, self.misfit = guesses[0], math.sqrt(squares / seen.size)
        self.sensors = self.guess[: TERMS * seen.shape[1]].reshape(-1, TERMS)
        if alike:
            self.sensors[:, :DARK] = self.sensors[0, :DARK]

    def completed(self) -> "_Fit":
        """With as many more sources as the misfit calls for."""
        fit = self
        while fit.added < MAX_ADDED and not (fit.misfit < EXPLAINED or fit._only_noise()):
            if not (fuller := fit._with_another_source()).misfit < GAIN * fit.misfit:
                break
            fit = fuller
        return fit

    def believed(self) -> bool:
        """Sensors that look inward are those of a robot that turns the other way."""
        outward = self.sensors[:, AIM].sum() > 0
        return bool(outward) and (self.misfit < BELIEVED or self._only_noise())

    def _only_noise(self) -> bool:
        """A missing source or a lobe of another shape leaves a smooth misfit; noise does not."""
        if not self.misfit < NOISY:
            return False
        misfits = self._misfits
        return bool(np.vdot(misfits[1:], misfits[:-1]) < SMOOTH * np.vdot(misfits, misfits))

    def _with_another_source(self) -> "_Fit":
        """It starts dim, where the sensors saw most that this guess leaves out."""
        count, sensors = self._seen.shape
        aims = self.sensors[:, AIM] * ([1, -1] * (sensors // 2))
        lags = np.rint(aims / self._headings[1]).astype(int)
        facing = (np.arange(count)[:, np.newaxis] - lags) % count, np.arange(sensors)
        spare, seen = np.maximum(self._misfits[facing], 0), self._seen[facing]
        at = spare.sum(axis=1).argmax()
        heights = (spare[at] + 0.1) * seen[at]
        source = [self._headings[at], *(heights[::2] + heights[1::2]) / 2]
        return _Fit(
            self._headings, self._seen, np.append(self.guess, source), self._alike, self.added + 1
        )


@kernel()
def _descend(
    headings: Floats,
    seen: Floats,
    floor: float,
    alike: bool,
    guesses: Floats,
    misfits: Floats,
    systems: Floats,
    slopes: Floats,
    terms: Ints,
) -> float:
    """Improves the first of two `guesses`, and gives its sum of squared `misfits`."""
    best, tried, size = guesses[0], guesses[1], len(terms)
    first, stride = TERMS * seen.shape[1], 1 + seen.shape[1] // 2
    least, damping = math.inf, 0.01
    for _ in range(MAX_STEPS):
        # Keep a step that helped, and be bolder; or else be more wary.
        system = systems[1]
        squares = _linearise(headings, seen, floor, alike, tried, misfits, system, slopes, terms)
        if squares < least:
            settled, least, damping = squares > 0.98 * least, squares, damping / 5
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
        _solve(systems[0], damping, systems[2], tried)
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
    misfits: Floats,
    system: Floats,
    slopes: Floats,
    terms: Ints,
) -> float:
    """Fills `misfits` and the upper half of the normal equations, and gives the sum of squares."""
    size, sensors, squares = len(guess), seen.shape[1], 0.0
    for row in range(size):
        for column in range(size + 1):
            system[row, column] = 0
    for sensor in range(sensors):
        own, pair, left = TERMS * sensor, 1 + sensor // 2, 1 - 2 * (sensor % 2)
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
            misfit = misfits[step, sensor] = (seen[step, sensor] - reading) * weight
            squares += misfit * misfit
            for a in range(count):
                slope, equation = slopes[a] * weight, system[terms[a]]
                equation[size] += slope * misfit
                for b in range(a, count):
                    equation[terms[b]] += slope * weight * slopes[b]
    return squares


@kernel()
def _solve(system: Floats, damping: float, work: Floats, step: Floats) -> None:
    """By elimination, which needs no pivots: the damped matrix is positive definite."""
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
