"""Who can talk to whom, as sorted rows of (speaker, hearer). No rows means that all meet all.

Such rows are called `links`, and agents are numbered from 0. A `graph` is a NetworkX graph with a
node for each agent. The `settings` give the number of agents, the name of a network, such as
"ring", and its `PARAMETERS`.
"""

import csv
import logging
import math
import re
from io import StringIO
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from lexcore._utils.arrays import Ints
from lexcore.errors import LexcoreError
from lexcore.games.network_settings import USUAL_NEIGHBOURS, Network, NetworkSettings
from lexcore.io.output import PathLike
from lexcore.io.text import read_text

if TYPE_CHECKING:
    import networkx as nx

log = logging.getLogger(__name__)

Graph: TypeAlias = "nx.Graph[Any]"

MAX_BYTES = 1 << 28
MAX_LINKS = 10_000_000  # Each direction counts.
PARAMETERS = {
    "ring": ("neighbours",),
    "small-world": ("neighbours", "rewiring"),
    "grid": ("neighbours", "grid_width", "torus"),
    "scale-free": ("attachments",),
}
"""The settings that shape each named network."""
# The names that a header may give to the column of an edge's start or end.
_END_COLUMN = (
    r"(source|target|from|to|src|dst|speaker|hearer|ego|alter|sender|receiver|origin|destination"
    r"|von|nach)(node|name)?(id)?|(node|agent|id|v|vertex|person|name|user|actor)[12ab]|[uvij]"
)


def links_of(graph: Graph) -> Ints:
    """A graph's edges as sorted rows of (speaker, hearer), in which agent n is its nth node.

    A directed edge leads from the speaker to the hearer, and any other leads both ways.
    """
    number = {node: n for n, node in enumerate(graph)}
    links = [(number[a], number[b]) for a, near in graph.adjacency() for b in near if a != b]
    if not links:
        raise LexcoreError("the graph has no edge between two agents, so nobody can talk")
    return np.array(sorted(links), np.int64)


def all_linked(links: Ints, agents: int) -> bool:
    """Return whether the `links` join all `agents` into one piece, whichever way they lead.

    `agents` is the size of the population.
    """
    if not len(links):
        return True
    import networkx as nx

    graph = nx.from_edgelist(links.tolist())
    return len(graph) == agents and nx.is_connected(graph)


def named_links(settings: NetworkSettings, seed: int) -> Ints:
    """The links of `settings.network` among `settings.agents`, of shape (links, 2).

    `seed` draws a small world or a scale-free network. A complete network, or one of two agents,
    has no rows. Parameters that do not fit the network are refused, as is one that would be too
    large.
    """
    network, agents = settings.network, settings.agents
    if network == "complete" or agents <= 2:
        return np.empty((0, 2), np.int64)
    import networkx as nx

    if network == "star":
        return links_of(nx.star_graph(agents - 1))
    if network == "grid":
        return links_of(_grid(settings))
    if network == "scale-free":
        attachments = min(settings.attachments, agents - 1)
        _check_size(agents, 2 * attachments)
        return links_of(nx.barabasi_albert_graph(agents, attachments, seed=seed))
    neighbours = settings.neighbours or USUAL_NEIGHBOURS[network]
    if neighbours % 2:
        raise LexcoreError(f"neighbours must be even in a {network} network, not {neighbours}")
    neighbours = min(neighbours, agents)
    _check_size(agents, neighbours)
    if network == "ring":
        return links_of(nx.circulant_graph(agents, list(range(1, neighbours // 2 + 1))))
    try:
        graph = nx.connected_watts_strogatz_graph(agents, neighbours, settings.rewiring, seed=seed)
    except nx.NetworkXError as error:
        raise LexcoreError(
            "this small world keeps falling into pieces: take more neighbours or less rewiring"
        ) from error
    return links_of(graph)


def idle_parameters(network: Network) -> tuple[str, ...]:
    """Return the names of the settings that have no effect on the `network` of this name.

    They are those that shape only the other networks, such as "torus" for a ring.
    """
    everything = dict.fromkeys(name for names in PARAMETERS.values() for name in names)
    return tuple(name for name in everything if name not in PARAMETERS.get(network, ()))


def _grid(settings: NetworkSettings) -> Graph:
    """Return a grid graph of the settings' agents, in which each has 4 or 8 neighbours.

    Agents fill its rows from the left, so the last row may be short. A torus joins opposite edges.
    """
    import networkx as nx

    agents, neighbours = settings.agents, settings.neighbours or USUAL_NEIGHBOURS["grid"]
    if neighbours not in (4, 8):
        raise LexcoreError(f"neighbours must be 4 or 8 on a grid, not {neighbours}")
    width = min(settings.grid_width or math.ceil(math.sqrt(agents)), agents)
    height = math.ceil(agents / width)
    if settings.torus and agents % width:
        raise LexcoreError(
            f"a torus needs full rows, and {agents:,} agents do not fill rows of {width:,}: "
            "change agents or grid_width"
        )
    graph: Graph = nx.empty_graph(agents)
    steps = [(0, 1), (1, 0), (1, 1), (1, -1)][: neighbours // 2]  # Each link is two-way.
    for agent, (down, right) in product(range(agents), steps):
        row, column = agent // width + down, agent % width + right
        if settings.torus:
            row, column = row % height, column % width
        if 0 <= column < width and row * width + column < agents:
            graph.add_edge(agent, row * width + column)
    return graph


def _check_size(agents: int, neighbours: int) -> None:
    """Refuse a network of so many agents, with so many neighbours each, if it is too large."""
    if agents * neighbours > MAX_LINKS:
        raise LexcoreError(f"agents × neighbours may be at most {MAX_LINKS:,}")


def read_graph(path: PathLike) -> Graph:
    """Read the graph at `path`: GraphML, GML, GEXF, or a list with an edge on each line.

    The format is told from the content. A file that cannot be parsed raises a `LexcoreError`.
    """
    import networkx as nx

    text = re.sub(r"\r\n?", "\n", read_text(Path(path), MAX_BYTES, "a graph")).strip()
    try:
        gml_start = re.search(r"(?m)^\s*graph\s*\[", text)
        if text.startswith("<"):
            reader: Any = nx.read_gexf if "<gexf" in text else nx.read_graphml
            graph: Graph = reader(StringIO(text))
        elif gml_start:
            # GML allows an edge to come twice only in a multigraph.
            text = re.sub(r"\bmultigraph\s+[01]\b", "", text[gml_start.end() :])
            graph = nx.parse_gml(f"graph [ multigraph 1 {text}", label="id")
        else:
            graph = _from_edge_list(text)
    except (nx.NetworkXError, SyntaxError, ValueError, KeyError, csv.Error) as error:
        raise LexcoreError(f"cannot read the graph {path}: {error}") from error
    return graph


def _from_edge_list(text: str) -> Graph:
    """Parse an edge list, which has two names on a line, and anything after them.

    Each edge leads both ways, unless a column `Type` says that it is directed.

    Comments and any header are skipped. A matrix, or a line that is no edge, raises ValueError.
    """
    import networkx as nx

    lines = [line.strip() for line in text.split("\n") if line.strip()[:1] not in "#%"]
    lines = [re.sub(r"\s+\{.*\}$", "", line) for line in lines]  # As networkx adds attributes.
    common = (mark for mark in "\t;,|" if 2 * sum(mark in line for line in lines) > len(lines))
    separator = next(common, " ")
    if separator == " ":
        lines = [line.replace("\t", " ") for line in lines]
    cells = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = [[cell.strip() for cell in row] for row in cells if any(row)]
    header, ends = _header_of(rows)
    if header and len(rows) == 1:
        raise ValueError(f"its one line, {lines[0]!r}, is a header; list the edges below it")
    rows = rows[1:] if header else rows
    is_square = len(rows) > 3 and all(len(row) >= len(rows) - 1 for row in rows)
    if is_square and {cell for row in rows[1:] for cell in row[1:]} <= {"0", "1"}:
        raise ValueError("it is a matrix; give a list with an edge on each line")
    graph: Graph = nx.DiGraph()
    for row in rows:
        edge = [row[at] for at in ends if at < len(row) and row[at] not in ("", "{", "--", "->")]
        if len(edge) < 2 or row[0].startswith(("*", "{")) or abs(len(row) - len(rows[0])) > 1:
            line = separator.join(row)[:40]
            raise ValueError(f"{line!r} is no edge; give GraphML, GML, GEXF or two names a line")
        graph.add_edge(*edge)
        if dict(zip(header, row, strict=False)).get("type", "").lower() != "directed":
            graph.add_edge(*edge[::-1])
    return graph


def _header_of(rows: list[list[str]]) -> tuple[list[str], list[int]]:
    """Find an edge list's header, and the numbers of the columns of an edge's start and end.

    `rows` has the cells of each line. The header comes back as the first row's cells, in lower case
    and without punctuation, or as an empty list if that row is an edge. Unless the header names
    them, the columns are 0 and 1.
    """
    if not rows:
        return [], [0, 1]
    header = [re.sub(r"[\W_]", "", cell.lower()) for cell in rows[0]]
    ends = [at for at, name in enumerate(header) if re.fullmatch(_END_COLUMN, name)]
    nodes = {name for row in rows[1:] for name in row[:2]}
    if len(ends) > 1 and not nodes & set(rows[0]):
        return header, sorted(ends[:2], key=lambda at: header[at] in ("target", "to"))
    above_numbers = "".join(nodes).isdigit() and not any(map(str.isdigit, header[:2]))
    if above_numbers or _first_row_is_isolated(rows):
        return header, [0, 1]
    return [], [0, 1]


def _first_row_is_isolated(rows: list[list[str]]) -> bool:
    """Return whether the first row, read as an edge, would be cut off from the rest of the graph.

    `rows` are the cells of an edge list. It is so if the first row has no digit, no other edge has
    either of its names, and those edges are in one piece. It is then taken for a header, with a
    warning.
    """
    import networkx as nx

    first, edges = rows[0][:2], [(row[0], row[1]) for row in rows[1:] if len(row) > 1]
    if len(edges) < 2 or re.search(r"\d", "".join(first)):
        return False
    rest: Graph = nx.Graph(edges)
    if any(name in rest for name in first) or not nx.is_connected(rest):
        return False
    log.warning(
        "took the graph's first row, %s, as a header: no other names them", ", ".join(first)
    )
    return True
