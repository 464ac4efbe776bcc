"""Checking a live log, and playing new games on its panoramas."""

import shutil

import h5py
import numpy as np
import pytest

import lexcore
from lexcore import load_result
from lexcore.experiments.robots.scenes import Referee
from lexcore.io.hdf5.file import opened
from lexcore.io.hdf5.live_games import read_rows
from lexcore.io.hdf5.seal import seal
from tests.bridge.live.logs import GAMES, TWO, stored


def test_a_replay_gives_the_stored_result(log, lexcore_cli, monkeypatch):
    monkeypatch.setattr("lexcore.experiments.robots.verify.ROUNDS_AT_ONCE", 7)
    assert lexcore_cli("replay", log, "--json").json == load_result(log).rows()


@pytest.mark.parametrize("concepts", ["trees", "gaussian"])
def test_games_are_checked_unless_they_were_played_by_older_rules(bridge, path, concepts):
    assert bridge(*TWO, "--games", 3, "--concepts", concepts, "--noise", 0.03).status == 0
    assert lexcore.replay(path).verdict[0].startswith("All 3 games came out")
    with h5py.File(path, "r+") as file:
        file.attrs["version"] = "0.1.0"
    with path.open("rb+") as file:
        seal(file)
    assert "cannot be checked" in lexcore.replay(path).verdict[0]


def test_the_verdict_says_how_few_games_it_rests_on(log):
    assert load_result(log).verdict[-1].endswith("last 3 of 30 games: too few to judge by.")
    assert lexcore.replay(log, games=1001).verdict[-1].endswith("last 101 of 1,001 games.")


def test_words_get_no_credit_for_the_pointing_of_the_language_game(log):
    assert "the words did" in str(load_result(log))
    assert "the words did" not in str(lexcore.replay(log, game="language"))


def test_a_percept_needs_neither_the_truth_nor_the_other_robots_readings(log):
    live = stored(log)
    with opened(log) as file:
        turns = [read_rows(file, n, span) for n, span in enumerate(live.rounds[0].turns)]
    turns[1].values[:, 7:9] *= 0.2
    blind = live.rounds[0]._replace(truth=np.empty((2, 0)))
    before, now = live.rounds[0].percepts, Referee(live.setup).look(blind, turns).percepts
    assert np.array_equal(now[0].values, before[0].values)
    assert np.array_equal(now[0].bearings, before[0].bearings)
    assert not np.allclose(now[1].values, before[1].values)


def test_the_truth_changes_no_game(log, path):
    with h5py.File(shutil.copy(log, path), "r+") as file:
        file["live/rounds/truth"][:] = np.random.default_rng(0).uniform(-3, 3, (GAMES, 2, 5))
    seeing, blind = (lexcore.replay(each, games=3000) for each in (log, path))
    assert blind["true_success"].mean < 0.3 < seeing["true_success"].mean
    for name in ("outcomes", "population/entries"):
        assert np.array_equal(*(r.conditions[0].arrays[name].values for r in (seeing, blind)))


def test_a_changed_outcome_is_reported_with_its_game(log, path, lexcore_cli):
    with h5py.File(shutil.copy(log, path), "r+") as file:
        file["live/games/outcome"][16] = 6
    error = lexcore_cli("replay", path).error
    assert "game 17 " in error
    assert "its outcome was pointing lost, and is now" in error
    assert f"(1 of {GAMES} games differ)" in error


def test_changed_samples_are_reported_with_their_game(log, path, lexcore_cli):
    with h5py.File(shutil.copy(log, path), "r+") as file:
        start, stop = file["live/rounds/turns"][9, 1]
        file["live/partner/channels/light_left"][start:stop] = 0
    error = lexcore_cli("replay", path).error
    assert "game 10 " in error
    assert "robot 2" in error


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("run/measures/words", 99, "words was 99, and is now"),
        ("run/arrays/0/population/ages", 7, "the agents at the end differ"),
        ("live/rounds/turns", 10**9, "game 1 "),
        ("live/rounds/topic", 40, "its topic was 40"),
        ("live/setup", "{}", "is damaged"),
        ("live/games/meaning", None, "is damaged"),
        ("live/partner/channels/range_front", None, "is damaged"),
        ("run", None, "is damaged"),
    ],
)
def test_a_change_to_any_part_of_a_log_is_named(name, value, cause, log, path, lexcore_cli):
    with h5py.File(shutil.copy(log, path), "r+") as file:
        if value is None:
            del file[name]
        else:
            file[name][0] = value
    assert cause in lexcore_cli("replay", path).error


def test_a_replay_never_writes_over_its_log(log, path, lexcore_cli):
    shutil.copy(log, path)
    assert "is the input itself" in lexcore_cli("replay", path, "-o", path, "--force").error
    assert path.read_bytes() == log.read_bytes()


def test_channels_are_found_by_name(log, path):
    with h5py.File(shutil.copy(log, path), "r+") as file:
        channels = file["recording/channels"]
        channels["light_left"] = file.create_dataset("moved", data=channels.pop("light_left"))
        assert list(channels)[-1] == "light_left"
    assert lexcore.replay(path).verdict[0].startswith(f"All {GAMES} games")


def test_recorded_panoramas_serve_many_more_games_and_agents(log, lexcore_cli):
    def measured(*options):
        (row,) = lexcore_cli("replay", log, "--json", "--games", 60_000, *options).json
        return row["settings"], {name: each["mean"] for name, each in row["measures"].items()}

    settings, measures = measured("--agents", 10)
    assert (settings["agents"], settings["invention"]) == (10, 0.5)
    assert measures["true_success"] > 0.85
    assert measures != measured("--agents", 10, "--seed", 1)[1]
    assert measured("--pointing", "random")[1]["true_success"] < 0.3
    settings, measures = measured("--pairs", "light")
    assert (settings["channels"], settings["values"]) == (1, "log")
    assert measures["true_success"] < 0.7
    assert measured("--pairs", ",")[0]["pairs"] == "light,infrared"
    assert "no gestures" in lexcore_cli("replay", log, "--pointing", "gesture").error


def test_a_log_keeps_every_word_of_each_utterance(bridge, path):
    assert bridge(*TWO, "--games", 8, "--max-words", 3).status == 0
    utterances = load_result(path).conditions[0].arrays["utterances"].values
    lengths = [len(each.split()) for each in utterances]
    assert lengths == stored(path).games["length"].tolist()
    assert max(lengths) > 1
