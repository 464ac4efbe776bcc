"""The naming game's store of names, at sizes where inventories outgrow their first room."""

import numpy as np
import pytest

from lexcore import LexcoreError, Population
from lexcore._utils.arrays import Quantity
from lexcore.games.features import spell
from tests.oracles.naming import Naming


def with_array(population, name, values):
    arrays = population.arrays() | {f"population/{name}": Quantity(values, "1")}
    return Population.from_arrays(population.settings.as_dict(), arrays)


@pytest.mark.parametrize("alignment", ["minimal", "inhibition"])
def test_large_inventories_agree_with_the_oracle(alignment):
    """The hub of a star hears a name from each of the others."""
    population = Population("naming", agents=600, network="star", alignment=alignment)
    oracle, largest = Naming(population), 0
    for _ in range(30):
        successes = sum(oracle.play()[0] == 0 for _ in range(100))
        assert population.play(100, stride=10**6).outcomes[0] == successes
        (hub,) = oracle.agents[0]
        assert [each.word for each in population.lexicon(0)] == list(map(spell, hub))
        largest = max(largest, len(hub))
    assert largest > 32


@pytest.mark.parametrize(
    "options",
    [
        {"agents": 16_000},  # They hold so many names that these are fetched ahead.
        {"agents": 300, "objects": 5},
        {"agents": 300, "network": "scale-free", "committed": 0.05},
        {"agents": 300, "groups": 3, "contact": 0.1},
    ],
    ids=" ".join,
)
def test_games_that_are_drawn_in_batches_are_those_played_singly(options):
    batched, single = (Population("naming", **options) for _ in range(2))
    games = 60 * len(batched)
    outcomes = sum(single.play(games // 20, stride=1).outcomes for _ in range(20))
    np.testing.assert_equal(batched.play(games, stride=games + 1).outcomes, outcomes)
    np.testing.assert_equal(batched.state(), single.state())
    assert batched.census()["words"] == len(np.unique(single.state()["names"][:, 1]))


def test_a_stored_name_that_was_never_coined_is_refused():
    population = Population("naming")
    population.play(20)
    names = population.state()["names"]
    names[0, 1] = 10**6
    with pytest.raises(LexcoreError, match="damaged: a name was never coined"):
        with_array(population, "names", names)


def test_names_run_out_with_a_message():
    population = Population("naming")
    counters = population.state()["counters"]
    counters[2] = 2**32 - 2
    with pytest.raises(LexcoreError, match="can coin at most 4,294,967,295 names"):
        with_array(population, "counters", counters).play(100)
