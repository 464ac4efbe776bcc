"""Inputs whose words mean nothing, although the agents agree: two clocks, a copy, a still robot."""

import re
from dataclasses import replace

import numpy as np
import pytest

import lexcore
from lexcore import LexcoreError, Quantity, Recording, Scans


def claims_bits(result):
    return any(re.search(r"carry (little|\d)", line) for line in result.verdict)


def smoothed(values, rows):
    return sum(np.roll(values, shift, axis=0) for shift in range(rows)) / np.sqrt(rows)


def unrelated(kind, rng):
    """Two tables whose sensors share nothing but the time, and perhaps a period."""
    rows = int(rng.integers(400, 2500))
    period = rng.uniform(30, rows / 5)
    time = np.arange(rows)[:, np.newaxis]

    def one():
        columns = int(rng.integers(1, 6))
        phases, rates = rng.random(columns), rng.uniform(0.5, 2, columns)
        white = rng.normal(size=(rows, columns))
        cycles = time / period + phases
        signal = {
            "cycles": np.sin(2 * np.pi * cycles),
            "sawtooths": cycles % 1,
            "square waves": np.sign(np.sin(2 * np.pi * cycles)),
            "cycles of two periods": np.sin(2 * np.pi * cycles * rates[0]),
            "cycles on drifts": np.sin(2 * np.pi * cycles) + 3 * rates * time / rows,
            "drifts": rates * time / rows,
            "warm-up curves": 1 - np.exp(-4 * rates * time / rows),
            "random walks": np.cumsum(white, axis=0),
            "wide random walks": np.cumsum(rng.normal(size=(rows, 30)), axis=0),
            "sorted noise": np.sort(white, axis=0),
            "smooth noise": smoothed(white, int(period / 2)),
            "steps": white[np.cumsum(rng.random(rows) < 1 / period)],
            "white noise": white,
        }[kind]
        return signal + rng.normal(size=signal.shape) * signal.std() * rng.uniform(0.01, 0.1)

    return one(), one()


KINDS = [
    *("cycles", "sawtooths", "square waves", "cycles of two periods", "cycles on drifts", "drifts"),
    *("warm-up curves", "random walks", "wide random walks", "sorted noise", "smooth noise"),
    *("steps", "white noise"),
]


@pytest.mark.parametrize("kind", ["cycles", "sawtooths", "drifts"])
def test_two_clocks_agree_but_so_does_a_decoy(kind):
    a, b = unrelated(kind, np.random.default_rng(0))
    result = lexcore.learn(a, partner=b, learner="grounded", trials=3)
    assert result["symbol_mi"].mean - result["chance_mi"].mean > 0.3
    assert result["decoy_bits"].mean > 0.3
    assert re.match(
        "With the grounded learner, lexcore cannot tell .* out of step", result.verdict[0]
    )


@pytest.mark.slow
def test_of_200_unrelated_pairs_at_most_4_get_a_verdict_in_bits():
    passed = []
    for seed in range(200):
        kind = KINDS[seed % len(KINDS)]
        a, b = unrelated(kind, np.random.default_rng(seed))
        if claims_bits(lexcore.learn(a, partner=b, seed=seed, trials=3)):
            passed.append((seed, kind))
    print(passed)
    assert len(passed) <= 4


def test_a_short_input_has_decoys_too():
    rng = np.random.default_rng(0)
    a, b = np.sin(np.arange(84) / 2 + [[0], [1]])[..., np.newaxis] + rng.normal(0, 0.02, (2, 84, 1))
    result = lexcore.learn(a, partner=b, learner="infomax")
    assert not claims_bits(result)
    assert result["decoy_bits"].mean > 0


def test_a_signal_that_both_sense_keeps_its_verdict_on_top_of_a_cycle():
    rng = np.random.default_rng(0)
    shared = smoothed(rng.normal(size=(2000, 3)), 10) + np.sin(np.arange(2000) / 20)[:, np.newaxis]
    a, b = shared + rng.normal(0, 0.1, (2, 2000, 3))
    assert claims_bits(lexcore.learn(a, partner=b, learner="grounded", trials=3))


@pytest.mark.parametrize(
    "copy",
    [
        lambda table: table.round(1),
        lambda table: table.round(),
        lambda table: 32 - 1.8 * table[:, ::-1],
        lambda table: np.exp(table),
        lambda table: np.column_stack([table[::-1, 0], table[:, 2].round(2)]),
    ],
    ids=["rounded", "coarse", "rescaled", "bent", "one column"],
)
def test_a_copy_is_named_as_one(copy):
    table = np.random.default_rng(0).normal(size=(600, 3))
    result = lexcore.learn(table, partner=copy(table), trials=1)
    assert all("The partner is a copy" in line for line in result.verdict[:-1])
    assert not claims_bits(result)


def test_a_laser_in_coarser_units_is_a_copy_but_its_other_beams_are_not(drive):
    def with_ranges(ranges, beams=slice(None)):
        return replace(drive, scans=Scans.fixed(ranges[:, beams], drive.scans.layouts[0, beams]))

    def verdict(a, b):
        return lexcore.learn(a, partner=b, learner="bins", trials=1).verdict[0]

    ranges = drive.scans.ranges
    assert "is a copy: its 'beam " in verdict(drive, with_ranges(ranges.round(1)))
    even, odd = (with_ranges(ranges, slice(first, None, 2)) for first in (0, 1))
    assert "bits above chance, and" in verdict(even, odd)


def wandering(rows, columns):
    """Readings that change with something that all of a robot's sensors feel."""
    rng = np.random.default_rng(0)
    return smoothed(rng.normal(size=(rows, 1)), 30) + rng.normal(0, 0.05, (rows, columns))


@pytest.mark.parametrize("effort", [0.0, 0.5])
def test_the_verdict_on_a_robot_whose_motors_never_ran_opens_by_saying_so(effort):
    left, right = wandering(2000, 2).T
    columns = {"light_left": left, "light_right": right, "motor_left": np.full(2000, effort)}
    robot = Recording(
        times=np.arange(2000) / 10,
        channels={name: Quantity(values, "1") for name, values in columns.items()},
        metadata={"lost_frames": 0},
    )
    result = lexcore.learn(robot, learner="grounded", trials=2)
    assert result.verdict[0].startswith("The robot never moved") == (effort == 0)
    assert claims_bits(result)


def still_lidar(drive, noise):
    ranges = drive.scans.ranges[0] + np.random.default_rng(0).normal(0, noise, (300, 90))
    scans = Scans.fixed(ranges.round(3), drive.scans.layouts[0])
    return Recording(times=np.arange(300) / 10, scans=scans)


@pytest.mark.parametrize("noise", [0.0002, 0.002, 0.02])
def test_a_lidar_that_stands_still_has_nothing_to_say(drive, noise):
    result = lexcore.learn(still_lidar(drive, noise), trials=3)
    assert re.match(
        "The robot never moved.* grounded learner, .* no information", result.verdict[0]
    )


def test_a_lidar_without_odometry_that_moves_is_not_called_still(drive):
    moving = Recording(times=drive.times, scans=drive.scans)
    assert (
        lexcore.learn(moving, learner="bins", trials=1)
        .verdict[0]
        .startswith("With the bins learner, 18 words")
    )


def test_odometry_that_never_moved_is_named_as_the_cause(drive):
    with pytest.raises(LexcoreError, match=r"^the robot never moved"):
        lexcore.learn(replace(still_lidar(drive, 0.01), poses=np.zeros((300, 3))))


def degenerate(rng, rows, columns):
    """Finite or missing numbers that are constant, nearly so, tiny, huge or all alike."""
    shapes = [(1, 1), (1, columns), (rows, 1), (rows, columns)]
    values = np.abs(rng.normal(size=shapes[rng.integers(4)])) * 10.0 ** rng.choice([-30, 0, 0, 30])
    values = values * (1 + rng.choice([0, 1e-7, 1e-4]) * rng.normal(size=(rows, columns)))
    odd = rng.random(shapes[rng.integers(1, 4)]) < rng.choice([0, 0.01, 0.5, 0.99])
    return np.where(odd, rng.choice([0, -1, 1e-38, 3e38, np.inf, np.nan]), values)


@pytest.mark.parametrize("seed", range(30))
def test_no_degenerate_scan_or_table_ends_in_a_traceback(seed):
    rng = np.random.default_rng(seed)
    rows, columns = int(rng.choice([80, 130])), int(rng.choice([1, 2, 5, 40, 120]))
    values = degenerate(rng, rows, columns)
    fan = rng.choice([0, 0.1, np.pi, 2 * np.pi]) * np.linspace(-0.5, 0.5, columns)
    poses = np.outer(np.arange(rows), [0.11, 0, 0])
    given = [
        values,
        Recording(times=np.arange(rows) / 5, scans=Scans.fixed(values, fan)),
        Recording(poses=poses, scans=Scans.fixed(values, fan)),
    ][seed % 3]
    options = [{}, {"symbols": 1}, {"symbols": 256}, {"shared_views": True}][rng.integers(4)]
    result = lexcore.learn(given, trials=1, epochs=20, **options)
    assert all(np.isfinite(each["symbol_mi"].mean) for each in result.conditions)
