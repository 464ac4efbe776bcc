"""From a table's own units to the 0..1 of the games, and back.

A channel is one column of numbers that the agents sense. A text column has a channel for each of
its values, and a `Category` is such a column's name and value. A channel's `Outliers` are its error
codes, which become NaN, and the limits to which its other values are clipped.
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
        values = _tamed(values, outliers)
        low, high = (end.reduce(values, initial=np.nan) for end in (np.fmin, np.fmax))
        return cls(low, high, units, outliers)

    @classmethod
    def unchanged(cls, channels: int) -> "Scaling":
        """The scaling of so many channels that already run from 0 to 1."""
        return cls(np.zeros(channels), np.ones(channels), ["1"] * channels)

    def with_categories(self, categories: Sequence[Category]) -> "Scaling":
        """A copy with a further channel for each category, whose 0 and 1 stay as they are."""
        added = Scaling.unchanged(len(categories))
        return Scaling(
            np.concatenate([self.low, added.low]),
            np.concatenate([self.high, added.high]),
            [*self.units, *added.units],
            [*self.outliers, *[Outliers()] * len(categories)] if self.outliers else (),
            dict(enumerate(categories, len(self.low))),
        )

    def columns(self) -> Ints:
        """For each channel, the number of its column in the table, from 0."""
        numbers: dict[int | str, int] = {}
        keys = (
            self.categories[c].column if c in self.categories else c for c in range(len(self.low))
        )
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys])

    def text_columns(self) -> dict[str, dict[int, str]]:
        """For each text attribute, the value that each of its channels stands for."""
        found: dict[str, dict[int, str]] = {}
        for channel, (column, value) in self.categories.items():
            found.setdefault(column, {})[channel] = value
        return found

    def restore(self, values: Any, channel: int | slice = slice(None)) -> Any:
        """Turn values from 0 to 1 back into the table's units, on one `channel` or on all."""
        return self.low[channel] * (1 - values) + self.high[channel] * values

    def apply(self, values: Floats) -> Floats:
        """Scale `values`, of shape (objects, channels), from the table's units to 0..1.

        NaN stays NaN, and an error code becomes it. A channel that never changed becomes 0.5.
        """
        values = _tamed(values, self.outliers)
        span = self.high / 2 - self.low / 2  # In halves, so that none overflows.
        scaled = (values / 2 - self.low / 2) / np.where(span > 0, span, np.inf)
        return np.asarray(scaled + np.where(span == 0, 0.5, 0))

    def text(self, channel: int, value: float, precision: float) -> str:
        """A scaled value in its own unit, rounded to about `precision` of the channel's range."""
        low, high = float(self.low[channel]), float(self.high[channel])
        number, step = float(self.restore(value, channel)), precision * high - precision * low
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


def _tamed(values: Floats, outliers: Sequence[Outliers]) -> Floats:
    """`values`, of shape (objects, channels), without each channel's outliers."""
    if not outliers:
        return values
    pairs = zip(outliers, values.T, strict=True)
    return np.column_stack([each.tamed(column) for each, column in pairs])
