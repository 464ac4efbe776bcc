"""A naming game stops once no name can change, and measures what a longer run would."""

import networkx as nx
import numpy as np
import pytest

import lexcore
from lexcore.experiments.population.play import resume

PIECES = nx.disjoint_union_all([nx.complete_graph(agents) for agents in (100, 40, 1)])
ONE_WAY = nx.DiGraph([(0, 2), (1, 2)])  # Agent 2 hears two agents who never hear anyone.


def played(result):
    return result.conditions[0].arrays["curves/games"].values[-1]


def names(result):
    return result.conditions[0].arrays["population/names"].values[:, [0, 1, 3]]


def forgetful(score, won):
    return score - 0.01 if won else score


def anyone(speaker, agents):
    return speaker, (speaker + 1) % agents


@pytest.mark.parametrize(
    "options",
    [
        {"agents": 200},
        {"agents": 40, "objects": 6},
        {"agents": 60, "network": "small-world"},
        {"agents": 40, "alignment": "inhibition"},
        {"agents": 100, "committed": 0.2},
        {"graph": PIECES},
        {"agents": 150, "groups": 3},
        {"agents": 40, "groups": 2, "contact_at": 3000},
    ],
    ids=" ".join,
)
def test_stopping_changes_no_measure_and_no_name(options):
    short, whole = (
        lexcore.play("naming", trials=3, stop_early=s, **options) for s in (None, False)
    )
    assert played(short) < played(whole) == short.conditions[0].settings["games"]
    np.testing.assert_equal(names(short), names(whole))
    for name, values in whole.conditions[0].measures.items():
        # With several words in use, these rest on a sample of games.
        is_sampled = name in ("chance_success", "word_referent_mi", "consistency")
        error = 0.07 if is_sampled and whole["words"].mean > 1 else 1e-12
        np.testing.assert_allclose(short.conditions[0].measures[name], values, 0, error, True, name)


@pytest.mark.parametrize("network", ["complete", "star", "small-world"])
def test_curves_end_near_the_consensus(network):
    result = lexcore.play("naming", agents=300, network=network)
    curves, consensus = result.curves(), result["convergence_time"].mean
    assert consensus <= curves["game"].iloc[-1] < 1.3 * consensus
    assert (curves["game"] < consensus).sum() >= 20
    assert curves["communicative_success"].iloc[-1] == 1


@pytest.mark.parametrize(
    "options",
    [
        {"games": 3000},
        {"turnover": 1e-6},
        {"object_turnover": 1e-6},
        {"alignment": forgetful},
        {"graph": ONE_WAY},
        {"agents": 100, "committed": 0.02},
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_run_that_may_still_change_or_has_a_length_plays_on(options):
    result = lexcore.play("naming", **options)
    assert played(result) == result.conditions[0].settings["games"]


def test_a_rule_that_pairs_agents_across_pieces_is_awaited():
    graph = nx.Graph([(agent, agent + 1) for agent in range(0, 6, 2)])
    assert lexcore.play("naming", graph=graph, meeting=anyone, trials=20)["words"].mean == 1


def test_groups_that_are_to_meet_are_awaited():
    result = lexcore.play("naming", agents=20, groups=2, contact_at=5000)
    assert 5000 < result["convergence_time"].mean <= played(result) < 7000


def test_generations_play_all_their_games():
    short, whole = (lexcore.play("naming", generations=3, stop_early=s) for s in (None, False))
    np.testing.assert_equal(short.conditions[0].measures, whole.conditions[0].measures)


def test_given_games_can_be_a_limit_and_traced_games_are_awaited(lexcore_cli):
    assert played(lexcore.play("naming", games=10**6, stop_early=True)) < 1000
    assert "NAMING GAME 900" in lexcore_cli("play", "naming", "--trace", 900).out


def test_other_games_say_that_they_do_not_stop(lexcore_cli):
    said = lexcore_cli("play", "guessing", "--games", 100, "--stop-early").err
    assert "no effect outside the naming game: stop_early" in said


def test_means_over_trials_include_those_that_have_stopped():
    plan = {"experiment": "naming", "trials": 12, "settings": {"agents": 50, "all_curves": True}}
    for result in (lexcore.play("naming", agents=50, trials=12), lexcore.sweep(plan)):
        curves = result.curves()
        assert set(curves.groupby("game").size()) == {12}
        end = curves[curves["game"] == curves["game"].max()]
        assert set(end["communicative_success"]) == {1}
        assert set(end["names_held"]) == {50}


def test_a_stopped_run_goes_on_as_an_unbroken_one():
    stopped = lexcore.play("naming", agents=30)
    longer = resume(stopped, games=500)
    whole = lexcore.play("naming", agents=30, games=played(stopped) + 500)
    for name in ("random", "counters", "names", "recent", "milestones"):
        a, b = (each.conditions[0].arrays[f"population/{name}"].values for each in (longer, whole))
        np.testing.assert_equal(a, b)
    assert played(resume(stopped)) < played(stopped) + 50


@pytest.mark.parametrize(
    "options",
    [{"network": "small-world", "rewiring": 0.01}, {"network": "grid", "grid_width": 2}],
)
def test_the_default_length_leaves_a_stretched_network_time_to_agree(options):
    assert lexcore.play("naming", agents=100, trials=5, jobs=1, **options)["converged"].mean == 1
