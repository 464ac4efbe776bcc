"""A population as plain arrays: what is stored, inspected, and edited when members come and go.

random              the state of the games' generator
counters            the agents, then the games, words coined, utterances and objects so far
world, referents    each object's values, (objects, channels), and its lasting number
links               rows of (speaker, hearer); empty if all meet all
groups              each agent's group, or -1 if it has no neighbour; empty if there is one group
handovers           the games after which each later generation took over
recent              the last utterances, from which the chance level is drawn

`lexcore.games.protocol` describes `roles` and `sensors`, and the modules of
`lexcore.games.concepts` the tables of what each agent knows.

A `state` is a dict of all these arrays. `kind` is the agents' kind of concept, such as trees or
prototypes. Its `tables` are those of what each agent knows, and their first column is the agent.
"""

import math

import numpy as np

from lexcore._utils.arrays import Bools, Floats, Ints
from lexcore.games import protocol
from lexcore.games.concepts.kind import AGENT, WORD, Kind, State
from lexcore.games.groups import with_newcomers
from lexcore.games.worlds import NONE, checked_values
from lexcore.measures.information import counted

PARTNER = 1  # The second column of the table `trust`, which is an agent too.
OBJECT = 3  # The column of the naming game's table `names` that has the object's row.
MAX_GROUP = 1 << 40  # Times the size of a pool of forms, this is still a word's number.


def no_protocol(channels: int) -> State:
    """Return the empty `roles`, `sensors`, `groups` and `handovers` of a plain population.

    It is one group in its first generation, with all objects in play, and with the same sensors for
    so many `channels` in every agent.
    """
    return {
        "roles": np.empty(0, np.int64),
        "sensors": np.empty((0, 3, channels)),
        "groups": np.empty(0, np.int64),
        "handovers": np.empty(0, np.int64),
    }


def newborn(kind: Kind, agents: int, world: Floats, links: Ints, random: int) -> State:
    """The state of so many agents who know nothing, and have played no game.

    `world` has shape (objects, channels), `links` has rows of (speaker, hearer), and `random` is
    the 64-bit state of the games' generator.
    """
    return {
        **kind.tables(world.shape[1]),
        **kind.shared,
        **no_protocol(world.shape[1]),
        "random": np.array([random], np.uint64),
        "counters": np.array([agents, 0, 0, 0, len(world)]),
        "world": world,
        "referents": np.arange(len(world)),
        "links": links,
    }


def check(kind: Kind, state: State) -> None:
    """Raise ValueError if a stored state's arrays do not fit together.

    The compiled games trust these arrays. They check only the trees themselves.
    """
    agents, links = state["counters"][0], state["links"]
    world = checked_values(state["world"], "the world")
    blank = newborn(kind, agents, world, np.empty((0, 2), np.int64), 0)
    for name, example in blank.items():
        if state[name].shape[1:] != example.shape[1:]:
            raise ValueError(f"{name} has the wrong shape")
    if any(not np.isfinite(state[name]).all() for name in kind.tables(world.shape[1])):
        raise ValueError("a table has a value that is no number")
    if len(state["roles"]) not in (0, len(world)) or len(state["sensors"]) not in (0, agents):
        raise ValueError("its roles or sensors do not fit")
    groups = state["groups"]
    if len(groups) not in (0, agents) or ((groups < NONE) | (groups > MAX_GROUP)).any():
        raise ValueError("its groups do not fit")
    if len(state["referents"]) != len(world) or state["counters"].min() < 0:
        raise ValueError("its counts do not fit")
    if ((links < 0) | (links >= agents)).any():
        raise ValueError("an agent is missing")
    if (links[:, 0] == links[:, 1]).any() or (np.diff(links[:, 0]) < 0).any():
        raise ValueError("its network is out of order")


def with_agents(kind: Kind, state: State, kept: Bools, added: int, sensors: Floats) -> State:
    """Return the state with only the `kept` agents, renumbered in order, and `added` newborns.

    `kept` has a flag for each agent. `sensors` are the newborns', of shape (added, 3, channels),
    and are ignored if all agents sense alike. Newborns come last, and get no links.
    """
    numbers = np.cumsum(kept) - 1
    changed = {"counters": np.array([kept.sum() + added, *state["counters"][1:]])}
    for name in kind.tables(state["world"].shape[1]):
        columns = _agent_columns(name)
        agents = state[name][:, columns].astype(np.int64)
        staying = kept[agents].all(axis=1)
        rows = state[name][staying]
        rows[:, columns] = numbers[agents[staying]]
        changed[name] = rows
    if len(state["sensors"]):
        changed["sensors"] = np.concatenate([state["sensors"][kept], sensors])
    if len(state["groups"]):
        changed["groups"] = with_newcomers(state["groups"][kept], added)
    changed["links"] = numbers[state["links"][kept[state["links"]].all(axis=1)]]
    return {**state, **changed}


def side_by_side(kind: Kind, first: State, second: State) -> State:
    """Return one state with the agents of the state `first`, and then those of `second`.

    All else is as in `first`. The caller must give the whole its links and its groups.
    """
    agents, added = first["counters"][0], second["counters"][0]
    changed = {"counters": np.array([agents + added, *first["counters"][1:]])}
    for name in kind.tables(first["world"].shape[1]):
        rows = second[name].copy()
        rows[:, _agent_columns(name)] += agents
        changed[name] = np.concatenate([first[name], rows])
    if len(first["sensors"]) or len(second["sensors"]):
        changed["sensors"] = np.concatenate([_sensors(first), _sensors(second)])
    if "milestones" in first:  # These agents have yet to agree.
        changed["milestones"] = np.array([len(changed["names"]), NONE])
    return {**first, **changed}


def _agent_columns(table: str) -> list[int]:
    """The columns of the table of this name that hold agents' numbers."""
    return [AGENT, PARTNER] if table == "trust" else [AGENT]


def _sensors(state: State) -> Floats:
    """Return the state's sensors, of shape (agents, 3, channels).

    A state whose agents all sense alike stores none. They then come back with no offset, the usual
    noise and no failure.
    """
    if len(state["sensors"]):
        return state["sensors"]
    sensors = np.zeros((state["counters"][0], *state["sensors"].shape[1:]))
    sensors[:, protocol.NOISE] = 1
    return sensors


def with_objects(state: State, kept: Bools, added: Floats) -> State:
    """The state with only the `kept` objects, and then the `added` ones under new numbers.

    `kept` has a flag for each object, and `added` has shape (new objects, channels).
    """
    *counters, first = state["counters"]
    changed = {
        "counters": np.array([*counters, first + len(added)]),
        "world": np.concatenate([state["world"][kept], added]),
        "referents": np.concatenate([state["referents"][kept], first + np.arange(len(added))]),
    }
    if len(state["roles"]):
        changed["roles"] = np.append(state["roles"][kept], np.zeros(len(added), np.int64))
    if "names" in state:
        names = state["names"][kept[state["names"][:, OBJECT]]]
        new_rows = np.cumsum(kept) - 1
        names[:, OBJECT] = new_rows[names[:, OBJECT]]
        changed["names"] = names
    return {**state, **changed}


def word_census(kind: Kind, state: State) -> dict[str, float]:
    """Count the distinct words that anyone knows, and the mean senses of an agent's word.

    They are returned as `words` and `meanings_per_word`. The second is NaN if nobody has a word.
    """
    rows = state[kind.word_table]
    agents, words = rows[:, AGENT], rows[:, WORD].copy()
    # An agent's senses of one word are neighbours.
    is_further_sense = (agents[1:] == agents[:-1]) & (words[1:] == words[:-1])
    known = len(rows) - np.count_nonzero(is_further_sense)
    senses = len(rows) / int(known) if known else math.nan
    return {"words": len(counted(words)), "meanings_per_word": senses}
