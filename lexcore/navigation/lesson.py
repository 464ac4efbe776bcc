"""Words from follow-me drives, for which neither robot needs to know where it is.

The leader drives a route, and calls out its legs in paces. The follower drives them after it. So
their views are paired by leg and step, to within the errors of their wheels. On those pairs they
learn a few rough words, by which the follower lines each leg up better, or finds that it went
astray. Then they learn their real words. Both times, only words pass: see `learners.grounded`.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils.arrays import Floats32, Ints, Quantity
from lexcore.errors import LexcoreError
from lexcore.learners import grounded
from lexcore.learners.base import Agent, Experience, Split
from lexcore.learners.settings import LearnerSettings
from lexcore.navigation.follower import Pacer
from lexcore.navigation.phrases import SYMBOLS, misfits
from lexcore.navigation.speaker import Recalled
from lexcore.navigation.surroundings import Rig
from lexcore.navigation.views import MIRROR, SIZE

ROUGH_WORDS = 40
DIRECTIONS = (6, 12)
"""More than the learner takes by default: a landmark must be finer than a word for a place."""
MAX_SHIFT, SHIFT_PRICE = 8, 0.5
"""Views by which a leg may be out of step, and the nats that a shift by one must gain."""
ASTRAY = 4.0
"""The mean misfit of the leader's words, above which the follower was somewhere else."""
MIN_VIEWS = 100

Shown = tuple[Floats32, Floats32]
"""The leader's and the follower's views of a leg, each (2, views, size): plain and from aside."""


class Vocabulary(NamedTuple):
    leader: Agent
    follower: Agent
    pictures: Floats32
    """(2, SYMBOLS, size): each robot's mean view for each word. NaN if it never said it."""
    commonest: int

    def arrays(self) -> dict[str, Quantity]:
        arrays = self.leader.arrays("leader") | self.follower.arrays("follower")
        arrays["pictures"] = Quantity(self.pictures, "log(1 + m)")
        return arrays | {"commonest": Quantity(np.array([self.commonest]), "1")}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Quantity]) -> "Vocabulary":
        leader, follower = (Agent.from_arrays(arrays, role) for role in ("leader", "follower"))
        return cls(leader, follower, arrays["pictures"].values, arrays["commonest"].values.item())


def shown(route: Sequence[Recalled], pacer: Pacer) -> list[Shown]:
    """What one follow-me drive adds to a lesson."""
    legs = []
    for leg, seen in zip(route, pacer.views, strict=False):
        if leg.steps and seen.size:
            steps = np.arange(leg.views.shape[1])
            legs.append((np.stack([leg.views[0], leg.views[1 + steps % 2, steps]]), seen))
    return legs


def learn_words(
    legs: Sequence[Shown], symbols: int, rigs: tuple[Rig, Rig], seed: SeedSequence
) -> Vocabulary:
    """`rigs` are the leader's and the follower's. The one with fewer beams speaks first."""
    follower_first = len(rigs[1].beams) < len(rigs[0].beams)
    rough, fine = seed.spawn(2)
    leader, follower = _fit(_paired(legs, [0] * len(legs)), ROUGH_WORDS, follower_first, rough)
    shifts = [_shift(leader.name(a[0]), misfits(follower, b[0])) for a, b in legs]
    views = _paired(legs, shifts)
    agents = _fit(views, symbols, follower_first, fine)
    pictures = np.full((2, SYMBOLS, SIZE), np.nan, np.float32)
    for agent, (plain, _), own in zip(agents, views, pictures, strict=True):
        both = np.vstack([plain, plain[:, MIRROR]])
        said = agent.name(both)
        for word in np.unique(said):
            own[word] = both[said == word].mean(axis=0)
    return Vocabulary(*agents, pictures, int(np.bincount(said).argmax()))


def _paired(legs: Sequence[Shown], shifts: Sequence[int | None]) -> Shown:
    first, second = [np.empty((2, 0, SIZE), np.float32)], [np.empty((2, 0, SIZE), np.float32)]
    for (a, b), shift in zip(legs, shifts, strict=True):
        if shift is not None:
            steps = _overlap(a.shape[1], b.shape[1], shift)
            first.append(a[:, steps])
            second.append(b[:, steps + shift])
    return np.concatenate(first, axis=1), np.concatenate(second, axis=1)


def _overlap(said: int, seen: int, shift: int) -> Ints:
    return np.arange(max(-shift, 0), min(said, seen - shift))


def _shift(heard: Ints, own: Floats32) -> int | None:
    """By how many views the follower's leg lags, as it judges by the words heard."""
    fits = {}
    for shift in range(-MAX_SHIFT, MAX_SHIFT + 1):
        if len(steps := _overlap(len(heard), len(own), shift)) >= len(own) / 2:
            total = own[steps + shift, heard[steps]].sum() + SHIFT_PRICE * shift**2
            fits[shift] = total / len(steps)
    return min(fits, key=fits.__getitem__) if fits and min(fits.values()) < ASTRAY else None


def _fit(views: Shown, symbols: int, reverse: bool, seed: SeedSequence) -> tuple[Agent, Agent]:
    if (count := views[0].shape[1]) < MIN_VIEWS:
        raise LexcoreError(
            f"the follower kept up for only {count / 10:g} m of the lesson, too little to learn "
            "from: make the lesson longer, and start both robots from the same place"
        )
    rows = np.arange(count)
    a, b = (Experience(plain, Split(rows, rows, rows), aside, MIRROR) for plain, aside in views)
    pair = grounded.fit(
        *((b, a) if reverse else (a, b)), LearnerSettings(symbols=symbols), seed, DIRECTIONS
    )
    return (pair.b, pair.a) if reverse else (pair.a, pair.b)
