"""How a speaker chooses the phrase for a leg: by beam search, with itself as the hearer.

The speaker tries each phrase on the views that it imagines for the hearer. A phrase's *risk* is
roughly the chance that it ends the leg in a wrong place. With m its misfit in nats, that is

    1 - product over each earlier metre of (1 - logistic(early_bias - early_slope * m there))
      + miss_harm * logistic(miss_bias + miss_slope * m at the end)
      + the expected harm of a best fit that is a little off.

The two logistic curves say how often a hearer's own misfit is below 0, given the speaker's. They
were fitted to simulated drives in buildings that change, with lidars and with sonars.

A phrase is a few words, each a number. A word is about one *side* of a view: left, right, ahead or
behind, numbered 0 to 3. Its *misfit* is the evidence against it at a place, and is below 0 where it
fits. Places are numbered from the leg's start, a stride of 0.2 m apart. `word_price` is the risk
that one more word is worth.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.navigation.phrases import PLACES_BACK, SLACK, phrase_misfit

BEYOND = 4
"""Strides before and beyond a leg's end that count as near it. Views are rehearsed so far."""
METRE = 5
"""Strides. Nearer places look alike, so each metre has only one chance to mislead."""


class RiskModel(NamedTuple):
    """The coefficients of the formula for a phrase's risk, which opens this module."""

    early_bias: float = -0.65  # Log-odds that a metre misleads, where the speaker's misfit is 0,
    early_slope: float = 1.2  # and their fall for each nat more.
    miss_bias: float = -1.5  # Log-odds that the true end does not convince at once,
    miss_slope: float = 0.25  # and their rise for each nat more.
    miss_harm: float = 0.5  # The harm of that, as a share of the harm of a wrong ending.
    near_noise: float = 0.7  # Nats by which the hearer may rank neighbouring places differently.
    tolerance: float = 4.5  # Strides by which a leg's end must be missed for the route to fail.


@dataclass(frozen=True)
class RehearsalConfig:
    """The limits of the search for a leg's phrases."""

    most_words: tuple[int, ...] = (5, 5, 1, 1)  # About the left, the right, ahead and behind.
    longest_phrase: int = 7  # Words.
    candidates: int = 4  # So many of the words that fit a side best are tried for it.
    beam: int = 5  # So many phrases of each length are made longer.
    length_error: float = 0.05  # The share by which the hearer's leg may be shorter.
    risky: float = 0.15  # Above this risk, a leg may be told in parts.
    stop_spacing: int = 4  # Strides between the places at which a part may end,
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
    cost: float
    """The risk and the price of the words: its own, and those of the leg's earlier phrases."""
    risk: float
    """Its own."""


class Rehearsal:
    """The search for the phrases of one leg, which `is_first` if it opens the route.

    `misfits` is (imagined drives, places, words): each word's misfit from the leg's start to just
    beyond its end. `sides` has the side of a view that each word is about.
    """

    def __init__(self, misfits: Floats32, sides: Ints, is_first: bool) -> None:
        self._misfits, self._sides, self._is_first = misfits, sides, is_first
        self._safest = cache(self._beam_search)
        self._candidates = cache(self._fittest_words)

    def phrases(self, end: int, word_price: float) -> list[Phrase]:
        """The phrases that lead to place `end`. A word must take `word_price` of risk away.

        Mostly there is one. Where a place has its like earlier on, as in a row of doors, more lead
        to it, and dynamic programming finds the cheapest chain of them.
        """

        @cache
        def chain_to(end: int) -> list[Phrase]:
            """Return the cheapest series of phrases from the leg's start to place number `end`."""
            chains = [[self._cheapest(0, end, word_price)]]
            if min(phrase.risk for phrase in self._safest(0, end)) > CONFIG.risky:
                spacing = CONFIG.stop_spacing
                for stop in range((end - 2) // spacing * spacing, 0, -spacing)[: CONFIG.max_stops]:
                    last = self._cheapest(stop, end, word_price)
                    if last.cost < min(chain[-1].cost for chain in chains) - 2 * word_price:
                        before = chain_to(stop)
                        cost = before[-1].cost + word_price + last.cost
                        chains.append([*before, last._replace(cost=cost)])
            return min(chains, key=lambda chain: chain[-1].cost)

        return chain_to(end)

    def _cheapest(self, start: int, end: int, word_price: float) -> Phrase:
        """Return the phrase from place `start` to `end` with the least risk plus price of words."""
        priced = [
            phrase._replace(cost=phrase.risk + word_price * len(phrase.landmarks))
            for phrase in self._safest(start, end)
        ]
        return min(priced, key=lambda phrase: phrase.cost)

    def _beam_search(self, start: int, end: int) -> list[Phrase]:
        """Return the safest phrase of each length, from place number `start` to `end`."""
        drives = np.ascontiguousarray(self._misfits[:, start : end + BEYOND + 1])
        is_first = self._is_first and start == 0
        safest: list[Phrase] = []
        beam: list[Draft] = [()]
        for _ in range(CONFIG.longest_phrase):
            drafts = sorted({longer for each in beam for longer in self._grown(each, start, end)})
            if not drafts:
                break
            backs, words = np.array(drafts).transpose(2, 0, 1).copy()
            risks = _risks(drives, words, backs, end - start, is_first, CONFIG.risk)
            order = np.argsort(risks, kind="stable")[: CONFIG.beam]
            beam, risk = [drafts[n] for n in order], float(risks[order[0]])
            safest.append(Phrase(tuple(words[order[0]].tolist()), end, risk, risk))
        return safest

    def _grown(self, draft: Draft, start: int, end: int) -> list[Draft]:
        """Return each draft worth a try that has one more word, from place `start` to `end`."""
        furthest = max((1 - CONFIG.length_error) * (end - start) - SLACK, 0)
        sides_said = [self._sides[word] for _, word in draft]
        grown = []
        for side, most in enumerate(CONFIG.most_words):
            said = sides_said.count(side)
            if said < most and PLACES_BACK[said] <= furthest:
                back = int(PLACES_BACK[said])
                for word in self._candidates(side, end - back):
                    grown.append(tuple(sorted((*draft, (back, word)), reverse=True)))
        return grown

    def _fittest_words(self, side: int, place: int) -> list[int]:
        """The word about a side that fits best at a place, and the next best if they fit at all."""
        words = np.flatnonzero(self._sides == side)
        misfits = self._misfits[:, place, words].mean(axis=0)
        order = np.argsort(misfits, kind="stable")[: CONFIG.candidates]
        return [int(words[n]) for rank, n in enumerate(order) if rank == 0 or misfits[n] < 0]


@kernel()
def _risks(
    drives: Floats32, words: Ints, backs: Ints, end: int, is_first: bool, model: RiskModel
) -> Floats:
    """The risk of each phrase for place `end`, averaged over `drives`, (drives, places, words).

    `drives` holds each word's misfit at each place. `words` and `backs` are
    (phrases, words in each): the words, and how many places before the end each is about.
    `is_first` says that the phrase opens the route, where the hearer's start is less sure.
    """
    risks, misfits = np.zeros(len(words)), np.empty(drives.shape[1])
    for phrase in range(len(words)):
        for drive in drives:
            for place in range(len(misfits)):
                misfits[place] = phrase_misfit(drive, words[phrase], backs[phrase], place, is_first)
            risks[phrase] += _risk(misfits, end, model) / len(drives)
    return risks


@kernel(fastmath=True)
def _risk(misfits: Floats, end: int, model: RiskModel) -> float:
    """The risk of a phrase, given its misfit at each place. It is meant for place number `end`."""
    near = max(end - BEYOND, 0)
    best = misfits[near:].min()

    # An earlier place may fit too or, if the end fits poorly, no worse.
    passes_all = 1.0
    for metre_end in range(near, 0, -METRE):
        rival = misfits[max(metre_end - METRE, 0) : metre_end].min() - max(best, 0.0)
        passes_all *= 1 - _logistic(model.early_bias - model.early_slope * rival)

    # The end may fit so poorly that the hearer drives on.
    missed = _logistic(model.miss_bias + model.miss_slope * best)

    # The best fit near the end may be a little off.
    weights = errors = 0.0
    for place in range(near, len(misfits)):
        weight = math.exp((best - misfits[place]) / model.near_noise)
        weights += weight
        errors += weight * ((place - end) / model.tolerance) ** 4
    return 1 - passes_all + model.miss_harm * missed + errors / weights


@kernel(forceinline=True)
def _logistic(log_odds: float) -> float:
    """Convert log-odds to a probability."""
    return 1 / (1 + math.exp(min(-log_odds, 50.0)))
