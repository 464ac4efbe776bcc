"""A stored population's word for each object of a table."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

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
    word: list[str]
    share: Floats
    meaning: list[str]


class ObjectNames(_Words):
    """For each object, as `Population.name` finds them."""

    table = Recording()

    def to_dataframe(self) -> "pd.DataFrame":
        """A row for each object: its word, then the table's own columns."""
        return beside({"object": np.arange(len(self.word)), **self._asdict()}, self.table.by_name())

    def rows(self) -> Iterator[tuple[Value, ...]]:
        """As a table with its header. Meanings hold users' text."""
        yield "object", *self._fields
        yield from zip(
            range(len(self.word)),
            self.word,
            self.share.tolist(),
            map(as_text, self.meaning),
            strict=True,
        )


class Utterances:
    """What each agent says for each object of its own world, as `Population.utterances` asks."""

    def __init__(self, table: "pd.DataFrame") -> None:
        self._table = table

    def to_dataframe(self) -> "pd.DataFrame":
        """A row for each agent and object."""
        return self._table.copy()

    def rows(self) -> Iterator[tuple[Value, ...]]:
        """As a table with its header. Both hold users' text."""
        cells = self._table.astype(object).where(self._table.notna(), None)
        for row in (cells.columns, *cells.itertuples(index=False)):
            yield tuple(map(as_text, row))


def is_population(run: Result) -> bool:
    return any("population/counters" in each.arrays for each in run.conditions[:1])


def name_objects(
    run: Result, table: Input | None, reading: ReadSettings = ReadSettings(), **idle: object
) -> ObjectNames | Utterances:
    """From the agents of the run's first trial. Columns are found by their names.

    Without a table, each agent describes each object of the run's own world.
    `idle` are the options of `name` that only a run of `learn` takes.
    """
    condition = run.conditions[0]
    if given := [option for option, value in idle.items() if value is not None]:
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
        names = tuple(columns := list(recording.channels))
    present = {*recording.channels, *(texts.keys() & recording.labels)}
    if lacking := [column for column in columns if column not in present]:
        raise LexcoreError(
            f"{recording.name} lacks {len(lacking)} of the run's {len(columns)} columns, "
            f"such as {lacking[0]!r}"
        )
    values = columns_of([recording], names, scaling)
    population.scaling = population.scaling or _lost_scaling(run, population, recording, values)
    words, shares = population.name(
        population.scaling.apply(values) if population.scaling else values
    )
    meanings = {each.word: each.meaning for each in population.dictionary()}
    # A continuous meaning has no brackets round it, and has commas of its own.
    between = "; " if population.settings.concept_type.continuous else " "
    told = {said: between.join(meanings.get(w, "?") for w in said.split()) for said in set(words)}
    named = ObjectNames(words, shares, [told[said] for said in words])
    named.table = recording
    return named


def _lost_scaling(
    run: Result, population: Population, table: Recording, values: Floats
) -> Scaling | None:
    """Format 1 has none for a table, but that same table gives it again. Other worlds need none."""
    scaling = Scaling.of(values, ["1"] * values.shape[1])
    if np.array_equal(scaling.apply(values), population.state()["world"], equal_nan=True):
        return scaling
    if any(each.role == "world" for each in run.inputs) or ((values < -1) | (values > 2)).any():
        raise LexcoreError(
            f"this run knows values from 0 to 1, and not how to scale those of {table.name}: "
            "play again on a table"
        )
    return None
