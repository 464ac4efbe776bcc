"""From settings, a world and a seed to the state of a population before its first game.

A state is a population as a dict of named arrays, which `lexcore.games.state` describes.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.random import SeedSequence

from lexcore.errors import LexcoreError
from lexcore.games import protocol
from lexcore.games import state as states
from lexcore.games.concepts.kind import State
from lexcore.games.concepts.names import with_minority
from lexcore.games.concepts.registry import kind_of
from lexcore.games.concepts.scaling import Scaling
from lexcore.games.groups import group_labels, links_and_groups
from lexcore.games.networks import Graph
from lexcore.games.settings import MAX_TREES, Game, GameSettings, Rules
from lexcore.games.worlds import checked_values, random_world
from lexcore.settings import Trials

MAX_PEAK_NAMES = 400_000_000  # Held at once, in a minimal naming game that goes on to consensus.


def first_state(
    given: Game | Rules,
    options: Mapping[str, Any],
    world: Any,
    later: Any,
    graph: "Graph | None",
    seed: int | SeedSequence,
    scaling: Scaling | None,
) -> tuple[GameSettings, State]:
    """The full settings and the state of a population that has played no game.

    `given` is a game's name or settings, and `options` change those. `world` and `later` are arrays
    of shape (objects, channels) or None. They and the `graph` decide the sizes in the settings.
    `scaling` tells which channels belong to one text attribute.

    `later` is the world from game `change_at` on, and the `graph` has a node for each agent and
    says who can talk to whom. `seed` draws any world and network that are not given, the objects
    held out, the sensors and the games. Settings that cannot be played are refused, such as too few
    objects for a context.
    """
    changes = dict(options)
    if not isinstance(seed, SeedSequence):
        seed = SeedSequence(Trials(seed=seed).seed)
    seeds = seed.generate_state(5, np.uint64).tolist()
    for_games, for_world, for_network, for_roles, for_sensors = seeds

    # The world and the graph decide the sizes.
    values = None if world is None else checked_values(world, "the world")
    if values is None and later is not None:
        raise LexcoreError("a later world needs a first one")
    later_objects = 0
    if values is not None:
        if later is not None:
            later = checked_values(later, "the later world", values.shape[1])
            later_objects = len(later)
            values = np.concatenate([values, later])
        changes["objects"], changes["channels"] = values.shape
    if graph is not None:
        changes["agents"] = len(graph)
    if isinstance(given, GameSettings) and not changes:
        settings = given  # To check them again would take a tenth of a brief trial.
    else:
        fields = {"game": given} if isinstance(given, str) else given.as_dict()
        settings = GameSettings.of({**fields, **changes})

    links, groups = links_and_groups(settings, graph, for_network)
    if graph is not None and len(groups):  # A graph has pieces, or each group gets a copy of it.
        settings = replace(settings, agents=len(groups), groups=len(group_labels(groups)))

    # Refuse what cannot be played.
    if later is not None and not (settings.change_at and later_objects):
        raise LexcoreError("a later world needs objects, and change_at to say when it begins")
    if graph is None:
        _check_peak_names(settings)

    # Draw the world, the objects' roles and the sensors.
    if values is None:
        values = random_world(settings.objects or 0, settings.channels, settings.missing, for_world)
    elif settings.missing or (settings.object_turnover and settings.game_type.sensing):
        raise LexcoreError("missing and object_turnover apply only to a generated world")
    roles = protocol.roles_of(settings, values, later_objects, for_roles)
    if len(roles):  # Too few objects should not show only after hours of games.
        for games, testing in product((0, settings.change_at or 0), (True, False)):
            protocol.present(settings, roles, games, testing)
    sensors = protocol.sensors_of(settings, settings.agents, for_sensors, scaling)
    state = {
        **states.newborn(kind_of(settings), settings.agents, values, links, for_games),
        "roles": roles,
        "sensors": sensors,
        "groups": groups,
    }
    if settings.committed is None:
        return settings, state
    return settings, with_minority(state, settings.committed, for_roles)


def _check_peak_names(settings: GameSettings) -> None:
    """Refuse a naming game whose agents would hold too many names at once to fit in memory.

    If all N agents meet, they hold about N^1.5 / 3 names for each object before they begin to
    agree. Other games, sparse networks and committed minorities are not checked.
    """
    if settings.game_type.sensing or settings.network != "complete":
        return
    if settings.committed is not None:
        return
    peak_names = (settings.objects or 0) * settings.agents**1.5 / 3
    # Names in play take an eighth of their room in a stored table, and after consensus are few.
    whole_run = settings.length >= settings.enough and settings.alignment == "minimal"
    newcomers_arrive = settings.turnover or settings.object_turnover or settings.generations
    most_names = MAX_PEAK_NAMES if whole_run and not newcomers_arrive else MAX_TREES
    if peak_names > most_names:
        raise LexcoreError(
            f"these agents would hold over {most_names:,} names at once; "
            "take fewer agents or objects, or a sparse network"
        )
