"""The learners and their grids, beside plain versions of the same work."""

from functools import partial

import numba
import numpy as np
import pytest

import lexcore
from benchmarks.racing import Quality, baseline
from lexcore.learners import registry, softmax
from lexcore.measures.revisits import view_rows
from tests.oracles import grids as plain_grids


@numba.njit
def descend(row, target, rate, p):
    total = 0.0
    for symbol in range(len(row)):
        p[symbol] = np.exp(row[symbol])
        total += p[symbol]
    for symbol in range(len(row)):
        row[symbol] += rate * ((symbol == target) - p[symbol] / total)


@numba.njit
def plain_training(weights, lesson, validation, epochs, patience, rate, negotiate, rng):
    """The paper's loop, with nothing allocated in it. It shares the bargaining kernel with ours."""
    symbols, fewest, best = weights.shape[2], len(validation) + 1, 0
    p, order = np.empty(symbols), np.arange(len(lesson))
    uses, estimates = np.ones((2, symbols), np.int64), np.ones((2, symbols), np.int64)
    for epoch in range(epochs):
        for game in range(len(order) - 1):
            drawn = game + int(rng.random() * (len(order) - game))
            order[game], order[drawn] = order[drawn], order[game]
        estimates[:], uses[:] = uses, 0
        for game in order:
            a, b = weights[0, lesson[game, 0]], weights[1, lesson[game, 1]]
            target_b, target_a = a.argmax(), b.argmax()
            uses[0, target_b] += 1
            uses[1, target_a] += 1
            if negotiate and target_a != target_b:
                deals = softmax._bargain(estimates[0], target_b, estimates[1], target_a)
                target_a = target_b = deals[int(rng.random() < 0.5)]
            if target_a != softmax.NO_DEAL:
                descend(a, target_a, rate, p)
                descend(b, target_b, rate, p)
        errors = 0
        for seen_a, seen_b in validation:
            errors += weights[0, seen_a].argmax() != weights[1, seen_b].argmax()
        if errors < fewest:
            fewest, best = errors, epoch
        if errors == 0 or epoch - best >= patience:
            return


def plain_learner(negotiate, a, b, settings, seed, watcher=None):
    rng = np.random.default_rng(seed)
    weights = rng.normal(0, settings.spread, (2, a.categories, settings.symbols))
    lesson = np.column_stack([a.training, b.training])
    validation = np.column_stack([a.validation, b.validation])
    rules = settings.epochs, settings.patience, settings.rate
    plain_training(weights, lesson, validation, *rules, negotiate, rng)
    return lexcore.Lexicons(*weights.argmax(axis=2), {})


@pytest.mark.parametrize(
    ("learner", "symbols"),
    [
        pytest.param("imitation", 10, marks=pytest.mark.published),
        ("imitation", 20),
        ("negotiation", 10),
        ("negotiation", 20),
    ],
)
def test_learner(race, monkeypatch, learner, symbols):
    """The paper's Table 1, measures and all, with our learner and with the plain one."""
    plain = registry.on_maps(partial(plain_learner, learner == "negotiation"), registry.EVERY)
    monkeypatch.setitem(registry.METHODS, "plain", plain)
    table1 = partial(lexcore.table1, symbols=symbols, trials=10, jobs=1)
    ours, theirs = race(
        f"Fleischer and Shapiro's Table 1 by {learner}, {symbols} symbols, 10 trials",
        lambda: table1(learner=learner),
        baseline("plain Numba", lambda: table1(learner="plain"), target=4),
        quality=Quality("bits in the words", lambda result: result["symbol_mi"].mean),
        rounds=3,
    )
    assert ours == pytest.approx(theirs, rel=0.15)


@pytest.fixture(scope="module")
def drive():
    return lexcore.simulate()


@pytest.mark.published
def test_grids(race, drive):
    rows = view_rows(drive.travel)
    ours, plain = race(
        f"{len(rows):,} occupancy grids from 180 beams",
        lambda: lexcore.occupancy_grids(drive, rows),
        baseline("plain NumPy", lambda: plain_grids.occupancy_grids(drive, rows), target=10),
        quality=Quality("mean occupancy", lambda grids: grids.mean(dtype=float)),
        rounds=3,
    )
    assert ours == pytest.approx(plain, abs=1e-3)


@pytest.mark.parametrize("learner", ["imitation", "infomax", "grounded"])
def test_ten_trials(benchmark, drive, learner):
    options = {"learner": learner, "trials": 10, "jobs": 1}
    result = benchmark.pedantic(lexcore.learn, [drive], options, rounds=3)
    assert result["symbol_mi"].mean > result["chance_mi"].mean


@pytest.mark.parametrize("metres", [508, 5080])
def test_a_long_drive(benchmark, metres):
    """As long as the Intel log, and ten times that."""
    drive = lexcore.simulate(metres=metres, spacing=0.0373)
    result = benchmark.pedantic(lexcore.learn, [drive], {"trials": 1}, rounds=2)
    assert result["symbol_mi"].mean > result["chance_mi"].mean
