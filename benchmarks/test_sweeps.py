"""Trials on one core and on two, and what a sweep adds to the trials that it runs."""

import multiprocessing
from functools import partial

import psutil
import pytest

import lexcore
from benchmarks.racing import Quality, baseline
from lexcore import GameSettings
from lexcore.experiments.population.trial import trial as play_trial
from lexcore.parallel.grid import trial_seed
from tests.bars import every_bar

TINY = {"game": "naming", "agents": 2, "games": 10}
TINIEST = {"game": "discrimination", "agents": 1, "channels": 1, "context": 2, "games": 1}
MANY = 100_000
GAMES = {"tiny": (TINY, 4000), "long": ({"game": "guessing", "games": 100_000}, 24)}
one_and_two_cores = pytest.mark.parametrize("jobs", [1, 2])


@pytest.fixture(scope="module")
def drive():
    return lexcore.simulate(lexcore.SimulationSettings(spacing=0.1))


def time_trials(benchmark, run, trials, **options):
    result = benchmark.pedantic(run, kwargs={"trials": trials, **options}, rounds=3)
    assert result.conditions[0].trials == trials


@one_and_two_cores
@pytest.mark.parametrize("kind", GAMES)
def test_play(benchmark, kind, jobs):
    settings, trials = GAMES[kind]
    time_trials(benchmark, lexcore.play, trials, jobs=jobs, **settings)


@one_and_two_cores
def test_table1(benchmark, jobs):
    time_trials(benchmark, lexcore.table1, 400, jobs=jobs)


@one_and_two_cores
def test_learn(benchmark, drive, jobs):
    time_trials(benchmark, partial(lexcore.learn, drive), 30, jobs=jobs)


@one_and_two_cores
@pytest.mark.parametrize("kind", [*GAMES, "learn"])
def test_sweep(benchmark, tmp_path, drive, kind, jobs):
    if kind == "learn":
        plan, trials = {"experiment": "learn", "inputs": drive}, 60
    else:
        plan, trials = {"experiment": "play", "settings": GAMES[kind][0]}, GAMES[kind][1]
    sweep = partial(lexcore.sweep, plan, tmp_path / "out.h5", force=True)
    time_trials(benchmark, sweep, trials, jobs=jobs)


class Gauge:
    """Notes how much memory the sweep and its worker hold, at each tenth of the way."""

    def __init__(self):
        self.megabytes = []

    def __call__(self, task, done, total):
        if task == "trials" and (len(self.megabytes) + 1) * total <= 10 * done < 10 * total:
            workers = [psutil.Process(each.pid) for each in multiprocessing.active_children()]
            held = sum(each.memory_info().rss for each in [psutil.Process(), *workers])
            self.megabytes.append(held / 1e6)


def test_many_tiny_trials(race, tmp_path):
    """On one worker, from plan to file, against a loop that keeps nothing. 10% more is 0.909×."""
    grid = {"objects": range(2, 12)}
    plan = {"experiment": "play", "settings": TINIEST, "grid": grid, "trials": MANY // 10}
    output, gauge = tmp_path / "out.h5", Gauge()

    def sweep():
        with every_bar(gauge):
            swept = lexcore.sweep(plan, output, jobs=1)
        return sum(each.trials for each in swept.conditions) / MANY

    def tenth():
        for objects in grid["objects"]:
            settings = GameSettings(**TINIEST, objects=objects)
            for number in range(plan["trials"] // 10):
                play_trial(settings, None, trial_seed(0, number), False)
        return 0

    lexcore.sweep(plan, trials=1)
    kept, _ = race(
        f"a sweep of {MANY:,} tiny trials",
        sweep,
        baseline("a bare loop", tenth, target=1 / 1.1, share=0.1),
        quality=Quality("share of the trials kept", float),
        rounds=1,
        warm=False,
    )
    assert kept == 1
    growth = 1e6 * (max(gauge.megabytes) - gauge.megabytes[0])
    # All that may grow is the result itself: eight bytes for each measure of each trial.
    measures = len(lexcore.load_result(output).conditions[0].measures)
    assert growth < 8 * measures * MANY + 5e6
