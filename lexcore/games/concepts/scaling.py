"""From a table's own units to the 0..1 of the games, and back."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lexcore._utils.arrays import Floats, Quantity

GROUP = "scaling/"


class Scaling(NamedTuple):
    """For each channel, the values that become 0 and 1, and their unit."""

    low: Floats
    high: Floats
    units: Sequence[str]

    @classmethod
    def of(cls, values: Floats, units: Sequence[str]) -> "Scaling":
        """The one that stretches each column of `values` over 0..1."""
        low, high = (end.reduce(values, initial=np.nan) for end in (np.fmin, np.fmax))
        return cls(low, high, units)

    @classmethod
    def unchanged(cls, channels: int) -> "Scaling":
        return cls(np.zeros(channels), np.ones(channels), ["1"] * channels)

    def restore(self, values: Any, channel: int | slice = slice(None)) -> Any:
        """Scaled values in their own units."""
        return self.low[channel] * (1 - values) + self.high[channel] * values

    def apply(self, values: Floats) -> Floats:
        """NaN stays NaN, and a channel that never changed is 0.5."""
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
        return {
            f"{GROUP}low": Quantity(self.low, "as in units"),
            f"{GROUP}high": Quantity(self.high, "as in units"),
            f"{GROUP}units": Quantity(np.array(self.units, object), "text"),
        }

    @classmethod
    def among(cls, arrays: Mapping[str, Quantity], channels: int) -> "Scaling | None":
        """The one in a run's arrays, if its world was a table."""
        if f"{GROUP}low" not in arrays:
            return None
        low, high, units = (arrays[GROUP + name].values.reshape(channels) for name in cls._fields)
        return cls(low.astype(float), high.astype(float), tuple(map(str, units)))
