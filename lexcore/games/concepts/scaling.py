"""From a table's own units to the 0..1 of the games, and back.

A channel is one column of numbers that the agents sense. A text column has a channel for each of
its values, and a `Category` is such a column's name and value. A channel's `Outliers` are its error
codes, which become NaN, and the limits to which its other values are clipped.

A `Quantity` is an array of `values` with its `unit`, as a run stores it.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lexcore._utils.arrays import Floats, Ints, Quantity
from lexcore.games.tables.categories import Category
from lexcore.perception.outliers import Outliers, packed, unpacked

GROUP = "scaling/"


class Scaling(NamedTuple):
    """For each channel, the values that become 0 and 1, and their unit."""

    low: Floats
    high: Floats
    units: Sequence[str]
    outliers: Sequence[Outliers] = ()
    """For each channel, if any has error codes or far-out values."""
    categories: Mapping[int, Category] = {}
    """The channels that each stand for one value of a text attribute."""

    @classmethod
    def of(
        cls, values: Floats, units: Sequence[str], outliers: Sequence[Outliers] = ()
    ) -> "Scaling":
        """The scaling that stretches each column of `values`, without its `outliers`, over 0..1.

        `values` has shape (objects, channels), and each channel has one of the `units`.
        """
        values = _without_outliers(values, outliers)
        low, high = (end.reduce(values, initial=np.nan) for end in (np.fmin, np.fmax))
        return cls(low, high, units, outliers)

    @classmethod
    def unchanged(cls, channels: int) -> "Scaling":
        """The scaling of so many channels that already run from 0 to 1."""
        return cls(np.zeros(channels), np.ones(channels), ["1"] * channels)

    def with_categories(self, categories: Sequence[Category]) -> "Scaling":
        """Return a copy with a further channel, at the end, for each of the `categories`.

        Those channels are already 0 or 1, so they are not scaled.
        """
        added = Scaling.unchanged(len(categories))
        return Scaling(
            np.concatenate([self.low, added.low]),
            np.concatenate([self.high, added.high]),
            [*self.units, *added.units],
            [*self.outliers, *[Outliers()] * len(categories)] if self.outliers else (),
            dict(enumerate(categories, len(self.low))),
        )

    def columns(self) -> Ints:
        """Return the number of each channel's column, from 0, as an array of shape (channels,).

        The channels of one text column share a number, and every other channel has its own.
        """
        numbers: dict[int | str, int] = {}
        columns = []
        for channel in range(len(self.low)):
            key = self.categories[channel].column if channel in self.categories else channel
            columns.append(numbers.setdefault(key, len(numbers)))
        return np.array(columns)

    def text_columns(self) -> dict[str, dict[int, str]]:
        """Return, for each text column, a dict from its channels' numbers to their values."""
        found: dict[str, dict[int, str]] = {}
        for channel, (column, value) in self.categories.items():
            found.setdefault(column, {})[channel] = value
        return found

    def restore(self, values: Any, channel: int | slice = slice(None)) -> Any:
        """Turn `values` from 0 to 1 back into the table's units.

        Given the number of a `channel`, they are a number or an array on that one. By default, they
        are an array whose last axis has all channels.
        """
        return self.low[channel] * (1 - values) + self.high[channel] * values

    def apply(self, values: Floats) -> Floats:
        """Scale `values`, of shape (objects, channels), from the table's units to 0..1.

        NaN stays NaN, and an error code becomes it. A channel that never changed becomes 0.5.
        """
        values = _without_outliers(values, self.outliers)
        span = self.high / 2 - self.low / 2  # In halves, so that none overflows.
        scaled = (values / 2 - self.low / 2) / np.where(span > 0, span, np.inf)
        return np.asarray(scaled + np.where(span == 0, 0.5, 0))

    def text(self, channel: int, value: float, precision: float) -> str:
        """Return a `value` from 0 to 1 on this `channel` as text in the table's unit, as "11.7 g".

        It is rounded to a power of ten no larger than `precision`, a share of the channel's range.
        """
        low, high = float(self.low[channel]), float(self.high[channel])
        number = float(self.restore(value, channel))
        step = precision * high - precision * low
        if step > 0:
            number = round(number, -math.floor(math.log10(step)))
        unit = self.units[channel]
        return f"{number:z.10g}" if unit in ("", "1") else f"{number:z.10g} {unit}"

    def arrays(self) -> dict[str, Quantity]:
        """The scaling as named arrays to store with a run. `among` reads them back."""
        arrays = {
            f"{GROUP}low": Quantity(self.low, "as in units"),
            f"{GROUP}high": Quantity(self.high, "as in units"),
            f"{GROUP}units": Quantity(np.array(self.units, object), "text"),
        }
        if self.outliers:
            arrays[f"{GROUP}outliers"] = packed(self.outliers)
        if self.categories:  # They are the last channels.
            columns, values = np.array(list(self.categories.values()), object).T
            arrays[f"{GROUP}text_columns"] = Quantity(columns, "text")
            arrays[f"{GROUP}text_values"] = Quantity(values, "text")
        return arrays

    @classmethod
    def among(cls, arrays: Mapping[str, Quantity], channels: int) -> "Scaling | None":
        """The scaling in a run's stored arrays, or None if its world was no table.

        `channels` is the number of channels in that world.
        """
        if f"{GROUP}low" not in arrays:
            return None
        names = ("low", "high", "units")
        low, high, units = (arrays[GROUP + name].values.reshape(channels) for name in names)
        stored = arrays.get(f"{GROUP}outliers")
        outliers = unpacked(stored.values) if stored else []
        categories = {}
        if f"{GROUP}text_columns" in arrays:
            columns, values = (
                arrays[f"{GROUP}text_{part}"].values for part in ("columns", "values")
            )
            places = range(channels)[channels - len(columns) :]
            for channel, column, value in zip(places, columns, values, strict=True):
                categories[channel] = Category(str(column), str(value))
        ends = low.astype(float), high.astype(float)
        return cls(*ends, tuple(map(str, units)), outliers, categories)


def _without_outliers(values: Floats, outliers: Sequence[Outliers]) -> Floats:
    """Return `values`, of shape (objects, channels), with the outliers of each channel removed.

    Error codes become NaN, and other values are clipped. `outliers` has one entry for each channel,
    or is empty if there are none.
    """
    if not outliers:
        return values
    pairs = zip(outliers, values.T, strict=True)
    return np.column_stack([each.tamed(column) for each, column in pairs])
