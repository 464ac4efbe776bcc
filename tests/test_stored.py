"""Files as each format version wrote them. They are never remade, and must always open whole."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import lexcore
from lexbridge.recorder.recovery import recover
from lexcore.io.hdf5.file import FORMAT_VERSION

STORED = Path(__file__).parent / "stored"
FIRST = STORED / "1"


def test_every_version_has_its_files():
    assert {int(folder.name) for folder in STORED.iterdir()} == set(range(1, FORMAT_VERSION + 1))


def test_a_recording_has_all_its_parts():
    recording = lexcore.read(FIRST / "recording.h5")
    assert recording.scans.ranges.shape == (209, 32)
    assert recording.true_poses.shape == recording.poses.shape == (209, 3)
    assert recording.travel[-1] == pytest.approx(20, abs=0.3)


@pytest.mark.parametrize(
    ("name", "measure", "mean"),
    [
        ("learn.h5", "symbol_mi", 1.2212),
        ("play.h5", "communicative_success", 0.9167),
        ("naming.h5", "peak_words", 10.0),
        ("live.h5", "sources_found", 1.0),
        ("sweep.h5", "peak_words", 2.0),
    ],
)
def test_a_run_has_its_numbers_and_makes_a_report(name, measure, mean):
    result = lexcore.load_result(FIRST / name)
    assert result[measure].mean == pytest.approx(mean, abs=1e-4)
    assert measure in lexcore.report_page(result).html


@pytest.mark.parametrize("learner", ["grounded", "imitation"])
def test_stored_agents_say_what_they_said(learner):
    run = lexcore.load_result(FIRST / "learn.h5")
    (arrays,) = (each.arrays for each in run.conditions if each.settings["learner"] == learner)
    words = lexcore.name(run, FIRST / "recording.h5", learner).a
    assert np.array_equal(words[arrays["views/row"].values], arrays["views/word_a"].values)


@pytest.mark.parametrize(("name", "games"), [("play.h5", 600), ("naming.h5", 40)])
def test_a_population_goes_on(name, games):
    population = lexcore.Population.load(FIRST / name)
    assert population.lexicon(0)
    population.play(10)
    assert population.games == games + 10


def test_live_games_replay_as_they_were_played():
    assert lexcore.replay(FIRST / "live.h5").rows() == lexcore.load_result(FIRST / "live.h5").rows()


def test_a_journal_gives_its_recording(tmp_path):
    recover(shutil.copy(FIRST / "robot.h5.journal", tmp_path))
    recovered, stored = lexcore.read(tmp_path / "robot.h5"), lexcore.read(FIRST / "robot.h5")
    assert len(recovered) == len(stored) > 35
    for name, (values, unit) in stored.channels.items():
        assert recovered.channels[name].unit == unit
        assert np.array_equal(recovered.channels[name].values, values, equal_nan=True)
