"""The README's commands as whole processes with warm caches, most of them beside the release's."""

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


def test_one_trial(race, today, data, tmp_path):
    """Beside the least that any such program must do."""
    log, script = data / "intel-raw.clf.bz2", tmp_path / "bare.py"
    script.write_text(BARE)
    command = ["-m", "lexcore", "learn", log, "--trials", "1"]
    race(
        "lexcore learn, Intel log, one trial, whole process",
        ours=lambda: today(*command),
        peers={"imports and decompression": lambda: today(script, log)},
        target=1 / 1.75,
        amount=1,
        unit="runs",
        rounds=3,
        memory=lambda _: today.peak_bytes(*command),
    )


def test_learn(race_release, data):
    command = ["lexcore", "learn", data / "intel-raw.clf.bz2", *STORED]
    race_release("lexcore learn, Intel log, stored and drawn", command, target=1.5)


def test_figure1(race_release):
    command = ["lexcore", "reproduce", "figure1", "--force"]  # Or only the first run would draw.
    race_release("lexcore reproduce figure1", command, target=2)


def test_record(race_release):
    command = ["lexbridge", "record", "sim://", "--drive", "corridor", "--seconds", 1200, *STORED]
    race_release("lexbridge record sim://", command, target=2, amount=1200 * 50, unit="frames")


def test_live_games(race_release):
    command = ["lexbridge", "play", "sim://", "sim://", "--games", 200, *STORED]
    race_release("lexbridge play sim:// sim://", command, target=2, amount=200, unit="games")
