"""Every learner, by name. A new one is a module beside this, and a row of `METHODS`."""

from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import NamedTuple

from numpy.random import SeedSequence

from lexcore.learners import grounded
from lexcore.learners.base import AgentPair, Experience, Learner
from lexcore.learners.categories import fit_on_maps
from lexcore.learners.infomax import infomax
from lexcore.learners.settings import AgentSettings
from lexcore.learners.softmax import imitation, negotiation
from lexcore.settings import unknown

EVERY = tuple(spec.name for spec in fields(AgentSettings))
MAP = ("symbols", "map_rows", "map_columns", "maps")
DESCENT = ("rate", "spread", "epochs", "patience")


class Method(NamedTuple):
    fit: Callable[[Experience, Experience, AgentSettings, SeedSequence], AgentPair]
    """Trains two agents, each on its own views."""
    on_categories: Learner
    """The same, where the categories are given, as in the paper's simulations."""
    view: str
    """Its default for range scans."""
    heeds: tuple[str, ...]
    """The settings that make a difference to it."""
    baselines: tuple[str, ...] = ()
    """The learners that stand beside it in a default run."""


def on_maps(learner: Learner, heeds: tuple[str, ...]) -> Method:
    return Method(partial(fit_on_maps, learner), learner, "grid", heeds)


DEFAULT = "grounded"
METHODS = {
    "imitation": on_maps(imitation, MAP + DESCENT),
    "negotiation": on_maps(negotiation, MAP + DESCENT),
    "infomax": on_maps(infomax, MAP),
    "grounded": Method(
        grounded.fit, grounded.on_categories, "place", ("symbols", "senses"), ("imitation",)
    ),
}


def method(name: str | None, own: Learner | None = None) -> Method:
    """The learner of that name, or a user's `own`, which gets the paper's maps."""
    if own:
        return on_maps(own, EVERY)
    if (name := name or DEFAULT) not in METHODS:
        raise unknown("learner", name, METHODS)
    return METHODS[name]
