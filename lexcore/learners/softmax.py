"""Imitation and negotiation: online gradient descent in two softmax networks.

The source is Fleischer and Shapiro, "Imitation is not enough for lexicon learning", sections 3.1
and 4.1. In a *game*, both agents see one view, and say the most likely symbol for its category.

Each agent has a softmax network with no bias, and a 1-of-n input. So a game touches one row w of
its weights, and a step of gradient descent on the cross-entropy toward the symbol t is

    w[s] += rate * ([s == t] - p[s]),    where p = softmax(w).

The kernels keep exp(w) in place of w. The step is then a product with the exponential of a small
number, for which a short series is enough. Only t can overtake the most likely symbol.

In imitation, t is the symbol that the partner said. In negotiation, agents who differ offer each
other symbols that they seldom use. With P(s) its own rate of using symbol s in the last epoch, an
agent's willingness to take an offer is r = log(P(said) / P(offer)). If either r is at least 0, the
more willing agent accepts, and that offer is t for both.

For speed one kernel plays both agents. Between their networks pass only the paper's messages: the
symbol that each says and, in `_bargain`, its offers and its willingness to take the other's.

`Perceptions` hold one agent's category of each training and validation view. The `settings` give
the number of symbols, the learning rate, the spread of the first weights and when to stop. A `seed`
decides all that is random, and a `watcher` is a function that is told (task, done, total) as the
work goes on. The `Lexicons` that a learner returns have each agent's symbol for each category, and
the share of validation views on which they disagree after each epoch.
"""

import math
from typing import NamedTuple, cast

import numpy as np
from numpy.random import Generator, SeedSequence

from lexcore._utils import progress
from lexcore._utils.arrays import Array, Floats, Floats32, Ints, Quantity
from lexcore._utils.jit import kernel
from lexcore._utils.progress import Watcher
from lexcore._utils.simd import LANES, aligned_zeros, load, splat, store, total
from lexcore.learners.base import Lexicons, Perceptions
from lexcore.learners.settings import LearnerSettings

NO_DEAL = cast("int", np.intp(-1))
"""In place of a symbol: no offer, or no agreement. For a literal, Numba would compile twice."""


class Softmax(NamedTuple):
    """One agent's network, with a row for each category and a column for each symbol."""

    odds: Floats32
    """exp(w), each row in a scale of its own, and padded with zeros to whole SIMD vectors."""
    scales: Floats32
    """(categories,): the factor that turns each row of `odds` into probabilities."""
    words: Ints
    """The most likely symbol of each row."""

    @classmethod
    def of(cls, weights: Floats) -> "Softmax":
        """Make a network from its (categories, symbols) `weights`."""
        categories, symbols = weights.shape
        odds = aligned_zeros(categories, math.ceil(symbols / LANES) * LANES)
        odds[:, :symbols] = np.exp(weights)
        return cls(odds, 1 / odds.sum(axis=1), odds.argmax(axis=1))


def imitation(
    a: Perceptions,
    b: Perceptions,
    settings: LearnerSettings,
    seed: SeedSequence,
    watcher: Watcher | None = None,
) -> Lexicons:
    """Learn words by imitation: each agent trains toward the symbol that the other said.

    `a` and `b` hold each agent's category of every view. Returns each one's symbol for each of its
    categories, and the learning curve "disagreement".
    """
    return _learn(a, b, settings, seed, negotiate=False, watcher=watcher)


def negotiation(
    a: Perceptions,
    b: Perceptions,
    settings: LearnerSettings,
    seed: SeedSequence,
    watcher: Watcher | None = None,
) -> Lexicons:
    """Learn words by negotiation: agents who differ both train toward a seldom used symbol.

    `a` and `b` hold each agent's category of every view. Returns each one's symbol for each of its
    categories, and the learning curve "disagreement".
    """
    return _learn(a, b, settings, seed, negotiate=True, watcher=watcher)


def _learn(
    a: Perceptions,
    b: Perceptions,
    settings: LearnerSettings,
    seed: SeedSequence,
    negotiate: bool,
    watcher: Watcher | None,
) -> Lexicons:
    """Train two random networks on the perceptions `a` and `b`, and return their lexicons.

    They learn by negotiation if `negotiate` is true, and otherwise by imitation.
    """
    own_a, own_b, shared = map(np.random.default_rng, seed.spawn(3))
    networks = (
        Softmax.of(own_a.normal(0, settings.spread, (a.categories, settings.symbols))),
        Softmax.of(own_b.normal(0, settings.spread, (b.categories, settings.symbols))),
    )
    errors = train(networks, a, b, settings, shared, negotiate, watcher)
    curve = Quantity(errors / len(a.validation), "share of the validation views, by epoch")
    return Lexicons(networks[0].words, networks[1].words, {"disagreement": curve})


def train(
    networks: tuple[Softmax, ...],
    a: Perceptions,
    b: Perceptions,
    settings: LearnerSettings,
    rng: Generator,
    negotiate: bool,
    watcher: Watcher | None = None,
) -> Ints:
    """Train the `networks` of a and b in place, and return each epoch's count of errors.

    An error is a validation view for which the agents say different symbols. Training stops at no
    errors, after `settings.patience` epochs without fewer, or after `settings.epochs`.

    With `negotiate` the agents negotiate, and otherwise they imitate. `rng` shuffles the games and
    breaks ties.
    """
    games = np.column_stack([a.training, b.training]).astype(np.int32)
    pairs, counts = np.unique(a.validation * b.categories + b.validation, return_counts=True)
    validation = np.column_stack([*np.divmod(pairs, b.categories), counts])
    uses = np.stack(
        [
            np.bincount(network.words[agent.training], minlength=settings.symbols)
            for network, agent in zip(networks, (a, b), strict=True)
        ]
    )
    boosts = np.exp(settings.rate * np.eye(networks[0].odds.shape[1])).astype(np.float32)
    rate = np.float32(settings.rate)
    errors = np.empty(settings.epochs, np.int64)
    deals = np.full((settings.symbols, settings.symbols, 3), -1) if negotiate else None
    at_once = 2**27 // (len(games) * len(boosts))
    for start, stop in progress.slices("epochs", settings.epochs, at_once, watcher):
        best_epoch = int(errors[:start].argmin()) if start else 0
        last = _train_epochs(
            networks[0], networks[1], games, validation, uses, uses.copy(), deals, errors,
            start, stop, best_epoch, settings.patience, rate, boosts, rng,
        )  # fmt: skip
        if last < stop:
            return errors[: last + 1]
    return errors


@kernel()
def _train_epochs(
    a: Softmax, b: Softmax, games: Ints, validation: Ints, uses: Ints, estimates: Ints,
    deals: Ints | None, errors: Ints, start: int, stop: int, best: int, patience: int,
    rate: np.float32, boosts: Floats32, rng: Generator,
) -> int:  # fmt: skip
    """Train networks a and b in epochs `start` to `stop` - 1, and write their counts to `errors`.

    Returns the epoch after which training ends, or `stop` if it goes on.

        games        (views, 2): the two agents' categories of each training view; shuffled in place
        validation   (pairs, 3): a's category, b's category, and the validation views with that pair
        uses         (2, symbols): how often each agent has said each symbol in this epoch
        estimates    (2, symbols): the same counts for the epoch before
        deals        (symbols, symbols, 3): for two symbols said, the two results of `_bargain` and
                     their epoch. With None the agents imitate, and no bargaining is compiled.
        best         the epoch with the fewest errors so far
        patience     the epochs without fewer errors after which training ends
        rate, boosts the learning rate, and exp(rate × the identity matrix)
        rng          shuffles the games, and decides between two equally good offers
    """
    (odds_a, scales_a, words_a), (odds_b, scales_b, words_b) = a, b
    for epoch in range(start, stop):
        # Shuffle the games (Fisher and Yates), and take last epoch's counts as the estimates.
        for game in range(len(games) - 1):
            drawn = game + int(rng.random() * (len(games) - game))
            for agent in range(2):
                games[game, agent], games[drawn, agent] = (
                    games[drawn, agent],
                    games[game, agent],
                )
        for agent in range(2):
            for symbol in range(uses.shape[1]):
                estimates[agent, symbol], uses[agent, symbol] = uses[agent, symbol], 0

        # Play: both speak, settle on a target, and train toward it.
        for game in range(len(games)):
            seen_a, seen_b = games[game, 0], games[game, 1]
            said_a, said_b = words_a[seen_a], words_b[seen_b]
            target_a, target_b = said_b, said_a
            if deals is not None:
                uses[0, said_a] += 1
                uses[1, said_b] += 1
            if deals is not None and said_a != said_b:
                # The estimates last an epoch, so the same bargain has the same end until then.
                if deals[said_a, said_b, 2] != epoch:
                    either, other = _bargain(estimates[0], said_a, estimates[1], said_b)
                    deals[said_a, said_b, 0], deals[said_a, said_b, 1] = either, other
                    deals[said_a, said_b, 2] = epoch
                either, other = deals[said_a, said_b, 0], deals[said_a, said_b, 1]
                target_a = target_b = other if either != other and rng.random() < 0.5 else either
            if target_a != NO_DEAL:
                _gradient_step(odds_a, scales_a, seen_a, target_a, rate, boosts)
                _gradient_step(odds_b, scales_b, seen_b, target_b, rate, boosts)
                if odds_a[seen_a, target_a] > odds_a[seen_a, said_a]:
                    words_a[seen_a] = target_a
                if odds_b[seen_b, target_b] > odds_b[seen_b, said_b]:
                    words_b[seen_b] = target_b

        # Count the errors on the validation views, and apply the stopping rules.
        errors[epoch] = 0
        for pair in range(len(validation)):
            if words_a[validation[pair, 0]] != words_b[validation[pair, 1]]:
                errors[epoch] += validation[pair, 2]
        if errors[epoch] < errors[best]:
            best = epoch
        if errors[epoch] == 0 or epoch - best >= patience:
            return epoch
    return stop


@kernel(forceinline=True)
def _gradient_step(
    odds: Floats32, scales: Floats32, row: int, target: int, rate: np.float32, boosts: Floats32
) -> None:
    """Move the category `row` of a network one step toward the symbol `target`, in place.

    `odds` and `scales` are the fields of a `Softmax`, and `rate` is the learning rate.
    `boosts[t, s]` is exp(rate * [s == t]). The factor exp(-rate * p) is a cubic Taylor series. It
    works on SIMD vectors of `LANES` symbols, and `splat` fills a vector with one number.
    """
    width, one, sums = odds.shape[1], splat(np.float32(1)), splat(np.float32(0))
    half, sixth = splat(np.float32(1 / 2)), splat(np.float32(1 / 6))
    for symbol in range(0, width, LANES):
        p = load(odds, row * width + symbol) * splat(scales[row])
        x = p * splat(-rate)
        p = p * load(boosts, target * width + symbol) * (one + x * (one + x * (half + x * sixth)))
        store(odds, row * width + symbol, p)
        sums = sums + p
    scales[row] = np.float32(1) / total(sums)


@kernel()
def _bargain(uses_a: Array, said_a: int, uses_b: Array, said_b: int) -> tuple[int, int]:
    """Negotiate between agents who said different symbols (steps 3 to 7 of the paper's protocol).

    They said `said_a` and `said_b`. `uses_a` and `uses_b`, both (symbols,), count how often each
    agent used each symbol in the last epoch. Returns the winning offer twice, or the two offers
    between which a coin must decide, or `NO_DEAL` twice.
    """
    offer_a, offer_b = _next_offer(uses_a, said_a, NO_DEAL), _next_offer(uses_b, said_b, NO_DEAL)
    while offer_a != NO_DEAL or offer_b != NO_DEAL:
        willingness_a = _willingness(uses_a, said_a, offer_b)
        willingness_b = _willingness(uses_b, said_b, offer_a)
        if max(willingness_a, willingness_b) >= 1:
            if willingness_a > willingness_b:
                return offer_b, offer_b
            if willingness_b > willingness_a:
                return offer_a, offer_a
            return offer_b, offer_a
        if offer_a != NO_DEAL:
            offer_a = _next_offer(uses_a, said_a, offer_a)
        if offer_b != NO_DEAL:
            offer_b = _next_offer(uses_b, said_b, offer_b)
    return NO_DEAL, NO_DEAL


@kernel()
def _next_offer(uses: Array, said: int, after: int) -> int:
    """Return the symbol that an agent offers next, or `NO_DEAL` if it has none left.

    `uses` counts its uses of each symbol. It offers those used no more than `said`, the rarest
    first and then by number. `after` is its last offer, or `NO_DEAL` at the start.
    """
    count = len(uses)
    floor = uses[after] * count + after if after >= 0 else -1
    offer, least = NO_DEAL, (uses[said] + 1) * count
    for symbol in range(count):
        if floor < uses[symbol] * count + symbol < least:
            offer, least = symbol, uses[symbol] * count + symbol
    return offer


@kernel()
def _willingness(uses: Array, said: int, offer: int) -> float:
    """Return how willing an agent who `said` one symbol is to take the symbol `offer` instead.

    That is exp(r) = uses[said] / uses[offer], where `uses` counts its uses of each symbol. From 1
    up, it would accept. Two unused symbols are equally rare, and one alone is infinitely rarer. An
    offer of `NO_DEAL` gives 0.
    """
    if offer == NO_DEAL:
        return 0.0
    return 1.0 if uses[said] == uses[offer] else float(uses[said] / uses[offer])
