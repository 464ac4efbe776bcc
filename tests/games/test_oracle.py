"""The engine against brute force, and whole runs against plain Python."""

import networkx as nx
import numpy as np
import pytest

from lexcore import Population, Scene, Scenes
from lexcore.games.features import spell
from lexcore.games.log import Outcome
from tests.oracles.naming import Naming
from tests.oracles.steels import FULL, Agent, Steels, digits

VARIANTS = {
    "plain": {},
    "sparse": {"missing": 0.4, "objects": 12, "max_depth": 2},
    "noisy": {"noise": 0.05, "alignment": "inhibition", "score_step": 0.25},
    "open": {"turnover": 0.003, "object_turnover": 0.05, "forget": 40, "missing": 0.1},
    "paper": {"repair": False, "refine": False, "hypotheses": 1000, "alignment": "counts"},
    "any sense": {"any_sense": True},
    "network": {"agents": 5, "graph": nx.DiGraph([(0, 1), (1, 2), (2, 0), (0, 3), (4, 4)])},
    "wide": {"context": 70, "channels": 3, "agents": 2},
    "alone": {"context": 1, "channels": 1},
}


def told(log):
    return log.records[["outcome", "chance", "coherent"]].tolist()


def assert_same_agents(population, oracle):
    for number, agent in enumerate(oracle.agents):
        features = population.features(number)
        assert {(c, depth - 1, place // 2) for c, depth, place in features} == set(agent.splits)
        assert {feature: uses for feature, uses in features.items() if uses} == agent.uses
        assert population.lexicon(number) == [
            (spell(e.word), e.meaning, e.score / FULL, e.uses, e.successes) for e in agent.entries()
        ]


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("game", ["discrimination", "language", "guessing"])
def test_whole_runs_agree(game, variant):
    population = Population(game, seed=1, **({"agents": 3, "invention": 0.3} | VARIANTS[variant]))
    oracle, games = Steels(population), 250 if variant == "wide" else 1000
    log = population.play(games, stride=1)
    assert told(log) == [oracle.play(measured=True) for _ in range(games)]
    assert log.outcomes[Outcome.SUCCESS] > 0
    assert log.bounded == 0
    assert_same_agents(population, oracle)


@pytest.mark.slow
@pytest.mark.parametrize("game", ["discrimination", "language", "guessing"])
def test_long_default_runs_agree(game):
    population = Population(game)
    oracle = Steels(population)
    assert told(population.play(10_000, stride=1)) == [oracle.play(True) for _ in range(10_000)]
    assert_same_agents(population, oracle)


@pytest.mark.parametrize("game", ["language", "guessing"])
def test_games_on_separate_percepts_agree(game):
    random = np.random.default_rng(0)
    world, scenes = random.random((6, 3)), []
    for _ in range(1500):
        ours, theirs = (random.permutation(6)[: random.integers(n, 7)].tolist() for n in (1, 0))
        seen, heard = (
            np.clip(world[rows] + random.normal(0, 0.02, (len(rows), 3)), 0, 1).tolist()
            for rows in (ours, theirs)
        )
        topic = int(random.integers(len(ours)))
        pointed = theirs.index(ours[topic]) if ours[topic] in theirs else None
        scenes.append(Scene(seen, topic, heard, pointed))
    population = Population(game, agents=3, channels=3, invention=0.3)
    oracle = Steels(population)
    log = population.replay(Scenes.of(scenes))
    assert told(log) == [oracle.play(True, scene) for scene in scenes]
    assert log.outcomes[[Outcome.SUCCESS, Outcome.MISMATCH, Outcome.POINTING_LOST]].all()
    assert_same_agents(population, oracle)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"objects": 3, "turnover": 0.01, "object_turnover": 0.002},
        {"alignment": "inhibition", "objects": 2},
        {"network": "small-world"},
    ],
)
def test_naming_runs_agree(changes):
    population = Population("naming", agents=20, **changes)
    oracle, plays, totals, agreed = Naming(population), [], [], []
    for number in range(1, 4001):
        plays.append(oracle.play(measured=True))
        totals.append(sum(len(names) for agent in oracle.agents for names in agent))
        by_object = [{tuple(n) for n in names} for names in zip(*oracle.agents, strict=True)]
        if all(len(kinds) == 1 and len(*kinds) == 1 for kinds in by_object):
            agreed.append(number)
    assert told(population.play(4000, stride=1)) == plays
    assert population.census()["peak_words"] == max(totals)
    np.testing.assert_equal(population.census()["convergence_time"], min(agreed, default=np.nan))
    for number, agent in enumerate(oracle.agents):
        assert [(each.word, each.score) for each in population.lexicon(number)] == [
            (spell(word), score / FULL) for names in agent for word, score in names.items()
        ]


@pytest.mark.parametrize("seed", range(12))
def test_search_equals_brute_force(seed):
    random = np.random.default_rng(seed)
    channels, sizes = int(random.integers(3, 8)), set()
    population = Population("discrimination", agents=1, channels=channels, context=12, seed=seed)
    population.play(random.integers(20, 200))
    uses = population.features(0)
    agent = Agent({(c, depth - 1, place // 2): 0 for c, depth, place in uses}, uses)
    for objects in [*random.integers(1, 25, 40), 63, 64, 65, 130]:
        percept = random.integers(0, 17, (objects, channels)) / 16  # With 0, 1 and every boundary.
        percept[random.random(percept.shape) < 0.1] = np.nan
        topic = int(random.integers(objects))
        expected = agent.distinctive_sets(digits(percept), topic)
        assert population.distinctive_sets(0, percept, topic, most=1000) == expected
        assert population.distinctive_sets(0, percept, topic, most=2) == expected[:2]
        sizes |= set(map(len, expected))
    assert len(sizes) > 1
