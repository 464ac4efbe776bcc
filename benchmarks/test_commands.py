"""The README's commands as whole processes, with warm caches."""

import json

import pytest

from benchmarks.racing import Quality, baseline

BARE = """
import bz2, sys
import h5py, numba, numpy

@numba.njit(cache=True)
def trivial(x):
    return x + 1

bz2.open(sys.argv[1]).read()
trivial(1)
"""
STORED = ["-o", "run.h5", "--force"]


@pytest.mark.published
def test_one_trial(race, python, data):
    """Beside the least that any such program must do, which finds no words."""
    log, script = data / "intel-raw.clf.bz2", python.folder / "bare.py"
    script.write_text(BARE)

    def bits(printed):
        return json.loads(printed)[0]["measures"]["symbol_mi"]["mean"] if printed else 0

    ours, _ = race(
        "`lexcore learn` on the Intel log, one trial, whole process",
        lambda: python("-m", "lexcore", "learn", log, "--trials", 1, "--jobs", 1, "--json"),
        baseline("imports and decompression alone", lambda: python(script, log), 1 / 1.75),
        quality=Quality("bits in the words", bits),
        rounds=3,
    )
    assert ours > 1


def run_warm(benchmark, python, *command):
    benchmark.pedantic(python, ["-m", *command], rounds=2, warmup_rounds=1)
    assert (python.folder / "run.h5").exists()


def test_learn(benchmark, python, data):
    run_warm(benchmark, python, "lexcore", "learn", data / "intel-raw.clf.bz2", *STORED)


def test_figure1(benchmark, python):
    run_warm(benchmark, python, "lexcore", "reproduce", "figure1", *STORED)


def test_record(benchmark, python):
    drive = ["--drive", "corridor", "--seconds", 1200]
    run_warm(benchmark, python, "lexbridge", "record", "sim://", *drive, *STORED)


def test_live_games(benchmark, python):
    run_warm(benchmark, python, "lexbridge", "play", "sim://", "sim://", "--games", 200, *STORED)
