"""Who can talk to whom, as sorted rows of (speaker, hearer). No rows means that all meet all."""

import math
from collections.abc import Callable
from functools import partial
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from lexcore._utils.arrays import Ints
from lexcore.errors import LexcoreError
from lexcore.games.settings import Network
from lexcore.io.output import PathLike
from lexcore.io.text import decode

if TYPE_CHECKING:
    import networkx as nx

Graph: TypeAlias = "nx.Graph[Any]"


def links_of(graph: Graph) -> Ints:
    """Agent n is the graph's nth node. A directed edge leads from the speaker to the hearer."""
    number = {node: n for n, node in enumerate(graph)}
    links = [(number[a], number[b]) for a, near in graph.adjacency() for b in near if a != b]
    if not links:
        raise LexcoreError("the graph has no edge between two agents, so nobody can talk")
    return np.array(sorted(links), np.int64)


def all_linked(links: Ints, agents: int) -> bool:
    """Whether the network is in one piece, whichever way its links lead."""
    if not len(links):
        return True
    import networkx as nx

    graph = nx.from_edgelist(links.tolist())
    return len(graph) == agents and nx.is_connected(graph)


def named_links(network: Network, agents: int, seed: int) -> Ints:
    if network == "complete" or agents <= 2:
        return np.empty((0, 2), np.int64)
    import networkx as nx

    columns = math.ceil(math.sqrt(agents))
    graphs: dict[str, Callable[[], Graph]] = {
        "ring": lambda: nx.cycle_graph(agents),
        "grid": lambda: nx.grid_2d_graph(columns, columns).subgraph(
            divmod(agent, columns) for agent in range(agents)
        ),
        "star": lambda: nx.star_graph(agents - 1),
        "small-world": lambda: nx.connected_watts_strogatz_graph(
            agents, min(4, agents), 0.1, seed=seed
        ),
        "scale-free": lambda: nx.barabasi_albert_graph(agents, 2, seed=seed),
    }
    return links_of(graphs[network]())


def read_graph(path: PathLike) -> Graph:
    """A graph from GraphML, GML or GEXF."""
    import networkx as nx

    readers: dict[str, Any] = {
        ".graphml": nx.read_graphml,
        ".gml": partial(nx.parse_gml, label=None),
        ".gexf": nx.read_gexf,
    }
    if (reader := readers.get(Path(path).suffix.lower())) is None:
        raise LexcoreError(f"cannot read the graph {path}: give a {', '.join(readers)} file")
    try:
        graph: Graph = reader(StringIO(decode(Path(path).read_bytes()), newline=None))
    except (nx.NetworkXError, SyntaxError, ValueError, KeyError) as error:
        raise LexcoreError(f"cannot read the graph {path}: {error}") from error
    return graph
