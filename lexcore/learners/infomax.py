"""Information maximisation by coordinate ascent, for two agents with fixed categories.

With Sa and Sb the symbols that the agents say for the same view, and H(Sa;Sb) their mutual
information in bits, the objective is

    J = H(Sa;Sb) - DISAGREEMENT_BITS * P(Sa != Sb)

A *naming* is one symbol for each training view. An agent that hears its partner's naming can count
(own category, symbol heard), and so knows J exactly for every naming that it could choose. They
take turns. One proposes a naming. The other answers with the best naming that it finds, if that
raises J, and is otherwise silent. J depends on the two namings alone, so each agent works it out
for itself, and only symbols pass. There are finitely many namings, so they settle.

An agent's `Perceptions` hold its category of each training view, and its number of categories. The
partner's view n is of the same moment. A `channel` is a function from the symbols said to those
heard. A `seed` decides all that is random, and a `watcher` is a function that is told (task, done,
total) as the work goes on.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator, SeedSequence

from lexcore._utils import progress
from lexcore._utils.arrays import Floats, Ints, Quantity
from lexcore._utils.jit import kernel
from lexcore._utils.progress import Watcher
from lexcore.learners.base import Channel, Lexicons, Perceptions, faithful
from lexcore.learners.settings import LearnerSettings
from lexcore.measures.information import entropy_of_counts

DISAGREEMENT_BITS = 2.0
"""Bits that the agents would give up to go from never agreeing to always agreeing."""
MIN_GAIN_BITS = 1e-9
"""A smaller rise in J is only rounding."""


def infomax(
    a: Perceptions,
    b: Perceptions,
    settings: LearnerSettings,
    seed: SeedSequence,
    watcher: Watcher | None = None,
) -> Lexicons:
    """Learn a symbol for each category of agents a and b, so that J is at a local maximum.

    They may use `settings.symbols` symbols. Returns each agent's array of them, of shape
    (categories,), and the curve "objective": J in bits after each accepted proposal.
    """
    rng_a, rng_b = map(np.random.default_rng, seed.spawn(2))
    first = InfomaxAgent(a.training, a.categories, settings.symbols, rng_a)
    second = InfomaxAgent(b.training, b.categories, settings.symbols, rng_b)
    accepted = np.fromiter(converse(first, second, watcher=watcher), float)
    objective = Quantity(accepted, "bit, by accepted proposal")
    return Lexicons(first.words, second.words, {"objective": objective})


class InfomaxAgent:
    """An agent that knows its own categories, and nothing of its partner but what it hears.

    `perceptions` has the category of each training view. `categories` and `symbols` say how many of
    each there are. `words` holds its symbol for each category, and `objective` the best J so far.

    It starts with symbols that are used about equally often, and `rng` decides which is which.
    """

    def __init__(self, perceptions: Ints, categories: int, symbols: int, rng: Generator) -> None:
        self._perceptions = perceptions
        self._occurrences = np.bincount(perceptions, minlength=categories)
        self._symbols = symbols
        self._n_log_n = np.arange(len(perceptions) + 1.0)
        self._n_log_n[1:] *= np.log2(self._n_log_n[1:])
        self.words = rng.permutation(symbols)[_balanced_words(self._occurrences, symbols)]
        self._tentative = self.words
        self.objective = -math.inf

    def proposals(self, watcher: Watcher | None = None) -> Iterator[Ints]:
        """Yield namings to try: the present one, then variants that use symbols more evenly.

        Each variant moves one category from a crowded symbol to the rarest.
        """
        self._tentative = self.words
        yield self._tentative[self._perceptions]
        for category, _ in progress.slices("proposals", len(self.words), 1, watcher):
            occurrences = self._occurrences[category]
            uses = np.bincount(self.words, self._occurrences, self._symbols)
            if occurrences and uses[self.words[category]] - occurrences > uses.min():
                self._tentative = self.words.copy()
                self._tentative[category] = uses.argmin()
                yield self._tentative[self._perceptions]

    def answer(self, heard: Ints) -> Ints | None:
        """Search for the best response to the partner's naming `heard`, a symbol for each view.

        If that raises J, the agent adopts it, and returns its own new symbol for each training
        view. Otherwise it changes nothing, and returns None.
        """
        words = self.words.copy()
        objective = _best_response(self._perceptions, heard, self._symbols, self._n_log_n, words)
        if objective <= self.objective + MIN_GAIN_BITS:
            return None
        self.words, self.objective = words, objective
        return words[self._perceptions]

    def accept(self, answer: Ints) -> None:
        """Keep the latest proposal, and work out J from the partner's `answer`, a symbol a view."""
        self.words = self._tentative
        said = self.words[self._perceptions]
        own = entropy_of_counts(np.bincount(said))
        other = entropy_of_counts(np.bincount(answer))
        joint = entropy_of_counts(np.bincount(said * self._symbols + answer))
        penalty = DISAGREEMENT_BITS * np.count_nonzero(said != answer) / len(said)
        objective = own + other - joint - penalty
        self.objective = max(self.objective, objective)


def converse(
    a: InfomaxAgent, b: InfomaxAgent, channel: Channel = faithful, watcher: Watcher | None = None
) -> Iterator[float]:
    """Let the agents take turns until no proposal helps, and yield J in bits after each change.

    All that one says reaches the other through `channel`.
    """
    settled = False
    while not settled:
        settled = True
        for speaker, hearer in ((a, b), (b, a)):
            for proposal in speaker.proposals(watcher):
                answer = hearer.answer(channel(proposal))
                if answer is not None:
                    speaker.accept(channel(answer))
                    settled = False
                    yield hearer.objective


@kernel()
def _balanced_words(occurrences: Ints, symbols: int) -> Ints:
    """Return a symbol for each category, so that all `symbols` are used about equally often.

    `occurrences` counts each category's views. The commonest category goes first, and each takes
    the symbol that is least used so far.
    """
    words = np.full(len(occurrences), -1)
    uses = np.zeros(symbols)
    waiting = occurrences.copy()
    for _ in range(len(occurrences)):
        category, symbol = waiting.argmax(), uses.argmin()
        words[category], waiting[category] = symbol, -1
        uses[symbol] += occurrences[category] + 0.5
    return words


@kernel()
def _best_response(
    perceptions: Ints, heard: Ints, symbols: int, n_log_n: Floats, words: Ints
) -> float:
    """Overwrite `words`, a symbol for each category, with a best response, and return J in bits.

    `perceptions` and `heard` have each view's own category and the partner's symbol. `symbols` is
    their number, and `n_log_n[n]` is n log2 n. The search starts by imitating, and then moves one
    category at a time to its best symbol. The sums along the way are in bits × views.
    """
    # Count which symbols were heard for each category.
    counts = np.zeros((len(words), symbols), np.int64)
    for view in range(len(heard)):
        counts[perceptions[view], heard[view]] += 1
    # A category meets few symbols: those in met[starts[category] : starts[category + 1]].
    met, starts = np.empty(len(heard), np.int64), np.zeros(len(words) + 1, np.int64)
    totals = np.zeros(symbols, np.int64)
    for category in range(len(words)):
        end = starts[category]
        for other in range(symbols):
            if counts[category, other]:
                met[end] = other
                totals[other] += counts[category, other]
                end += 1
        starts[category + 1] = end

    # The table of (own symbol, symbol heard), and what a category adds to J under each symbol.
    joint = np.zeros((symbols, symbols), np.int64)
    uses = np.zeros(symbols, np.int64)

    def add_to_table(category: int, sign: int) -> None:
        """Count a category's views under its present symbol (`sign` 1), or take them out (-1)."""
        for at in range(starts[category], starts[category + 1]):
            joint[words[category], met[at]] += sign * counts[category, met[at]]
            uses[words[category]] += sign * counts[category, met[at]]

    def contribution(category: int, word: int) -> float:
        """Return what `category`, which is not in the table, would add to J as symbol `word`.

        The unit is bits × views.
        """
        gain, total = DISAGREEMENT_BITS * counts[category, word], 0
        for at in range(starts[category], starts[category + 1]):
            count, before = counts[category, met[at]], joint[word, met[at]]
            gain += n_log_n[before + count] - n_log_n[before]
            total += count
        return float(gain - n_log_n[uses[word] + total] + n_log_n[uses[word]])

    # Imitate: each category takes the symbol that it met most.
    objective = n_log_n[len(heard)] - DISAGREEMENT_BITS * len(heard)
    for total in totals:
        objective -= n_log_n[total]
    for category in range(len(words)):
        if starts[category] < starts[category + 1]:
            words[category] = counts[category].argmax()
        objective += contribution(category, words[category])
        add_to_table(category, 1)

    # Improve: move categories until no single move raises J.
    moved = True
    while moved:
        moved = False
        for category in range(len(words)):
            if starts[category] == starts[category + 1]:
                continue
            add_to_table(category, -1)
            best = contribution(category, words[category])
            for word in range(symbols):
                gain = contribution(category, word) - best
                if gain > 1e-6:
                    words[category], moved = word, True
                    best += gain
                    objective += gain
            add_to_table(category, 1)
    return float(objective / len(heard))
