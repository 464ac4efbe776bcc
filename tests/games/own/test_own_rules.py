"""Users' rules, compiled into the loop."""

import math
import pickle
from dataclasses import replace
from random import random as unseeded

import numpy as np
import pytest

import lexcore
from lexcore import LexcoreError, Population, Scene, Scenes
from lexcore._utils.own import Own

GAIN = 0.1


def moved(score, by):
    return score + by


def inhibition(score, won, step):
    return moved(score, step if won else -step)


def assert_same_agents(ours, theirs):
    for name, values in theirs.state().items():
        np.testing.assert_array_equal(ours.state()[name], values, name)


@pytest.mark.parametrize(
    "settings",
    [{"game": "naming"}, {"game": "language"}, {"game": "guessing", "concepts": "gaussian"}],
)
def test_a_built_in_rule_written_again_plays_the_very_same_games(settings):
    both = [Population(**settings, alignment=rule) for rule in (inhibition, "inhibition")]
    for each in both:
        each.play(3000)
    assert_same_agents(*both)


def test_a_rule_gets_the_facts_that_it_names_in_any_order():
    def rate(wins, outdone, score, uses, prior=1):
        return score if outdone else (wins + prior) / (uses + 2 * prior)

    agents = Population("guessing", alignment=rate, agents=3)
    agents.play(3000)
    words = agents.to_dataframe()
    assert words["uses"].max() > 100
    np.testing.assert_allclose(words["score"], (words["successes"] + 1) / (words["uses"] + 2), 1e-4)


def wild(random):
    return 4 * random.random() - 2


@pytest.mark.parametrize("game", ["naming", "guessing"])
def test_wild_scores_are_clamped_and_the_seed_decides_them(game):
    whole, split = (Population(game, alignment=wild) for _ in range(2))
    whole.play(4000)
    split.play(1500)
    split = pickle.loads(pickle.dumps(split))
    split.test(100)
    split.play(2500)
    assert_same_agents(split, whole)
    assert whole.to_dataframe()["score"].between(1e-6, 1).all()


def test_rules_choose_the_topic_and_the_pair():
    def largest(context):
        best = 0
        for place in range(len(context)):
            best = place if context[place, 0] > context[best, 0] else best
        return best

    def teacher(game, agents, random):
        return game % 2, random.integers(2, agents)

    world = np.linspace(0, 1, 5)[:, np.newaxis]
    games = Population(world=world, topic=largest, meeting=teacher).play(500).to_dataframe()
    assert set(games["topic"]) == {4}
    assert (games["speaker"] == games["game"] % 2).all()
    assert set(games["hearer"]) == set(range(2, 10))
    with pytest.raises(LexcoreError, match="a scene has its topic"):
        Population(world=world, topic=largest).play(1, Scenes.of([Scene(world, 0)]))


def test_a_value_that_changed_between_calls_is_not_stale(monkeypatch):
    def constant():
        return GAIN

    for gain in (0.25, 0.75):
        monkeypatch.setitem(globals(), "GAIN", gain)
        agents = Population("naming", alignment=constant)
        agents.play(1000)
        assert agents.to_dataframe()["score"].mode()[0] == gain


FIRST, SECOND, QUARTERS = 1, 2, 1


def quarters():
    return QUARTERS / 4


def test_nor_is_a_helpers_value_that_the_rule_happens_to_share(monkeypatch):
    def constant():
        return quarters() + 0 * FIRST * SECOND

    for count in (FIRST, SECOND):
        monkeypatch.setitem(globals(), "QUARTERS", count)
        agents = Population("naming", alignment=constant)
        agents.play(1000)
        assert agents.to_dataframe()["score"].mode()[0] == count / 4


def test_a_checksum_sees_all_of_an_array_in_a_default_or_a_tuple():
    def checksums(table):
        pair = (table, 0)
        return {Own.of(rule).checksum() for rule in (lambda by=table: by[0], lambda: pair[0][0])}

    plain, marked = np.zeros(5000), np.eye(1, 5000, 2500)[0]
    assert checksums(plain) == checksums(plain.copy())
    assert not checksums(plain) & checksums(marked)


GAINS = {True: 0.1, False: -0.1}


def with_a_file(score):
    return score + np.load("table")


def forgetful(score, won):
    if won:
        return score
    return None


def misspelt(score):
    return scor  # noqa: F821


def careless(score):
    with open("log") as file:  # noqa: PTH123
        file.write(score)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"alignment": with_a_file}, r"compile line \d+ of test_own_rules.py, `return score \+ np"),
        ({"alignment": careless}, r"compile line \d+ of test_own_rules.py, `with open"),
        ({"alignment": lambda score: with_a_file(score)}, r"compile line .*`return score \+ np"),
        ({"alignment": misspelt}, "compile line .*`return scor .*not defined"),
        ({"alignment": lambda won: GAINS[won]}, "'GAINS' is a dict: write it as a tuple"),
        ({"alignment": lambda: pickle.dumps(1)}, "no 'dumps' of pickle: keep to math"),
        ({"alignment": "forgetful"}, "minimal, or give your own function"),
        ({"alignment": ["minimal", forgetful]}, "a sweep's grid compares several"),
        ({"seeds": 20}, "did you mean 'trials'"),
        ({"alignment": forgetful}, "must always return a number .*def forgetful"),
        ({"alignment": lambda scor: 1}, "parameter 'scor'; did you mean 'score'"),
        ({"alignment": lambda uses: 1}, "this game has no 'uses'"),
        ({"alignment": lambda: np.random.random()}, "no seed would decide"),  # noqa: NPY002
        ({"alignment": lambda: unseeded()}, "no seed would decide"),
        ({"alignment": math.sqrt}, "must be a plain function"),
        ({"alignment": lambda: math.nan}, "gave NaN, with lost=True, score=0.5"),
        ({"topic": lambda objects: objects}, "gave 3, not an object from 0 to 2, in game 1"),
        ({"topic": lambda game: (0, 1)[game]}, "raised an error.* in game 2"),
        ({"meeting": lambda speaker: (speaker, speaker)}, "not two different agents"),
        ({"meeting": lambda agents: (0, agents)}, "gave 0 and 10"),
        ({"meeting": "no_such_module:rule"}, "there is no file no_such_module.py"),
    ],
)
def test_a_mistake_in_a_rule_gets_one_line(rules, message):
    with pytest.raises(LexcoreError, match=message) as caught:
        lexcore.play("naming", objects=3, **rules)
    assert "\n" not in str(caught.value)


def test_stored_agents_can_be_read_without_their_rule_but_not_played(tmp_path):
    agents = Population("naming", alignment=inhibition)
    agents.play(50)
    agents.save(path := tmp_path / "agents.h5")
    stored = Population.load(path)
    assert stored.lexicon() == agents.lexicon()
    with pytest.raises(LexcoreError, match=r"never runs code: give it with alignment=\.\.\."):
        stored.play(1)
    again = Population.load(path, alignment=inhibition)
    for each in (agents, again):
        each.play(50)
    assert_same_agents(again, agents)


def test_new_settings_hold_at_once_or_are_refused(tmp_path):
    agents, unchanged = Population(), Population()
    agents.settings = replace(agents.settings, noise=0.2, alignment="counts")
    agents.save(tmp_path / "agents.h5")
    stored = Population.load(tmp_path / "agents.h5")
    for each in (agents, stored, unchanged):
        each.play(2000)
    assert_same_agents(stored, agents)
    assert agents.lexicon() != unchanged.lexicon()
    with pytest.raises(LexcoreError, match="cannot change its agents"):
        agents.settings = replace(agents.settings, agents=3)
    assert len(agents) == 10
