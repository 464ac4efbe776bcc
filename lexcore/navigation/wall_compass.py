"""Where a robot with a few range sensors is: its wheels, with the walls as a compass.

As a sensor slides along a wall, three of its echoes in a line make a chord of that wall. Most walls
run at right angles to each other, so a chord shows how far the robot's heading is off.

Cheap wheels bend a straight drive and misjudge turns, by too much for one Kalman filter to keep up.
So there is a filter of the heading for each of many guesses at those two errors, and the robot
follows the one that has predicted the chords best. This is multiple-model adaptive estimation
(Magill, 1965).

Some corridors slant, and would drag the heading round. So each filter also has a hidden Markov
model with two states: the walls here keep to the building's direction, or to one of their own,
which is the running mean of the latest chords. Chords correct the heading only in the first state.

Angles are radians, and a pose is x and y in metres and a heading. An `observation` has a range in
metres for each beam. A `calibration` holds the robot's estimates of its bend and its scale of
turns, with their variances. `filters` is an array of `FILTER` records.
"""

import math
from dataclasses import dataclass

import numpy as np

from lexcore._utils.arrays import Array, Floats, Floats32
from lexcore._utils.jit import kernel
from lexcore.motion.directions import angle_from_walls, fourfold, mean_direction
from lexcore.motion.odometry import advanced
from lexcore.motion.poses import Pose, beam_rays
from lexcore.navigation.calibration import Calibration
from lexcore.robot import Observation, RangeSensor


@dataclass(frozen=True)
class CompassConfig:
    """The thresholds and noise levels of the heading's filters."""

    key_metres: float = 0.04  # Readings are used after so much travel,
    key_radians: float = 0.12  # or so much turning.
    max_turn_radians: float = 0.08  # In a faster turn a sonar traces its own cone, and no wall.
    guesses: tuple[int, int] = (15, 11)  # At the bend and the scale of turns, over ±3 deviations.
    arc_radians: float = 0.42  # A wall reads alike this far to either side of its normal,
    same_range: float = 0.08  # to within this share of its range.
    half_trust: float = 1.0  # So many good echoes of a wall weigh as much as a told direction.
    first_error_radians: float = 0.3  # Of the walls' direction, if the turn has shown nothing.
    drift_radians: float = 0.02  # The heading's random error after a metre.
    min_deviation: float = 0.005  # No drive leaves it surer than this of either error.
    switch_chance: float = 0.01  # From one chord to the next, that walls begin or cease to slant.
    known_bend: float = 0.02  # Radians a metre. Less sure of its bend, it allows for no slant.
    start_metres: float = 3.0  # What is corrected within this travel was wrong from the start.


CONFIG = CompassConfig()
MIN_GAP_METRES = 0.18
"""The least distance from one of a chord's echoes to the next."""
MAX_GAP_METRES = 0.5
"""Echoes that are further apart than this belong to no one chord."""
MAX_BEND_METRES = 0.035
"""A chord's middle echo lies within this distance of the line through the others."""
MAX_RANGE_METRES = 2.5
"""Longer readings are too noisy for chords."""
CHORD_ERROR_RADIANS = 0.08
"""The standard deviation of a chord's direction."""
STRAY_DENSITY = 0.3
"""The likelihood, per radian, that a chord is of no wall that keeps to the building's direction."""
OVERLAP = 2.0
"""Successive chords share echoes, so it takes this many to count as one."""

SLANT_ERROR_RADIANS = 0.11
"""The standard deviation of a chord about the running mean of those before it."""
SLANT_RATE = 0.25
"""The share of that running mean which each chord replaces."""

FILTER = np.dtype(
    [
        ("bend", "f8"),  # Its guess at the radians by which a straight metre bends,
        ("turn_scale", "f8"),  # and at the true radians for each that is counted.
        ("heading", "f8"),  # Radians.
        ("variance", "f8"),  # Of the heading.
        ("log_weight", "f8"),  # How well it has predicted the chords.
        ("slant", "f8"),  # Radians from the building's direction to that of the latest chords.
        ("slant_chance", "f8"),  # That the walls here have a direction of their own.
    ]
)


class WallCompass:
    """Tracks a robot's pose by its wheels and the walls, in the frame in which it started."""

    def __init__(self, sensor: RangeSensor, calibration: Calibration) -> None:
        self.pose: Pose = (0.0, 0.0, 0.0)
        self.rays = beam_rays(sensor.beams)
        """(beams, 4): each beam's origin on the robot, and its unit vector."""
        self.start_heading = 0.0
        """The heading at the start, as the walls have since shown it to have been."""
        self._walls: float | None = None
        self._filters = _filters_around(calibration)
        # A slanting wall looks like a bend of its own, until the robot knows its wheels.
        knows_wheels = math.sqrt(calibration.variances[0]) < CONFIG.known_bend
        self._switch_chance = CONFIG.switch_chance if knows_wheels else 0.0
        self._uncorrected: Pose = (0.0, 0.0, 0.0)  # Chords are traced here, where nothing jumps.
        self._chains, self._chords = np.full((len(self.rays), 4), np.inf), np.empty(len(self.rays))
        self._first_echoes: list[tuple[Floats, Floats32]] = []
        self._metres = self._radians = self._travel = 0.0
        self._best = self._filters[self._filters["log_weight"].argmax()]

    @property
    def sensor_pose(self) -> Pose:
        """The frame in which the beams are given, which here is the robot's own pose."""
        return self.pose

    @property
    def calibration(self) -> Calibration:
        """The wheels' errors: the mean and variance of the filters' guesses, by their weights."""
        weights = np.exp(self._filters["log_weight"] - self._best["log_weight"])
        errors = np.column_stack([self._filters["bend"], self._filters["turn_scale"]])
        mean = np.average(errors, axis=0, weights=weights)
        variances = np.average((errors - mean) ** 2, axis=0, weights=weights)
        spacing = np.ptp(errors, axis=0) / CONFIG.guesses
        model = np.vstack([Calibration().model[:2], mean])
        return Calibration(model, variances + (spacing / 2) ** 2 + CONFIG.min_deviation**2)

    def update(self, observation: Observation, forward: float, turn: float, seconds: float) -> bool:
        """Move the pose by a step of the wheels, and say whether it is time to draw a reading.

        The wheels counted `forward` metres and `turn` radians. `seconds` is not used.
        """
        bend, turn_scale = self._best.item()[:2]
        true_turn = bend * forward + turn_scale * turn
        self.pose = advanced(self.pose, forward, true_turn)
        self._uncorrected = advanced(self._uncorrected, forward, true_turn)
        self._metres += forward
        self._radians += turn
        if abs(self._metres) < CONFIG.key_metres and abs(self._radians) < CONFIG.key_radians:
            return False

        if abs(self._radians) > CONFIG.max_turn_radians:
            self._chains[:] = np.inf
        ranges = observation.ranges
        count = _find_chords(self._uncorrected, self.rays, ranges, self._chains, self._chords)
        if self._walls is None:
            axes = self.pose[2] + np.arctan2(self.rays[:, 3], self.rays[:, 2])
            self._first_echoes.append((axes, ranges))
            count = 0
        drift = CONFIG.drift_radians**2 * math.hypot(self._metres, 0.3 * self._radians)
        step = (self._metres, self._radians, drift)
        chords, walls = self._chords[:count], self._walls or 0.0
        best = _update_filters(self._filters, *step, chords, walls, self._switch_chance)
        self._best = self._filters[best]
        heading = self._best.item()[2]
        self._travel += abs(self._metres)
        if self._travel < CONFIG.start_metres:
            self.start_heading += heading - self.pose[2]
        self.pose = (self.pose[0], self.pose[1], heading)
        self._metres = self._radians = 0.0
        return True

    def find_walls(self, expected: float | None) -> list[tuple[float, float]]:
        """Settle the walls' direction, in radians modulo a right angle, after a turn on the spot.

        A wall gives much the same range over a wide arc of directions, whose middle is its normal.
        A corner or a post does so only over a narrow one (Leonard and Durrant-Whyte, 1991).

        `expected` is the direction that the robot was told, if any. The fainter the walls' echoes,
        the more it counts. Returns a list of one pair: the direction, and 0 nats against it.
        """
        axes, ranges = np.reshape(self._first_echoes, (-1, 2, len(self.rays))).swapaxes(0, 1)
        heard = (ranges > 0) & (ranges < np.inf)
        in_arc = np.cos(axes[heard][:, np.newaxis] - axes.ravel()) > math.cos(CONFIG.arc_radians)
        alike = np.abs(ranges.ravel() / ranges[heard][:, np.newaxis] - 1) < CONFIG.same_range
        shares = (in_arc & alike).sum(axis=1) / in_arc.sum(axis=1)
        weights = shares**6
        strength = abs(weights @ fourfold(axes[heard]))
        trust = strength / (strength + CONFIG.half_trust)
        self._walls = mean_direction(axes[heard], weights)
        if expected is not None:
            self._walls = expected + trust * angle_from_walls(self._walls, expected)
        # That direction was found from the best filter's headings, so all go on from its.
        self._filters["heading"] = self._best["heading"]
        self._filters["variance"] = (
            CONFIG.first_error_radians**2 * (1 - trust) + CHORD_ERROR_RADIANS**2
        )
        return [(self._walls, 0.0)]


def _filters_around(calibration: Calibration) -> Array:
    """Return an array of `FILTER` records, one for each guess at the wheels' errors.

    The guesses form a grid over ±3 standard deviations of the bend and the scale of turns in
    `calibration`. Their first weights are a normal prior.
    """
    deviations = np.meshgrid(*(np.linspace(-3, 3, count) for count in CONFIG.guesses))
    filters = np.zeros(deviations[0].size, FILTER)
    for column, name in enumerate(("bend", "turn_scale")):
        away = deviations[column].ravel()
        filters[name] = calibration.model[2, column] + away * calibration.variances[column] ** 0.5
        filters["log_weight"] -= away**2 / 2
    return filters


@kernel()
def _update_filters(
    filters: Array, metres: float, radians: float, drift: float, chords: Floats, walls: float,
    switch_chance: float,
) -> int:  # fmt: skip
    """Update all `filters` in place by one step, and return the number of the likeliest.

    The wheels counted `metres` forward and `radians` to the left, and `drift` is the variance that
    this adds to a heading. `chords` has the directions of newly traced bits of wall, in radians in
    the robot's frame. `walls` is the building's direction. `switch_chance` is the chance, at each
    chord, that the walls begin or cease to slant.
    """
    best = 0
    for n in range(len(filters)):
        state = filters[n]
        state["heading"] += state["bend"] * metres + state["turn_scale"] * radians
        state["variance"] += drift
        for chord in chords:
            _correct(state, _modulo_right_angle(state["heading"] + chord - walls), switch_chance)
        if state["log_weight"] > filters[best]["log_weight"]:
            best = n
    return best


@kernel(inline="always")
def _correct(state: Array, error: float, switch_chance: float) -> None:
    """Update one filter by a chord that lies `error` radians from the building's direction.

    `state` is its `FILTER` record, which is changed in place. `switch_chance` is the chance that
    the walls have begun or ceased to slant since the last chord.
    """
    # How likely is this chord in each of the two states?
    as_square = _normal_density(error, state["variance"] + CHORD_ERROR_RADIANS**2)
    off_slant = _modulo_right_angle(error - state["slant"])
    as_slanting = _normal_density(off_slant, SLANT_ERROR_RADIANS**2)
    slants = switch_chance + (1 - 2 * switch_chance) * state["slant_chance"]
    likelihood = (1 - slants) * as_square + slants * as_slanting + STRAY_DENSITY
    state["log_weight"] += math.log(likelihood) / OVERLAP
    state["slant_chance"] = slants * (as_slanting + STRAY_DENSITY) / likelihood
    state["slant"] = _modulo_right_angle(state["slant"] + SLANT_RATE * off_slant)

    # A Kalman step, as far as the chord is of a wall that keeps to the building's direction.
    is_square = (1 - slants) * as_square / likelihood
    gain = is_square * state["variance"] / (state["variance"] + OVERLAP * CHORD_ERROR_RADIANS**2)
    state["heading"] -= gain * error
    state["variance"] *= 1 - gain


@kernel(forceinline=True)
def _modulo_right_angle(radians: float) -> float:
    """Wrap an angle to within ±π/4, by adding or taking away right angles."""
    return (radians + math.pi / 4) % (math.pi / 2) - math.pi / 4


@kernel(forceinline=True)
def _normal_density(error: float, variance: float) -> float:
    """Return the density at `error` of a normal distribution with mean 0 and this variance."""
    return math.exp(-(error**2) / (2 * variance)) / math.sqrt(math.tau * variance)


@kernel()
def _find_chords(pose: Pose, rays: Floats, ranges: Floats32, chains: Floats, chords: Floats) -> int:
    """Write the directions of newly traced chords of wall into `chords`, and return their count.

    Directions are radians in the frame of the robot, which is at `pose`. `rays` is (beams, 4),
    origins and unit vectors on the robot, and `ranges` are metres. `chains` is (beams, 4), and is
    updated: the x and y of each beam's last echo but one, and then of its last.
    """
    cos, sin, count = math.cos(pose[2]), math.sin(pose[2]), 0
    for beam in range(len(rays)):
        if not 0 < ranges[beam] < MAX_RANGE_METRES:
            continue
        ahead = rays[beam, 0] + ranges[beam] * rays[beam, 2]
        aside = rays[beam, 1] + ranges[beam] * rays[beam, 3]
        x, y = pose[0] + cos * ahead - sin * aside, pose[1] + sin * ahead + cos * aside
        east, north = x - chains[beam, 2], y - chains[beam, 3]
        if east**2 + north**2 < MIN_GAP_METRES**2:
            continue
        if east**2 + north**2 < MAX_GAP_METRES**2:
            across, up = x - chains[beam, 0], y - chains[beam, 1]
            if abs(across * north - up * east) < MAX_BEND_METRES * math.hypot(across, up) < np.inf:
                chords[count] = math.atan2(up, across) - pose[2]
                count += 1
            chains[beam, 0], chains[beam, 1] = chains[beam, 2], chains[beam, 3]
        else:
            chains[beam, 0] = np.inf
        chains[beam, 2], chains[beam, 3] = x, y
    return count
