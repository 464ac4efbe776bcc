"""Prototypes that say several words: against their oracle, and on worlds of attributes."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lexcore import LexcoreError, Population
from tests.games.test_continuous import OWN_VARIANTS, VARIANTS
from tests.oracles.phrases import Phrases

SEVERAL = {"concepts": "prototypes", "max_words": 6, "context": 10}
CHANGES = VARIANTS | OWN_VARIANTS | {"growing": {"forms": 4}, "two words": {"max_words": 2}}


def attribute_world(values, widths, seed):
    """All combinations of values, each a point on its own channels, 0.3 from its fellows."""
    random, codes = np.random.default_rng(seed), []
    for count, width in zip(values, widths, strict=True):
        points = np.zeros((count, width))
        while min(np.linalg.norm(a - b) for a, b in itertools.combinations(points, 2)) < 0.3:
            points = random.uniform(0.1, 0.9, (count, width))
        codes.append(points)
    return np.array([np.concatenate(each) for each in itertools.product(*codes)])


def weight_on_main_attribute(population, widths):
    """The mean over all agents' words."""
    attribute = np.repeat(range(len(widths)), widths)
    meanings = [each.meaning for each in population.lexicon()]
    totals = [
        np.bincount([attribute[t.channel] for t in m], [t.weight for t in m]) for m in meanings
    ]
    return np.mean([each.max() for each in totals])


@pytest.mark.parametrize("variant", CHANGES)
def test_runs_agree_with_the_oracle(variant):
    settings = {"concepts": "prototypes", "max_words": 4, "agents": 3} | CHANGES[variant]
    population = Population(**settings)
    oracle = Phrases(population)
    records = population.play(200, stride=1).records
    assert records["outcome"].tolist() == [oracle.play() for _ in range(200)]
    assert 1 < records["length"].max() <= settings["max_words"]
    state = population.state()
    words = [each for agent in oracle.agents for each in agent.words.items()]
    assert state["words"][:, 1].tolist() == [form for form, _ in words]
    assert_allclose(state["vectors"][:, 1:], [word.vector.ravel() for _, word in words], atol=2e-3)


@pytest.mark.parametrize(
    ("values", "widths"), [([8, 2, 3, 2], [3, 2, 3, 2]), ([5, 5, 5, 5], [3, 3, 3, 3])]
)
def test_noisy_attributes_generalise_with_several_words_and_not_with_one(values, widths):
    settings = SEVERAL | {"world": attribute_world(values, widths, 0), "noise": 0.05}
    several, one = (Population(**settings | {"max_words": n}, holdout=0.15) for n in (6, 1))
    for population in (several, one):
        population.play(60_000)
    assert several.utterance_measures()["success_among_all"] > 0.9
    assert one.utterance_measures()["success_among_all"] < 0.5
    assert weight_on_main_attribute(several, widths) > 0.8 > weight_on_main_attribute(one, widths)


def test_the_dictionary_has_a_word_for_each_value_of_a_text_attribute():
    columns = {
        "colour": ["red", "green", "blue", "black", "white"],
        "shape": ["ball", "box", "cone", "ring", "star"],
        "size": ["tiny", "small", "medium", "large", "huge"],
    }
    table = pd.DataFrame(itertools.product(*columns.values()), columns=list(columns))
    population = Population(**SEVERAL, world=table)
    population.play(30_000)
    meanings = {each.word: each.meaning for each in population.dictionary()}
    values = {f"{name} {value}" for name in columns for value in columns[name]}
    assert values <= set(meanings.values())
    story = population.tell()
    assert story.success
    assert all(meanings[word] in str(story) for word in story.words)


def test_a_crowd_coins_few_words_and_agrees_on_them():
    world = attribute_world([4, 4, 4], [2, 2, 2], 0)
    population = Population(**SEVERAL, world=world, noise=0.05, agents=100)
    population.play(150_000)
    assert population.test(2000).success > 0.98
    assert population.census()["words"] < 60


def test_words_without_their_evidence_are_refused():
    population = Population(**SEVERAL)
    population.play(100)
    arrays = population.arrays()
    evidence = arrays["population/evidence"]
    arrays["population/evidence"] = evidence._replace(values=evidence.values[1:])
    with pytest.raises(LexcoreError, match="damaged"):
        Population.from_arrays(population.settings.as_dict(), arrays)


def test_long_utterances_show_their_bits_though_they_seldom_recur():
    world = np.random.default_rng(0).random((400, 10))
    population = Population(**SEVERAL, world=world, noise=0.03)
    population.play(30_000)
    log = population.test(20_000, stride=1)
    assert log.measures()["word_referent_mi"] > 1.5
    log.records["referent"] = np.random.default_rng(0).permutation(log.records["referent"])
    assert abs(log.measures()["word_referent_mi"]) < 0.02
