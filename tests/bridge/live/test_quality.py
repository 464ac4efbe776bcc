"""Whole runs through the firmware and the wire. docs/methods/live.md has five seeds' figures."""

import numpy as np
import pytest

import lexcore
from lexbridge.live.play import play
from lexbridge.live.settings import MatchSettings
from lexcore.experiments.robots.settings import LiveSettings
from lexcore.sim.settings import ArenaSettings

pytestmark = pytest.mark.slow
TWO = ["sim://", "sim://"]


def test_two_thousand_games_give_words_for_the_sources(tmp_path):
    play(TWO, log := tmp_path / "games.h5", LiveSettings(games=2000), MatchSettings(seed=7))
    guessing = lexcore.replay(log)
    assert guessing["sources_found"].mean >= 0.95
    assert guessing["false_sources"].mean < 0.02
    assert guessing["discriminative_success"].mean >= 0.95
    assert guessing["true_success"].mean >= 0.85
    assert guessing["word_referent_mi"].mean >= 1.8

    language = lexcore.replay(log, game="language", trials=5)
    success, chance = (language[f"{name}_success"].mean for name in ("communicative", "chance"))
    assert success >= max(0.9, chance + 0.4)

    assert lexcore.replay(log, pointing="random", trials=5)["true_success"].mean < 0.25


def test_resolving_finds_more_scattered_sources_and_names_them_better(tmp_path):
    usual, merged, arena = [], [], ArenaSettings(layout="scattered")
    for seed in range(5):
        log = tmp_path / f"{seed}.h5"
        play(TWO, log, LiveSettings(games=200), MatchSettings(seed=seed), arena)
        usual.append(lexcore.replay(log, games=2000, trials=5))
        merged.append(lexcore.replay(log, games=2000, trials=5, resolve=False, topic_gap=0))
    for name, least, gain in (("sources_found", 0.88, 0.15), ("true_success", 0.88, 0.03)):
        ours, plain = (np.mean([each[name].mean for each in runs]) for runs in (usual, merged))
        assert ours >= max(least, plain + gain)


def test_the_gesture_is_enough_for_guessing(tmp_path):
    settings = LiveSettings(games=800, pointing="gesture")
    play(TWO, log := tmp_path / "games.h5", settings, MatchSettings(seed=7))
    assert lexcore.load_result(log)["true_success"].mean >= 0.55
