"""Lexicons and logs as tidy DataFrames, in the names and units of the world's own table.

A `legend` says what a population's numbers stand for. It has the channels' names, the world's
values from 0 to 1, each object's lasting number (its referent), and any `scaling`, which turns
values back into the table's units. An `Association` is one sense of a word: the word, its meaning,
its score, its uses and its successes. A label is the number of one word or feature, -1 for none, or
a hash of several, whose members are in `sets`.

A meaning is a tuple of parts, each on one sensory channel: a `Feature` is a range of its values,
and a trait is a preferred value with a weight. The topic is the object that a game is about.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lexcore._ext.engine import Outcome
from lexcore._utils.arrays import Array, Bools, Ints
from lexcore._utils.frames import beside
from lexcore.games.concepts.kind import Association
from lexcore.games.concepts.scaling import Scaling
from lexcore.games.features import Feature, Meaning, describe, meaning_of, spoken
from lexcore.games.legend import Legend, Sets, members_of
from lexcore.games.rules import GAMES, Game
from lexcore.games.settings import GameSettings
from lexcore.games.tables.categories import as_texts
from lexcore.games.worlds import NONE

SENSE = ["agent", "word", "sense", "score", "uses", "successes", "meaning", "channel", "unit"]


def lexicon_frame(
    settings: GameSettings, agents: Sequence[int], lexicon: Sequence[Association], legend: Legend
) -> pd.DataFrame:
    """A table of what agents know, with a row for each channel of each sense of a word.

    `agents[i]` holds the association `lexicon[i]`. The naming game has a row for each name.
    """
    names, pairs = legend.channel_names, zip(agents, lexicon, strict=True)
    if not settings.game_type.sensing:
        held = [(agent, each.word, each.meaning, each.score) for agent, each in pairs]
        return pd.DataFrame(held, columns=["agent", "word", "object", "score"])
    scaling = legend.scaling or Scaling.unchanged(len(names))
    senses: Counter[tuple[int, str]] = Counter()
    rows = []
    for agent, (word, meaning, *counts) in pairs:
        assert not isinstance(meaning, int)
        sense = agent, word, senses[agent, word], *counts, describe(meaning, names, legend.scaling)
        for channel, *numbers in _parts(meaning, scaling):
            rows.append((*sense, names[channel], scaling.units[channel], *numbers))
        senses[agent, word] += 1
    last = ["value", "weight"] if settings.concept_type.continuous else ["low", "high"]
    return pd.DataFrame(rows, columns=SENSE + last)


def _parts(meaning: Meaning, scaling: Scaling) -> Iterator[tuple[Any, ...]]:
    """For each part of a meaning, its channel and two numbers in the table's units.

    They are a feature's low and high ends, or a trait's value and its unitless weight.
    """
    for part in meaning:
        channel = part.channel
        if isinstance(part, Feature):
            yield channel, scaling.restore(part.low, channel), scaling.restore(part.high, channel)
        else:
            yield channel, scaling.restore(part.value, channel), part.weight


def log_frame(game: Game, records: Array, legend: Legend | None, sets: Sets) -> pd.DataFrame:
    """A table with a row for each of a log's `records`, and its words and meanings as text.

    `sets` has the members behind each hash. With a `legend`, the topic's own values are added.

    `game` is the name of the game that was played, and `records` is a structured array with an
    entry for each game.
    """
    endings = [outcome.name.lower() for outcome in Outcome]
    columns = {
        "game": records["game"],
        "speaker": records["speaker"],
        "hearer": _integers_or_missing(records["hearer"]),
        "topic": _integers_or_missing(records["referent"]),
        "guess": _integers_or_missing(records["guessed"]),
        "word": _texts(records["expression"], sets, spoken),
        "length": records["length"],
        "outcome": pd.Categorical.from_codes(records["outcome"], endings),
        "success": records["outcome"] == Outcome.SUCCESS,
    }
    if not GAMES[game].sensing:
        return pd.DataFrame(columns).drop(columns="guess")
    if not legend:
        return pd.DataFrame(columns)
    names, scaling = legend.channel_names, legend.scaling
    if legend.features:
        columns["meaning"] = _texts(
            records["meaning"], sets, lambda codes: describe(meaning_of(codes), names, scaling)
        )
    if legend.world is None:
        return pd.DataFrame(columns)
    return beside(columns, _object_columns(records["referent"], legend))


def utterance_frame(
    speakers: Mapping[str, Ints], objects: Ints, held: Bools, said: Sequence[str], legend: Legend
) -> pd.DataFrame:
    """A table with a row for each speaker and object: the utterance, and the object's values.

    `objects` are rows of the world, and `held` flags those held out. `said` runs through them for
    each speaker in turn. `speakers` has the columns that identify those, such as "agent".
    """
    turns = len(speakers["agent"])
    referents = np.tile(legend.referents[objects], turns)
    columns = {
        **{name: np.repeat(numbers, len(objects)) for name, numbers in speakers.items()},
        "object": referents,
        "utterance": said,
        "length": [len(utterance.split()) for utterance in said],
        "held_out": np.tile(held, turns),
    }
    return beside(columns, _object_columns(referents, legend))


def _object_columns(referents: Ints, legend: Legend) -> dict[str, Array]:
    """Return the values of the objects with these `referents`, by column of the world's table.

    Each column has an entry for each referent, in the table's own units or as text. It is missing
    for an object that is no longer in the world.
    """
    scaling = legend.scaling
    values = scaling.restore(legend.world) if scaling else legend.world
    rows = pd.DataFrame(values, legend.referents).reindex(referents).to_numpy()
    texts = scaling.text_columns() if scaling else {}
    numbers = len(legend.channel_names) - sum(map(len, texts.values()))
    columns = dict(zip(legend.channel_names[:numbers], rows.T, strict=False))
    for column, channels in texts.items():
        columns[column] = as_texts(rows[:, list(channels)], channels.values())
    return columns


def _integers_or_missing(numbers: Array) -> Any:
    """Whole numbers as a pandas column, in which NONE (-1) is a missing value."""
    return pd.arrays.IntegerArray(numbers.astype(np.int64), numbers == NONE)


def _texts(labels: Array, sets: Sets, text_of: Callable[[Sequence[int]], str]) -> Any:
    """Return a pandas column with the text of each of the `labels`, or NaN for an empty set.

    `text_of` turns the numbers of one set's words or features into text.
    """
    members = {label: members_of(label, sets) for label in np.unique(labels).tolist()}
    return pd.Series(labels).map({label: text_of(each) for label, each in members.items() if each})
