"""Games on percepts from outside, as two robots have them."""

import numpy as np
import pytest

from lexcore import GameSettings, LexcoreError, Population, Scene, Scenes, Stage, play
from lexcore.experiments.population.play import resume
from lexcore.games.log import Log, Outcome

SOURCES = np.array([[0.1, 0.9], [0.35, 0.62], [0.6, 0.1], [0.9, 0.85], [0.85, 0.35]])


def noisy_scenes(count, honest=True):
    """Each robot sees the sources in its own order, and the hearer may miss one."""
    random = np.random.default_rng(0)
    for number in range(count):
        ours, theirs = random.permutation(5), random.permutation(5)[: 4 + (number % 20 > 0)]
        seen, heard = (
            np.clip(SOURCES[rows] + random.normal(0, 0.02, (len(rows), 2)), 0, 1)
            for rows in (ours, theirs)
        )
        found = np.flatnonzero(theirs == ours[2]) if honest else [random.integers(4)]
        pointed = found[0] if len(found) else None
        yield Scene(seen, 2, heard, pointed, ours, theirs, number % 2, 1 - number % 2)


def test_single_games_equal_their_replay_and_find_the_true_source():
    scenes = list(noisy_scenes(2000))
    live, later = (Population("guessing", agents=2, channels=2) for _ in range(2))
    stories = [live.tell(scene) for scene in scenes]
    log = Log.join(story.log for story in stories)
    assert (later.replay(Scenes.of(scenes)).records == log.records).all()
    assert all(story.success == (story.guess == story.pointed != None) for story in stories)  # noqa: E711
    assert log.outcomes[Outcome.POINTING_LOST]
    tail = Log.of("guessing", log.records[-200:])
    assert tail.truth()["true_success"] > 0.9
    assert tail.measures()["word_referent_mi"] > 2
    assert tail.measures()["chance_success"] < 0.3


@pytest.mark.parametrize("honest", [True, False])
def test_a_population_learns_from_stored_scenes_only_if_pointing_is_honest(honest):
    stage = Stage(scenes=Scenes.of(noisy_scenes(1000, honest)))
    result = play(GameSettings(game="guessing", agents=6, games=20_000), stage=stage)
    assert (result["same_object"].mean > 0.95) == honest
    assert result["true_success"].mean > 0.9 if honest else result["true_success"].mean < 0.3


def test_a_run_on_scenes_is_not_resumed_in_some_other_world():
    earlier = play(GameSettings(games=50), stage=Stage(scenes=Scenes.of(noisy_scenes(5))))
    with pytest.raises(LexcoreError, match="not on robots or scenes"):
        resume(earlier)


def test_one_robot_plays_discrimination_games():
    population = Population("discrimination", agents=1, channels=2)
    stories = [population.tell(Scene(SOURCES, number % 5)) for number in range(100)]
    assert not stories[0].success
    assert all(story.success for story in stories[-5:])


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        (Scene(SOURCES, 5, SOURCES, 0), "not in its agent's percept"),
        (Scene(SOURCES, 0, SOURCES[:2], 2), "not in its agent's percept"),
        (Scene(SOURCES, 0.5, SOURCES, 0), "whole numbers"),
        (Scene(SOURCES, 0, SOURCES * 2, 0), "between 0 and 1"),
        (Scene(SOURCES, 0, SOURCES.T, 0), "has 5 channels"),
        (Scene(SOURCES.T, 0, SOURCES.T, 0), "has 5 channels"),
        (Scene(SOURCES, 0, SOURCES, 0, [1, 2]), "one referent for each"),
        (Scene(SOURCES, 0, SOURCES, 0, speaker=0, hearer=0), "two different agents"),
        (Scene(SOURCES, 0, SOURCES, 0, speaker=0), "two different agents"),
        (Scene(SOURCES, 0, SOURCES, 0, speaker=0, hearer=2), "no agent 2"),
    ],
)
def test_a_bad_scene_is_refused_and_nothing_is_played(scene, message):
    population = Population("guessing", agents=2, channels=2)
    with pytest.raises(LexcoreError, match=message):
        population.tell(scene)
    assert population.games == 0
