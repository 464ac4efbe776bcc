"""Iterated learning: a language is handed down to pupils who hear only a sample of it.

The size of that sample is the bottleneck. For the lessons, teachers and pupils are put into one
population of twice the size, whose only links lead from each teacher to its pupil. So the lessons
are ordinary games, for every kind of concept. The functions here make and take apart its state.

A state is a population as a dict of named arrays, and `kind` is its kind of concept, which says
which of them are tables of what each agent knows. `teachers`, `pupils` and `taught` are such
states.

The classroom is that joint population. A state's `counters` begin with its numbers of agents and of
games played, and its `links` are rows of (speaker, hearer).
"""

from dataclasses import replace

import numpy as np

from lexcore._utils.arrays import Ints
from lexcore.games import state as states
from lexcore.games.concepts.kind import Kind, State
from lexcore.games.settings import GameSettings
from lexcore.games.worlds import NONE


def classroom_settings(settings: GameSettings, bottleneck: int | None) -> GameSettings:
    """A copy of the `settings` for lessons: nobody dies, and the links decide who meets.

    `bottleneck` is the number of games that each pupil hears, or None for that of the settings.
    Settings that cannot have generations are refused.
    """
    bottleneck = settings.bottleneck if bottleneck is None else bottleneck
    # A game that cannot have generations is refused here.
    checked = replace(settings, generations=2, bottleneck=bottleneck)
    return replace(checked, generations=None, turnover=0, meeting="random")


def newborns_like(kind: Kind, teachers: State) -> State:
    """Return a copy of the state `teachers` in which every agent's tables are empty.

    So the new agents know nothing, but have the teachers' number, sensors and world.
    """
    return {**teachers, **kind.tables(teachers["world"].shape[1])}


def classroom(kind: Kind, teachers: State, pupils: State) -> State:
    """Return one state of the N `teachers` and then the N `pupils`, for the lessons.

    Teacher n can speak only to its pupil, agent N + n, who is in the same group.
    """
    both = states.side_by_side(kind, teachers, pupils)
    groups = np.tile(teachers["groups"], 2)
    return {**both, "links": _one_to_one(teachers["counters"][0]), "groups": groups}


def paired_both_ways(kind: Kind, pupils: State, teachers: State) -> State:
    """Return one state of the `pupils` and then the `teachers`, to test them on each other.

    The world is the pupils'. Each agent is linked only to its counterpart in the other generation,
    and either may speak.
    """
    both = classroom(kind, pupils, teachers)
    return {**both, "links": np.concatenate([both["links"], both["links"][:, ::-1]])}


def graduates(kind: Kind, taught: State, teachers: State) -> State:
    """Return the state of the next generation, once its lessons are over.

    `taught` is the classroom's state after the lessons, of which only the pupils are kept. They
    take over the links of the `teachers`, and the present game number is added to `handovers`.
    """
    agents = teachers["counters"][0]
    is_pupil = np.arange(2 * agents) >= agents
    pupils = dict(states.with_agents(kind, taught, is_pupil, 0, taught["sensors"][:0]))
    if "milestones" in pupils:  # The naming game's peak of names and its consensus start afresh.
        pupils["milestones"] = np.array([len(pupils["names"]), NONE])
    handovers = np.append(teachers["handovers"], taught["counters"][1])
    return pupils | {"links": teachers["links"], "handovers": handovers}


def _one_to_one(agents: int) -> Ints:
    """Links as rows of (speaker, hearer), from each agent n to agent `agents` + n."""
    return np.column_stack([np.arange(agents), agents + np.arange(agents)])
