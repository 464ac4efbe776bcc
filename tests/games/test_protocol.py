"""Objects held out, unlike sensors, and events."""

import numpy as np
import pytest

from lexcore import LexcoreError, Population, Scene, Scenes

WORLD = np.random.default_rng(0).random((40, 4))


def topics(log):
    return set(log.records["referent"].tolist())


@pytest.mark.parametrize("concepts", ["trees", "gaussian", "prototypes"])
def test_tests_are_on_the_objects_held_out_and_teach_nothing(concepts):
    population = Population(concepts=concepts, world=WORLD, holdout=0.25, turnover=0.01)
    trained, before = topics(population.play(1500)), population.state()
    tested = topics(population.test(1500))
    assert (len(trained), len(tested), trained & tested) == (30, 10, set())
    np.testing.assert_equal(population.state(), before)


def test_no_copy_of_an_object_held_out_is_trained_on():
    population = Population(world=WORLD.repeat(3, axis=0), holdout=0.25)
    trained, tested = topics(population.play(3000)), topics(population.test(3000))
    assert (len(trained), len(tested)) == (90, 10)
    assert not {each // 3 for each in trained} & {each // 3 for each in tested}


def test_the_world_changes_to_its_unlike_half_or_to_a_later_one():
    world = np.linspace(0, 1, 20)[:, np.newaxis] * [1, 0.5]
    for changes in ({"world": world}, {"world": world[:10], "later": world[10:]}):
        records = Population(change_at=500, **changes).play(1000, stride=1).records["referent"]
        assert (set(records[:500]), set(records[500:])) == (set(range(10)), set(range(10, 20)))


def test_a_blind_agent_makes_no_distinction_on_the_channels_that_it_lacks():
    population = Population("discrimination", agents=6, world=WORLD, blind=2)
    population.play(3000)
    used = [frozenset(each.channel for each in population.features(agent)) for agent in range(6)]
    assert {len(each) for each in used} == {2}
    assert len(set(used)) > 1


def test_an_offset_shifts_all_that_its_agent_senses():
    population = Population(concepts="prototypes", agents=3, world=WORLD, miscalibration=0.2)
    population.play(6000)
    state = population.state()
    offsets = state["scales"][:, 8:12] - WORLD.mean(axis=0)
    np.testing.assert_allclose(offsets, state["sensors"][:, 0], atol=0.01)
    assert 0.1 < offsets.std() < 0.3


def test_each_agent_has_noise_of_its_own_size():
    changes = {"world": np.full((9, 7), 0.5), "noise": 0.05, "noise_spread": 0.8}
    population = Population(concepts="prototypes", agents=4, **changes)
    population.play(6000)
    state = population.state()
    deviations = state["scales"][:, -7:] * np.sqrt(np.pi / 2)  # From mean absolute deviations.
    np.testing.assert_allclose(deviations, 0.05 * state["sensors"][:, 1], rtol=0.05)
    assert deviations.max() > 1.3 * deviations.min()


def test_sensors_fail_at_their_game():
    population = Population(concepts="prototypes", agents=4, world=WORLD, fail_at=300)
    population.play(299)
    counts = [population.state()["scales"][:, 4:8]]
    for games in (1, 200):
        population.play(games)
        counts.append(population.state()["scales"][:, 4:8])
    assert np.ptp(counts[1], axis=1).max() == 0
    assert sorted((counts[2] == counts[1]).sum(axis=1)) == [0, 0, 2, 2]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"holdout": 0.02}, "larger than the distinct objects held out, which number 2"),
        ({"holdout": 1}, "larger than the objects in play, 0"),
        ({"world": np.ones((50, 2)), "holdout": 0.25}, "held out, which number 0"),
        ({"blind": 5}, "cannot lack 5 of 5 channels"),
        ({"blind": 2, "fail_at": 9, "fail_channels": 3}, "cannot lack 5 of 5"),
        ({"world": WORLD, "later": WORLD}, "change_at to say when"),
        ({"world": WORLD, "later": WORLD[:, :2], "change_at": 9}, "2 channels, where 4"),
    ],
)
def test_what_cannot_be_played_is_refused_before_any_game(changes, message):
    with pytest.raises(LexcoreError, match=message):
        Population(**changes)


def test_scenes_have_no_objects_to_hold_out():
    with pytest.raises(LexcoreError, match="not to scenes"):
        Population(channels=1, holdout=0.2).play(1, Scenes.of([Scene([[0.1], [0.9]], 0)]))
