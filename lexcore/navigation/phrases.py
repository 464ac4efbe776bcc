"""How a few landmarks mark the end of a leg, and how a speaker chooses them.

A word's misfit at a view is how much less likely it is than the likeliest word, in nats. A phrase's
misfit is the mean of its words', each at its own place. The hearer ends the leg just after the best
fit so far, if that is good. The speaker rehearses this on the views that it imagines for the
hearer, and says the shortest phrase that raises no early alarm.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Floats, Floats32, Ints
from lexcore._utils.jit import kernel
from lexcore.learners.base import Agent

SPACING = 10
"""Views between a phrase's words."""
OVERRUN = 3
"""Views from its last word to the leg's end, in which the hearer sees that the best fit is past."""
BLUR = 3
"""Views over which a word's misfit is averaged."""
GOOD, PASSABLE, WORST = 2.5, 7.0, 12.0
"""Misfits: one that ends a leg, one that does if nothing better comes, and the most that counts."""
DOUBT = 1.5
"""Nats by which a hearer's misfit may differ from the speaker's."""
TOLERANCE = 8.0
"""Views by which a leg's end must be missed for the route to fail."""
MAX_WORDS = 4
"""In a phrase."""
CANDIDATES = 10
"""Words that are tried at each place in a phrase."""
KEPT_PHRASES = 8
"""That the beam search carries on to the next place."""
RISKY = 0.2
"""A cost above which a leg may be told in parts."""
STOP_SPACING, MAX_STOPS = 5, 12
"""Views between the places where the part before may end, and how many of them are tried."""
MAX_SYMBOLS = 256
TAIL, SCALE = 12.0, 9.0
"""Of the likelihood, (TAIL + d²) to the power -SCALE: rare places stray far from their words."""


def misfits(agent: Agent, views: Floats32) -> Floats32:
    """(views, MAX_SYMBOLS). A word that the agent lacks fits nowhere."""
    assert agent.network
    learned = views[:, : len(agent.projection.offset)]  # Not all words take in the vista.
    points = agent.network.points(agent.projection(learned))
    return _misfits(points, agent.prototypes, agent.words)


class Prices(NamedTuple):
    """As risks of a wrong ending."""

    word: float
    """A word is said only if it takes so much away."""
    lone_word: float = 0.0
    """More, for a phrase of only one."""


class Phrase(NamedTuple):
    landmarks: tuple[int, ...]
    end: int
    """The view at which it should take effect."""
    cost: float
    """The risk of a wrong ending, and the price of the words: its own and those before it."""


def phrases_for(rehearsed: Floats32, end: int, prices: Prices) -> list[Phrase]:
    """Mostly one. Where a place has its like earlier on, as in a row of doors, more lead up to it.

    `rehearsed` has the misfits on several imagined drives: (drives, views, MAX_SYMBOLS).
    """

    @cache
    def chain_to(end: int) -> list[Phrase]:
        chains = [[_phrase(rehearsed, 0, end, prices)]]
        if chains[0][0].cost > RISKY:
            for stop in range(
                (end - STOP_SPACING // 2) // STOP_SPACING * STOP_SPACING, 0, -STOP_SPACING
            )[:MAX_STOPS]:
                last = _phrase(rehearsed, stop - OVERRUN, end, prices)
                if last.cost < min(chain[-1].cost for chain in chains) - 2 * prices.word:
                    before = chain_to(stop)
                    cost = before[-1].cost + prices.word + last.cost
                    chains.append([*before, last._replace(cost=cost)])
        return min(chains, key=lambda chain: chain[-1].cost)

    return chain_to(end)


def _phrase(rehearsed: Floats32, start: int, end: int, prices: Prices) -> Phrase:
    """The best for a hearer who sets out at `start`. It grows from its last word backward."""
    drives = np.ascontiguousarray(rehearsed[:, start : end + OVERRUN])
    phrases: list[tuple[int, ...]] = [()]
    best = Phrase((), end, math.inf)
    for count in range(1, MAX_WORDS + 1):
        at, price = end - start - OVERRUN - (count - 1) * SPACING, count * prices.word
        if price >= best.cost or (count > 1 and at < 0):
            break
        there = drives[:, max(at - BLUR, 0) : max(at, 0) + 2].mean(axis=(0, 1))
        words = np.argsort(there, kind="stable")[:CANDIDATES].tolist()
        phrases = [(word, *rest) for rest in phrases for word in words]
        risks = _risks(drives, np.array(phrases), end - start)
        if count == 1:
            risks += prices.lone_word
        order = np.argsort(risks, kind="stable")
        if risks[order[0]] + price < best.cost:
            best = Phrase(phrases[order[0]], end, risks[order[0]] + price)
        phrases = [phrases[n] for n in order[:KEPT_PHRASES]]
    return best


@kernel(inline="always")
def phrase_misfit(misfits: Floats32, phrase: Ints, view: int) -> float:
    """With its last word at that view. What lies before the leg counts as its first view."""
    total = 0.0
    for n, word in enumerate(phrase):
        for back in range(BLUR):
            total += misfits[max(view - (len(phrase) - 1 - n) * SPACING - back, 0), word]
    return total / (BLUR * len(phrase))


@kernel()
def ending(fits: Floats, good: float) -> int:
    """The view at which a hearer ends the leg, or -1 if the best fit so far is poor.

    It may lie beyond the last of `fits`. The hearer then drives on, and may still find better.
    """
    best = 0
    for view in range(len(fits)):
        if fits[view] < fits[best]:
            best = view
        if fits[best] <= good and view >= best + OVERRUN:
            break
    return best + OVERRUN if fits[best] <= good else -1


@kernel()
def _risks(rehearsed: Floats32, phrases: Ints, end: int) -> Floats:
    """Roughly, the chance that each phrase ends the leg in the wrong place."""
    risks, fits = np.zeros(len(phrases)), np.empty(rehearsed.shape[1])
    near = max(end - OVERRUN - int(TOLERANCE), 0)
    for n in range(len(phrases)):
        for drive in rehearsed:
            # It may fit too early, by a margin that does harm.
            early, best_early, least = 0.0, np.inf, np.inf
            for view in range(len(fits)):
                fits[view] = phrase_misfit(drive, phrases[n], view)
                if view < end - 2 * OVERRUN and fits[view] < best_early:
                    best_early = fits[view]
                    harm = min(((end - 2 * OVERRUN - view) / TOLERANCE) ** 2, 1.0)
                    early = max(early, harm / (1 + math.exp((fits[view] - GOOD) / DOUBT)))
                if view >= near:
                    least = min(least, fits[view])
            # Near the end it may not fit at all, or fit best a little off.
            missed = 1 / (1 + math.exp((GOOD - least) / (0.5 * DOUBT)))
            error = near + ending(fits[near:], max(GOOD, least)) - end
            risks[n] += (early + missed + min((error / TOLERANCE) ** 2, 1.0)) / len(rehearsed)
    return risks


@kernel(fastmath={"reassoc", "contract"})
def _misfits(points: Floats32, prototypes: Floats32, words: Ints) -> Floats32:
    found, squares = np.full((len(points), MAX_SYMBOLS), WORST, np.float32), np.empty(len(words))
    for view in range(len(points)):
        least = np.inf
        for word in range(len(words)):
            square = 0.0
            for direction in range(points.shape[1]):
                square += (points[view, direction] - prototypes[word, direction]) ** 2
            squares[word], least = square, min(least, square)
        for word in range(len(words)):
            found[view, words[word]] = min(
                SCALE * math.log((TAIL + squares[word]) / (TAIL + least)), WORST
            )
    return found
