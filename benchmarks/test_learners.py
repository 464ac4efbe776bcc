"""The learners and their grids, beside plain versions of the same work."""

import numba
import numpy as np
import pytest

import lexcore
from lexcore import LearnSettings, Perceptions
from lexcore.experiments.places import dataset, learn, training
from lexcore.experiments.places.bodies import Drives
from lexcore.learners import softmax
from lexcore.learners.settings import LearnerSettings
from lexcore.measures.revisits import view_rows
from lexcore.parallel.grid import trial_seed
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
def plain_training(weights, lesson, validation, epochs, rate, negotiate, rng):
    """The paper's loop, with nothing allocated in it. It shares the bargaining kernel with ours."""
    symbols, errors = weights.shape[2], 0
    p, order = np.empty(symbols), np.arange(len(lesson))
    uses, estimates = np.ones((2, symbols), np.int64), np.ones((2, symbols), np.int64)
    for _ in range(epochs):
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
        for seen_a, seen_b in validation:
            errors += weights[0, seen_a].argmax() != weights[1, seen_b].argmax()
    return errors


@pytest.mark.parametrize("learner", ["imitation", "negotiation"])
@pytest.mark.parametrize(("size", "games"), [(10, 300), (20, 550)])
def test_learner(race, learner, size, games):
    rng, epochs = np.random.default_rng(0), 2000
    a = rng.integers(size, size=2 * games)
    b = np.where(rng.random(2 * games) < 0.15, rng.integers(size, size=2 * games), a)
    own = [Perceptions(seen[:games], seen[games:], size) for seen in (a, b)]
    settings = LearnerSettings(symbols=size, epochs=epochs, patience=epochs)
    lesson, validation = np.split(np.column_stack([a, b]), 2)

    def ours():
        lexicons = getattr(softmax, learner)(*own, settings, np.random.SeedSequence(0))
        assert len(lexicons.curves["disagreement"].values) == epochs

    def plain():
        weights = rng.normal(0, settings.spread, (2, size, size))
        plain_training(weights, lesson, validation, epochs, 0.01, learner == "negotiation", rng)

    race(
        f"{learner}, {size} symbols",
        ours=ours,
        peers={"plain Numba": plain},
        target=4,
        amount=games * epochs,
        unit="games",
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
    def trials_of(name):
        settings = training.complete(LearnSettings(learner=name), drives := Drives((drive,)))
        lesson = dataset.view_maker(drives)(settings)
        return lambda: [learn.trial(settings, lesson, trial_seed(0, n), False) for n in range(5)]

    race(
        f"{learner}, 400 m of corridor",
        ours=trials_of(learner),
        peers={"imitation": trials_of("imitation")},
        target=1,
        amount=5,
        unit="trials",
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
