"""The part of a `Population` that asks frozen agents what they say, and measures their utterances.

A game shows a few objects, so one word often does. Here a speaker sets an object apart from all
objects of the world, which takes its whole description.

An agent is frozen if it learns nothing, and the topic is the object that it speaks of. The `world`
has shape (objects, channels), with values from 0 to 1. A label is a whole number that stands for an
utterance, and is NONE (-1) if nothing was said. A `watcher` is a function that is told (task, done,
total) as the work goes on.

An utterance is all the words said of one topic. Held-out objects are those kept back from learning,
for tests. The engine is the compiled `Dialogue` that holds the agents.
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
from lexcore.games.base import with_lock
from lexcore.games.groups import group_numbers
from lexcore.games.legend import members_of, utterances_of
from lexcore.games.players import Players
from lexcore.games.settings import MAX_CONTEXT
from lexcore.games.worlds import NONE, kinds_of
from lexcore.measures.compositionality import Compositionality, compositionality_of, padded

if TYPE_CHECKING:
    import pandas as pd

NAMING_VOTES = 50  # Speakers, each with a context, whose commonest word for an object is its name.
OBJECTS_PER_STEP = 200  # That are named between two steps of a progress bar.
VALUES_PER_STEP = 1_000_000  # That speakers look at between two steps of a progress bar.
MAX_UTTERANCES = 1_000_000  # Rows of the table of utterances.


class MeasureBudget(NamedTuple):
    """Bounds on the cost of the measures. A question is one topic, shown among all objects."""

    min_questions: int = 200
    max_questions: int = 1000
    max_objects_shown: int = 1_000_000  # In all questions together, above `min_questions`.
    max_values_shown: int = 30_000_000  # The same bound, for objects × channels.
    max_speakers: int = 10  # Whose languages are measured.
    max_object_pairs: int = 50_000  # That topsim compares, over all speakers.


BUDGET = MeasureBudget()


class Speakers(Players):
    """The methods of a `Population` that ask frozen agents, who learn nothing, to speak."""

    @with_lock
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
        settings, engine = self.settings, self._talking_engine()
        objects = np.ascontiguousarray(objects, np.float64)
        if objects.shape[1:] != (settings.channels,):
            raise LexcoreError(f"give objects × {settings.channels} channels, not {objects.shape}")
        if not settings.concept_type.continuous:
            objects = objects.clip(0, 1)
        present = protocol.present(
            settings, self._engine_inputs["roles"], self.games, testing=False
        )
        random = np.random.default_rng(0)
        contexts = [
            random.choice(present, settings.context - 1, False) for _ in range(NAMING_VOTES)
        ]
        voters = np.column_stack([self._evenly_spaced_agents(NAMING_VOTES), contexts])
        labels, shares = np.full(len(objects), NONE), np.zeros(len(objects))
        for start, stop in progress.slices("naming", len(objects), OBJECTS_PER_STEP):
            said = engine.name(objects[start:stop], voters)
            labels[start:stop], shares[start:stop] = _commonest(said)
        if settings.max_words > 1 or (self.scaling and self.scaling.categories):
            speakers = self._evenly_spaced_agents(min(BUDGET.max_speakers, len(self)))
            distinct, kinds = kinds_of(objects)
            said = self._describe(objects[distinct], speakers, self._whole_world()[1])
            descriptions, agreement = (each[kinds] for each in _commonest(said))
            labels = np.where(agreement > 0, descriptions, labels)
            shares = np.where(agreement > 0, agreement, shares)
        unknown = np.isnan(objects).all(axis=1)
        labels[unknown], shares[unknown] = NONE, 0
        return self._spelled(labels), shares

    @with_lock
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
        agents = np.arange(len(self)) if agent is None else np.array([self._checked_agent(agent)])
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
            speakers = {"group": group_numbers(self._engine_inputs["groups"])[agents], **speakers}
        return utterance_frame(speakers, topics, held[asked], said, legend)

    @with_lock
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
            BUDGET.max_objects_shown,
            BUDGET.max_values_shown // self.settings.channels,
        )
        questions = min(max(shown // len(objects), BUDGET.min_questions), BUDGET.max_questions)
        topics = np.flatnonzero(held) if held.any() else np.arange(len(objects))
        with progress.shown(watcher) as tell:
            return {
                **self._success_among(objects, topics, questions, tell),
                **self._compositionality(world, objects, held, questions, tell),
            }

    def _success_among(
        self, objects: Ints, topics: Ints, games: int, watcher: Watcher
    ) -> dict[str, float]:
        """Play frozen games in which the hearer must pick the topic from all `objects`.

        `objects` are row numbers in the world, and `topics` are indices into `objects`. So many
        `games` are played, about each topic in turn. Returns the share that were won, as
        `success_among_all`, and the share expected if the utterances were shuffled among the games,
        as `chance_among_all`.
        """
        engine = self._talking_engine()
        self._prepare_engine(None, shuffled=True)  # Users' rules may say who meets whom.
        asked = np.resize(np.random.default_rng(0).permutation(topics), games)
        engine.freeze()
        try:
            slices = progress.slices("testing", games, self._topics_per_step(objects), watcher)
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
        """Measure how far utterances are built of words for single attributes.

        Returns topographic similarity (`topsim`), positional disentanglement (`posdis`) and
        bag-of-symbols disentanglement (`bosdis`), as means over a few speakers. Each has a chance
        level, such as `chance_topsim`, for which the utterances are shuffled among the objects.

        `objects` are row numbers in `world`, and `held` has a flag for each: held-out objects are
        not asked about. At most `questions` utterances are asked for, over all speakers.
        """
        random = np.random.default_rng(0)
        topics = random.permutation(np.flatnonzero(~held))[:questions]
        speakers = self._evenly_spaced_agents(
            min(questions // len(topics), BUDGET.max_speakers, len(self))
        )
        labels = self._describe(world[objects[topics]], speakers, objects, watcher)
        sets = self._talking_engine().take_sets()
        attributes = attributes_of(world[objects])[topics]
        pairs = BUDGET.max_object_pairs // len(speakers)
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
        """Ask each of the `speakers` what it says to set each topic apart from all `objects`.

        `topics` are values of shape (topics, channels), `speakers` are agents' numbers, and
        `objects` are row numbers in the world. The result has shape (topics, speakers), and holds a
        label for each utterance, which `_spelled` turns into text.
        """
        engine = self._talking_engine()
        size = self._topics_per_step(objects) // len(speakers)
        labels = np.empty((len(topics), len(speakers)), np.int64)
        for start, stop in progress.slices("describing", len(topics), size, watcher):
            labels[start:stop] = engine.describe(topics[start:stop], speakers, objects)
        return labels

    def _whole_world(self) -> tuple[Floats, Ints, Bools]:
        """Return the world's values, the row numbers of its distinct objects, and a flag for each.

        The flag says whether that object is held out. Of more than `MAX_CONTEXT` objects, a sample
        is taken.
        """
        world = (
            self.state()["world"] if self.settings.object_turnover else self._engine_inputs["world"]
        )
        roles = self._engine_inputs["roles"]
        return world, *protocol.whole_world(self.settings, world, roles, self.games, MAX_CONTEXT)

    def _talking_engine(self) -> Dialogue:
        """Return the engine, set up for the world's objects and the sensors as they are now.

        A game without sensors or without words is refused.
        """
        engine = self._sensing_engine(None)
        if not self.settings.game_type.talking:
            raise LexcoreError(f"the {self.settings.game} game has no words")
        self._apply_schedule(None, testing=False)
        return engine

    def _evenly_spaced_agents(self, count: int) -> Ints:
        """Return the numbers of `count` agents, evenly spaced. They repeat if there are too few."""
        return np.arange(count) * len(self) // count

    def _topics_per_step(self, objects: Ints) -> int:
        """Return how many topics make one step of a progress bar, if each is shown among `objects`.

        `objects` are row numbers in the world, of which only the count matters.
        """
        return VALUES_PER_STEP // (len(objects) * self.settings.channels)

    def _spelled(self, labels: Ints) -> list[str]:
        """Return the text of each utterance that the engine has just given one of these `labels`.

        The engine then forgets which words are behind the labels, so this works only once for them.
        """
        return utterances_of(labels, self._talking_engine().take_sets())


def _commonest(said: Ints) -> tuple[Ints, Floats]:
    """For each row of labels, the commonest one other than NONE, and its share of the row.

    `said` has shape (objects, speakers), and both results have shape (objects,).
    """
    votes = (said[:, :, np.newaxis] == said[:, np.newaxis]).sum(axis=2)
    votes[said == NONE] = 0
    return said[np.arange(len(said)), votes.argmax(axis=1)], votes.max(axis=1) / said.shape[1]
