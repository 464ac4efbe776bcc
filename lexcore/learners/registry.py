"""Every learner, by name. A new one is a module beside this, and a row of `METHODS`.

An `Experience` is what one agent learns from: its `views`, of shape (views, features), each of
which is what it sensed at one moment, and a `split` that lists those to train on. Where the
categories are given, an agent has `Perceptions` instead: its category of each view. A learner
returns an `AgentPair` of trained agents, or `Lexicons` with each agent's symbol for each category.
Its `settings` give the number of symbols, among others. A `seed` decides all that is random, and a
`watcher` is a function that is told (task, done, total) as the work goes on.
"""

from dataclasses import fields
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.random import SeedSequence

from lexcore._utils.own import Own, loaded
from lexcore._utils.progress import Watcher
from lexcore.learners import bins, grounded, matching
from lexcore.learners.base import (
    AgentPair,
    Experience,
    Lexicons,
    Perceptions,
    Split,
    WatchedLearner,
)
from lexcore.learners.categories import fit_on_maps
from lexcore.learners.infomax import infomax
from lexcore.learners.settings import AgentSettings, LearnerSettings
from lexcore.learners.softmax import imitation, negotiation
from lexcore.perception.views.settings import View
from lexcore.settings import names_a_function, unknown

EVERY = tuple(spec.name for spec in fields(AgentSettings))
"""The names of all the learners' settings."""
MAP_SETTINGS = ("symbols", "map_rows", "map_columns", "maps")
DESCENT_SETTINGS = ("rate", "spread", "epochs", "patience")


class Fit(Protocol):
    """A learner that works on views, and so forms the agents' categories as well as their words."""

    def __call__(
        self,
        a: Experience,
        b: Experience,
        settings: Any,
        seed: SeedSequence,
        *,
        watcher: Watcher | None = None,
    ) -> AgentPair:
        """Train two agents on their own experiences `a` and `b`, and return both.

        This is only a signature, which learners must match.
        """


class Method(NamedTuple):
    """A learner: how it is trained, and what an experiment must know about it."""

    fit: Fit
    """Trains two agents, each on its own views."""
    on_categories: WatchedLearner
    """Learns words where the categories are given, as in the paper's simulations."""
    view: View | None
    """Its default kind of view for range scans that both agents share, or None if it has none."""
    used_settings: tuple[str, ...]
    """The names of the settings that make a difference to it."""
    baselines: tuple[str, ...] = ()
    """The learners that stand beside it in a default run."""
    refits: bool = False
    """A run stores agents that have learned from all its views, in place of the first trial's."""
    by_direction: bool = False
    """It needs sectors views, and so must know where each agent's range sensors point."""


def on_maps(learner: WatchedLearner, used_settings: tuple[str, ...]) -> Method:
    """Make the `Method` of a learner that only gives words to fixed categories.

    `learner` is a function from both agents' `Perceptions` to their `Lexicons`. The method first
    trains a self-organizing map for each agent, to supply the categories. `used_settings` names the
    settings that make a difference to it.
    """
    return Method(partial(fit_on_maps, learner), learner, "grid", used_settings)


def on_views(fit: Fit, baselines: tuple[str, ...] = ()) -> Method:
    """Make the `Method` of a learner that forms its own categories from the views.

    `fit` is the function that trains both agents. `baselines` names the learners that a default run
    trains beside it, for comparison.
    """

    def on_categories(
        a: Perceptions,
        b: Perceptions,
        settings: LearnerSettings,
        seed: SeedSequence,
        watcher: Watcher | None = None,
    ) -> Lexicons:
        """Run `fit` on the given categories of `a` and `b`, by making each one a one-hot view.

        Returns each agent's symbol for each category, and the learning curves.
        """
        views = np.eye(a.categories, dtype=np.float32)
        own_a, own_b = (
            Experience(views, Split(x.training, x.training, x.validation)) for x in (a, b)
        )
        agents = fit(own_a, own_b, settings, seed, watcher=watcher)
        return Lexicons(agents.a.name(views), agents.b.name(views), agents.curves)

    return Method(fit, on_categories, None, ("symbols",), baselines, refits=True)


DEFAULT = "grounded"
METHODS = {
    "imitation": on_maps(imitation, MAP_SETTINGS + DESCENT_SETTINGS),
    "negotiation": on_maps(negotiation, MAP_SETTINGS + DESCENT_SETTINGS),
    "infomax": on_maps(infomax, MAP_SETTINGS),
    "matching": on_views(matching.fit),
    "bins": on_views(bins.fit)._replace(by_direction=True),
    "grounded": on_views(grounded.fit, baselines=("imitation", "matching", "bins")),
}


def method(name: str | None) -> Method:
    """Return the learner called `name`, or the default one if `name` is None.

    `name` may also be a user's function, given as "module:function" or wrapped in an `Own`. That
    gets its categories from self-organizing maps, as in Fleischer and Shapiro's paper. An unknown
    name raises an error.
    """
    if isinstance(name, Own) or names_a_function(name):
        own = loaded("learner", name)  # It takes no watcher.
        return on_maps(lambda a, b, settings, seed, watcher=None: own(a, b, settings, seed), EVERY)
    name = name or DEFAULT
    if name not in METHODS:
        raise unknown("learner", name, METHODS)
    return METHODS[name]
