import copy
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from lexcore import LexcoreError, Population
from lexcore.games.networks import read_graph

KINDS = {
    "naming": {"settings": "naming", "objects": 3},
    "scored names": {"settings": "naming", "objects": 3, "alignment": "inhibition"},
    "trees": {"objects": 12, "channels": 2, "context": 3},
    "gaussian": {"concepts": "gaussian", "objects": 12, "channels": 2, "context": 3},
    "prototypes": {"concepts": "prototypes", "objects": 12, "channels": 2, "context": 3},
}
KINDS["phrases"] = KINDS["prototypes"] | {"max_words": 3}
SIZES = np.random.default_rng(0).random(9)
every_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


def words_of(agents):
    return {each.word for each in agents.lexicon()}


def trained(games=6000, **settings):
    agents = Population(**settings)
    agents.play(games)
    return agents


def pairs_of(log):
    return np.column_stack([log.records["speaker"], log.records["hearer"]])


def same_state(first, second):
    ours, theirs = first.state(), second.state()
    return all(np.array_equal(ours[name], theirs[name], equal_nan=True) for name in ours)


@every_kind
def test_groups_share_no_word_until_they_meet_and_then_understand_each_other(kind):
    agents = trained(agents=6, groups=2, contact_at=6000, **kind)
    apart = agents.compare_groups(1000)
    assert not words_of(agents.group(0)) & words_of(agents.group(1))
    assert apart["within_success"] > 0.9
    assert apart["between_success"] == 0
    assert apart["coherence"] <= 0.4  # Six of the fifteen pairs are of one group.
    agents.play(30_000)
    assert agents.compare_groups(1000)["between_success"] > 0.9


@pytest.mark.parametrize("network", ["complete", "ring", "grid", "star", "scale-free"])
def test_the_contact_is_the_share_of_games_between_groups_from_its_game_on(network):
    agents = Population("naming", agents=17, groups=3, network=network, contact_at=500, contact=0.2)
    pairs = pairs_of(agents.play(10_500, stride=1))
    speakers, hearers = agents.state()["groups"][pairs].T
    assert (speakers == hearers)[:500].all()
    assert (speakers != hearers)[500:].mean() == pytest.approx(0.2, abs=0.015)
    assert (pairs[:, 0] != pairs[:, 1]).all()
    assert set(pairs[:500, 1]) == set(pairs[speakers != hearers, 1]) == set(range(17))
    if network != "complete":
        within = {*map(tuple, pairs[speakers == hearers].tolist())}
        assert within == {*map(tuple, agents.state()["links"].tolist())}


@every_kind
def test_comparing_groups_and_storing_them_change_no_later_game(kind):
    settings = {"agents": 6, "groups": 2, "contact_at": 700, "contact": 0.3, **kind}
    broken = trained(500, **settings)
    broken.compare_groups(100)
    broken = copy.copy(broken)
    broken.play(500)
    assert same_state(broken, trained(1000, **settings))


def test_prototypes_have_room_for_the_words_of_all_groups_that_they_meet():
    agents = trained(20_000, concepts="prototypes", agents=8, groups=4, forms=30, contact_at=20_000)
    agents.play(40_000)
    assert len(agents.lexicon(0)) > 30
    assert agents.compare_groups(2000)["between_success"] > 0.9
    assert agents.group(0).lexicon(0) == agents.lexicon(0)


def test_a_meeting_rule_is_set_aside_only_while_groups_are_compared():
    agents = trained(100, settings="naming", agents=4, groups=2, meeting=lambda: (0, 1))
    assert agents.compare_groups(100)["between_success"] == 0
    assert (pairs_of(agents.play(20)) == (0, 1)).all()


def test_the_pieces_of_a_graph_are_groups_with_their_own_pools_and_dictionaries():
    graph = nx.Graph([(0, 3), (1, 4), (4, 5)])
    graph.add_node("hermit")
    agents = trained(graph=graph, **KINDS["prototypes"])
    assert [len(agents.group(n)) for n in range(agents.settings.groups)] == [2, 3]
    assert agents.compare_groups(500)["between_success"] == 0
    for group in (0, 1):
        listed = {each.word for each in agents.dictionary() if each.group == group}
        assert listed == words_of(agents.group(group))


def test_each_group_gets_a_copy_of_a_graph_in_one_piece():
    agents = Population("naming", graph=nx.DiGraph([(0, 1), (0, 2)]), groups=2)
    assert agents.state()["links"].tolist() == [[0, 1], [0, 2], [3, 4], [3, 5]]


def test_newborns_join_the_smallest_group_and_a_last_member_has_nobody_to_talk_to():
    agents = Population("naming", agents=9, groups=3)
    agents.change_agents(remove=[0, 1])
    assert agents.settings.groups == 2
    assert 0 not in pairs_of(agents.play(200))
    agents.change_agents(add=2)
    assert agents.state()["groups"].tolist() == [0, 1, 1, 1, 2, 2, 2, 0, 0]


@every_kind
def test_merged_populations_keep_their_languages_and_share_no_word(kind):
    ours = trained(agents=3, **kind)
    both = ours.merge(ours)  # Every word has the same number in the two.
    assert words_of(both.group(0)) == words_of(ours)
    meanings = [[each.meaning for each in agents.lexicon()] for agents in (both.group(1), ours)]
    assert meanings[0] == meanings[1]
    assert both.compare_groups(1000)["between_success"] == 0
    three = both.merge(ours, contact=0)
    three.change_agents(add=3)  # Newborns coin words, and those must not collide either.
    three.play(6000)
    vocabularies = [words_of(three.group(n)) for n in range(3)]
    assert len(set.union(*vocabularies)) == sum(map(len, vocabularies))
    both.play(30_000)
    assert both.compare_groups(1000)["between_success"] > 0.9


def test_merging_joins_worlds_networks_and_sensors_and_holds_out_nothing_that_was_seen(caplog):
    first = Population(agents=4, network="ring", holdout=0.2, seed=1)
    both = first.merge(Population(agents=3, miscalibration=0.1, holdout=0.2, seed=2))
    state = both.state()
    assert (len(state["world"]), len(state["links"]), len(state["sensors"])) == (200, 8 + 6, 7)
    assert both.settings.holdout == 0
    assert "all are in play" in caplog.text
    assert "differ in network, miscalibration" in caplog.text
    assert first.merge(first).settings.holdout == 0.2


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"settings": "language"}, "game: guessing and language"),
        ({"concepts": "gaussian"}, "concepts"),
        ({"world": pd.DataFrame({"mass": SIZES})}, "'size' and 'mass'"),
        ({"world": pd.DataFrame({"size": 2 * SIZES})}, "scale their channels"),
    ],
)
def test_unlike_populations_are_not_merged(other, cause):
    with pytest.raises(LexcoreError, match=cause):
        Population(world=pd.DataFrame({"size": SIZES})).merge(Population(**other))


@every_kind
def test_teachers_do_not_change_and_their_pupils_learn(kind, monkeypatch):
    from lexcore.games import generations

    classrooms, graduates = [], generations.graduates
    monkeypatch.setattr(generations, "graduates", lambda *a: classrooms.append(a) or graduates(*a))
    agents = trained(300, agents=3, **kind)  # So young that they would still change, if they could.
    agents.settings = replace(agents.settings, turnover=0.01)
    founders = copy.copy(agents)
    lessons = agents.next_generation(500)
    assert np.unique(pairs_of(lessons), axis=0).tolist() == [[0, 3], [1, 4], [2, 5]]
    assert np.bincount(lessons.records["speaker"]).tolist() == [500] * 3
    ((_, taught, teachers),) = classrooms
    for table in agents.kind.tables(1).keys() - {"trust"}:
        np.testing.assert_array_equal(taught[table][taught[table][:, 0] < 3], teachers[table])
    assert words_of(agents) <= words_of(founders)
    assert (agents.generation, agents.games) == (2, 1800)
    assert agents.test_with(founders, 1000).success > 0.5


def test_a_pupil_keeps_the_share_of_names_that_the_bottleneck_lets_through():
    agents = trained(100_000, settings="naming", agents=20, objects=50)
    for generation in (1, 2):
        agents.next_generation(40)
        expected = (1 - (1 - 1 / 50) ** 40) ** generation
        assert len(agents.lexicon()) / (20 * 50) == pytest.approx(expected, abs=0.04)


def test_pupils_take_their_teachers_places():
    agents = trained(agents=8, groups=2, network="ring", blind=1, **KINDS["prototypes"])
    before = agents.state()
    agents.next_generation(500)
    for name in ("links", "groups", "sensors"):
        np.testing.assert_array_equal(agents.state()[name], before[name])
    assert agents.compare_groups(500)["between_success"] == 0


@pytest.mark.parametrize(
    ("settings", "degrees", "links"),
    [
        ({"network": "ring", "neighbours": 6}, {6}, 60),
        ({"network": "small-world", "neighbours": 8, "rewiring": 0}, {8}, 80),
        ({"network": "grid", "torus": True}, {4}, 40),
        ({"network": "grid", "torus": True, "neighbours": 8}, {8}, 80),
        ({"network": "grid", "grid_width": 2}, {2, 3}, 28),
        ({"network": "scale-free", "attachments": 1}, None, 19),
    ],
)
def test_a_named_network_takes_its_parameters(settings, degrees, links):
    graph = nx.Graph(Population("naming", agents=20, **settings).state()["links"].tolist())
    assert graph.number_of_edges() == links
    assert degrees in (None, {degree for _, degree in graph.degree})


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"groups": 6}, "at least 12 agents"),
        ({"settings": "discrimination", "groups": 2}, "no words"),
        ({"graph": nx.Graph([(0, 1), (2, 3)]), "groups": 3}, "in 2 pieces"),
        ({"network": "ring", "neighbours": 3}, "must be even"),
        ({"network": "grid", "neighbours": 6}, "4 or 8"),
        ({"network": "grid", "torus": True}, "full rows"),
        ({"network": "ring", "agents": 10**5, "neighbours": 1000}, "at most"),
    ],
)
def test_impossible_groups_and_networks_are_refused(settings, cause):
    with pytest.raises(LexcoreError, match=cause):
        Population(**settings)


def test_a_graph_file_of_only_a_header_says_so(tmp_path):
    (path := tmp_path / "pair.txt").write_text("sender receiver\n")
    with pytest.raises(LexcoreError, match="'sender receiver', is a header"):
        read_graph(path)
