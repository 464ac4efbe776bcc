"""Can one agent find a place from the other's words for the way there?

A route is ten words, at 0.5 m steps back from its end. The hearer scores each place that it has
passed by the odds that the words were said of the way there, and not by chance:

    sum over steps k of  log(trust[k] * own[k] / usual[k] + 1 - trust[k])

own[k] is the share of its views near that step to which it gave the word, and usual[k] how often it
says that word after the one before. Trust falls at each step back, as two ways to a place part.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Bools, Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.measures.revisits import ELSEWHERE, Pairs

WORDS, STEP = 10, 0.5
MIN_PAIRED = 5
ARRIVED = 1.0
"""Metres from the true end."""
TRUST = 0.9 * 0.8 ** np.arange(WORDS)
MAX_ROUTES = 2000
"""Of more, an evenly spaced sample is followed, since each is compared with the whole log."""
SCORES_AT_ONCE = 2**20


class Routes(NamedTuple):
    steps: Ints
    """(views, 10): the views on the way to each view, the last first."""
    ends: Ints
    """The views at which routes end."""
    travel: Floats
    places: Floats

    def follow(self, said: Ints, own: Ints, plain: bool = False) -> Ints:
        """Where the hearer takes each route to end. `plain` only counts the words that match."""
        symbols = max(said.max(), own.max()) + 1
        named = own == np.arange(symbols)[:, np.newaxis]
        heard = said[self.steps[self.ends]]
        if not plain:
            heard = heard + symbols * (heard == np.roll(heard, 1, axis=1))
        shares, odds = self._shares_nearby(named), self._odds(own, symbols)
        picks, best = np.zeros(len(heard), np.int64), np.full(len(heard), -np.inf, np.float32)
        for part, allowed in self._candidates():
            ways = self.steps[part].T
            evidence = np.empty((WORDS, 2, symbols, ways.shape[1]), np.float32)
            for step, views in enumerate(ways):
                if plain:
                    evidence[step, 0] = named[:, views]
                else:
                    evidence[step] = np.log1p(odds[step] * shares[:, views] - TRUST[step])
            scores = np.where(allowed, np.float32(0), np.float32(-np.inf))
            _add_evidence(evidence.reshape(WORDS, 2 * symbols, -1), heard, scores)
            highest = scores.max(axis=1)
            picks = np.where(highest > best, part.start + scores.argmax(axis=1), picks)
            best = np.maximum(best, highest)
        return picks

    def arrived(self, picks: Ints) -> Bools:
        return np.asarray(np.hypot(*(self.places[picks] - self.places[self.ends]).T) <= ARRIVED)

    def chance(self) -> float:
        """The success of a hearer who picks any place that it may."""
        right, choices = np.zeros((2, len(self.ends)))
        for part, allowed in self._candidates():
            x, y = (np.subtract.outer(axis[self.ends], axis[part]) for axis in self.places.T)
            right += np.count_nonzero((x * x + y * y <= ARRIVED**2) & allowed, axis=1)
            choices += np.count_nonzero(allowed, axis=1)
        return float(np.mean(right / choices))

    def _candidates(self) -> Iterator[tuple[slice, Bools]]:
        """The views, a part at a time, and for each route those that are of another visit."""
        now, size = self.travel[self.ends, np.newaxis], SCORES_AT_ONCE // max(len(self.ends), 256)
        for start, stop in progress.slices("routes", len(self.travel), size):
            then = self.travel[start:stop]
            yield slice(start, stop), (then < now - ELSEWHERE) | (then > now + ELSEWHERE)

    def _odds(self, own: Ints, symbols: int) -> Floats:
        """trust / usual, as (step, whether the word repeats the one before, word, 1)."""
        common = (np.bincount(own, minlength=symbols) + 1) / len(own)
        repeats = np.mean(own == own[self.steps[:, 1]])
        usual = np.tile((1 - repeats) * common + [[0], [repeats]], (WORDS, 1, 1))
        usual[0] = common
        return np.asarray(TRUST / np.maximum(usual, 1 / len(own)).T).T[..., np.newaxis]

    def _shares_nearby(self, named: Bools) -> Floats32:
        totals = np.cumsum(np.pad(named, ((0, 0), (1, 0))), axis=1)
        starts = np.searchsorted(self.travel, self.travel - STEP / 2)
        stops = np.searchsorted(self.travel, self.travel + STEP / 2, side="right")
        return np.asarray((totals[:, stops] - totals[:, starts]) / (stops - starts), np.float32)


def find_routes(poses: Floats, travel: Floats, stretch: Ints, pairs: Pairs) -> Routes:
    """The ways to each pair's first view on which at least five of the ten views have a pair."""
    wanted = travel[:, np.newaxis] - STEP * np.arange(WORDS)
    steps = np.maximum(np.searchsorted(travel, wanted, side="right") - 1, 0)
    whole = (wanted[:, -1] >= travel[0]) & (stretch[steps[:, -1]] == stretch)
    paired = np.isin(steps[pairs.first], pairs.first).sum(axis=1)
    ends = pairs.first[whole[pairs.first] & (paired >= MIN_PAIRED)]
    return Routes(steps, ends[:: len(ends) // (MAX_ROUTES + 1) + 1], travel, poses[:, :2])


@kernel()
def _add_evidence(evidence: Floats32, heard: Ints, scores: Floats32) -> None:
    """`evidence` is (step, word, place), and `scores` is (route, place)."""
    for route in range(len(heard)):
        for step in range(WORDS):
            word = heard[route, step]
            for place in range(scores.shape[1]):
                scores[route, place] += evidence[step, word, place]
