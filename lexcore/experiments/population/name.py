"""A stored population's word for each object of a table.

A `run` is the result of an experiment, and a `population` is the agents of its first trial. A
scaling maps each column of a table from its own units to the values from 0 to 1 that agents sense.
`reading` has the options that say how a file is read, such as its columns or its scan topic.
"""

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lexcore._utils.arrays import Floats
from lexcore._utils.frames import beside
from lexcore.errors import LexcoreError
from lexcore.games.concepts.scaling import Scaling
from lexcore.games.population import Population
from lexcore.games.tables.world import column_names, columns_of
from lexcore.io.read import Input, as_recording
from lexcore.io.settings import ReadSettings
from lexcore.io.tidy_csv import as_text
from lexcore.recording import Recording
from lexcore.result import Result
from lexcore.settings import Value

if TYPE_CHECKING:
    import pandas as pd


class _Words(NamedTuple):
    """For each object: its name, the share of the speakers who say that, and its meaning."""

    word: list[str]
    share: Floats
    meaning: list[str]


class ObjectNames(_Words):
    """For each object, as `Population.name` finds them; with groups, for each group in turn."""

    table = Recording()
    groups = 1
    shows_labels = False
    """Whether `rows` ends with the table's columns of text, which identify its objects."""

    def to_dataframe(self) -> "pd.DataFrame":
        """A row for each object, of each group: its word, then the table's own columns."""
        own = {name: np.tile(values, self.groups) for name, values in self.table.by_name().items()}
        return beside(self._columns(), own)

    def rows(self) -> Iterator[tuple[Value, ...]]:
        """The header, and then a row for each object. Users' text is made safe for spreadsheets."""
        columns = self._columns() | {"meaning": map(as_text, self.meaning)}
        if self.shows_labels:
            for name, texts in self.table.labels.items():
                header = as_text(f"{name}_channel" if name in columns else name)
                columns[str(header)] = map(as_text, texts.tolist() * self.groups)
        yield tuple(columns)
        yield from zip(*columns.values(), strict=True)

    def _columns(self) -> dict[str, Any]:
        """Return the output's columns by header: any group, then object, word, share and meaning.

        Each is a list with an entry for each object of each group. The input table's own columns
        are left out.
        """
        groups, objects = np.indices((self.groups, len(self.word) // self.groups)).reshape(2, -1)
        columns = {"object": objects.tolist(), **self._asdict(), "share": self.share.tolist()}
        return {"group": groups.tolist(), **columns} if self.groups > 1 else columns


class Utterances:
    """What each agent says for each object of its own world, as `Population.utterances` asks."""

    def __init__(self, table: "pd.DataFrame") -> None:
        """Keep `table`, which has a row for each agent and object, with what the agent says."""
        self._table = table

    def to_dataframe(self) -> "pd.DataFrame":
        """A row for each agent and object."""
        return self._table.copy()

    def rows(self) -> Iterator[tuple[Value, ...]]:
        """The header, and then the table's rows. Users' text is made safe for spreadsheets."""
        cells = self._table.astype(object).where(self._table.notna(), None)
        for row in (cells.columns, *cells.itertuples(index=False)):
            yield tuple(map(as_text, row))


def is_population(run: Result) -> bool:
    """Whether a run holds the agents of one of the built-in games."""
    return any("population/counters" in each.arrays for each in run.conditions[:1])


def name_objects(
    run: Result,
    table: Input | None,
    reading: ReadSettings = ReadSettings(),
    **learn_options: object,
) -> ObjectNames | Utterances:
    """Return the word for each row of `table`, as said by the first trial's agents of `run`.

    `table` has a row for each object, and its columns are matched with the run's by name. A file is
    read as `reading` says. If `table` is None, the result is what each agent says for each object
    of the run's own world.

    `learn_options` are the options of `name` that only a run of `learn` takes, and any that is not
    None is refused. So are a run on robots or scenes, a run with several populations, and a table
    that lacks some of the run's columns.
    """
    condition = run.conditions[0]
    given = [option for option, value in learn_options.items() if value is not None]
    if given:
        raise LexcoreError(f"a run of games takes no {given[0]}")
    if run.experiment in ("live", "replay") or "scenes" in run.from_python:
        raise LexcoreError("only a run of play in a world, not on robots or scenes, names objects")
    if len(run.conditions) > 1:
        raise LexcoreError(
            f"this run holds {len(run.conditions)} populations, each with its own words: "
            "to name objects, play the one that you want by itself"
        )
    population = Population.from_arrays(condition.settings, condition.arrays)
    if table is None:
        return Utterances(population.utterances())
    names, scaling = population.channel_names, population.scaling
    texts = scaling.text_columns() if scaling else {}
    columns = column_names(names, scaling)
    recording = as_recording(table, reading, known=columns)
    if isinstance(table, np.ndarray) and len(recording.channels) == len(names) and not texts:
        columns = list(recording.channels)  # An array's columns go by their order.
        names = tuple(columns)
    present = {*recording.channels, *(texts.keys() & recording.labels)}
    lacking = [column for column in columns if column not in present]
    if lacking:
        raise LexcoreError(
            f"{recording.name} lacks {len(lacking)} of the run's {len(columns)} columns, "
            f"such as {lacking[0]!r}"
        )
    values = columns_of([recording], names, scaling)
    population.scaling = population.scaling or _recovered_scaling(
        run, population, recording, values
    )
    objects = population.scaling.apply(values) if population.scaling else values
    # Each group has its own language.
    groups = population.settings.groups
    speaking = map(population.group, range(groups)) if groups > 1 else [population]
    words, shares, meanings = zip(*(_words_of(each, objects) for each in speaking), strict=True)
    named = ObjectNames([*chain(*words)], np.concatenate(shares), [*chain(*meanings)])
    named.table, named.groups = recording, groups
    named.shows_labels = bool(texts)
    return named


def _words_of(population: Population, objects: Floats) -> _Words:
    """Return what `population` calls each of the `objects`, the share who say so, and its meaning.

    `objects` has shape (objects, channels), and is scaled as the agents sense it. The meaning is
    text from the population's dictionary, with "?" for a word that it lacks.
    """
    words, shares = population.name(objects)
    meanings = {each.word: each.meaning for each in population.dictionary()}
    # A continuous meaning has no brackets round it, and has commas of its own.
    separator = "; " if population.settings.concept_type.continuous else " "
    meaning_of = {
        said: separator.join(meanings.get(w, "?") for w in said.split()) for said in set(words)
    }
    return _Words(words, shares, [meaning_of[said] for said in words])


def _recovered_scaling(
    run: Result, population: Population, table: Recording, values: Floats
) -> Scaling | None:
    """Return the scaling for a `run` that has none stored, or None if its world needs none.

    The oldest file format did not store how a table was scaled. `values` are those of the `table`
    to be named, in its own units, of shape (objects, channels). If scaling them gives the world of
    the run's `population` exactly, it is the same table, and that scaling is returned. Otherwise it
    is an error if the run's world came from a file, or if a value lies far outside 0 to 1.
    """
    scaling = Scaling.of(values, ["1"] * values.shape[1])
    if np.array_equal(scaling.apply(values), population.state()["world"], equal_nan=True):
        return scaling
    if any(each.role == "world" for each in run.inputs) or ((values < -1) | (values > 2)).any():
        raise LexcoreError(
            f"this run knows values from 0 to 1, and not how to scale those of {table.name}: "
            "play again on a table"
        )
    return None
