"""The settings of a population's network, and how many naming games such a network needs.

A network says which agents can talk to each other. In the naming game, agents coin rival names for
an object until they reach consensus, which is when all of them hold the same single name.
"""

import math
from dataclasses import dataclass
from typing import Literal

from lexcore.settings import Settings, setting

Network = Literal["complete", "ring", "grid", "star", "small-world", "scale-free"]
USUAL_NEIGHBOURS = {"ring": 2, "small-world": 4, "grid": 4}

CROWD_AGENTS = 250_000
"""Beyond so many agents who all meet, consensus comes later than agents^1.5 predicts."""


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Settings):
    """How many agents there are, and who can talk to whom."""

    agents: int = setting(10, "Agents in the population.", 1, 10**6)
    network: Network = setting("complete", "Who can talk to whom.")
    neighbours: int | None = setting(
        None,
        "Neighbours of each agent: an even number in a ring (default: 2) or a small world "
        "(default: 4), and 4 (the default) or 8 on a grid.",
        2,
        1000,
    )
    rewiring: float = setting(
        0.1, "In a small world, the chance that a link of its ring is moved at random.", 0, 1
    )
    attachments: int = setting(
        2, "In a scale-free network, the links that each agent makes as it joins.", 1, 1000
    )
    grid_width: int | None = setting(
        None, "Agents in each row of a grid (default: as near a square as can be).", 1, 10**6
    )
    torus: bool = setting(False, "Join the opposite edges of a grid.")


def games_to_consensus(settings: NetworkSettings) -> int:
    """Estimate generously how many naming games the agents need to agree on one object's name.

    For N agents, the estimate grows as N^1.5 if all meet all, as N³ on a ring, and at least as N²
    on any other network.
    """
    agents = settings.agents
    if settings.network == "complete":
        crowding = math.sqrt(max(agents / CROWD_AGENTS, 1))
        return round(5 * math.pow(agents, 1.5) * crowding)
    if settings.network == "ring":
        return 2 * agents**3
    # The border between two names walks at random, so it crosses a stretch of n agents in
    # about n² games for each agent.
    stretch = min(_equivalent_ring_size(settings), agents)
    return max(20 * agents**2, 2 * agents * stretch**2)


def _equivalent_ring_size(settings: NetworkSettings) -> int:
    """Return the number of agents on a ring that is as slow to agree as the settings' network.

    Long, thin networks are slow, such as a narrow grid or a tree. For a compact network the result
    is 0. The factors are fitted to trials.
    """
    agents = settings.agents
    if settings.network == "grid" and settings.grid_width:
        width = min(settings.grid_width, agents)
        return 3 * max(width, agents // width)
    if settings.network == "small-world":
        links_each = (settings.neighbours or USUAL_NEIGHBOURS["small-world"]) // 2
        if links_each == 1:  # The network is then nearly a tree, however it is rewired.
            return agents
        shortcuts = agents * links_each * settings.rewiring
        return round(5 * agents / max(shortcuts, 1))
    is_tree = settings.network == "scale-free" and settings.attachments == 1
    return agents if is_tree else 0
