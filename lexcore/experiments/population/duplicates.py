"""Duplicates: objects that are just the same to the agents, so that no word can tell them apart.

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

SAMPLE_OBJECTS = 5000
"""The most objects that are looked at. Contexts from a random sample are as random as any."""
MAX_AGENT_PAIRS = 10
"""The most pairs of agents that are averaged over, where agents lack different channels."""
MIN_REPORTED_SHARE = 0.01
"""Duplicates are mentioned only if the topic has one in at least this share of the games."""


def duplicate_share(population: Population, testing: bool, among_all: bool = False) -> float:
    """Return the expected share of games in which `population` meets a duplicate of the topic.

    It is computed from the world, and no game is played. Where speaker or hearer lacks channels, a
    duplicate need only match on those that both have, since no word can rest on the others. With
    `testing` the games are about the objects held out, if there are any. With `among_all` they show
    all objects in play, and not only a context.
    """
    settings, state = population.settings, population.state()
    present = protocol.present(settings, state["roles"], population.games, testing)
    sample = np.random.default_rng(0).permutation(present)[: max(SAMPLE_OBJECTS, settings.context)]
    world = state["world"][sample]
    _, offsets = protocol.errors(settings, state["sensors"], population.games)
    working = ~np.isnan(offsets)
    if settings.game_type.talking:
        working &= np.roll(working, 1, axis=0)
    shown = len(world) if among_all else settings.context
    shares = [_chance_of_duplicate(world[:, shared], shown) for shared in working[:MAX_AGENT_PAIRS]]
    return float(np.mean(shares))


def _chance_of_duplicate(world: Floats, context: int) -> float:
    """Return the probability that a random context of `context` objects holds the topic twice.

    `world` has shape (objects, channels), and equal rows are duplicates. Objects are drawn without
    replacement, so the law is hypergeometric: of N objects, a topic that exists m times has no
    duplicate with probability Π (N - m - i) / (N - 1 - i), over i from 0 to `context` - 2.
    """
    objects = len(world)
    _, kinds = kinds_of(world)
    copies, kinds_with_so_many = np.unique(np.bincount(kinds), return_counts=True)
    drawn = np.arange(context - 1)
    draw_differs = (objects - copies[:, np.newaxis] - drawn).clip(0) / (objects - 1 - drawn)
    topics_alone = draw_differs.prod(axis=1) * copies * kinds_with_so_many
    return float(1 - topics_alone.sum() / objects)


def duplicate_sentences(population: Population, share: float) -> Iterator[str]:
    """Yield sentences on the objects that `population` cannot tell apart, if there are enough.

    `share` is that of the measured games in which the topic had a duplicate in its context. If only
    the training games had many, a sentence says that such objects count as one.
    """
    settings = population.settings
    if share >= MIN_REPORTED_SHARE:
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
            in_world = duplicate_share(population, testing=False, among_all=True)
            yield f"Among all objects of the world, about {in_world:.0%} have such a twin."
    elif settings.holdout and duplicate_share(population, testing=False) >= MIN_REPORTED_SHARE:
        yield (
            "Some objects cannot be told apart, since they are equal on every channel. In these "
            "figures, such objects count as one."
        )
