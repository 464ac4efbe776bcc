"""The part of a `Population` that has groups, hands its language down, and merges with another.

A game is frozen if nobody learns from it. `Scenes` are ready-made percepts to play on, in place of
the world's objects, and a `Log` holds the outcomes and records of a stretch of games. A `watcher`
is a function that is told (task, done, total) as the games go on.

A group is a set of agents who talk among themselves, and so have a language of their own. A state
is a population as a dict of named arrays.
"""

from dataclasses import replace
from typing import Self

import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Ints
from lexcore._utils.progress import Watcher
from lexcore.errors import LexcoreError
from lexcore.games import generations, groups, merging
from lexcore.games import state as states
from lexcore.games.base import with_lock
from lexcore.games.log import Log
from lexcore.games.settings import USUAL_CONTACT
from lexcore.games.speakers import Speakers
from lexcore.games.worlds import NONE, Scenes

GROUP_TEST_GAMES = 10_000


class Community(Speakers):
    """The methods of a `Population` for groups, generations and merging."""

    @property
    def group_numbers(self) -> Ints:
        """Each agent's group, from 0. Among several groups, one with nobody to talk to has -1."""
        if self.settings.groups == 1:
            return np.zeros(len(self), np.int64)
        return groups.group_numbers(self._engine_inputs["groups"])

    @with_lock
    def group(self, number: int) -> Self:
        """Return a copy of the group with this `number`, from 0, as a population of its own.

        Examples
        --------
        >>> Population("naming", agents=10, groups=2).group(1)
        Population(5 agents after 0 naming games)
        """
        if not 0 <= number < self.settings.groups:
            last = self.settings.groups - 1
            raise LexcoreError(f"there is no group {number}: they are numbered 0 to {last}")
        state = self.state()
        if self.settings.groups > 1:
            members = self.group_numbers == number
            state = states.with_agents(self.kind, state, members, 0, state["sensors"][:0])
        return self._copy_with(state, self.settings)

    def compare_groups(
        self, games: int = GROUP_TEST_GAMES, scenes: Scenes | None = None
    ) -> dict[str, float]:
        """How well agents understand their own group and the others, from frozen games.

        Parameters
        ----------
        games : int
            So many are played within groups, and as many between them.
        scenes : Scenes, optional
            Percepts to play on, in place of the world. They must not name their agents.

        Returns
        -------
        dict of str to float
            `within_success`, `between_success`, with sensors `between_chance`, and the
            `coherence` of any two agents, whether or not they ever meet.

        Examples
        --------
        >>> agents = Population("naming", groups=2)
        >>> _ = agents.play(1000)
        >>> found = agents.compare_groups()
        >>> found["within_success"], found["between_success"]
        (1.0, 0.0)
        """
        if scenes is not None and scenes.last_agent != NONE:
            raise LexcoreError("these scenes name their agents, so they cannot compare groups")
        with self._lock:
            latest = self._latest_log
            within = self.test(games, scenes, watcher=progress.unwatched, contact=0)
            between = self.test(games, scenes, watcher=progress.unwatched, contact=1)
            self._latest_log = latest
        return groups.group_measures(within, between, self._engine_inputs["groups"])

    def merge(self, other: Self, contact: float = USUAL_CONTACT) -> Self:
        """A new population, in which these agents and the `other` ones are groups that have met.

        The two are taken to be unrelated, so the other's words are respelt, and none is by chance
        one of these agents'. The rules are these agents'. Two different worlds are put together.

        Parameters
        ----------
        other : Population
            Of the same game, kind of concept and channels.
        contact : float
            The share of the games from now on that are between groups.

        Examples
        --------
        >>> north, south = Population("naming", seed=1), Population("naming", seed=2)
        >>> _ = north.play(1000), south.play(1000)
        >>> both = north.merge(south)
        >>> len(both), both.compare_groups()["between_success"]
        (20, 0.0)
        """
        if not isinstance(other, Community):
            raise LexcoreError("merge takes a Population, such as Population.load(path)")
        state, settings = merging.merged(self, other)
        return self._copy_with(state, replace(settings, contact=contact, contact_at=None))

    @with_lock
    def next_generation(
        self,
        bottleneck: int | None = None,
        scenes: Scenes | None = None,
        *,
        watcher: Watcher | None = None,
    ) -> Log:
        """Replace each agent by a newborn pupil, who first hears it speak in some games.

        The teacher is frozen: it coins no word and learns nothing. The pupil then takes its place,
        in its group and on the network, with its sensors. The lessons count as games.

        Parameters
        ----------
        bottleneck : int, optional
            The games that each pupil hears. By default, the setting of that name.
        scenes, watcher
            As for `play`. The scenes must not name their agents.

        Returns
        -------
        Log
            Of the lessons. There, agent n of N teaches agent N + n.

        Examples
        --------
        >>> agents = Population("naming", agents=4)
        >>> _ = agents.play(1000)
        >>> (name,) = {each.word for each in agents.lexicon()}
        >>> len(agents.next_generation(bottleneck=5)), agents.generation
        (20, 2)
        >>> {each.word for each in agents.lexicon()} == {name}
        True
        """
        if scenes is not None and scenes.last_agent != NONE:
            raise LexcoreError("these scenes name their agents, so no pupil could hear them")
        settings = generations.classroom_settings(self.settings, bottleneck)
        games = settings.lessons  # These settings still count one generation's agents.
        teachers = self.state()
        pupils = generations.newborns_like(self.kind, teachers)
        classroom = self._copy_with(generations.classroom(self.kind, teachers, pupils), settings)
        classroom._engine.teach()
        lessons = classroom.play(games, scenes, watcher=watcher)
        self._rebuild_engine(generations.graduates(self.kind, classroom.state(), teachers))
        return lessons

    def test_with(self, teachers: Self, games: int, scenes: Scenes | None = None) -> Log:
        """Play frozen games between each agent and its counterpart in an earlier generation.

        Parameters
        ----------
        teachers : Population
            A copy of this population from before one or more calls of `next_generation`.
        games, scenes
            The number of games, and any scenes to play them on. Either of the two agents may be
            the speaker.

        Returns
        -------
        Log

        Examples
        --------
        >>> import copy
        >>> agents = Population("naming")
        >>> _ = agents.play(1000)
        >>> founders = copy.copy(agents)
        >>> _ = agents.next_generation()
        >>> agents.test_with(founders, 100).success
        1.0
        """
        merging.check_alike(self, teachers)
        if len(teachers) != len(self):
            raise LexcoreError(f"there are {len(teachers):,} teachers for {len(self):,} agents")
        settings = generations.classroom_settings(self.settings, None)
        paired = generations.paired_both_ways(self.kind, self.state(), teachers.state())
        both = self._copy_with(paired, settings)
        return both.test(games, scenes, watcher=progress.unwatched, contact=0)
