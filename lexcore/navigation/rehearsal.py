"""How a speaker chooses the phrase for a leg: by beam search, with itself as the hearer.

The speaker tries each phrase on the views that it imagines for the hearer. A phrase's *risk* is
roughly the chance that it ends the leg in a wrong place. With c its cost in nats, that is

    1 - product over each earlier metre of (1 - logistic(early_bias - early_slope * c there))
      + miss_harm * logistic(miss_bias + miss_slope * c at the end)
      + the expected harm of a best fit that is a little off.

The two logistic curves say how often a hearer's own cost is below 0, given the speaker's. They
were fitted to simulated drives in buildings that change, with lidars and with sonars.

A phrase is a few words, each a number. A word is about one *side* of a view: left, right, ahead or
behind, numbered 0 to 3. Its *cost* at a place is a negative log-likelihood ratio, in nats, which is
below 0 where it fits. A phrase's cost adds up those of its words. A *leg* is a stretch of a route
between two turns. Places are numbered from the leg's start, a stride of 0.2 m apart. `word_price`
is the risk that one more word is worth.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.navigation.phrases import SLACK_STRIDES, STRIDES_BACK, phrase_cost

NEAR_END_STRIDES = 4
"""Places this far before or beyond a leg's end count as near it. Views are imagined so far."""
STRIDES_PER_METRE = 5
"""Places within a metre look alike, so each metre has only one chance to mislead."""


class RiskModel(NamedTuple):
    """The coefficients of the formula for a phrase's risk, which opens this module."""

    early_bias: float = -0.65  # Log-odds that a metre misleads, where the speaker's cost is 0,
    early_slope: float = 1.2  # and their fall for each nat more.
    miss_bias: float = -1.5  # Log-odds that the true end does not convince at once,
    miss_slope: float = 0.25  # and their rise for each nat more.
    miss_harm: float = 0.5  # The harm of that, as a share of the harm of a wrong ending.
    near_noise_nats: float = 0.7  # The hearer's costs of neighbouring places may be off by this.
    tolerance_strides: float = 4.5  # The route fails if a leg's end is missed by this much.


@dataclass(frozen=True)
class RehearsalConfig:
    """The limits of the search for a leg's phrases."""

    most_words: tuple[int, ...] = (5, 5, 1, 1)  # About the left, the right, ahead and behind.
    longest_phrase: int = 7  # Words.
    candidates: int = 4  # So many of the words that fit a side best are tried for it.
    beam_width: int = 5  # So many phrases of each length are made longer.
    length_error: float = 0.05  # The share by which the hearer's leg may be shorter.
    split_risk: float = 0.15  # Above this risk, a leg may be told in parts.
    stop_spacing_strides: int = 4  # Between the places at which a part may end,
    max_stops: int = 14  # of which so many are tried.
    risk: RiskModel = RiskModel()


CONFIG = RehearsalConfig()

Draft = tuple[tuple[int, int], ...]
"""A phrase in the making. Each word comes as (places back, word), and the furthest back first."""


class Phrase(NamedTuple):
    """The landmark words for one stretch of a leg, with the risk that they mislead."""

    landmarks: tuple[int, ...]
    end: int
    """The number of the place at which it should take effect."""
    priced_risk: float
    """The risk and the price of the words: its own, and those of the leg's earlier phrases."""
    risk: float
    """The risk of this phrase alone."""


class Rehearsal:
    """The search for the phrases of one leg, which `is_first` if it opens the route.

    `word_costs` is (imagined drives, places, words): each word's cost from the leg's start to just
    beyond its end. `sides` has the side of a view that each word is about.
    """

    def __init__(self, word_costs: Floats32, sides: Ints, is_first: bool) -> None:
        self._word_costs, self._sides, self._is_first = word_costs, sides, is_first
        self._safest = cache(self._beam_search)
        self._candidates = cache(self._fittest_words)

    def phrases(self, end: int, word_price: float) -> list[Phrase]:
        """Return the phrases that lead from the leg's start to place number `end`, in order.

        A word is used only if it lowers the risk by `word_price`. Mostly there is one phrase. Where
        an earlier place looks like the end, as in a row of doors, several lead to it one after
        another, and dynamic programming finds the cheapest chain of them.
        """

        @cache
        def chain_to(end: int) -> list[Phrase]:
            """Return the cheapest series of phrases from the leg's start to place number `end`."""
            chains = [[self._cheapest(0, end, word_price)]]
            least_risk = min(phrase.risk for phrase in self._safest(0, end))
            if least_risk > CONFIG.split_risk:
                spacing = CONFIG.stop_spacing_strides
                last_stop = (end - 2) // spacing * spacing
                for stop in range(last_stop, 0, -spacing)[: CONFIG.max_stops]:
                    last = self._cheapest(stop, end, word_price)
                    best_so_far = min(chain[-1].priced_risk for chain in chains)
                    if last.priced_risk < best_so_far - 2 * word_price:
                        before = chain_to(stop)
                        total = before[-1].priced_risk + word_price + last.priced_risk
                        chains.append([*before, last._replace(priced_risk=total)])
            return min(chains, key=lambda chain: chain[-1].priced_risk)

        return chain_to(end)

    def _cheapest(self, start: int, end: int, word_price: float) -> Phrase:
        """Return the best single phrase that leads from place number `start` to `end`.

        The best has the least risk, after `word_price` has been added for each of its words.
        """
        priced = [
            phrase._replace(priced_risk=phrase.risk + word_price * len(phrase.landmarks))
            for phrase in self._safest(start, end)
        ]
        return min(priced, key=lambda phrase: phrase.priced_risk)

    def _beam_search(self, start: int, end: int) -> list[Phrase]:
        """Return the safest phrase of each length, from place number `start` to `end`."""
        drives = np.ascontiguousarray(self._word_costs[:, start : end + NEAR_END_STRIDES + 1])
        is_first = self._is_first and start == 0
        safest: list[Phrase] = []
        beam: list[Draft] = [()]
        for _ in range(CONFIG.longest_phrase):
            drafts = sorted(
                {longer for each in beam for longer in self._longer_drafts(each, start, end)}
            )
            if not drafts:
                break
            backs, words = np.array(drafts).transpose(2, 0, 1).copy()
            risks = _risks(drives, words, backs, end - start, is_first, CONFIG.risk)
            order = np.argsort(risks, kind="stable")[: CONFIG.beam_width]
            beam, risk = [drafts[n] for n in order], float(risks[order[0]])
            safest.append(Phrase(tuple(words[order[0]].tolist()), end, risk, risk))
        return safest

    def _longer_drafts(self, draft: Draft, start: int, end: int) -> list[Draft]:
        """Return the phrases that are worth trying and have one word more than `draft`.

        A draft is a tuple of (places before the end, word). It is to lead from place number `start`
        to `end`, so no word may be about a place before `start`.
        """
        furthest = max((1 - CONFIG.length_error) * (end - start) - SLACK_STRIDES, 0)
        sides_said = [self._sides[word] for _, word in draft]
        grown = []
        for side, most in enumerate(CONFIG.most_words):
            said = sides_said.count(side)
            if said < most and STRIDES_BACK[said] <= furthest:
                back = int(STRIDES_BACK[said])
                for word in self._candidates(side, end - back):
                    grown.append(tuple(sorted((*draft, (back, word)), reverse=True)))
        return grown

    def _fittest_words(self, side: int, place: int) -> list[int]:
        """Return the numbers of the words about `side` that fit place number `place`, best first.

        The best is always given. Up to `CONFIG.candidates` in all are given if their mean cost is
        below 0.
        """
        words = np.flatnonzero(self._sides == side)
        costs = self._word_costs[:, place, words].mean(axis=0)
        order = np.argsort(costs, kind="stable")[: CONFIG.candidates]
        return [int(words[n]) for rank, n in enumerate(order) if rank == 0 or costs[n] < 0]


@kernel()
def _risks(
    drives: Floats32, words: Ints, backs: Ints, end: int, is_first: bool, model: RiskModel
) -> Floats:
    """Return the risk of each phrase, (phrases,), for a leg that ends at place number `end`.

    `drives` is (imagined drives, places, all words): each word's cost in nats at each place. The
    risk is averaged over those drives. `words` and `backs` are (phrases, words in each): the words,
    and how many places before the end each is about. `is_first` says that the phrase opens the
    route, where the hearer's start is less sure. `model` has the coefficients of the formula for
    the risk.
    """
    risks, costs = np.zeros(len(words)), np.empty(drives.shape[1])
    for phrase in range(len(words)):
        for drive in drives:
            for place in range(len(costs)):
                costs[place] = phrase_cost(drive, words[phrase], backs[phrase], place, is_first)
            risks[phrase] += _risk(costs, end, model) / len(drives)
    return risks


@kernel(fastmath=True)
def _risk(costs: Floats, end: int, model: RiskModel) -> float:
    """Return one phrase's risk, by the formula that opens this module.

    `costs`, (places,), is the phrase's cost in nats at each place of the leg, which should end at
    place number `end`. `model` has the formula's coefficients.
    """
    near = max(end - NEAR_END_STRIDES, 0)
    best = costs[near:].min()

    # An earlier place may fit too or, if the end fits poorly, no worse.
    passes_all = 1.0
    for metre_end in range(near, 0, -STRIDES_PER_METRE):
        rival = costs[max(metre_end - STRIDES_PER_METRE, 0) : metre_end].min() - max(best, 0.0)
        passes_all *= 1 - _logistic(model.early_bias - model.early_slope * rival)

    # The end may fit so poorly that the hearer drives on.
    missed = _logistic(model.miss_bias + model.miss_slope * best)

    # The best fit near the end may be a little off.
    weights = errors = 0.0
    for place in range(near, len(costs)):
        weight = math.exp((best - costs[place]) / model.near_noise_nats)
        weights += weight
        errors += weight * ((place - end) / model.tolerance_strides) ** 4
    return 1 - passes_all + model.miss_harm * missed + errors / weights


@kernel(forceinline=True)
def _logistic(log_odds: float) -> float:
    """Convert log-odds to a probability."""
    return 1 / (1 + math.exp(min(-log_odds, 50.0)))
