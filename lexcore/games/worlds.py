"""What games are about: a world to draw contexts from, or scenes that were sensed elsewhere.

Both are objects × channels, with values from 0 to 1, and NaN where an object lacks a channel.

A channel is one quantity that agents sense. A percept is what one agent senses of a game's objects,
and a scene holds the speaker's and the hearer's. The topic is the object that the speaker talks
about.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lexcore._utils.arrays import Floats, Ints
from lexcore.errors import LexcoreError
from lexcore.games.settings import MAX_CONTEXT

NONE = -1


def checked_values(values: ArrayLike, what: str, channels: int | None = None) -> Floats:
    """`values` as an array of shape (objects, channels), from 0 to 1 or NaN, or else an error.

    The error calls them `what`. If `channels` is given, they must have so many.
    """
    try:
        array = np.ascontiguousarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise LexcoreError(f"{what} must be a table of numbers: {error}") from error
    if array.shape == (0,) and channels:
        return array.reshape(0, channels)
    if array.ndim != 2 or not array.shape[1]:
        raise LexcoreError(f"{what} must be objects × channels, not of shape {np.shape(values)}")
    if channels and array.shape[1] != channels:
        raise LexcoreError(f"{what} has {array.shape[1]} channels, where {channels} are expected")
    outside = (array < 0) | (array > 1)
    if outside.any():
        row, column = np.argwhere(outside)[0]
        raise LexcoreError(
            f"{what} holds {array[row, column]:g} (object {row}, channel {column}): values must "
            "lie between 0 and 1, or be NaN for a channel that the object lacks"
        )
    return array


def kinds_of(world: Floats) -> tuple[Ints, Ints]:
    """Sort the objects of `world` into kinds, whose members have just the same values.

    Returns the row of the first object of each kind, and each object's kind, from 0.
    """
    comparable = np.nan_to_num(world, nan=-1) if world.shape[1] else np.zeros((len(world), 1))
    _, firsts, kinds = np.unique(comparable, axis=0, return_index=True, return_inverse=True)
    return firsts, kinds.ravel()


def random_world(objects: int, channels: int, missing: float, seed: int) -> Floats:
    """Uniform values from 0 to 1, of shape (objects, channels).

    Each is NaN with the chance `missing`, but each object keeps at least one channel.
    """
    random = np.random.default_rng(seed)
    world = random.random((objects, channels))
    if missing:
        lacking = random.random(world.shape) < missing
        spared_channels = random.integers(channels, size=objects)
        lacks_all = lacking.all(axis=1)
        lacking[lacks_all, spared_channels[lacks_all]] = False
        world[lacking] = np.nan
    return world


class Scene(NamedTuple):
    """One game's two percepts. They may differ in their objects' number and order.

    Parameters
    ----------
    speaker_percept : array_like of shape (objects, channels)
        Values from 0 to 1, or NaN where an object lacks a channel.
    topic : int
        A row of the speaker's percept.
    hearer_percept : array_like of shape (hearer's objects, channels), optional
    pointed : int, optional
        The row of its own percept that the hearer takes the pointing to mean, if any.
    speaker_referents, hearer_referents : array_like of int, one for each row, optional
        What each object truly is, or -1 if unknown. Only the measures see this.
    speaker, hearer : int, optional
        Name both agents, or neither to have them drawn.

    Examples
    --------
    >>> from lexcore import Population, Scene
    >>> scene = Scene([[0.1], [0.7]], 1, [[0.72], [0.4], [0.1]], pointed=0, speaker=1, hearer=0)
    >>> story = Population("guessing", agents=2, channels=1).tell(scene)
    >>> story.speaker, story.outcome.name
    (1, 'NO_DISTINCTION')
    """

    speaker_percept: ArrayLike
    topic: int
    hearer_percept: ArrayLike | None = None
    pointed: int | None = None
    speaker_referents: ArrayLike | None = None
    hearer_referents: ArrayLike | None = None
    speaker: int | None = None
    hearer: int | None = None


@dataclass(frozen=True, eq=False)
class Scenes:
    """Many scenes, in ragged arrays. Scenes may share percepts. `Scenes.of` packs them.

    Parameters
    ----------
    values : ndarray of shape (rows, channels)
        The objects of all percepts.
    referents : ndarray of shape (rows,)
        What each truly is, or -1.
    sides : ndarray of shape (scenes, 2, 4)
        First row, objects, topic and agent; for the speaker, then for the hearer. The topic counts
        from the first row. -1 is no topic for the hearer, or an agent to be drawn.

    Examples
    --------
    >>> from lexcore import Scene, Scenes
    >>> objects = [[0.1, 0.8], [0.7, 0.3]]
    >>> scenes = Scenes.of(Scene(objects, topic, objects, topic) for topic in (0, 1))
    >>> len(scenes), scenes.values.shape
    (2, (8, 2))
    """

    values: Floats
    referents: Ints
    sides: Ints

    def __post_init__(self) -> None:
        """Copy the three arrays, and refuse them unless their types, shapes and indices fit."""
        object.__setattr__(self, "values", checked_values(self.values, "a percept").copy())
        for name in ("referents", "sides"):
            numbers = np.asarray(getattr(self, name))
            if numbers.dtype.kind not in "iu":
                raise LexcoreError("topics, agents and referents must be whole numbers")
            object.__setattr__(self, name, numbers.astype(np.int64, order="C"))
        if self.referents.shape != (len(self.values),):
            raise LexcoreError("give one referent for each object of a percept")
        if self.sides.shape[1:] != (2, 4) or not len(self.sides):
            raise LexcoreError("give at least one scene, as an array of scenes × 2 × 4")
        first, count, topic, agent = self.sides.transpose(2, 0, 1)
        if ((first < 0) | (count < 0) | (count > len(self.values) - first)).any():
            raise LexcoreError("a percept reaches past the rows that were given")
        if count.max() > MAX_CONTEXT:
            raise LexcoreError(f"a percept may hold at most {MAX_CONTEXT:,} objects")
        if ((topic < (0, NONE)) | (topic >= count)).any():
            raise LexcoreError("a topic, or an object pointed at, is not in its agent's percept")
        if agent.min() < NONE:
            raise LexcoreError("agents are numbered from 0")
        # The compiled games trust what was checked.
        self.values.flags.writeable = self.sides.flags.writeable = False

    def __len__(self) -> int:
        """Return the number of scenes."""
        return len(self.sides)

    @cached_property
    def last_agent(self) -> int:
        """The highest number of an agent that any scene names, or -1 if none does."""
        return int(self.sides[:, :, 3].max())

    @cached_property
    def paired(self) -> bool:
        """Whether each scene names two different agents, or none."""
        speakers, hearers = self.sides[:, :, 3].T
        two = (hearers != NONE) & (hearers != speakers)
        return bool(np.where(speakers == NONE, hearers == NONE, two).all())

    @classmethod
    def of(cls, scenes: Iterable[Scene]) -> "Scenes":
        """Pack single `scenes`, which must all have the same channels, into one `Scenes`."""
        values: list[Floats] = []
        referents, sides, rows = [], [], 0
        for scene in scenes:
            heard = () if scene.hearer_percept is None else scene.hearer_percept
            for percept, topic, known, agent in (
                (scene.speaker_percept, scene.topic, scene.speaker_referents, scene.speaker),
                (heard, scene.pointed, scene.hearer_referents, scene.hearer),
            ):
                channels = values[0].shape[1] if values else None
                seen = checked_values(percept, "a percept", channels)
                if known is not None and np.shape(known) != (len(seen),):
                    raise LexcoreError("give one referent for each object of a percept")
                values.append(seen)
                if known is None or not len(seen):
                    known = np.full(len(seen), NONE)
                referents.append(known)
                topic = NONE if topic is None else topic
                agent = NONE if agent is None else agent
                sides.append([rows, len(seen), topic, agent])
                rows += len(seen)
        if not values:
            raise LexcoreError("there are no scenes to play")
        return cls(np.concatenate(values), np.concatenate(referents), np.reshape(sides, (-1, 2, 4)))
