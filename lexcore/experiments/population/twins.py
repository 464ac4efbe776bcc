"""Twins: objects that are just the same to the agents, so that no word can tell them apart.

A `population` is the agents of one trial, with their world and their settings. In each game the
agents see a few objects, the context, of which one is the topic. An object has a value on each
sensory channel. Shares run from 0 to 1.
"""

from collections.abc import Iterator

import numpy as np

from lexcore._utils.arrays import Floats
from lexcore.errors import OptionName
from lexcore.games import protocol
from lexcore.games.population import Population
from lexcore.games.worlds import kinds_of

SAMPLE = 5000  # Contexts from a random sample of the objects are as random as any.
MAX_PAIRS = 10  # Of agents, where they lack different channels.
WORTH_TELLING = 0.01  # The share of the games.


def twin_share(population: Population, testing: bool, among_all: bool = False) -> float:
    """The share of the games in which the topic has a twin, to the speaker or to the hearer.

    Where they lack channels, a twin need only match on those that both have, since no word can
    rest on the others. With `testing` the games are about the objects held out, if there are any.
    With `among_all` they show all objects in play, and not only a context.
    """
    settings, state = population.settings, population.state()
    present = protocol.present(settings, state["roles"], population.games, testing)
    sample = np.random.default_rng(0).permutation(present)[: max(SAMPLE, settings.context)]
    world = state["world"][sample]
    _, offsets = protocol.errors(settings, state["sensors"], population.games)
    working = ~np.isnan(offsets)
    if settings.game_type.talking:
        working &= np.roll(working, 1, axis=0)
    shown = len(world) if among_all else settings.context
    shares = [_share_with_twin(world[:, shared], shown) for shared in working[:MAX_PAIRS]]
    return float(np.mean(shares))


def _share_with_twin(world: Floats, context: int) -> float:
    """The chance that a random topic has a copy among a random context of so many objects.

    `world` has shape (objects, channels). The chance is one less that of each other object of the
    context, drawn in turn, being no copy.
    """
    objects = len(world)
    _, kinds = kinds_of(world)
    copies, sets = np.unique(np.bincount(kinds), return_counts=True)
    drawn = np.arange(context - 1)
    no_copy = (objects - copies[:, np.newaxis] - drawn).clip(0) / (objects - 1 - drawn)
    return float(1 - (no_copy.prod(axis=1) * copies * sets).sum() / objects)


def twins_told(population: Population, share: float) -> Iterator[str]:
    """Sentences for a verdict on objects that cannot be told apart, if there are enough.

    `share` is that of the measured games in which the topic had a twin.
    """
    settings = population.settings
    if share >= WORTH_TELLING:
        if settings.blind or settings.fail_at:
            cause, advice = "on the channels that the agents share", ""
        else:
            cause = "on every channel"
            advice = (
                f" If they differ in other columns, list those in {OptionName('columns').flag}."
            )
        yield (
            f"Some objects cannot be told apart: in {share:.0%} of the games, agents cannot tell "
            f"the topic from another object, which equals it {cause}. No learning mends that."
            + (advice if population.scaling else "")
        )
        lacks_channels = settings.blind or settings.fail_at
        measured_among_all = settings.holdout and settings.game_type.talking
        if lacks_channels and measured_among_all:
            in_world = twin_share(population, testing=False, among_all=True)
            yield f"Among all objects of the world, about {in_world:.0%} have such a twin."
    elif settings.holdout and twin_share(population, testing=False) >= WORTH_TELLING:
        yield (
            "Some objects cannot be told apart, since they are equal on every channel. In these "
            "figures, such objects count as one."
        )
