"""The learners and their grids, beside plain versions of the same work."""

from functools import partial

import numba
import numpy as np
import pytest

import lexcore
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


def plain_learner(negotiate, a, b, settings, seed):
    rng = np.random.default_rng(seed)
    weights = rng.normal(0, settings.spread, (2, a.categories, settings.symbols))
    lesson = np.column_stack([a.training, b.training])
    validation = np.column_stack([a.validation, b.validation])
    rules = settings.epochs, settings.patience, settings.rate
    plain_training(weights, lesson, validation, *rules, negotiate, rng)
    return lexcore.Lexicons(*weights.argmax(axis=2), {})


@pytest.mark.parametrize("learner", ["imitation", "negotiation"])
@pytest.mark.parametrize("symbols", [10, 20])
def test_learner(race, monkeypatch, learner, symbols):
    """The paper's Table 1, measures and all, with our learner and with the plain one."""
    plain = registry.on_maps(partial(plain_learner, learner == "negotiation"), registry.EVERY)
    monkeypatch.setitem(registry.METHODS, "plain", plain)
    table1 = partial(lexcore.table1, symbols=symbols, trials=10, jobs=1)
    race(
        f"table1 by {learner}, {symbols} symbols",
        ours=lambda: table1(learner=learner),
        peers={"plain Numba": lambda: table1(learner="plain")},
        target=4,
        amount=3 * 10,
        unit="trials",
        rounds=3,
    )


@pytest.fixture(scope="module")
def drive():
    return lexcore.simulate()


def test_grids(race, drive):
    rows = view_rows(drive.travel)
    race(
        "occupancy grids, 180 beams",
        ours=lambda: lexcore.occupancy_grids(drive, rows),
        peers={"vectorised NumPy": lambda: plain_grids.occupancy_grids(drive, rows)},
        target=10,
        amount=len(rows),
        unit="grids",
    )


@pytest.mark.parametrize("learner", ["infomax", "grounded"])
def test_a_trial_beside_imitation(race, drive, learner):
    race(
        f"learn with {learner}, 400 m of corridor",
        ours=lambda: lexcore.learn(drive, learner=learner, trials=10, jobs=1),
        peers={"imitation": lambda: lexcore.learn(drive, learner="imitation", trials=10, jobs=1)},
        target=1,
        amount=10,
        unit="trials",
        rounds=3,
    )


def test_learning_is_linear(race):
    """The rate on a long drive, against that on a tenth of it."""
    short, long = (
        lexcore.simulate(lexcore.SimulationSettings(metres=metres, spacing=0.0373))
        for metres in (508, 5080)
    )
    one = lexcore.Trials(trials=1)
    race(
        "learn, ten times the Intel log's size",
        ours=lambda: lexcore.learn(long, trials=one),
        peers={"a tenth of it": (lambda: lexcore.learn(short, trials=one), len(short))},
        target=None,
        amount=len(long),
        unit="scans",
        rounds=2,
    )
