"""Words from follow-me drives, for which neither robot needs to know where it is.

The leader drives a route, and calls out the length of each leg. The follower drives them after it.
So their views are paired by leg and place, to within the errors of their wheels. Then only words
pass:

1. The leader clusters each side of its views by k-means, and names every place.
2. The follower learns what each word looks like to itself. By those words it lines each leg up
   better, or finds that it went astray, and learns them again.
3. The follower names every place, and the leader learns what *those* names look like to itself. So
   the leader knows which of its words the follower can tell apart.

A *view* is a vector that describes the floor around a place on four *sides*: left, right, ahead and
behind. Places are a stride of 0.2 m apart. A word is a number, and is about one side. A `Lexicon`
holds what each word looks like to one robot, and a word's *cost* at a view is a negative
log-likelihood ratio, in nats, which is below 0 where it fits. A *leg* is a stretch of a route
between two turns. `legs` has, for each, the leader's and the follower's views, both
(places, view size). A `Calibration` is what a robot knows of its wheels' errors, and a `Quantity`
is an array with its unit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator

from lexcore._utils.arrays import Floats32, Ints, Quantity
from lexcore.errors import LexcoreError
from lexcore.navigation.calibration import Calibration
from lexcore.navigation.follower import MetricFollower
from lexcore.navigation.lanes import STRIDE_METRES
from lexcore.navigation.lexicon import Lexicon
from lexcore.navigation.speaker import Route
from lexcore.navigation.views import (
    AHEAD,
    METRES_A_UNIT,
    MIRROR,
    SIZE,
    STARTS,
)
from lexcore.robot import RangeSensor, RobotSpec


@dataclass(frozen=True)
class LessonConfig:
    """The settings by which words are coined, and two robots' views are lined up."""

    shares: tuple[float, ...] = (0.34, 0.34, 0.16, 0.16)  # Each side's share of the words.
    views_a_word: int = 12  # No more words are coined than can have so many views each.
    clustering_steps: int = 12  # The iterations of k-means.
    alignments: int = 2  # The follower lines its legs up so many times.
    max_shift_strides: int = 5  # A leg may be this far out of step.
    shift_cost_nats: float = 0.5  # The cost of the square of a shift.
    max_mean_cost_nats: float = 0.8  # If a leg's words cost more on average, the follower strayed.
    min_views: int = 50  # A lesson with fewer paired views is refused.


CONFIG = LessonConfig()
ROLES = ("leader", "follower")
Part = TypeVar("Part", Lexicon, Calibration)

PairedViews = tuple[Floats32, Floats32]
"""The leader's and the follower's views of a leg, each (places, size), from the leg's start."""


class Vocabulary(NamedTuple):
    """What a lesson leaves. Each pair is the leader's and the follower's."""

    lexicons: tuple[Lexicon, Lexicon]
    calibrations: tuple[Calibration, Calibration]
    commonest: Ints
    """(4,): for each side of a view, the word that the follower says most."""

    def arrays(self) -> dict[str, Quantity]:
        """Return the vocabulary as named arrays, for storing in a file."""
        arrays = {"commonest": Quantity(self.commonest, "1")}
        return arrays | _arrays_by_role(self.lexicons) | _arrays_by_role(self.calibrations)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Quantity]) -> "Vocabulary":
        """Rebuild a vocabulary from the named arrays that it was stored as."""
        commonest = arrays["commonest"].values
        return cls(
            _pair_from_arrays(Lexicon, arrays), _pair_from_arrays(Calibration, arrays), commonest
        )


class Lesson(NamedTuple):
    """The follow-me drives so far."""

    metres: float = 0.0
    legs: tuple[PairedViews, ...] = ()
    calibrations: tuple[Calibration, Calibration] = (Calibration(), Calibration())
    """The leader's and the follower's, which each drive improves."""

    def after(self, route: Route, follower: MetricFollower) -> "Lesson":
        """Return this lesson with the legs of `route` added, as far as the `follower` kept up.

        `route` has the leader's views of each leg, and `follower` has just driven it, with views of
        its own. The result also takes both robots' latest calibrations.
        """
        legs = [leg for leg in route.legs if leg.strides]
        pairs = []
        track = follower.last_track
        while track:
            views = follower.views.get(track)
            if views:
                pairs.append((legs[track.leg].views[0], np.array(views)))
            track = track.parent
        calibrations = (route.calibration, follower.map.odometry.calibration)
        return Lesson(self.metres + route.metres, (*self.legs, *pairs[::-1]), calibrations)

    def arrays(self) -> dict[str, Quantity]:
        """Return the lesson as named arrays for storing, with all legs' views end to end."""
        arrays = {"metres": Quantity(np.array([self.metres]), "m")} | _arrays_by_role(
            self.calibrations
        )
        for n, role in enumerate(ROLES):
            views = [np.empty((0, SIZE), np.float32), *(leg[n] for leg in self.legs)]
            arrays[f"{role}/views"] = Quantity(np.vstack(views), "1")
            arrays[f"{role}/leg_ends"] = Quantity(np.cumsum([len(each) for each in views]), "1")
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Quantity]) -> "Lesson":
        """Rebuild a lesson from the named arrays that it was stored as."""
        led, followed = (
            np.split(arrays[f"{role}/views"].values, arrays[f"{role}/leg_ends"].values)[1:-1]
            for role in ROLES
        )
        legs = tuple(zip(led, followed, strict=True))
        return cls(arrays["metres"].values.item(), legs, _pair_from_arrays(Calibration, arrays))

    def vocabulary(
        self, symbols: int, specs: Sequence[RobotSpec], random: Generator, converse: bool = True
    ) -> Vocabulary:
        """Learn at most `symbols` words from the drives so far, and return the `Vocabulary`.

        `specs` describe the leader and the follower, of which only the range sensors are used.
        `random` seeds the clustering. If `converse` is false, the follower just gets a copy of the
        leader's words, which is a control.
        """
        sensors = [spec.sensor for spec in specs if spec.sensor]
        lexicons, commonest = learn_words(self.legs, symbols, sensors, random, converse)
        return Vocabulary(lexicons, self.calibrations, commonest)


def _arrays_by_role(pair: Sequence[Lexicon | Calibration]) -> dict[str, Quantity]:
    """Return the fields of two named tuples as arrays, under names such as "leader/centres".

    `pair` has the leader's lexicon or calibration, and then the follower's.
    """
    return {
        f"{role}/{name}": Quantity(values, "1")
        for role, each in zip(ROLES, pair, strict=True)
        for name, values in each._asdict().items()
    }


def _pair_from_arrays(kind: type[Part], arrays: Mapping[str, Quantity]) -> tuple[Part, Part]:
    """Rebuild the leader's and the follower's lexicons or calibrations from stored `arrays`.

    `kind` is the class to build. The arrays have names such as "leader/centres".
    """
    leader, follower = (
        kind(*(arrays[f"{role}/{name}"].values for name in kind._fields)) for role in ROLES
    )
    return leader, follower


def learn_words(
    legs: Sequence[PairedViews],
    symbols: int,
    sensors: Sequence[RangeSensor],
    random: Generator,
    converse: bool = True,
) -> tuple[tuple[Lexicon, Lexicon], Ints]:
    """Return the leader's and the follower's lexicons, and each side's commonest word, (4,).

    At most `symbols` words are learned from the paired views of the `legs`. `sensors` are the two
    robots'. Unless they `converse`, the follower gets a copy of the leader's lexicon.
    """
    shifts: list[int | None] = [0] * len(legs)
    led, followed = _paired(legs, shifts)
    sides, said = _coin_words(_within_reach(led, sensors), symbols, random)
    leader = Lexicon.fitted(led, said, sides)
    if not converse:
        return (leader, leader), _commonest(said)
    for _ in range(CONFIG.alignments):
        follower = Lexicon.fitted(followed, leader.name(led), sides)
        shifts = [_best_shift(leader.name(a), follower.word_costs(b)) for a, b in legs]
        led, followed = _paired(legs, shifts)
    follower = Lexicon.fitted(followed, leader.name(led), sides)
    answered = follower.name(followed)
    leader = Lexicon.fitted(led, answered, sides)
    return (leader, follower), _commonest(answered)


def _commonest(said: Ints) -> Ints:
    """Return the commonest word for each side, (4,), given the words `said`, (views, 4)."""
    return np.array([np.bincount(column).argmax() for column in said.T])


def _within_reach(views: Floats32, sensors: Sequence[RangeSensor]) -> Floats32:
    """Return a copy of `views`, (views, size), whose lengths of floor ahead are capped.

    The cap is the shortest reach of the `sensors`, so that no word is coined for what one robot
    cannot see.
    """
    ahead = slice(STARTS[AHEAD], STARTS[AHEAD + 1])
    most = min(sensor.reach for sensor in sensors)
    views = views.copy()
    views[:, ahead] = np.minimum(views[:, ahead], most / METRES_A_UNIT)
    return views


def _coin_words(views: Floats32, symbols: int, random: Generator) -> tuple[Ints, Ints]:
    """Invent up to `symbols` words, by k-means on each side of the `views`, (views, size).

    Returns the side that each word is about, (words,), and the words for each view, (views, 4).
    """
    from scipy.cluster.vq import vq

    ends = np.ceil(np.cumsum(CONFIG.shares) * symbols - 1e-6).astype(int)
    sides = np.searchsorted(ends, np.arange(symbols), "right")
    said = np.zeros((len(views), len(ends)), np.int64)
    for side in np.unique(sides):
        points = views[:, STARTS[side] : STARTS[side + 1]]
        words = np.flatnonzero(sides == side)[: max(len(points) // CONFIG.views_a_word, 1)]
        centres = _kmeans_plus_plus(points, len(words), random)
        for _ in range(CONFIG.clustering_steps):
            nearest, _ = vq(points, centres, check_finite=False)
            counts = np.bincount(nearest, minlength=len(centres))
            sums = np.column_stack([np.bincount(nearest, each, len(centres)) for each in points.T])
            centres = (sums[counts > 0] / counts[counts > 0, np.newaxis]).astype(np.float32)
        said[:, side] = words[vq(points, centres, check_finite=False)[0]]
    return sides, said


def _kmeans_plus_plus(points: Floats32, count: int, random: Generator) -> Floats32:
    """Choose up to `count` first centres for k-means among the `points`, (points, values).

    Each is drawn with a chance in proportion to its squared distance from the nearest centre so
    far. The result is (centres, values).
    """
    chosen, squares = list[Floats32](), np.full(len(points), 1e6)
    while len(chosen) < count and squares.any():
        chosen.append(points[random.choice(len(points), p=squares / squares.sum())])
        squares = np.minimum(squares, ((points - chosen[-1]) ** 2).sum(axis=1))
    return np.array(chosen)


def _paired(legs: Sequence[PairedViews], shifts: Sequence[int | None]) -> PairedViews:
    """Return the leader's and the follower's views of the same places, each (views, size).

    `shifts` has, for each of the `legs`, the number of places by which the follower lags, or None
    to leave that leg out. The views are followed by their mirror images, with left and right
    swapped.

    It is an error if fewer than `CONFIG.min_views` places are left.
    """
    led, followed = [np.empty((0, SIZE), np.float32)], [np.empty((0, SIZE), np.float32)]
    for (a, b), shift in zip(legs, shifts, strict=True):
        if shift is not None:
            places = _overlap(len(a), len(b), shift)
            led.append(a[places])
            followed.append(b[places + shift])
    a, b = np.vstack(led), np.vstack(followed)
    if len(a) < CONFIG.min_views:
        raise LexcoreError(
            f"the follower kept up for only {len(a) * STRIDE_METRES:.0f} m of the lesson, too "
            "little to learn from: make the lesson longer, and start both robots from the same "
            "place"
        )
    return np.vstack([a, a[:, MIRROR]]), np.vstack([b, b[:, MIRROR]])


def _overlap(said: int, seen: int, shift: int) -> Ints:
    """Return the numbers of the leader's places that the follower also has a view of.

    The leader has `said` places and the follower `seen`. Place n is paired with n + `shift`.
    """
    return np.arange(max(-shift, 0), min(said, seen - shift))


def _best_shift(heard: Ints, word_costs: Floats32) -> int | None:
    """Return the number of places by which the follower lags behind the leader on one leg.

    `heard`, (places, 4), has the leader's words for each of its places. `word_costs`,
    (places, words), has each word's cost in nats at the follower's places. The shift with the least
    mean cost wins. None means that even that fits badly, so the follower was somewhere else.
    """
    mean_costs = {}
    for shift in range(-CONFIG.max_shift_strides, CONFIG.max_shift_strides + 1):
        places = _overlap(len(heard), len(word_costs), shift)
        if len(places) >= min(len(heard), len(word_costs)) / 2:
            fits = np.take_along_axis(word_costs[places + shift], heard[places], axis=1)
            mean_costs[shift] = (fits.sum() + CONFIG.shift_cost_nats * shift**2) / fits.size
    best = min(mean_costs, key=mean_costs.__getitem__)
    return best if mean_costs[best] < CONFIG.max_mean_cost_nats else None
