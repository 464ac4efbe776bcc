"""Gaussian concepts and prototypes: against their oracles, and as a population."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lexcore import LexcoreError, Population, Scene, Scenes
from lexcore.games.concepts.scaling import Scaling
from lexcore.games.features import Trait, describe
from lexcore.games.log import Outcome
from tests.oracles.continuous import Gaussians, Prototypes

KINDS = {
    "gaussian": {"concepts": "gaussian"},
    "prototypes": {"concepts": "prototypes"},
    "several words": {"concepts": "prototypes", "max_words": 4},
}
VARIANTS = {
    "plain": {},
    "unlike": {"blind": 2, "miscalibration": 0.05},
    "open": {"turnover": 0.005, "missing": 0.1},
    "wide": {"channels": 19, "context": 3},
    "twins": {"world": np.random.default_rng(0).random((30, 3)).repeat(2, axis=0)},
}
OWN_VARIANTS = {
    "own forms": {"shared_forms": False, "invention": 0.5},
    "inattentive": {"attention": False, "blind": 2},
    "large scenes": {"channels": 36, "context": 18, "blind": 9},
    "growing": {"forms": 4, "agents": 2},
}


def success(population, games=2000):
    return population.test(games).measures()["communicative_success"]


@pytest.mark.parametrize("variant", VARIANTS)
def test_gaussian_runs_agree_with_the_oracle(variant):
    population = Population(concepts="gaussian", agents=3, **VARIANTS[variant])
    oracle = Gaussians(population)
    log = population.play(250, stride=1)
    assert log.records["outcome"].tolist() == [oracle.play() for _ in range(250)]
    assert log.outcomes[[Outcome.SUCCESS, Outcome.MISMATCH]].all()
    expected = [
        [number, 1e6 * w.score, *np.stack([w.count, w.mean, w.squares, w.counter]).T.ravel()]
        for number, words in enumerate(oracle.agents)
        for w in words.values()
    ]
    assert_allclose(population.state()["gaussians"], expected, rtol=1e-3)


@pytest.mark.parametrize("variant", VARIANTS | OWN_VARIANTS)
def test_prototype_runs_agree_with_the_oracle(variant):
    changes = {"agents": 3} | (VARIANTS | OWN_VARIANTS)[variant]
    population, games = Population(concepts="prototypes", **changes), 300
    games = 2500 if variant == "growing" else games
    oracle = Prototypes(population)
    log = population.play(games, stride=1)
    assert log.records["outcome"].tolist() == [oracle.play() for _ in range(games)]
    state = population.state()
    words = [each for agent in oracle.agents for each in agent.words.items()]
    assert state["words"][:, 1].tolist() == [form for form, _ in words]
    assert_allclose(state["vectors"][:, 1:], [word.vector.ravel() for _, word in words], atol=2e-3)
    assert variant != "growing" or state["words"][:, 1].max() >= 2


def test_a_well_understood_word_sheds_channels_as_in_the_oracle():
    newborns = Population(concepts="prototypes", agents=2)
    oracle, arrays = Prototypes(newborns), newborns.arrays()
    arrays["population/scales"].values[:, 3] = 0  # The share of failures.
    for agent in oracle.agents:
        agent.failure = 0
    population = Population.from_arrays(newborns.settings.as_dict(), arrays)
    assert population.play(60).success == np.mean([oracle.play() == 0 for _ in range(60)])
    vectors = [word.vector.ravel() for agent in oracle.agents for word in agent.words.values()]
    assert_allclose(population.state()["vectors"][:, 1:], vectors, atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_population_goes_on_as_an_unbroken_one(kind):
    changes = {"noise": 0.02, "blind": 1, "turnover": 1e-3, "fail_at": 1500, "change_at": 1700}
    whole, first = (Population(**KINDS[kind], agents=4, holdout=0.3, **changes) for _ in "ab")
    whole.play(2000)
    first.play(1000, stride=1)
    first.test(300)
    first.tell()
    first.name(np.full((2, 5), 0.5))
    second = pickle.loads(pickle.dumps(first))
    second.play(999)
    for name, values in whole.state().items():
        assert_array_equal(second.state()[name], values, name)


@pytest.mark.parametrize("kind", KINDS)
def test_words_fail_where_two_agents_sense_unrelated_things(kind):
    random = np.random.default_rng(0)
    scenes = Scenes.of(
        Scene(random.random((4, 3)), 0, random.random((4, 3)), 0) for _ in range(4000)
    )
    population = Population(**KINDS[kind], agents=2, channels=3)
    population.replay(scenes)
    fresh = Scenes.of(
        Scene(random.random((4, 3)), 0, random.random((4, 3)), 0) for _ in range(2000)
    )
    assert population.test(2000, fresh).success == pytest.approx(0.25, abs=0.05)


@pytest.mark.parametrize("kind", KINDS)
def test_a_hearer_who_cannot_tell_two_objects_apart_fails(kind):
    population = Population(**KINDS[kind], agents=2, channels=1)
    scenes = Scenes.of([Scene([[0.1], [0.9]], 0, [[0.5], [0.5]], 0)])
    assert population.play(500, scenes).success == 0


@pytest.mark.parametrize("kind", KINDS)
def test_scenes_may_be_tiny_or_blank(kind):
    alone, blank = [[0.3, 0.4]], [[np.nan, np.nan], [0.2, np.nan]]
    scenes = [Scene(alone, 0, alone, 0), Scene(alone, 0), Scene(blank, 0, blank, 0)]
    population = Population(**KINDS[kind], agents=2, channels=2)
    ends = [Outcome.SUCCESS, Outcome.POINTING_LOST, Outcome.NO_DISTINCTION]
    population.play(300, Scenes.of(scenes))
    assert population.replay(Scenes.of(scenes)).records["outcome"].tolist() == ends
    assert pickle.loads(pickle.dumps(population)).lexicon() == population.lexicon()


@pytest.mark.parametrize("kind", KINDS)
def test_a_full_lexicon_drops_the_word_that_has_lain_longest(kind):
    population = Population(**KINDS[kind], agents=2, forms=3, shared_forms=False)
    population.play(3000)
    words = population.state()["words"]
    assert np.bincount(words[:, 0]).tolist() == [3, 3]
    assert words[:, 1].max() > 10


@pytest.mark.parametrize("max_words", [1, 3])
@pytest.mark.parametrize("shared_forms", [True, False])
def test_prototypes_with_few_forms_speak_in_frozen_games_too(max_words, shared_forms):
    changes = {"max_words": max_words, "shared_forms": shared_forms}
    population = Population(concepts="prototypes", forms=4, context=10, **changes)
    population.play(5000)
    log = population.test(1000)
    assert log.outcomes[Outcome.NO_WORD] == 0
    assert log.outcomes[Outcome.MISMATCH] > 100


def test_prototypes_stand_noise_where_trees_do_not():
    trees, prototypes = (
        Population(concepts=c, agents=4, noise=0.03) for c in ("trees", "prototypes")
    )
    for population in (trees, prototypes):
        population.play(40_000)
    assert success(trees) < 0.85 < 0.98 < success(prototypes)


def test_attention_finds_the_channels_that_two_agents_share():
    found = {}
    for attention in (True, False):
        agents = Population(
            concepts="prototypes", agents=5, channels=12, blind=6, attention=attention
        )
        agents.play(60_000)
        found[attention] = success(agents)
    assert found[False] + 0.1 < found[True] > 0.9


def test_prototypes_tell_apart_objects_on_one_channel():
    population = Population(concepts="prototypes", agents=3, channels=1, context=3)
    population.play(30_000)
    assert success(population) > 0.95


def test_newborns_learn_the_prototypes_of_those_who_stay():
    population = Population(concepts="prototypes", agents=4, blind=1)
    population.play(20_000)
    kept, trust = population.lexicon(3), population.state()["trust"][-3, 2:]
    population.change_agents(add=2, remove=[0])
    assert population.lexicon(2) == kept
    assert_array_equal(population.state()["trust"][10], [2, 0, *trust])
    assert np.isnan(population.state()["sensors"][:, 0]).sum(axis=1).tolist() == [1] * 5
    population.play(20_000)
    assert success(population) > 0.95


def test_a_meaning_is_told_in_the_units_of_the_table():
    scaling = Scaling(np.array([8.4, 0, 0]), np.array([14.9, 1, 1]), ["% vol", "1", "1"])
    meaning = Trait(0, 0.63, 0.6), Trait(1, 0.0, 0.3, "low"), Trait(2, 0.5, 0.1)
    text = describe(meaning, ["alcohol", "acidity", "sugar"], scaling)
    assert text == "alcohol about 12.5 % vol, low acidity"


@pytest.mark.parametrize("kind", KINDS)
def test_a_word_means_the_values_of_its_topics(kind):
    world = [[0.3], [0.5], [0.7]]
    population = Population(**KINDS[kind], agents=2, context=3, world=world)
    population.play(3000)
    for story in (population.tell() for _ in range(20)):
        nearest = np.abs(np.ravel(world) - story.meant[0].value).argmin()
        assert nearest == story.topic == story.guess
        assert describe(story.meant, ["s0"]) in str(story)


def test_continuous_concepts_are_refused_where_they_do_not_apply():
    with pytest.raises(LexcoreError, match="for the guessing game"):
        Population("language", concepts="prototypes")
    with pytest.raises(LexcoreError, match="no distinctive sets"):
        Population(concepts="gaussian", channels=1).distinctive_sets(0, [[0.1], [0.6]], 1)
