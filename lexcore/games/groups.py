"""Groups of agents that talk among themselves, and with other groups only once they are in contact.

A state's `groups` has a label for each agent, or is empty if all are one group. Labels need not be
consecutive: prototypes draw their word forms from the pool that has their label's number, and a
label stays with its agents when populations are split or merged. An agent that has nobody to talk
to is in no group. `in_groups`, in `ext/lexcore/_ext/rules.pxd`, draws who meets whom.

The `settings` give the numbers of agents and of groups, and the kind of network. A `graph` is a
NetworkX graph with a node for each agent, and NONE (-1) is the label of an agent in no group. A
`Log` holds the outcomes and records of a stretch of games.
"""

import heapq
from dataclasses import fields, replace

import numpy as np

from lexcore._utils.arrays import Ints
from lexcore.errors import LexcoreError
from lexcore.games.log import Log
from lexcore.games.network_settings import NetworkSettings
from lexcore.games.networks import MAX_LINKS, Graph, links_of, named_links
from lexcore.games.rules import GAMES
from lexcore.games.settings import GameSettings
from lexcore.games.worlds import NONE

ONE_GROUP = np.empty(0, np.int64)


def links_and_groups(settings: GameSettings, graph: "Graph | None", seed: int) -> tuple[Ints, Ints]:
    """Return the links and the group labels of a new population. No link joins two groups.

    Links are rows of (speaker, hearer), and there are none if all agents of a group meet. They come
    from the `graph` or, given None, from the settings' named network, which `seed` draws. The
    labels have shape (agents,), or are empty for a single group.
    """
    if graph is not None:
        return _links_and_groups_on_graph(settings, graph)
    agents, count = settings.agents, settings.groups
    if count == 1:
        return named_links(settings, seed), ONE_GROUP
    if agents < 2 * count:
        raise LexcoreError(f"{count:,} groups need at least {2 * count:,} agents, not {agents:,}")
    groups = np.arange(agents) * count // agents
    if settings.network == "complete":
        return named_links(settings, seed), groups
    shape = NetworkSettings(**{f.name: getattr(settings, f.name) for f in fields(NetworkSettings)})
    sizes = np.bincount(groups).tolist()
    parts = [named_links(replace(shape, agents=size), seed + n) for n, size in enumerate(sizes)]
    return joined_links(parts, sizes), groups


def _links_and_groups_on_graph(settings: GameSettings, graph: Graph) -> tuple[Ints, Ints]:
    """Return the links, as rows of (speaker, hearer), and the group labels for a user's `graph`.

    If the graph has several connected components, they are the groups. If it has one and the
    `settings` ask for several groups, each group gets a copy of it.
    """
    links, pieces, count = links_of(graph), pieces_of(graph, settings), settings.groups
    if count == 1 or count == len(group_labels(pieces)):
        return links, pieces
    if len(pieces):
        raise LexcoreError(
            f"the graph is in {len(group_labels(pieces)):,} pieces, which are its groups: "
            f"it cannot have {count:,}"
        )
    if count * len(links) > MAX_LINKS:
        raise LexcoreError(f"a graph for each group would make over {MAX_LINKS:,} links")
    linked = np.isin(np.arange(len(graph)), links)
    groups = np.where(linked, np.arange(count)[:, np.newaxis], NONE).ravel()
    return joined_links([links] * count, [len(graph)] * count), groups


def pieces_of(graph: Graph, settings: GameSettings) -> Ints:
    """A group label for each node: its connected component, whichever way the edges lead.

    A node without neighbours gets NONE. The result is empty if there are not two such groups, or if
    the game of the `settings` has no hearer.
    """
    import networkx as nx

    components = nx.connected_components(graph.to_undirected(as_view=True))
    pieces = [nodes for nodes in components if len(nodes) > 1]
    if len(pieces) < 2 or not settings.game_type.talking:
        return ONE_GROUP
    piece_of = {node: number for number, nodes in enumerate(pieces) for node in nodes}
    return np.array([piece_of.get(node, NONE) for node in graph])


def joined_links(parts: list[Ints], sizes: list[int]) -> Ints:
    """The links of several networks side by side, whose agents are numbered on in turn.

    `parts[i]` has rows of (speaker, hearer) among `sizes[i]` agents. Without rows, all meet all.
    """
    links, first = [], 0
    for part, size in zip(parts, sizes, strict=True):
        links.append(first + (part if len(part) else all_pairs(size)))
        first += size
    return np.concatenate(links)


def all_pairs(agents: int) -> Ints:
    """The links of a complete network of so many `agents`, as rows of (speaker, hearer).

    They need listing only where it stands beside networks that are not complete. More than
    `MAX_LINKS` are refused.
    """
    if agents * (agents - 1) > MAX_LINKS:
        raise LexcoreError(f"{agents:,} agents who all meet are too many to join to a network")
    return np.argwhere(~np.eye(agents, dtype=bool))


def group_labels(groups: Ints) -> Ints:
    """Return the distinct labels in `groups` that two or more agents have, in rising order.

    `groups` has a label for each agent. NONE is left out.
    """
    if not len(groups):
        return ONE_GROUP
    labels, sizes = np.unique(groups, return_counts=True)
    return np.asarray(labels[(labels != NONE) & (sizes > 1)])


def group_numbers(groups: Ints) -> Ints:
    """Renumber each agent's label in `groups` so that the groups count 0, 1, 2 and so on.

    An agent in no group, or alone in its group, gets NONE.
    """
    labels = group_labels(groups)
    return np.where(np.isin(groups, labels), np.searchsorted(labels, groups), NONE)


def with_newcomers(groups: Ints, added: int) -> Ints:
    """Return `groups`, which has a label for each agent, with labels for `added` more agents.

    Each of those in turn joins the group that is then the smallest.
    """
    labels, sizes = np.unique(groups[groups != NONE], return_counts=True)
    smallest = sorted(zip(sizes.tolist(), labels.tolist(), strict=True)) or [(0, 0)]
    joined = []
    for _ in range(added):
        size, label = smallest[0]
        heapq.heapreplace(smallest, (size + 1, label))
        joined.append(label)
    return np.append(groups, np.array(joined, np.int64))


def group_measures(within: Log, between: Log, groups: Ints) -> dict[str, float]:
    """Return the measures of two logs of frozen games: `within` groups and `between` them.

    `groups` has each agent's label. The measures are `within_success`, `between_success`,
    `coherence` and, for agents with sensors, the chance level `between_chance`. All are shares from
    0 to 1.

    Coherence is the chance that two agents, drawn from the whole population, would say the same.
    That of the games which are really played would be 1 for groups that never meet, though they
    have different languages.
    """
    numbers = group_numbers(groups)
    sizes = np.bincount(numbers[numbers != NONE])
    all_pairs_count = sizes.sum() * (sizes.sum() - 1)
    within_share = (sizes * (sizes - 1)).sum() / all_pairs_count
    coherence = within_share * within.records["coherent"].mean()
    coherence += (1 - within_share) * between.records["coherent"].mean()
    measures = {"within_success": within.success, "between_success": between.success}
    if GAMES[between.game].sensing:
        measures["between_chance"] = float(between.records["chance"].mean())
    return measures | {"coherence": float(coherence)}
