"""What the rest of lexcore needs to know of a kind of concept.

A concept is what a word means to an agent, and its kind is the way that it is represented, such as
trees or prototypes. Each kind stores what agents know in tables, which are 2-D arrays whose first
column is the agent's number. A `Society` is the compiled engine that plays the games.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from lexcore._ext.engine import Society
from lexcore._utils.arrays import Array
from lexcore.games.features import Meaning
from lexcore.games.settings import GameSettings

State = Mapping[str, Array]
"""A population as named arrays, which `lexcore.games.state` describes."""
AGENT, WORD = 0, 1  # The first two columns of a table of words.
FULL_SCORE = 1_000_000  # A score of 1, as the compiled games count it.
NOTHING_SAID = {"recent": np.empty((0, 2), np.int64)}


class Association(NamedTuple):
    """One sense that an agent has for a word, with a score from 0 to 1."""

    word: str
    meaning: Meaning | int
    """Features, traits or, in the naming game, an object."""
    score: float
    uses: int = 0
    successes: int = 0


class Kind(NamedTuple):
    """How one kind of concept is played, stored and read."""

    engine: Callable[[GameSettings, State], Society]
    """Builds the compiled engine that plays on from a state."""
    tables: Callable[[int], State]
    """Its tables without rows, for so many channels. The first column of each is the agent, so
    that storing, resuming and changing the population need no more code. The first table has a row
    (agent, word, ...) for each sense."""
    shared: State
    """The arrays that belong to no agent, before the first game."""
    lexicon: Callable[[State, int | None], list[Association]]
    """One agent's associations, or everyone's."""
    census: Callable[[State], dict[str, float]]
    """Its own measures of what the agents know."""
    meaning: Callable[[Any], Meaning]
    """From a meaning in the engine's own numbers, as its stories have them."""

    @property
    def word_table(self) -> str:
        """The name of its first table, which has a row (agent, word, ...) for each sense."""
        return next(iter(self.tables(1)))


def rows_of(state: State, table: str, agent: int | None) -> Array:
    """Return the rows of the state's table named `table` that belong to this `agent`.

    Given None, all rows are returned. A table that the state lacks has no rows.
    """
    rows = state.get(table, np.empty((0, 1)))
    return rows if agent is None else rows[rows[:, AGENT] == agent]


def no_rows(dtype: type[np.generic] = np.int64, **columns: int) -> dict[str, Array]:
    """Return empty tables of this `dtype` by name: `no_rows(words=5)` has one of shape (0, 5)."""
    return {name: np.empty((0, count), dtype) for name, count in columns.items()}
