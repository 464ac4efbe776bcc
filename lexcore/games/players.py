"""The part of a `Population` that has the agents play, and follows their success over time.

The games themselves run in a compiled engine, which `PopulationBase` builds. In a game, a speaker
names one object, the topic, and a hearer tries to find it. A game is frozen if nobody learns from
it.

`Scenes` are ready-made percepts to play on, in place of the world's objects. A `Log` counts the
outcomes of a stretch of games, and has a detailed record of some of them. A `watcher` is a function
that is told (task, done, total) as the games go on. Given None, a progress bar is shown instead.
"""

import math
import numbers
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from lexcore._utils import progress
from lexcore._utils.arrays import Array, Ints
from lexcore._utils.progress import Watcher
from lexcore.errors import LexcoreError
from lexcore.games.base import PopulationBase, with_lock
from lexcore.games.features import spell
from lexcore.games.log import Log
from lexcore.games.own.rules import own_rules
from lexcore.games.trace import Story
from lexcore.games.worlds import NONE, Scene, Scenes

DEFAULT_RECORDS = 10_000  # Games of a call that get a record, by default.
SLICE_SECONDS = 0.05  # Of games in compiled code, between which Ctrl-C is heard.


class Players(PopulationBase):
    """The methods of a `Population` that play games, with learning or frozen."""

    @with_lock
    def play(
        self,
        games: int,
        scenes: Scenes | None = None,
        *,
        stride: int | None = None,
        watcher: Watcher | None = None,
    ) -> Log:
        """Play in the world, or on random `scenes`: between the agents that they name, or any.

        Parameters
        ----------
        games : int
            How many games to play.
        scenes : Scenes, optional
            Ready-made percepts. Each game draws one of them at random.
        stride : int, optional
            Games whose number is a multiple of this get a record. By default, about 10,000 do.
        watcher : function (task, done, total), optional
            It is called between slices of the games, in place of a progress bar.

        Returns
        -------
        Log

        Examples
        --------
        >>> Population("language").play(100, stride=50).records["game"].tolist()
        [50, 100]
        """
        return self._play(games, _stride(games, stride), scenes, shuffled=True, watcher=watcher)

    @with_lock
    def test(
        self,
        games: int,
        scenes: Scenes | None = None,
        *,
        stride: int | None = None,
        watcher: Watcher | None = None,
        contact: float | None = None,
    ) -> Log:
        """Play with learning frozen: on `scenes`, or on the objects held out, or else on all.

        These games do not count, and later ones go as they would have without them.

        Parameters
        ----------
        games, scenes, stride, watcher
            As for `play`.
        contact : float, optional
            The share of these games that are between groups: 0 tests the groups within, and 1
            between, even if they have never met. A meeting rule of your own is then set aside.

        Returns
        -------
        Log

        Examples
        --------
        >>> agents = Population(concepts="prototypes", agents=3, holdout=0.25)
        >>> _ = agents.play(20_000)
        >>> agents.test(1000).measures()["communicative_success"] > 0.95, agents.games
        (True, 20000)
        """
        stride = _stride(games, stride)
        engine = self._engine
        self._prepare_engine(scenes, shuffled=True, testing=True)
        if contact is not None:
            self._override_contact(contact)
        engine.freeze()
        try:
            for start, stop in _slices(0, games, games, watcher):
                engine.play(stop - start, stride)
        finally:
            engine.thaw()
        return self._take_log(scenes)

    @with_lock
    def replay(self, scenes: Scenes, *, watcher: Watcher | None = None) -> Log:
        """Play each scene once, in order, between the agents that it names.

        Parameters
        ----------
        scenes : Scenes
            Ready-made percepts, one for each game.
        watcher
            As for `play`.

        Returns
        -------
        Log
            With a record of every game.

        Examples
        --------
        >>> scenes = Scenes.of([Scene([[0.2], [0.9]], topic=0)] * 3)
        >>> Population("discrimination", agents=1, channels=1).replay(scenes).outcomes[:2].tolist()
        [2, 1]
        """
        return self._play(len(scenes), 1, scenes, shuffled=False, watcher=watcher)

    @with_lock
    def tell(self, scene: Scene | Scenes | None = None) -> Story:
        """Play one game with learning, and return a step-by-step account of it.

        Parameters
        ----------
        scene : Scene or Scenes, optional
            The scene, or those to draw it from. By default, the game is played in the world.

        Returns
        -------
        Story
            It prints in the notation of Steels' paper.

        Examples
        --------
        >>> print(Population("naming").tell())  # doctest: +ELLIPSIS
        NAMING GAME 1
        ...
        failure: the hearer does not know a word
        """
        scenes = Scenes.of([scene]) if isinstance(scene, Scene) else scene
        log = self._play(1, 1, scenes, shuffled=isinstance(scene, Scenes), telling=True)
        details = self._engine.story()
        return Story(
            log=log,
            topic=details["topic"],
            context=tuple(details["context"]),
            pointed=None if details["pointed"] == NONE else details["pointed"],
            guess=None if details["guess"] == NONE else details["guess"],
            meant=self.kind.meaning(details.get("meant", ())),
            words=tuple(map(spell, details["words"])),
            expected=self.kind.meaning(details.get("expected", ())),
            uncovered=self.kind.meaning(details.get("uncovered", ())),
            invented=None if details["invented"] == NONE else spell(details["invented"]),
            channel_names=self.channel_names,
            scaling=self.scaling,
        )

    def watch(self, marks: Ints, halt_from: int | None = None) -> None:
        """Start recording curves of success, which `watched` returns.

        `marks` are rising game numbers, and a point is added after each of those games. From game
        number `halt_from` on, `play` stops at the first point where the names of a naming game can
        no longer change. With None, it never stops early.
        """
        self._engine.watch(marks, halt_from)

    @property
    def halted(self) -> bool:
        """Whether `play` has stopped early because the names settled, as `watch` allowed it to."""
        return self._engine.halted

    def watched(self) -> dict[str, Array]:
        """Return the curves that `watch` began, by name, each of shape (points so far,).

        `game` is each point's game number. `communicative_success` and `discriminative_success` are
        shares of the games since the point before. The naming game has `names_held`, summed over
        the agents, and with committed agents `converted`: the share of the others who hold only the
        committed agents' name. Curves that do not apply to the game are left out.
        """
        games, success, discrimination, names, converted = self._engine.curves().T
        game = self.settings.game_type
        curves = {"game": games.astype(np.int64)}
        if game.talking:
            curves["communicative_success"] = success
        if game.sensing:
            curves["discriminative_success"] = discrimination
        else:
            curves["names_held"] = names
        if self.settings.committed is not None:
            curves["converted"] = converted
        return curves

    def _override_contact(self, contact: float) -> None:
        """Make the share `contact` (0 to 1) of the coming games be between different groups.

        This holds only until the engine is next prepared, that is, for one call of `test`. For that
        time any meeting rule of the user's is replaced by random meetings.
        """
        if not 0 <= contact <= 1:
            raise LexcoreError(f"contact must be between 0 and 1, not {contact}")
        if contact and self.settings.groups == 1:
            raise LexcoreError("these agents are one group, so no game is between groups")
        self._engine.set_contact(contact)
        if self.settings.meeting != "random":
            self._engine.adopt(own_rules(replace(self.settings, meeting="random")))
            self._has_own_rules = False

    def _play(
        self,
        games: int,
        stride: int,
        scenes: Scenes | None,
        shuffled: bool,
        telling: bool = False,
        watcher: Watcher | None = None,
    ) -> Log:
        """Play so many `games` with learning, and return their log.

        Games whose number is a multiple of `stride` get a record. Any `scenes` are drawn at random
        if `shuffled`, and otherwise played in order. With `telling`, the engine plays one game and
        keeps its details for `tell`. The games are cut at each planned event, such as failing
        sensors, so that it takes effect on time.
        """
        self._prepare_engine(scenes, shuffled, telling=telling)
        first = self.games
        planned = self.settings.events.values()
        events = sorted({at - first for at in planned if first < at < first + games})
        for begin, end in pairwise([0, *events, games]):
            if begin:
                self._apply_schedule(scenes, testing=False)
            ranges = [(0, 1)] if telling else _slices(begin, end, games, watcher)
            for start, stop in ranges:
                self._engine.play(stop - start, stride)
        return self._take_log(scenes)


def _stride(games: int, stride: int | None) -> int:
    """Return the number of games from one record to the next, in a call of so many `games`.

    That is `stride` itself or, given None, one that makes about `DEFAULT_RECORDS` records.
    Arguments that are not counts are refused.
    """
    if stride is None:
        stride = max(games // DEFAULT_RECORDS, 1)
    if not isinstance(games + stride, numbers.Integral) or games < 0 or stride < 1:
        raise LexcoreError(f"games and stride must be counts, not {games} and {stride}")
    return stride


def _slices(
    start: int, end: int, games: int, watcher: Watcher | None = None
) -> Iterator[tuple[int, int]]:
    """Cut the games from `start` to `end` into (start, stop) ranges of about `SLICE_SECONDS`.

    The caller plays each range before it asks for the next, which is sized by how long that took.
    Between ranges, `watcher` is told the progress out of `games` in all.
    """
    size = 1
    with progress.shown(watcher) as tell:
        while start < end:
            tell("games", start, games)
            began = time.perf_counter()
            stop = min(start + size, end)
            yield start, stop
            growth = SLICE_SECONDS / max(time.perf_counter() - began, SLICE_SECONDS / 16)
            start = stop
            size = math.ceil(size * growth)
        tell("games", end, games)
