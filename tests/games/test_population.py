import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest

from lexcore import LexcoreError, Population
from lexcore._utils.arrays import Quantity
from lexcore.games import players
from lexcore.games.features import Feature, spell
from lexcore.games.log import Log, Outcome

GAMES = ["discrimination", "language", "guessing", "naming"]
RESTLESS = {"turnover": 0.001, "object_turnover": 0.01, "network": "ring", "objects": 20}


def assert_same(a, b):
    np.testing.assert_equal(dict(a.state()), dict(b.state()))


def test_one_split_tells_two_objects_apart():
    population = Population("discrimination", agents=1, context=2, world=[[0.2], [1.0]])
    assert population.tell().outcome == Outcome.NO_DISTINCTION
    story = population.tell()
    assert story.success
    assert story.meant == (Feature(0, 1, story.topic),)
    assert list(population.features(0)) == [Feature(0, 1, 0), Feature(0, 1, 1)]


def test_trees_grow_only_where_the_topic_has_a_value():
    world = np.array([[0.1, np.nan], [0.11, np.nan], [np.nan, np.nan]])
    population = Population("discrimination", agents=1, context=3, world=world)
    population.play(200)
    assert {feature.channel for feature in population.features(0)} == {0}


def test_identical_objects_stop_growing_trees():
    population = Population("guessing", agents=2, context=2, world=np.full((2, 3), 0.3))
    assert population.play(5000).outcomes[Outcome.NO_DISTINCTION] == 5000
    assert population.census()["features"] == 3 * 2 * population.settings.max_depth


def test_forgetting_keeps_trees_small_in_a_changing_world():
    kept, pruned = (
        Population("discrimination", agents=1, channels=2, object_turnover=0.2, forget=forget)
        for forget in (None, 300)
    )
    kept.play(50_000)
    assert pruned.play(50_000).measures()["discriminative_success"] > 0.9
    assert pruned.census()["features"] < kept.census()["features"] / 2


@pytest.mark.parametrize("game", GAMES)
def test_a_saved_population_goes_on_as_an_unbroken_one(game, tmp_path):
    changes = RESTLESS | ({} if game == "naming" else {"noise": 0.02, "forget": 70})
    whole, broken = Population(game, **changes), Population(game, **changes)
    expected = whole.play(3000, stride=1)
    first = broken.play(1234, stride=1)
    broken.save(tmp_path / "agents.h5")
    loaded = pickle.loads(pickle.dumps(Population.load(tmp_path / "agents.h5")))
    assert (Log.join([first, loaded.play(1766, stride=1)]).records == expected.records).all()
    assert_same(whole, loaded)


@pytest.mark.parametrize("game", GAMES)
def test_telling_and_measuring_change_no_game(game):
    fast, told = Population(game), Population(game)
    log = fast.play(500, stride=1000)
    stories = [told.tell() for _ in range(500)]
    assert_same(fast, told)
    assert sum(story.success for story in stories) == log.outcomes[Outcome.SUCCESS]
    assert [story.number for story in stories] == list(range(1, 501))


def test_expressions_have_several_words_and_hearers_keep_ambiguity():
    population = Population("language", agents=3, turnover=0.003)
    stories = [population.tell() for _ in range(2000)]
    assert {story.outcome for story in stories} >= set(Outcome) - {Outcome.POINTING_LOST}
    assert any(story.success and len(story.words) > 1 for story in stories)
    assert population.census()["meanings_per_word"] > 1.5


def test_words_are_invented_at_the_papers_rate():
    population = Population("language", agents=2000)
    speechless = population.play(30_000).outcomes[Outcome.NO_WORD]
    assert population.census()["words"] / speechless == pytest.approx(0.05, rel=0.15)


def test_no_two_words_are_spelt_alike():
    assert len({spell(word) for word in range(20_000)}) == 20_000


@pytest.mark.parametrize("game", ["guessing", "naming"])
def test_a_newcomer_learns_the_language(game):
    population = Population(game, agents=4, objects=10)
    population.play(10_000)
    third = population.lexicon(2)
    population.change_agents(add=1, remove=[0])
    assert (population.lexicon(1), population.lexicon(3)) == (third, [])
    population.play(10_000)
    assert len({each.word for each in third} & {each.word for each in population.lexicon(3)}) > 5
    assert population.play(1000).measures()["communicative_success"] > 0.9


@pytest.mark.parametrize("game", ["language", "naming"])
def test_objects_come_and_go(game):
    population = Population(game, objects=6, channels=2)
    population.play(1000)
    population.change_objects(add=[[0.5, np.nan], [0.1, 0.9]], remove=[0, 3])
    assert set(population.play(1000).records["referent"]) == {1, 2, 4, 5, 6, 7}


@pytest.mark.parametrize("game", GAMES[1:])
def test_agents_talk_only_along_edges(game):
    graph = nx.DiGraph([("a", "b"), ("b", "c"), ("c", "b")])
    graph.add_node("hermit")
    population = Population(game, graph=graph)

    def pairs():
        return set(population.play(300).records[["speaker", "hearer"]].tolist())

    assert pairs() == {(0, 1), (1, 2), (2, 1)}
    population.change_agents(remove=[0])
    assert pairs() == {(0, 1), (1, 0)}
    with pytest.raises(LexcoreError, match="give a graph"):
        population.change_agents(add=1)
    population.change_agents(add=1, graph=nx.star_graph(3))
    assert len(pairs()) == 6


@pytest.mark.parametrize("network", ["ring", "grid", "star", "small-world", "scale-free"])
@pytest.mark.parametrize("agents", [2, 3, 4, 5, 11])
def test_named_networks_connect_everyone(network, agents):
    population = Population("naming", agents=agents, network=network)
    assert set(population.play(5000).records["speaker"]) == set(range(agents))
    assert population.census()["words"] == 1


def test_a_bounded_search_is_counted_and_still_distinctive():
    population = Population("discrimination", agents=1, objects=300, context=40, search_limit=5)
    log = population.play(500)
    assert 0 < log.bounded == log.records["bounded"].sum()
    world = population.state()["world"]
    stories = [population.tell() for _ in range(50)]
    assert any("reached its bound" in str(story) for story in stories)
    for story in filter(lambda story: story.success, stories):
        fitting = [
            each
            for each in story.context
            if all(f.low <= world[each, f.channel] < f.high for f in story.meant)
        ]
        assert fitting == [story.topic]


def test_ten_thousand_agents_with_64_channels_and_contexts_of_100():
    population = Population("guessing", agents=10_000, channels=64, objects=500, context=100)
    assert len(population.play(3000)) == 3000
    assert population.census()["features"] > 1


def test_threads_take_turns_with_one_population():
    shared, alone = Population("guessing"), Population("guessing")
    with ThreadPoolExecutor(2) as pool:
        logs = list(pool.map(shared.play, [5000] * 4))
    alone.play(20_000)
    assert list(map(len, logs)) == [5000] * 4
    assert_same(shared, alone)


def test_slices_shrink_when_games_grow_slow(monkeypatch):
    clock, lasted = SimpleNamespace(now=0.0), []
    monkeypatch.setattr(players, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    for start, stop in players._slices(0, 1_000_000, 1_000_000):
        lasted.append((stop - start) * 1e-6 * (1 + stop / 1000))  # In the end, 1,000 times slower.
        clock.now += lasted[-1]
    assert stop == 1_000_000
    assert max(lasted) < 0.5


def is_numbers(values):
    return values.dtype.kind in "if" and values.size


def test_an_interrupted_call_leaves_nothing_in_the_next_log():
    def interrupt(task, done, total):
        if done:
            raise KeyboardInterrupt

    population = Population("discrimination")
    with pytest.raises(KeyboardInterrupt):
        population.play(10**12, watcher=interrupt)
    assert len(population.play(10)) == 10


@pytest.mark.parametrize(
    ("game", "changes", "message"),
    [
        ("language", {"world": [[0.5], [1.5]]}, r"holds 1.5 \(object 1, channel 0\)"),
        ("language", {"world": [[-0.1]]}, "between 0 and 1"),
        ("language", {"world": [[np.inf]]}, "holds inf"),
        ("language", {"world": [0.1, 0.2]}, "objects × channels"),
        ("language", {"world": [["red"]]}, "table of numbers"),
        ("language", {"world": np.empty((0, 3))}, "objects must be between 1"),
        ("language", {"objects": 4}, "context of 5 is larger than the world of 4"),
        ("language", {"agents": 1}, "at least two agents"),
        ("guessing", {"alignment": "minimal"}, "no alignment"),
        ("guessing", {"agents": 10**6, "channels": 64}, "at most"),
        ("naming", {"agents": 10**6, "objects": 2}, "names at once"),
        ("naming", {"agents": 10**6, "games": 10**8}, "names at once"),
        ("guessing", {"graph": nx.empty_graph(3)}, "no edge"),
        ("guessing", {"world": np.eye(9), "object_turnover": 0.1}, "generated world"),
        ("guessing", {"agnets": 3}, "did you mean 'agents'"),
        ("guesing", {}, "did you mean 'guessing'"),
    ],
)
def test_mistakes_are_named(game, changes, message):
    with pytest.raises(LexcoreError, match=message):
        Population(game, **changes).play(1)


@pytest.mark.parametrize(
    "changes",
    [{}, {"game": "naming"}, {"concepts": "gaussian"}, {"concepts": "prototypes", "holdout": 0.3}],
)
def test_damaged_arrays_are_refused_or_harmless(changes):
    population = Population(agents=4, blind=1, **RESTLESS, **changes)
    population.play(1500)
    random, refused = np.random.default_rng(0), 0
    for name, (values, unit) in population.arrays().items():
        for wrong in [-2, 0, 3, 77, 2**24 + 5, 2**40] * 4 if is_numbers(values) else []:
            damaged = values.copy()
            damaged.flat[random.integers(values.size)] = wrong
            if name.endswith("counters") and damaged[0] > 77:
                continue
            arrays = population.arrays() | {name: Quantity(damaged, unit)}
            try:
                assert len(Population.from_arrays(population.settings.as_dict(), arrays).play(50))
            except LexcoreError:
                refused += 1
    assert refused > 20


def test_playing_imports_nothing_heavy():
    code = (
        "import sys; from lexcore.cli.app import main; main(['play', 'guessing', '--games', '99']);"
        "sys.exit(len({'numba', 'scipy', 'networkx', 'matplotlib', 'pandas'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
