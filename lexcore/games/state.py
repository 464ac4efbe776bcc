"""A population as plain arrays: what is stored, inspected, and edited when members come and go.

random, counters    the generator; agents, games, words coined, utterances, objects so far
world, referents    each object's values, and its lasting number
links               speaker, hearer
recent              the last utterances, from which the chance level is drawn
ages                agent, games played
splits              agent, feature that is split, age when last needed, uses of each half
entries             agent, word, score in millionths, uses, successes, features in the meaning
features            agent, feature; for each entry in turn
names               agent, word, score, object; in the naming game, for the four above
milestones          most names ever held, and the game that first brought consensus or -1
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array, Bools, Floats, Ints
from lexcore.games.features import Feature, Meaning, meaning_of, spell
from lexcore.games.worlds import NONE, checked_values
from lexcore.measures.semiotics import agreement

State = Mapping[str, Array]
AGENT, WORD = 0, 1
FULL_SCORE = 1_000_000
RECENT = 200


class Association(NamedTuple):
    word: str
    meaning: Meaning | int
    """Features or, in the naming game, an object."""
    score: float
    uses: int = 0
    successes: int = 0


def newborn(naming: bool, agents: int, world: Floats, links: Ints, random: int) -> State:
    tables = {"names": 4} if naming else {"splits": 5, "entries": 6, "features": 2, "recent": 2}
    state = {name: np.empty((0, columns), np.int64) for name, columns in tables.items()}
    if naming:
        state |= {"milestones": np.array([0, NONE]), "recent": np.zeros(RECENT, np.int64)}
    else:
        state["ages"] = np.empty((0, 2), np.int64)
    return state | {
        "random": np.array([random], np.uint64),
        "counters": np.array([agents, 0, 0, 0, len(world)]),
        "world": world,
        "referents": np.arange(len(world)),
        "links": links,
    }


def check(state: State) -> None:
    """Stored arrays must not lead the compiled games astray. They check the trees themselves."""
    agents, links = state["counters"][0], state["links"]
    world = checked_values(state["world"], "the world")
    blank = newborn("names" in state, agents, world, np.empty((0, 2), np.int64), 0)
    for name, example in blank.items():
        if state[name].shape[1:] != example.shape[1:]:
            raise ValueError(f"{name} has the wrong shape")
    if len(state["referents"]) != len(world) or state["counters"].min() < 0:
        raise ValueError("its counts do not fit")
    if ((links < 0) | (links >= agents)).any():
        raise ValueError("an agent is missing")
    if (links[:, 0] == links[:, 1]).any() or (np.diff(links[:, 0]) < 0).any():
        raise ValueError("its network is out of order")


def with_agents(state: State, kept: Bools, added: int) -> State:
    """The kept agents close ranks, and newborns follow them."""
    numbers = np.cumsum(kept) - 1
    changed = {"counters": np.array([kept.sum() + added, *state["counters"][1:]])}
    for name in state.keys() & {"ages", "splits", "entries", "features", "names"}:
        changed[name] = rows = state[name][kept[state[name][:, AGENT]]]
        rows[:, AGENT] = numbers[rows[:, AGENT]]
    changed["links"] = numbers[state["links"][kept[state["links"]].all(axis=1)]]
    return {**state, **changed}


def with_objects(state: State, kept: Bools, added: Floats) -> State:
    *counters, first = state["counters"]
    changed = {
        "counters": np.array([*counters, first + len(added)]),
        "world": np.concatenate([state["world"][kept], added]),
        "referents": np.concatenate([state["referents"][kept], first + np.arange(len(added))]),
    }
    if "names" in state:
        changed["names"] = rows = state["names"][kept[state["names"][:, 3]]]
        rows[:, 3] = (np.cumsum(kept) - 1)[rows[:, 3]]
    return {**state, **changed}


def features_of(state: State, agent: int) -> dict[Feature, int]:
    """Each feature in the agent's trees, parents first, with its uses."""
    return {
        half: count
        for _, code, _, *uses in _rows(state, "splits", agent).tolist()
        for half, count in zip(Feature.of(code).halves(), uses, strict=True)
    }


def lexicon_of(state: State, agent: int | None) -> list[Association]:
    """One agent's associations, or everyone's."""
    if "names" in state:
        return [
            Association(spell(word), int(state["referents"][place]), score / FULL_SCORE)
            for _, word, score, place in _rows(state, "names", agent).tolist()
        ]
    features = iter(_rows(state, "features", agent)[:, 1].tolist())
    return [
        Association(
            spell(word),
            meaning_of(next(features) for _ in range(size)),
            score / FULL_SCORE,
            *counts,
        )
        for _, word, score, *counts, size in _rows(state, "entries", agent).tolist()
    ]


def census(state: State, talking: bool) -> dict[str, float]:
    """Measures of what the agents know now."""
    agents = int(state["counters"][0])
    measures: dict[str, float] = {}
    if talking:
        rows = state["names" if "names" in state else "entries"]
        known = len(np.unique(rows[:, WORD] * agents + rows[:, AGENT]))
        measures["words"] = len(np.unique(rows[:, WORD]))
        measures["meanings_per_word"] = len(rows) / known if known else math.nan
    if "splits" in state:
        measures["features"] = 2 * len(state["splits"]) / agents
        measures["tree_agreement"] = agreement(state["splits"][:, 1], agents)
    return measures


def _rows(state: State, table: str, agent: int | None) -> Array:
    rows = state.get(table, np.empty((0, 1)))
    return rows if agent is None else rows[rows[:, AGENT] == agent]
