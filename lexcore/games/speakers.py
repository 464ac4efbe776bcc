"""The part of a `Population` that asks frozen agents what they say, and measures their utterances.

A game shows a few objects, so one word often does. Here a speaker sets an object apart from all
objects of the world, which takes its whole description.

An agent is frozen if it learns nothing, and the topic is the object that it speaks of. The `world`
has shape (objects, channels), with values from 0 to 1. A label is a whole number that stands for an
utterance, and is NONE (-1) if nothing was said. A `watcher` is a function that is told (task, done,
total) as the work goes on.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lexcore._ext.dialogue import Dialogue
from lexcore._utils import progress
from lexcore._utils.arrays import Bools, Floats, Ints
from lexcore._utils.progress import Watcher
from lexcore.errors import LexcoreError
from lexcore.games import protocol
from lexcore.games.attributes import attributes_of
from lexcore.games.groups import group_numbers
from lexcore.games.legend import members_of, utterances_of
from lexcore.games.players import Players, in_turn
from lexcore.games.settings import MAX_CONTEXT
from lexcore.games.worlds import NONE, kinds_of
from lexcore.measures.compositionality import Compositionality, compositionality_of, padded

if TYPE_CHECKING:
    import pandas as pd

ASKINGS = 50  # Speakers, each with a context, whose commonest word for an object is its name.
NAMED_AT_ONCE = 200
VALUES_AT_ONCE = 1_000_000  # That speakers look at between two steps of a progress bar.
MAX_UTTERANCES = 1_000_000  # Rows of the table of utterances.


class Effort(NamedTuple):
    """Bounds on the cost of the measures. A question is a topic, shown among all objects."""

    fewest_questions: int = 200
    most_questions: int = 1000
    objects_shown: int = 1_000_000  # In all questions together, unless they are the fewest;
    values_shown: int = 30_000_000  # and likewise objects × channels.
    speakers: int = 10  # The most whose languages are measured.
    pairs: int = 50_000  # Of objects, for topsim, over all speakers.


EFFORT = Effort()


class Speakers(Players):
    """The methods of a `Population` that ask frozen agents, who learn nothing, to speak."""

    @in_turn
    def name(self, objects: Floats) -> tuple[list[str], Floats]:
        """The population's word for each object: what is most often said of it.

        Each object is put before the same 50 speakers, each in a context from the world. So its
        word does not depend on the other objects that are named. Nothing is learned.

        In a world of text attributes, or with `max_words`, the name is a whole description: what
        sets the object apart from all objects of the world, wherever any of ten speakers can.
        Groups all vote together here; `group(n).name` asks one.

        Parameters
        ----------
        objects : ndarray of shape (objects, channels)
            Scaled as the world is. They may be new, and lie outside 0 to 1.

        Returns
        -------
        words : list of str
            Several words have spaces between them. Empty if nobody could name the object.
        shares : ndarray of shape (objects,)
            Of the speakers that said so.

        Examples
        --------
        >>> agents = Population(concepts="prototypes", agents=2, context=2, world=[[0.1], [0.9]])
        >>> _ = agents.play(1000)
        >>> (small, large, larger), shares = agents.name(np.array([[0.1], [0.9], [0.95]]))
        >>> small == large, large == larger
        (False, True)
        """
        settings, engine = self.settings, self._talking()
        objects = np.ascontiguousarray(objects, np.float64)
        if objects.shape[1:] != (settings.channels,):
            raise LexcoreError(f"give objects × {settings.channels} channels, not {objects.shape}")
        if not settings.concept_type.continuous:
            objects = objects.clip(0, 1)
        present = protocol.present(settings, self._given["roles"], self.games, testing=False)
        random = np.random.default_rng(0)
        contexts = [random.choice(present, settings.context - 1, False) for _ in range(ASKINGS)]
        askings = np.column_stack([self._spread(ASKINGS), contexts])
        labels, shares = np.full(len(objects), NONE), np.zeros(len(objects))
        for start, stop in progress.slices("naming", len(objects), NAMED_AT_ONCE):
            said = engine.name(objects[start:stop], askings)
            labels[start:stop], shares[start:stop] = _commonest(said)
        if settings.max_words > 1 or (self.scaling and self.scaling.categories):
            speakers = self._spread(min(EFFORT.speakers, len(self)))
            distinct, kinds = kinds_of(objects)
            said = self._describe(objects[distinct], speakers, self._whole_world()[1])
            descriptions, agreement = (each[kinds] for each in _commonest(said))
            labels = np.where(agreement > 0, descriptions, labels)
            shares = np.where(agreement > 0, agreement, shares)
        unknown = np.isnan(objects).all(axis=1)
        labels[unknown], shares[unknown] = NONE, 0
        return self._spelled(labels), shares

    @in_turn
    def utterances(self, agent: int | None = None, most: int | None = None) -> "pd.DataFrame":
        """What each agent says to set each object apart from all others. Nothing is learned.

        Objects with equal values count once. Of more than 10,000, a sample stands for the world.

        Parameters
        ----------
        agent : int, optional
            Ask only this one.
        most : int, optional
            Ask about only so many objects, drawn at random, and first from those held out.

        Returns
        -------
        DataFrame
            A row for each agent and object: `agent`, `object`, `utterance`, its `length` in words,
            whether the object was `held_out`, and the object's own values. An utterance is empty
            if the agent has no words that single the object out. With groups, `group` comes first.

        Examples
        --------
        >>> agents = Population(agents=2, context=2, world=[[0, 0], [0, 1], [1, 0], [1, 1]])
        >>> _ = agents.play(5000)
        >>> table = agents.utterances()
        >>> len(table), table["utterance"].nunique()
        (8, 4)
        """
        from lexcore.games.tables.frames import utterance_frame

        world, objects, held = self._whole_world()
        agents = np.arange(len(self)) if agent is None else np.array([self._agent(agent)])
        if most is not None and most < 1:
            raise LexcoreError(f"most must be at least 1, not {most}")
        held_first = np.lexsort([np.random.default_rng(0).random(len(objects)), ~held])
        asked = np.sort(held_first[:most])
        topics = objects[asked]
        if len(agents) * len(topics) > MAX_UTTERANCES:
            raise LexcoreError(
                f"{len(agents):,} agents and {len(topics):,} objects make more than "
                f"{MAX_UTTERANCES:,} utterances: ask one agent at a time"
            )
        said = self._spelled(self._describe(world[topics], agents, objects).T.ravel())
        legend = self._legend()._replace(world=world, referents=self.state()["referents"])
        speakers = {"agent": agents}
        if self.settings.groups > 1:
            speakers = {"group": group_numbers(self._given["groups"])[agents], **speakers}
        return utterance_frame(speakers, topics, held[asked], said, legend)

    @in_turn
    def utterance_measures(self, watcher: Watcher | None = None) -> dict[str, float]:
        """How well utterances work among all objects, and how compositional they are.

        Nothing is learned, and later games go as they would have.

        Parameters
        ----------
        watcher
            As for `play`.

        Returns
        -------
        dict of str to float
            `success_among_all` is the share of games in which the hearer picks the topic from all
            objects. Topics are the objects held out, if there are any. `topsim`, `posdis` and
            `bosdis` are of the utterances for the other objects. Each has its chance level beside
            it: `chance_among_all`, `chance_topsim` and so on.

        Examples
        --------
        >>> agents = Population(agents=2, context=2, world=[[0, 0], [0, 1], [1, 0], [1, 1]])
        >>> _ = agents.play(5000)
        >>> measures = agents.utterance_measures()
        >>> measures["success_among_all"], measures["chance_among_all"]
        (1.0, 0.25)
        """
        world, objects, held = self._whole_world()
        shown = min(
            2 * self.games * self.settings.context,  # So that a brief run stays brief.
            EFFORT.objects_shown,
            EFFORT.values_shown // self.settings.channels,
        )
        questions = min(max(shown // len(objects), EFFORT.fewest_questions), EFFORT.most_questions)
        topics = np.flatnonzero(held) if held.any() else np.arange(len(objects))
        with progress.shown(watcher) as tell:
            return {
                **self._success_among(objects, topics, questions, tell),
                **self._compositionality(world, objects, held, questions, tell),
            }

    def _success_among(
        self, objects: Ints, topics: Ints, games: int, watcher: Watcher
    ) -> dict[str, float]:
        """The share of frozen games won among all `objects`, and its chance level.

        `objects` are rows of the world, and `topics` are places in `objects`. So many `games` are
        played, about each topic in turn.
        """
        engine = self._talking()
        self._prepare(None, shuffled=True)  # Users' rules may say who meets whom.
        asked = np.resize(np.random.default_rng(0).permutation(topics), games)
        engine.freeze()
        try:
            slices = progress.slices("testing", games, self._at_once(objects), watcher)
            guesses = np.concatenate([engine.guess_among(objects, asked[a:b]) for a, b in slices])
        finally:
            engine.thaw()
        # Given the utterance of another of these games, a hearer would make that game's guess.
        times_asked = np.bincount(asked, minlength=len(objects))
        chance = times_asked[guesses[guesses != NONE]].sum() / games**2
        success = np.mean(guesses == asked)
        return {"success_among_all": float(success), "chance_among_all": float(chance)}

    def _compositionality(
        self, world: Floats, objects: Ints, held: Bools, questions: int, watcher: Watcher
    ) -> dict[str, float]:
        """topsim, posdis and bosdis with their chance levels, as means over a few speakers.

        `objects` are rows of `world`, and `held` flags those held out, which are not asked about.
        At most `questions` utterances are asked for. For chance, they are dealt out at random.
        """
        random = np.random.default_rng(0)
        topics = random.permutation(np.flatnonzero(~held))[:questions]
        speakers = self._spread(min(questions // len(topics), EFFORT.speakers, len(self)))
        labels = self._describe(world[objects[topics]], speakers, objects, watcher)
        sets = self._talking().take_sets()
        attributes = attributes_of(world[objects])[topics]
        pairs = EFFORT.pairs // len(speakers)
        found, chance = [], []
        for said in labels.T.tolist():
            words = padded([members_of(label, sets) for label in said])
            found.append(compositionality_of(attributes, words, pairs))
            chance.append(compositionality_of(attributes, random.permutation(words), pairs))
        means, chances = (np.ma.masked_invalid(each).mean(axis=0) for each in (found, chance))
        measures = {}
        for place, name in enumerate(Compositionality._fields):
            measures[name] = float(means.filled(np.nan)[place])
            measures[f"chance_{name}"] = float(chances.filled(np.nan)[place])
        return measures

    def _describe(
        self, topics: Floats, speakers: Ints, objects: Ints, watcher: Watcher | None = None
    ) -> Ints:
        """What each of the `speakers` says to set each topic apart from all `objects`.

        `topics` has shape (topics, channels), and `objects` are rows of the world. The result has
        shape (topics, speakers), and holds a label for each utterance, which `_spelled` reads.
        """
        engine = self._talking()
        size = self._at_once(objects) // len(speakers)
        labels = np.empty((len(topics), len(speakers)), np.int64)
        for start, stop in progress.slices("describing", len(topics), size, watcher):
            labels[start:stop] = engine.describe(topics[start:stop], speakers, objects)
        return labels

    def _whole_world(self) -> tuple[Floats, Ints, Bools]:
        """The world's values, the rows of its distinct objects, and which of those are held out."""
        world = self.state()["world"] if self.settings.object_turnover else self._given["world"]
        roles = self._given["roles"]
        return world, *protocol.whole_world(self.settings, world, roles, self.games, MAX_CONTEXT)

    def _talking(self) -> Dialogue:
        """The engine, with the sensors as they are now. A game without words is refused."""
        engine = self._sensing(None)
        if not self.settings.game_type.talking:
            raise LexcoreError(f"the {self.settings.game} game has no words")
        self._arrange(None, testing=False)
        return engine

    def _spread(self, count: int) -> Ints:
        """The numbers of `count` agents, evenly spaced over the population."""
        return np.arange(count) * len(self) // count

    def _at_once(self, objects: Ints) -> int:
        """How many topics, each shown among these objects, make one step of a progress bar."""
        return VALUES_AT_ONCE // (len(objects) * self.settings.channels)

    def _spelled(self, labels: Ints) -> list[str]:
        """The text of each utterance that the engine has just given one of these labels."""
        return utterances_of(labels, self._talking().take_sets())


def _commonest(said: Ints) -> tuple[Ints, Floats]:
    """For each row of labels, the commonest one other than NONE, and its share of the row.

    `said` has shape (objects, speakers), and both results have shape (objects,).
    """
    votes = (said[:, :, np.newaxis] == said[:, np.newaxis]).sum(axis=2)
    votes[said == NONE] = 0
    return said[np.arange(len(said)), votes.argmax(axis=1)], votes.max(axis=1) / said.shape[1]
