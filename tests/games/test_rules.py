"""The tables of games and of concepts, against the compiled rules that they name."""

from typing import get_args

import pytest

from lexcore import Population
from lexcore.games.log import Outcome
from lexcore.games.rules import GAMES, Game
from lexcore.games.trace import ENDINGS


def test_every_game_has_a_row():
    assert tuple(GAMES) == get_args(Game)


def test_every_outcome_can_be_told():
    assert list(ENDINGS) == list(Outcome)


@pytest.mark.parametrize("game", [game for game, row in GAMES.items() if row.talking])
def test_each_alignment_of_a_game_is_a_rule_of_its_own(game):
    lexicons = set()
    for alignment in GAMES[game].alignments:
        population = Population(game, alignment=alignment, agents=3)
        population.play(1000)
        lexicons.add(tuple(population.lexicon()))
    assert len(lexicons) == len(GAMES[game].alignments)


@pytest.mark.parametrize(
    ("game", "concepts"), [(game, kind) for game, row in GAMES.items() for kind in row.concepts]
)
def test_a_kind_declares_all_that_it_stores(game, concepts):
    population = Population(game, concepts=concepts)
    population.play(1000)
    state, kind = population.state(), population.kind
    common = {"random", "counters", "world", "referents", "links", "roles", "sensors"}
    common |= {"groups", "handovers"}
    tables = kind.tables(population.settings.channels)
    assert state.keys() - common == {*tables, *kind.shared}
    for name, blank in tables.items():
        assert (state[name].shape[1], state[name].dtype) == (blank.shape[1], blank.dtype)
