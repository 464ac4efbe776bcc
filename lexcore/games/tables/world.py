"""A world from tables in their own units.

A `table` is a `Recording` with a row for each object. Its columns of numbers are in `channels`, and
those of text in `labels`, both by name. In a world, a channel is a column of numbers, or one value
of a text column, which is a `Category`. A `Scaling` takes each channel from its own unit to the
range from 0 to 1, and knows which channels stand for text.
"""

import logging
import os
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from lexcore._utils.arrays import Floats
from lexcore.errors import LexcoreError, ReadOption
from lexcore.games.concepts.scaling import Scaling
from lexcore.games.settings import MAX_CHANNELS, MAX_VALUES
from lexcore.games.tables.categories import Category, categories_of, one_hot
from lexcore.games.worlds import kinds_of
from lexcore.io.read import as_recording, check_columns
from lexcore.io.settings import ReadSettings
from lexcore.io.tables.attributes import may_be_attribute, text_attributes
from lexcore.perception.outliers import Outliers, find_outliers
from lexcore.recording import Recording

log = logging.getLogger(__name__)

SAMPLE_ROWS = 5000  # The first so many rows show whether most objects are alike.


class ScaledWorld(NamedTuple):
    """A world and any later one, of shape (objects, channels), and how they were scaled."""

    world: Floats
    later: Floats | None
    channel_names: list[str]
    scaling: Scaling

    @classmethod
    def of(cls, tables: Sequence[Recording]) -> "ScaledWorld":
        """Scale the table of a first world, and any table of a later one, together to 0..1.

        The world has the columns of both tables, and an object lacks those of the other.
        """
        for table in tables:
            if not (table.channels or table.labels):
                raise LexcoreError(f"{table.name} has no columns of numbers or of text")
        name = " + ".join(table.name for table in tables)
        texts = dict.fromkeys(column for table in tables for column in text_attributes(table))
        units = {
            column: each.unit
            for table in tables
            for column, each in table.channels.items()
            if column not in texts
        }
        numbers = columns_of(tables, list(units))
        found = find_outliers(name, dict(zip(units, numbers.T, strict=True)))
        outliers = [found.get(column, Outliers()) for column in units] if found else []
        scaling = Scaling.of(numbers, list(units.values()), outliers)
        categories = [each for column in texts for each in categories_of(tables, column)]
        names = [*units, *(each.channel_name for each in categories)]
        if texts:
            _check_size(name, len(numbers), len(names), categories)
            scaling = scaling.with_categories(categories)
            numbers = columns_of(tables, names, scaling)
        world, later = np.split(scaling.apply(numbers), [len(tables[0])])
        _warn_of_unsensed_text(tables[0], world, texts)
        return cls(world, later if tables[1:] else None, names, scaling)


def _check_size(name: str, objects: int, channels: int, categories: Sequence[Category]) -> None:
    """Refuse the table called `name` if its text columns give it no channels, or too many.

    `objects` and `channels` are the world's counts. Each of the `categories`, which are the values
    of the text columns, takes one of those channels.
    """
    if not channels:
        raise LexcoreError(f"{name} has no values in its columns of text")
    if categories and (channels > MAX_CHANNELS or objects * channels > MAX_VALUES):
        ((column, values),) = Counter(each.column for each in categories).most_common(1)
        raise LexcoreError(
            f"{name}: column {column!r} has {values:,} different values, and each takes a channel; "
            f"a world may have {MAX_CHANNELS:,} channels, and {MAX_VALUES:,} objects × channels. ",
            ReadOption("ignore", column),
            " leaves it out",
        )


def _warn_of_unsensed_text(table: Recording, world: Floats, sensed: Collection[str]) -> None:
    """Warn if text that the agents do not sense might tell apart objects that look alike to them.

    `world` is the scaled `table`, of shape (objects, channels), and `sensed` names the text columns
    that became channels. The warning needs at least half of the rows to repeat others.
    """
    unsensed = [column for column in table.labels if column not in sensed]
    sample = world[:SAMPLE_ROWS]
    if not unsensed or 2 * len(kinds_of(sample)[0]) > len(sample):
        return
    kinds = [column for column in unsensed if may_be_attribute(table.labels[column])]
    if kinds:
        log.warning(
            "%s: most objects are alike to the agents, who do not sense the text in %s; with %s "
            "they do",
            *(table.name, ", ".join(kinds), ReadOption("columns", "*")),
        )


def is_table(world: object) -> bool:
    """Whether a world is given as a file, a Recording or a DataFrame, and not as an array."""
    return isinstance(world, str | os.PathLike | Recording) or hasattr(world, "columns")


def read_tables(world: Any, later: Any, reading: ReadSettings = ReadSettings()) -> list[Recording]:
    """Read the tables of the first `world` and of any `later` one. Arrays give an empty list.

    Each is a path, a `Recording`, a DataFrame, an array or None. `reading` has the options for
    reading a file, such as which columns to take. A later world without a first one is refused if
    it is a table, as is a table beside an array.
    """
    given = [each for each in (world, later) if each is not None]
    if not any(map(is_table, given)):
        return []
    if world is None or not all(map(is_table, given)):
        raise LexcoreError("a later world needs a first one, and both must be tables or arrays")
    if later is None:
        return [as_recording(world, reading)]
    seen: set[str] = set()
    tables = [as_recording(each, reading, seen) for each in given]
    check_columns(reading, seen)
    return tables


def columns_of(
    tables: Sequence[Recording], names: Sequence[str], scaling: Scaling | None = None
) -> Floats:
    """The columns with these `names`, of shape (rows of all tables, names), in their own units.

    NaN stands where a table has no finite value. The channels that `scaling` has for text
    attributes are filled from the tables' text.
    """
    texts = scaling.text_columns() if scaling else {}
    parts = [np.full((len(table), len(names)), np.nan) for table in tables]
    for part, table in zip(parts, tables, strict=True):
        for place, name in enumerate(names):
            if name in table.channels:
                part[:, place] = table.channels[name].values
        for column, values in texts.items():
            part[:, list(values)] = one_hot(table, column, list(values.values()))
    numbers = np.concatenate(parts)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def column_names(channel_names: Sequence[str], scaling: Scaling | None) -> list[str]:
    """Return the names of the table's columns from which these channels were made, in order.

    `scaling` tells which of the `channel_names` are values of one text column, which is then named
    once. With None, each channel is a column.
    """
    texts = scaling.categories if scaling else {}
    names = (texts[at].column if at in texts else name for at, name in enumerate(channel_names))
    return list(dict.fromkeys(names))
