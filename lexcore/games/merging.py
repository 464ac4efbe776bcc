"""Two populations that evolved apart, as the groups of one.

Each population numbers its words from 0, so the same number stands for unrelated words in the two.
The second one's words are therefore moved past all those that the first has or could draw from its
pools of forms. Such a pool is the block of word numbers from which one group takes new words.

A population is given as `Players`: agents with their settings and their world. Its state is a dict
of named arrays, which `lexcore.games.state` describes. Among them, `world` has shape (objects,
channels), and `roles` says which objects are held out or belong to a changed world.
"""

import logging
import math
from dataclasses import replace

import numpy as np

from lexcore._utils.arrays import Floats, Ints
from lexcore.errors import LexcoreError
from lexcore.games import state as states
from lexcore.games.concepts.kind import WORD, State
from lexcore.games.groups import all_pairs, joined_links
from lexcore.games.players import Players
from lexcore.games.settings import GameSettings
from lexcore.games.worlds import NONE

log = logging.getLogger(__name__)

MAY_DIFFER = ("agents", "objects", "groups", "games", "contact", "contact_at", "generations")
"""Settings in which two populations may differ without a warning."""


def merged(first: Players, second: Players) -> tuple[State, GameSettings]:
    """The state and the settings of one population in which these two are separate groups.

    The first one's rules hold. The two are not changed.

    Populations that `check_alike` refuses cannot be merged, nor can those without words or with
    committed agents. Agents with sensors get the objects of both worlds.
    """
    check_alike(first, second)
    kind = first.kind
    settings = replace(first.settings, generations=None, games=None)
    if not settings.game_type.talking:
        raise LexcoreError(f"the {settings.game} game has no words, so no groups to merge")
    if settings.committed is not None or second.settings.committed is not None:
        raise LexcoreError("populations with committed agents cannot be merged")
    ours, theirs = first.state(), dict(second.state())

    # Move the second's groups, and so its pools of forms, and its words past the first's.
    words = kind.word_table
    our_groups, their_groups = _group_labels(ours), _group_labels(theirs)
    _, our_games, our_coined, *_ = ours["counters"].tolist()
    _, their_games, their_coined, *_ = theirs["counters"].tolist()
    words_taken = max(our_coined, ours[words][:, WORD].max(initial=NONE) + 1)
    pools_taken = max(our_groups.max() + 1, math.ceil(words_taken / settings.lexicon_size))
    first_word = pools_taken * settings.lexicon_size
    theirs[words] = theirs[words].copy()
    theirs[words][:, WORD] += first_word
    their_groups = np.where(their_groups == NONE, NONE, their_groups + pools_taken)

    # Put the agents side by side.
    both = dict(states.side_by_side(kind, ours, theirs))
    both["counters"][1:3] = max(our_games, their_games), first_word + their_coined
    both["groups"] = np.concatenate([our_groups, their_groups])
    if len(ours["links"]) or len(theirs["links"]):
        both["links"] = joined_links(
            [_explicit_links(ours), _explicit_links(theirs)], [len(first), len(second)]
        )

    # Put the worlds together. In the naming game, the nth object of each is the same one.
    if settings.game_type.sensing:
        both = dict(_in_both_worlds(both, theirs))
        if not len(both["roles"]):
            if settings.holdout or settings.change_at:
                log.warning("the two had different objects in play, so now all are in play")
            settings = replace(settings, holdout=0, change_at=None)
    others = second.settings.as_dict()
    own = first.settings.as_dict()
    differing = [name for name in own if name not in MAY_DIFFER and own[name] != others[name]]
    if differing:
        log.warning("the two differ in %s; the first one's settings hold", ", ".join(differing))
    return both, settings


def check_alike(first: Players, second: Players) -> None:
    """Raise a `LexcoreError` if the agents of the two populations could not play with each other.

    They must have the same game, kind of concept and channels, and all else in `_required_equal`.
    If they have sensors, their tables must also have been scaled in the same way.
    """
    ours, theirs = _required_equal(first), _required_equal(second)
    for name, value in ours.items():
        if value != theirs[name]:
            raise LexcoreError(
                f"the populations differ in their {name}: {value} and {theirs[name]}"
            )
    if first.settings.game_type.sensing and _scaling_as_text(first) != _scaling_as_text(second):
        raise LexcoreError(
            "the populations scale their channels differently, so their concepts would not fit one "
            "world: play both on the same table"
        )


def _required_equal(population: Players) -> dict[str, object]:
    """By name, all that must be equal in two populations for their agents to play together."""
    settings = population.settings
    required: dict[str, object] = {"game": settings.game, "concepts": settings.concepts}
    if not settings.game_type.sensing:
        return required | {"objects": settings.objects}
    required["channels"] = settings.channels
    for number, name in enumerate(population.channel_names):
        required[f"channel {number}"] = repr(name)
    if settings.concept_type.continuous:
        required["forms"] = settings.lexicon_size
    if settings.concepts == "prototypes":
        required |= {"shared_forms": settings.shared_forms, "max_words": settings.max_words}
    return required


def _scaling_as_text(population: Players) -> dict[str, str]:
    """Return the arrays that scale a population's table to 0..1, by name, as text to compare.

    As text, NaN equals NaN. The dict is empty if the world was no table.
    """
    arrays = population.scaling.arrays() if population.scaling else {}
    return {name: str(each.values.tolist()) for name, each in arrays.items()}


def _group_labels(state: State) -> Ints:
    """Each agent's group label, which is 0 where the state has only one group."""
    return state["groups"] if len(state["groups"]) else np.zeros(state["counters"][0], np.int64)


def _explicit_links(state: State) -> Ints:
    """Return who can talk to whom in the `state`, as rows of (speaker, hearer).

    A state has no such rows if all agents of each group meet. All those pairs are then listed.
    """
    if len(state["links"]):
        return state["links"]
    pairs, labels = all_pairs(state["counters"][0]), _group_labels(state)
    return np.asarray(pairs[labels[pairs[:, 0]] == labels[pairs[:, 1]]])


def _in_both_worlds(ours: State, theirs: State) -> State:
    """Return the state `ours`, with the objects added that only the state `theirs` has.

    The objects' roles are kept only if both states have the same world and the same roles.
    Otherwise an object that one population held out might be one that the other was trained on.
    """
    known = set(_fingerprints(ours["world"]))
    is_new = [each not in known for each in _fingerprints(theirs["world"])]
    same_world = np.array_equal(ours["world"], theirs["world"], equal_nan=True)
    if not (same_world and np.array_equal(ours["roles"], theirs["roles"])):
        ours = {**ours, "roles": ours["roles"][:0]}
    return states.with_objects(ours, np.ones(len(ours["world"]), bool), theirs["world"][is_new])


def _fingerprints(world: Floats) -> list[bytes]:
    """Each object's values as bytes, which are equal for equal objects, NaN included."""
    return [row.tobytes() for row in np.nan_to_num(world, nan=NONE)]
