"""Place recognition from a sequence of words: can one agent find where the other's route ends?

A route is ten words, at 0.5 m steps back from its end. The hearer scores each place that it has
passed by the log-likelihood ratio that the words were said of the way there, and not by chance:

    sum over steps k of  log(trust[k] * own[k] / usual[k] + 1 - trust[k])

own[k] is the share of its views near that step to which it gave the word, and usual[k] how often it
says that word after the one before. Trust falls at each step back, as two ways to a place part.

A *view* is what an agent senses at one moment. Views are numbered along the drive, and words are
whole numbers from 0.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Bools, Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.measures.revisits import OTHER_VISIT_METRES, Pairs

WORDS = 10
"""The words in a route."""
STEP_METRES = 0.5
"""The travel from one word of a route to the next."""
MIN_PAIRED = 5
"""So many of a route's views must show places that were visited twice."""
ARRIVED_METRES = 1.0
"""A pick this near to the true end is a success."""
TRUST = 0.9 * 0.8 ** np.arange(WORDS)
"""For each step back from the end, the probability that two ways to a place still coincide."""
MAX_ROUTES = 2000
"""Of more, an evenly spaced sample is followed, since each is compared with the whole log."""
SCORES_AT_ONCE = 2**20
"""The most pairs of a route and a place that are scored together, to bound the memory."""


class Routes(NamedTuple):
    """The routes in one drive that a speaker can tell, and the places that a hearer can pick."""

    steps: Ints
    """(views, 10): the views on the way to each view, the last first."""
    ends: Ints
    """The views at which routes end."""
    travel: Floats
    """(views,): the metres driven up to each view."""
    places: Floats
    """(views, 2): x and y in metres."""

    def follow(self, said: Ints, own: Ints, plain: bool = False) -> Ints:
        """Return, for each route, the index of the view at which the hearer takes it to end.

        `said` and `own` are the speaker's and the hearer's word for every view. With `plain`, a
        place scores the number of words that match, in place of the likelihood ratio.
        """
        symbols = max(said.max(), own.max()) + 1
        named = own == np.arange(symbols)[:, np.newaxis]
        heard = said[self.steps[self.ends]]
        if not plain:
            # A word that repeats the one before tells less, so it gets a number of its own.
            heard = heard + symbols * (heard == np.roll(heard, 1, axis=1))
        shares = self._shares_nearby(named)
        odds = self._trust_over_usual(own, symbols)
        picks = np.zeros(len(heard), np.int64)
        best = np.full(len(heard), -np.inf, np.float32)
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
        """Return whether each route's pick, the index of a view, is within 1 m of its true end."""
        misses = self.places[picks] - self.places[self.ends]
        return np.asarray(np.hypot(*misses.T) <= ARRIVED_METRES)

    def chance(self) -> float:
        """Return the share of routes that a hearer would get right by picking at random."""
        right, choices = np.zeros((2, len(self.ends)))
        for part, allowed in self._candidates():
            x, y = (np.subtract.outer(axis[self.ends], axis[part]) for axis in self.places.T)
            right += np.count_nonzero((x * x + y * y <= ARRIVED_METRES**2) & allowed, axis=1)
            choices += np.count_nonzero(allowed, axis=1)
        return float(np.mean(right / choices))

    def _candidates(self) -> Iterator[tuple[slice, Bools]]:
        """Yield the views in slices, each with a (routes, slice) mask of those that may be picked.

        A view may be picked if it is from another visit: over `OTHER_VISIT_METRES` metres of travel
        from the route's end.
        """
        now = self.travel[self.ends, np.newaxis]
        size = SCORES_AT_ONCE // max(len(self.ends), 256)
        for start, stop in progress.slices("routes", len(self.travel), size):
            then = self.travel[start:stop]
            yield (
                slice(start, stop),
                (then < now - OTHER_VISIT_METRES) | (then > now + OTHER_VISIT_METRES),
            )

    def _trust_over_usual(self, own: Ints, symbols: int) -> Floats:
        """Return trust / usual of the module's equation, for each step of a route and each word.

        `own` is the hearer's word for each view, and `symbols` is the number of words. The shape is
        (steps, 2, symbols, 1). The second axis is 1 for a word that repeats the one before, and
        otherwise 0.
        """
        common = (np.bincount(own, minlength=symbols) + 1) / len(own)
        repeats = np.mean(own == own[self.steps[:, 1]])
        usual = np.tile((1 - repeats) * common + [[0], [repeats]], (WORDS, 1, 1))
        usual[0] = common
        return np.asarray(TRUST / np.maximum(usual, 1 / len(own)).T).T[..., np.newaxis]

    def _shares_nearby(self, named: Bools) -> Floats32:
        """Return each word's share of the views within half a step of each view.

        `named` says whether each word was given to each view. It and the result are (words, views).
        """
        totals = np.cumsum(np.pad(named, ((0, 0), (1, 0))), axis=1)
        starts = np.searchsorted(self.travel, self.travel - STEP_METRES / 2)
        stops = np.searchsorted(self.travel, self.travel + STEP_METRES / 2, side="right")
        return np.asarray((totals[:, stops] - totals[:, starts]) / (stops - starts), np.float32)


def find_routes(poses: Floats, travel: Floats, stretch: Ints, pairs: Pairs) -> Routes:
    """Find the routes that can be tested: those with at least five views that have a second visit.

    `poses` is (views, 3) in metres and radians, and `travel` has the metres driven up to each view.
    `stretch` numbers each view's unbroken stretch of driving, within which a route must lie.
    `pairs` are the second visits, and routes end at their first views.
    """
    wanted = travel[:, np.newaxis] - STEP_METRES * np.arange(WORDS)
    steps = np.maximum(np.searchsorted(travel, wanted, side="right") - 1, 0)
    whole = (wanted[:, -1] >= travel[0]) & (stretch[steps[:, -1]] == stretch)
    paired = np.isin(steps[pairs.first], pairs.first).sum(axis=1)
    ends = pairs.first[whole[pairs.first] & (paired >= MIN_PAIRED)]
    stride = len(ends) // (MAX_ROUTES + 1) + 1
    return Routes(steps, ends[::stride], travel, poses[:, :2])


@kernel()
def _add_evidence(evidence: Floats32, heard: Ints, scores: Floats32) -> None:
    """Add to `scores`, (routes, places), the evidence of each route's words for each place.

    `evidence` is (steps, words, places), and `heard` is (routes, steps): the word at each step.
    """
    for route in range(len(heard)):
        for step in range(WORDS):
            word = heard[route, step]
            for place in range(scores.shape[1]):
                scores[route, place] += evidence[step, word, place]
