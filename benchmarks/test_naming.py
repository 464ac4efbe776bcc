"""The naming game through `play`, with its curves and measures, beside code that has neither."""

import json

import numpy as np
import pytest

from benchmarks.baselines.naming import in_mesa, plain_loop
from benchmarks.racing import Quality, baseline, peer
from lexcore import play

published = pytest.mark.published
SPREAD = 0.2
"""The standard deviation of the time to consensus, as a share of its mean, is below this."""


@pytest.fixture(scope="module", autouse=True)
def _compiled():
    plain_loop(10, 0)
    plain_loop(10, 0, 10)
    play("naming")


@pytest.mark.parametrize(
    ("agents", "trials", "target", "rounds"),
    [
        pytest.param(1000, 1, None, 10, marks=published),
        pytest.param(1000, 300, 2, 3, marks=published),
        (3000, 50, 2, 3),
        pytest.param(10_000, 10, 2, 3, marks=published),
        (60_000, 1, 4, 1),
        pytest.param(100_000, 1, 4, 1, marks=published),
    ],
)
def test_to_consensus(race, agents, trials, target, rounds):
    def ours():
        return play("naming", agents=agents, trials=trials, jobs=1)["convergence_time"].mean

    def plain():
        return np.mean([plain_loop(agents, seed)[0] for seed in range(trials)])

    count = "one trial" if trials == 1 else f"{trials} trials"
    our_games, plain_games = race(
        f"naming game to consensus, {agents:,} agents, {count}",
        ours,
        baseline("plain Numba", plain, target),
        quality=Quality("games an agent", lambda games: games / agents),
        rounds=rounds,
        warm=False,
    )
    assert our_games == pytest.approx(plain_games, rel=3 * SPREAD * np.sqrt(2 / trials))


@published
def test_beside_mesa(race):
    agents, games, trials = 1000, 40_000, 100  # Consensus takes about 50,000.

    def ours():
        return play("naming", agents=agents, games=games, trials=trials, jobs=1)["peak_words"].mean

    def plain():
        return np.mean([plain_loop(agents, seed, games)[1] for seed in range(trials)])

    def mesa():
        return np.mean([in_mesa(agents, seed, games) for seed in range(3)])

    our_peak, *others = race(
        f"naming game, {agents:,} agents, {trials} trials of {games:,} games",
        ours,
        peer("Mesa", mesa, target=150, share=3 / trials),
        baseline("plain Numba", plain),
        quality=Quality("most names held", float),
    )
    assert others == pytest.approx([our_peak] * 2, rel=0.08)


def inhibition(score, won, step):
    return score + step if won else score - step


@pytest.mark.parametrize(
    ("game", "agents"), [pytest.param("naming", 200, marks=published), ("guessing", 10)]
)
def test_own_rule(race, game, agents):
    """The built-in rule written again, so that both play the very same games."""
    options = {"agents": agents, "games": 50_000, "trials": 10, "jobs": 1}
    own, built_in = race(
        f"{game} game with a score rule in Python, {agents} agents",
        lambda: play(game, alignment=inhibition, **options),
        baseline("the built-in rule", lambda: play(game, alignment="inhibition", **options), 0.5),
        quality=Quality("success", lambda result: result["communicative_success"].mean),
    )
    assert own == built_in


@pytest.mark.parametrize("network", ["small-world", "scale-free", "grid"])
def test_on_a_network(benchmark, network):
    result = benchmark.pedantic(play, ["naming"], {"agents": 2000, "network": network}, rounds=3)
    assert result["converged"].mean == 1


@pytest.mark.slow
def test_a_million_agents(benchmark, python):
    """It takes minutes."""
    command = ["-m", "lexcore", "play", "naming", "--agents", 10**6, "--json"]
    printed, peak = benchmark.pedantic(python.with_peak, command)
    benchmark.extra_info["gigabytes"] = peak / 1e9
    assert json.loads(printed)[0]["measures"]["converged"]["mean"] == 1
