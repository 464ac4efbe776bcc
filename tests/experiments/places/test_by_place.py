"""Recordings with drifting odometry and nothing better, as real robots make them."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import lexcore
from lexbridge.recorder import SessionSettings, record
from lexcore import LearnSettings, LexcoreError
from lexcore.experiments.places.dataset import view_maker
from lexcore.experiments.places.learn import hold_out
from lexcore.experiments.places.partners.bodies import Drives
from lexcore.experiments.places.partners.pairing import UNPAIRED, matched_by_place
from lexcore.experiments.places.training import complete
from lexcore.mapping import correction
from lexcore.motion.poses import apart, relative
from tests.sweeps.running import assert_same_condition

ONCE = {"learner": "grounded", "trials": 1}


def raw(drive):
    return replace(drive, poses=relative(drive.poses[0], drive.poses), true_poses=None)


def bits(run):
    return run["symbol_mi"].mean - run["chance_mi"].mean


@pytest.fixture(scope="module")
def first():
    return lexcore.simulate(metres=300, spacing=0.1, beams=60, drift=0.03, seed=1)


@pytest.fixture(scope="module")
def second():
    return lexcore.simulate(metres=300, body="sonar16", seed=2)


@pytest.mark.slow
def test_routes_scores_a_drifting_log_as_its_true_poses_would(first):
    true, mapped = (
        lexcore.routes(LearnSettings(learner="infomax"), r, 8) for r in (first, raw(first))
    )
    assert mapped["pairs"].mean == pytest.approx(true["pairs"].mean, rel=0.1)
    assert mapped["revisit_bits"].mean == pytest.approx(true["revisit_bits"].mean, abs=0.1)


def test_nothing_is_scored_on_a_doubtful_map_but_words_are_still_learned(caplog):
    drive = raw(lexcore.simulate(metres=100, body="sonar5"))
    drive = replace(drive, poses=drive.poses[::-1])
    with pytest.raises(LexcoreError, match="cannot be trusted"):
        lexcore.routes(LearnSettings(), drive, 1)
    arrays = lexcore.learn(drive, **ONCE).conditions[0].arrays
    with caplog.at_level("INFO"):
        assert (arrays["views/pose"].values == drive.poses[arrays["views/row"].values]).all()
    assert "pictures show the odometry" in caplog.text


@pytest.fixture
def mapped(monkeypatch):
    """The recordings that were mapped."""
    seen, real = [], correction.correct
    monkeypatch.setattr(correction, "correct", lambda *a: seen.append(a[0]) or real(*a))
    return seen


def test_a_sweep_pairs_two_drives_as_a_call_does_and_each_maps_them_once(first, second, mapped):
    a, b = raw(first), raw(second)
    (called,) = lexcore.learn(a, partner=b, learner="infomax", trials=1).conditions
    assert "walls" in called.arrays
    assert list(map(len, mapped)) == [len(a), len(b)]
    plan = {"experiment": "learn", "inputs": a, "partner": b, "trials": 1}
    swept = lexcore.sweep(plan | {"settings": {"learner": "infomax"}}, jobs=1)
    assert_same_condition(swept.conditions[0], called)
    assert len(mapped) == 4


def test_a_run_is_mapped_only_when_its_path_is_wanted(first, mapped):
    run = lexcore.learn(drive := raw(first), trials=2)
    assert run.rows()
    assert "bits" in repr(run)
    assert not mapped
    arrays = pickle.loads(pickle.dumps(run)).conditions[0].arrays
    rows = arrays["views/row"].values
    assert apart(arrays["views/pose"].values, first.true_poses[rows]) < 0.1
    assert apart(drive.poses[rows], first.true_poses[rows]) > 1


def test_the_command_stores_the_same_map_whoever_makes_it(first, lexcore_cli, tmp_path):
    lexcore.save_recording(raw(first), drive := tmp_path / "drive.h5")
    poses = []
    for jobs in (1, 2):
        run = tmp_path / f"{jobs}.h5"
        lexcore_cli("learn", drive, "-o", run, "--jobs", jobs, "--trials", 1)
        arrays = lexcore.load_result(run).conditions[0].arrays
        poses.append(arrays["views/pose"].values)
    assert np.array_equal(*poses)
    assert apart(poses[0], first.true_poses[arrays["views/row"].values]) < 0.1


def test_a_map_changes_no_word(first):
    runs = (lexcore.learn(r, **ONCE) for r in (raw(first), lexcore.map(raw(first)).recording))
    assert np.array_equal(*(run.conditions[0].arrays["views/word_a"].values for run in runs))


@pytest.mark.parametrize(("ideal", "least_bits", "agreed"), [(True, 1, 0.4), (False, 0.7, 0.3)])
def test_two_drives_are_paired_and_held_out_by_place(first, ideal, least_bits, agreed):
    second = lexcore.simulate(metres=300, body="sonar16", seed=2, ideal=ideal)
    drives = Drives((raw(first),), raw(second))
    seen = view_maker(drives)(settings := complete(LearnSettings(), drives))
    here = first.true_poses[seen.a.rows[0][seen.pairs.first]]
    there = second.true_poses[seen.b.rows[0][seen.pairs.second]]
    assert len(here) == len(set(seen.pairs.second)) > 800
    assert (np.abs(relative(here, there)).max(axis=0) < [0.6, 0.6, 0.45]).all()
    split, test = hold_out(seen, settings, np.random.default_rng(0))
    assert len(test) == pytest.approx(len(here) / 2, rel=0.2)
    assert not set(seen.places[test]) & set(seen.places[split.categories])
    run = lexcore.learn(drives.recordings[0], partner=drives.partner, **ONCE)
    assert bits(run) > least_bits
    assert "paired by place" in run.verdict[-1]
    a, b = lexcore.name(run, drives.recordings[0], partner=drives.partner)
    assert (a == b)[b != UNPAIRED].mean() > agreed


def test_drives_of_two_buildings_are_no_partners(first):
    other = lexcore.simulate(plan="wings", metres=150, spacing=0.1, beams=60)
    with pytest.raises(LexcoreError, match=r"move differently.*do not fit together"):
        lexcore.learn(raw(first), partner=raw(other))


def test_the_nearest_pose_wins_a_partner_and_the_next_takes_another():
    poses = np.array([[0.1, 0, 0], [0, 0, 0], [0.15, 0, 0], [0, 0, 3]])
    others = np.array([[0.02, 0, 0], [-0.1, 0, 0], [9, 9, 3]])
    assert matched_by_place(poses, others).tolist() == [1, 0, UNPAIRED, UNPAIRED]


@pytest.mark.slow
def test_two_virtual_robots_with_no_other_step(tmp_path):
    a, b = tmp_path / "a.h5", tmp_path / "b.h5"
    for seed, path in enumerate((a, b), 1):
        record(f"sim://?seed={seed}", path, SessionSettings(seconds=1200, drive="corridor"))
    assert bits(lexcore.learn(a, partner=b, learner="grounded", trials=3)) >= 1.2
    found = lexcore.routes(LearnSettings(), a, 1)
    assert found["route_success"].mean > 3 * found["route_chance"].mean
