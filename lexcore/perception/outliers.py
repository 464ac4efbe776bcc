"""Values that must not decide a channel's scale: sensors' error codes, and values far out.

Both are known by an empty gap between them and the rest. A long tail, as of prices, thins out
gradually, and stays as it is. A channel's *levels* are its distinct values in rising order, and a
*pile* is a level that occurs several times.

- An *error code* is a value beyond a gap on which readings pile up, such as 8190, 65535 or -1.
  It is no reading.
- A *far-out value*, such as a slip of the decimal point, is moved in to just beyond the rest. This
  is winsorizing: it stays the largest, or the smallest, but no longer squeezes the others together.
"""

import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lexcore._utils.arrays import Array, Floats, Ints, Quantity
from lexcore.perception.views.channels import sensing_channels
from lexcore.recording import Recording

log = logging.getLogger(__name__)

MAX_LISTED = 4
"""Channels that a note names, and values of each."""


@dataclass(frozen=True)
class OutlierConfig:
    """The thresholds by which error codes and far-out values are recognised."""

    neighbours: int = 10  # Different values beside a gap, which show the usual spacing there.
    min_pile: int = 3  # Readings of one code.
    max_codes: int = 4  # At each end.
    max_code_share: float = 0.25  # A commoner value is a state, as 0 V is "off", and is kept.
    code_gap_spacings: float = 20.0  # The least gap before a code, in those usual spacings.
    code_gap_spans: float = 0.1  # The least gap before a code, as a share of the rest's span.
    tail_share: float = 0.1  # Of the rows, at each end. What lies between is the bulk.
    far_gap_bulks: float = 4.0  # A gap of so many widths of the bulk is always far.
    far_gap_steps: float = 5.0  # Counts such as 0, 1 and 3 have no gap: it takes so many steps.
    margin_spans: float = 0.15  # A far-out value is put this share of the rest's span beyond it.
    held_rows: int = 3  # For so long, a stream's last reading stands in for a code.


CONFIG = OutlierConfig()


class Outliers(NamedTuple):
    """One channel's error codes, and the limits to which its other values are clipped."""

    low: float = -np.inf
    high: float = np.inf
    codes: tuple[float, ...] = ()

    @classmethod
    def of(cls, values: Array) -> "Outliers":
        """Find the outliers of one channel. `values` is (rows,), in order, and may hold NaN."""
        levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
        levels = levels.astype(float)
        if len(levels) < 3:
            return cls()
        quarters = levels / 4  # So that no difference overflows.
        is_pile = _top_piles(quarters, counts) | _top_piles(-quarters[::-1], counts[::-1])[::-1]
        is_pile |= _negative_piles(levels, counts)
        is_code = is_pile & (counts <= CONFIG.max_code_share * counts.sum())
        # A pile that is kept counts once, so that it can be far from the bulk.
        low, high = _limits(quarters[~is_code], np.where(is_pile, 1, counts)[~is_code])
        low, high = 4 * low, 4 * high
        codes = tuple(levels[is_code].tolist())
        if low > -np.inf or high < np.inf:  # A state stays, and only what is far from it moves.
            readings = values[np.isfinite(values) & ~np.isin(values, codes)]
            below = readings < low
            above = readings > high
            if _is_state(readings, below):
                low = cls.of(readings[below]).low
            if _is_state(readings, above):
                high = cls.of(readings[above]).high
        return cls(low, high, codes)

    def tamed(self, values: Array) -> Floats:
        """Return `values` with NaN for each error code, and all others clipped to the limits."""
        clipped = np.clip(np.asarray(values, float), self.low, self.high)
        return np.where(np.isin(values, self.codes), np.nan, clipped)


def _is_state(values: Array, is_far: Array) -> bool:
    """Return whether the far values are many and last for rows on end, as a bumper's do.

    `values` is a channel's (rows,) readings in order, and `is_far` marks the far ones.
    """
    lasts = 2 * np.count_nonzero(is_far[1:] & is_far[:-1]) > np.count_nonzero(is_far)
    return bool(lasts) and len(np.unique(values[is_far])) > CONFIG.neighbours


def _may_pile(counts: Ints) -> Array:
    """Return a mask of the levels that occur often enough to be error codes.

    `counts` says how often each distinct value occurs. Among few different values, as of a rating
    or a dose, all occur often and none is a code.
    """
    return (counts >= CONFIG.min_pile) & (len(counts) > CONFIG.neighbours)


def _top_piles(levels: Floats, counts: Ints) -> Array:
    """Return which `levels`, which occur `counts` times each, are piles beyond a gap at the top.

    Only a few values may lie beyond the gap, or else they are a cluster of true readings.
    """
    is_pile = np.zeros(len(levels), bool)
    lowest = max(len(levels) - CONFIG.max_codes, CONFIG.neighbours)
    for first in range(lowest, len(levels)):
        rest = levels[:first]
        gap = levels[first] - rest[-1]
        spacing = (rest[-1] - rest[-CONFIG.neighbours]) / (CONFIG.neighbours - 1)
        span = rest[-1] - rest[CONFIG.max_codes]  # Without any codes at the lower end.
        if gap / CONFIG.code_gap_spacings > spacing and gap > CONFIG.code_gap_spans * span:
            is_pile[first:] = _may_pile(counts)[first:]
            break
    return is_pile


def _negative_piles(levels: Floats, counts: Ints) -> Array:
    """Return which `levels` are a few piles below zero where all else is above it.

    An example is -1 among distances. `counts` says how often each level occurs.
    """
    is_negative = levels < 0
    are_piles = _may_pile(counts)[is_negative].all() and is_negative.sum() <= CONFIG.max_codes
    return is_negative & (are_piles and 0 not in levels)


def _limits(levels: Floats, counts: Ints) -> tuple[float, float]:
    """Return the low and high limits to clip to: just beyond the last level before a far gap.

    `counts` says how often each of the `levels` occurs. A side with no far gap has an infinite
    limit.
    """
    # The bulk holds most rows. Where most are alike, as on dry days, it must hold others too.
    counts = np.minimum(counts, math.ceil(CONFIG.tail_share * counts.sum()))
    tail = CONFIG.tail_share * counts.sum()
    middle = (len(levels) - 1) // 2
    first = min(int(np.searchsorted(np.cumsum(counts), tail, "right")), middle)
    from_top = min(int(np.searchsorted(np.cumsum(counts[::-1]), tail, "right")), middle)
    last = len(levels) - 1 - from_top
    if first == last:
        return -np.inf, np.inf
    step = float(np.median(np.diff(levels[first : last + 1])))
    top = _before_far_gap(levels[first:], last - first, step)
    bottom = -_before_far_gap(-levels[last::-1], last - first, step)
    margin = CONFIG.margin_spans * (top - bottom)
    low = bottom - margin if bottom - margin > levels[0] else -np.inf
    high = top + margin if top + margin < levels[-1] else np.inf
    return low, high


def _before_far_gap(levels: Floats, last: int, step: float) -> float:
    """Return the last of the rising `levels` before a far gap, or the highest if there is none.

    The bulk is `levels[: last + 1]`, and `step` is the median spacing of its levels.
    """
    gaps = np.diff(levels[last:])
    spans = levels[last:-1] - levels[0]
    is_far = (gaps > spans) | (gaps / CONFIG.far_gap_bulks > levels[last] - levels[0])
    is_far &= gaps / CONFIG.far_gap_steps > step
    return float(levels[last + is_far.argmax()] if is_far.any() else levels[-1])


def find_outliers(name: str, columns: Mapping[str, Array]) -> dict[str, Outliers]:
    """Return the outliers of each column that has any, by its title, and warn the user of them.

    `columns` has each column's (rows,) values by its title, and `name` is what the warnings call
    the file or table.
    """
    found = {title: Outliers.of(values) for title, values in columns.items()}
    found = {title: each for title, each in found.items() if each != Outliers()}
    codes, far = {}, {}
    for title, outliers in found.items():
        values = columns[title][np.isfinite(columns[title])]
        is_code = np.isin(values, outliers.codes)
        codes[title] = values[is_code]
        far[title] = values[~is_code & ((values < outliers.low) | (values > outliers.high))]
    if codes_text := listed(codes):
        log.warning(
            "%s: readings pile up far from the rest, as a sensor's error code does, "
            "and count as no reading: %s",
            name,
            codes_text,
        )
    if far_text := listed(far):
        log.warning(
            "%s: some values lie far out, and count as just beyond the rest: %s", name, far_text
        )
    return found


def listed(columns: Mapping[str, Array]) -> str:
    """Describe some values of each column for a warning, or return "" if there are none.

    An example is "8190 in front (19 rows); 8190, 8191 in side (4 rows)".

    `columns` has the values to be described, by the title of their column.
    """
    parts = []
    for title, values in columns.items():
        if len(values):
            different = np.unique(values)
            some = [f"{value:.10g}" for value in different[:MAX_LISTED]]
            if len(different) > MAX_LISTED:
                some = [f"{some[0]} to {different[-1]:.10g}"]
            rows = "1 row" if len(values) == 1 else f"{len(values):,} rows"
            parts.append(f"{', '.join(some)} in {title} ({rows})")
    if len(parts) > MAX_LISTED:
        parts[MAX_LISTED:] = [f"and more in {len(parts) - MAX_LISTED:,} further channels"]
    return "; ".join(parts)


def without_outliers(recordings: Sequence[Recording]) -> tuple[Recording, ...]:
    """Return recordings of the same sensors with error codes removed and far-out values clipped.

    The outliers are found in all of them together, and are noted in each `metadata["outliers"]`.
    """
    names = dict.fromkeys(name for each in recordings for name in sensing_channels(each))
    pooled = {
        name: np.concatenate([r.channels[name].values for r in recordings if name in r.channels])
        for name in names
    }
    found = find_outliers(" + ".join(each.name for each in recordings), pooled)
    return tuple(cleaned(each, found) for each in recordings)


def cleaned(recording: Recording, found: Mapping[str, Outliers]) -> Recording:
    """Return the recording without the outliers that were `found`, by the name of their channel.

    Far-out values are clipped. An error code becomes NaN or, in a channel that changes gradually,
    briefly the last reading. `found` is noted in `metadata["outliers"]`.
    """
    if not found:
        return recording
    channels = dict(recording.channels)
    for name in found.keys() & channels.keys():
        values, unit = channels[name]
        is_code = np.isin(values, found[name].codes)
        channels[name] = Quantity(_forward_filled(found[name].tamed(values), is_code), unit)
    return replace(recording, channels=channels, metadata={**recording.metadata, "outliers": found})


def _forward_filled(values: Floats, is_lost: Array) -> Floats:
    """Return `values` with the last reading in the rows marked `is_lost`, if they change gradually.

    Both are (rows,), and a reading stands in for at most `CONFIG.held_rows` rows. In such a stream
    the last reading is a better guess than the median. In a table of unrelated objects it is not,
    and `values` is returned as it is.
    """
    rows = np.arange(len(values))
    is_known = np.isfinite(values)
    known = values[is_known] / 4  # So that no difference overflows.
    if len(known) < 2 or not is_lost.any():
        return values
    if np.median(np.abs(np.diff(known))) >= np.median(np.abs(known - np.median(known))) / 2:
        return values
    latest = np.maximum.accumulate(np.where(is_known, rows, 0))
    return np.where(is_lost & (rows - latest <= CONFIG.held_rows), values[latest], values)


def packed(outliers: Sequence[Outliers]) -> Quantity:
    """Pack each channel's `outliers` into one array with its unit, to be stored in a file.

    The array has a row for each channel: its low limit, its high limit, its codes, and then NaN.
    """
    rows = np.full((len(outliers), 2 + max(len(each.codes) for each in outliers)), np.nan)
    for row, (low, high, codes) in zip(rows, outliers, strict=True):
        row[: 2 + len(codes)] = low, high, *codes
    return Quantity(rows, "as each channel")


def unpacked(rows: Iterable[Floats]) -> list[Outliers]:
    """Rebuild each channel's `Outliers` from the rows that `packed` made."""
    lists = (row[~np.isnan(row)].tolist() for row in rows)
    return [Outliers(low, high, tuple(codes)) for low, high, *codes in lists]
