from dataclasses import replace

import numpy as np
import pytest

import lexcore
from lexcore import LearnSettings, LexcoreError, Lexicons, SimulationSettings, Trials
from lexcore.experiments.places.routes import find_revisits
from lexcore.measures.revisits import view_rows

CORRECTED = {"freiburg-079-corrected.log.gz": 896, "flirt-intel-lab-robotlaser1.log": 172}


def test_the_command_measures_and_draws(lexcore_cli, drive_file, tmp_path):
    run, picture = tmp_path / "run.h5", tmp_path / "route.svg"
    lexcore.save_result(lexcore.learn(drive_file, trials=Trials(trials=1)), run)
    rows = lexcore_cli(
        "routes", run, drive_file, "--trials", 1, "--picture", picture, "--json"
    ).json
    assert [(row["settings"]["learner"], row["settings"]["view"]) for row in rows] == [
        ("grounded", "place"),
        ("imitation", "place"),
        ("imitation", "grid"),
    ]
    grounded = {name: value["mean"] for name, value in rows[0]["measures"].items()}
    assert grounded["route_success"] > 0.8 > 0.05 > grounded["route_chance"]
    assert grounded["pairs"] > grounded["second_half_pairs"] > 0
    assert b"<svg" in picture.read_bytes()


def test_agents_learn_nothing_from_the_second_half(drive):
    ranges = drive.scans.ranges.copy()
    ranges[drive.travel > drive.travel[-1] / 2] *= 0.5
    changed = replace(drive, scans=replace(drive.scans, ranges=ranges))
    runs = [lexcore.routes(LearnSettings(), each, Trials(trials=1)) for each in (drive, changed)]
    first_half = find_revisits(drive).first_half
    for before, after in zip(runs[0].conditions, runs[1].conditions, strict=True):
        same = before.arrays["views/word_a"].values == after.arrays["views/word_a"].values
        assert same[first_half].all()
        assert not same.all()


@pytest.mark.parametrize(("log", "pairs"), CORRECTED.items())
def test_corrected_logs_have_their_known_pairs(data, log, pairs):
    assert len(find_revisits(lexcore.read(data / log)).pairs.first) == pairs


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("intel-raw.clf.bz2", "drift: the scans of its 340 revisit pairs"),
        ("fr079-raw.clf.bz2", "drift"),
        ("orebro-corrected.log.gz", "too few revisits"),
    ],
)
def test_logs_that_cannot_show_revisits_are_refused(data, log, cause):
    with pytest.raises(LexcoreError, match=cause):
        find_revisits(lexcore.read(data / log))


def test_drift_is_found_in_simulated_odometry(drive):
    assert (
        len(find_revisits(replace(drive, poses=drive.true_poses, true_poses=None)).pairs.first)
        > 1000
    )
    drifting = lexcore.simulate(SimulationSettings(metres=1000, spacing=0.1, beams=45, drift=0.05))
    with pytest.raises(LexcoreError, match="drift"):
        find_revisits(replace(drifting, true_poses=None))


def test_ones_own_learner_is_the_one_tested_and_named(drive):
    def one_word(a, b, settings, seed):
        return Lexicons(np.zeros(a.categories, int), np.zeros(b.categories, int))

    (own,) = lexcore.routes(LearnSettings(), drive, Trials(trials=1), learner=one_word).conditions
    assert own.settings["learner"] == "one_word"
    assert (own["revisit_agreement"].mean, own["revisit_bits"].mean) == (1, 0)


def test_a_handful_of_routes_gets_no_verdict(drive):
    end = view_rows(drive.travel)[np.median(find_revisits(drive).routes.ends).astype(int)]
    gaps = np.arange(end % 30 + 5, len(drive), 30)
    broken = replace(drive, gaps=gaps[gaps != end - 25])
    result = lexcore.routes(LearnSettings(learner="infomax"), broken, Trials(trials=1))
    assert 0 < result["routes"].mean < 20
    assert "Too few routes" in result.verdict[0]


@pytest.mark.slow
@pytest.mark.parametrize("log", CORRECTED)
def test_grounded_words_hold_on_a_second_visit(data, log):
    grounded, _, paper = lexcore.routes(LearnSettings(), data / log).conditions
    assert grounded["revisit_bits"].mean >= 2.5 * paper["revisit_bits"].mean
    assert grounded["route_success"].mean >= 0.6


@pytest.mark.slow
@pytest.mark.parametrize("plan", ["office", "laboratory", "wings"])
@pytest.mark.parametrize(("spacing", "metres"), [(0.1, 400), (1.0, 800)])
def test_the_same_defaults_serve_other_buildings_and_sparse_logs(plan, spacing, metres):
    recording = lexcore.simulate(SimulationSettings(plan=plan, spacing=spacing, metres=metres))
    grounded, _, paper = lexcore.routes(LearnSettings(), recording, Trials(trials=2)).conditions
    assert grounded["route_success"].mean >= 0.6
    assert grounded["revisit_bits"].mean > paper["revisit_bits"].mean + 1
