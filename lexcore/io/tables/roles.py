"""Which of a table's columns only count or keep time, and their times in seconds.

A column's values decide, and its name settles close cases. In this file, `values` are one column's
numbers, of shape (rows,), and a step is the difference between two successive ones.
"""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from lexcore._utils.arrays import Array, Floats
from lexcore.io.tables.names import words

log = logging.getLogger(__name__)

Role = Literal["sensor", "time", "count", "likely sensor", "likely count", "ambiguous"]
"""What a column is. An ambiguous one is called T or t, and may be a time or a temperature."""


@dataclass(frozen=True)
class RoleConfig:
    """The thresholds by which a column's values show a clock, a counter or a sensor."""

    min_rows: int = 8  # From so many rows on, even steps are no accident.
    even_share: float = 0.9  # A column is evenly spaced if this share of its steps are usual.
    steady_share: float = 0.9  # It counts by ones, or rises, if this share of its steps do.
    max_temperature: float = 120.0  # A column called t with higher values is no temperature.

    # A long column is a sensor at once if its first rows go both up and down often.
    long_rows: int = 2000
    first_rows: int = 1000
    min_steps_each_way: int = 150


CONFIG = RoleConfig()
# The seconds in each unit of time.
_SECONDS = dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0)
_SECONDS |= dict.fromkeys(["ms", "millis", "msec", "milliseconds"], 1e-3)
_SECONDS |= dict.fromkeys(["us", "μs", "usec", "micros", "microseconds"], 1e-6)
_SECONDS |= dict.fromkeys(["ns", "nsec", "nsecs", "nanosec", "nanoseconds"], 1e-9)
_SECONDS |= {"min": 60.0, "minutes": 60.0, "h": 3600.0, "hours": 3600.0}
# Patterns for single words of a column's name.
_TIME = r"ts?|\w*(time|stamp)s?|date|elapsed|clock|zeit|ti?emp[so]|sec(ond)?s?|ms|milli\w+|micros"
_COUNT = (
    r"no|nr|num|number|n|i|seq\w*|frame|step|sample|object|item|tick|record|counter|trial|run"
    r"|participant|subject|packet|iter\w*|epoch|episode|year|month|day|hour|min(ute)?"
)
_MEASURED = (
    r"(temp|press|hum|volt|dist|alt|lat|lon|pos|freq|wave|vel|acc|gyr|conc|moist|bright)\w*|[xyz]"
    r"|v?batt?\w*|current|range|sonar|ir|light|lux|mass|weight|length|width|height|size|depth|area"
    r"|speed|price|age|energy|charge|level|force|power|rpm|hue|dose|adc|amount|[ckm]m|kg|deg|hz"
)
_MOTION = r"heading|theta|yaw|bearing|compass|angle|enc(oder)?s?|left|right|wheel|motor|odo\w*"
_AMOUNT = r"(n|no|num|number) (of .*|\w+s)|(reaction|response|echo|lap) time.*"
"""Names that have a count's or a clock's word in them, but are of something measured."""
# The values at which counters start again from zero.
_WRAP_AT = (2**8, 10**3, 2**16, 10**6, 10**9, 2**32)
_YEAR_LAST = r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})[ T]*"
# How written times may begin, each with the replacement that makes it ISO 8601.
_TO_ISO = (
    (r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)[-/_ T]*", r"\1-\2-\3 "),
    (_YEAR_LAST, r"\3-\2-\1 "),
    (_YEAR_LAST, r"\3-\1-\2 "),
    (r"(?=(\w{3},? )?(\d\d?[ -][A-Z]\w+|[A-Z]\w+ +\d\d?)[ ,-]+[\d: ]*\d{4})", ""),
    (r"(?=\d\d?:\d\d(:|$))", "1970-01-01 "),
    (r"(?=\d\d:\d\d\.\d)", "1970-01-01 00:"),
)


def role_of(name: str, unit: str, values: Floats, is_first: bool) -> Role:
    """Judge whether a column of numbers is a sensor, a time or a mere count.

    `name` is its title and `unit` its unit, each empty where the file gives none. `values` may hold
    NaN. `is_first` says whether it is the table's first column, where clocks usually are. The role
    is only a "likely" one where the evidence is weak, and "ambiguous" for an evenly spaced column
    that may be either a time or a temperature.
    """
    may_skip = len(values) > CONFIG.long_rows and "id" not in words(name)
    if may_skip and _fluctuates(values[: CONFIG.first_rows]):
        return "sensor"
    values = values[np.isfinite(values)].clip(-1e100, 1e100)
    if not len(values):
        return "sensor"
    name = "time" if name == "X_Value" else name  # As LabVIEW calls it.
    parts = ["amount"] if re.fullmatch(_AMOUNT, " ".join(words(name))) else words(name)
    is_whole = bool((values == np.floor(values)).all())
    is_long = len(values) >= CONFIG.min_rows
    steps = _unwrapped_steps(values) if is_whole else np.diff(values)
    is_unique = is_whole and len(np.unique(values)) == len(values) > 1
    rise_count = np.count_nonzero(steps > 0)
    fall_count = np.count_nonzero(steps < 0)
    runs_one_way = fall_count <= rise_count / 10 or (is_long and not rise_count)
    is_even = is_long and _evenness(steps) >= CONFIG.even_share
    is_epoch = bool(_epoch_unit(values))

    def words_match(pattern: str) -> list[bool]:
        """Return, for each word of the column's name, whether it matches `pattern`."""
        return [bool(re.fullmatch(pattern, part)) for part in parts] or [False]

    # A name is believed only where the values bear it out.
    may_be_temperature = name == "T" or (
        name == "t" and 2 * rise_count < len(steps) and values.max() < CONFIG.max_temperature
    )
    if may_be_temperature and is_long and not (0 <= values[0] <= np.median(steps) or is_epoch):
        if is_even:
            return "ambiguous"
        return "likely sensor" if runs_one_way and rise_count else "sensor"
    is_plain = all(words_match("|".join([_TIME, *_SECONDS, "in|unix|epoch|utc"])))
    is_timed = (
        any(words_match(_TIME)) and (is_plain or not any(words_match("ts?")))
    ) or unit in _SECONDS
    has_changed = is_long and rise_count + fall_count > 0
    is_called_time = is_plain and any(words_match(_TIME))
    if is_timed and runs_one_way and (has_changed or is_called_time):
        return "time"
    has_unit = unit or re.search(r"[(\[]\D+[)\]]$", name)
    is_measured = any(words_match(_MEASURED)) or (has_unit and not _SECONDS.keys() & {unit, *parts})
    if is_epoch and (is_timed or (is_long and not is_measured)):
        if runs_one_way:
            return "time"
        return "count" if is_timed else "likely count"
    if is_whole and "id" in parts[:1] + parts[-1:]:
        return "count" if is_unique or runs_one_way else "likely count"
    if is_unique and re.fullmatch(r"#|row|(row )?i(nde|d)x|unnamed 0", " ".join(parts) or name):
        return "count"
    mostly_rises = rise_count > 0 and rise_count >= 2 * fall_count
    counts = is_whole and any(words_match(_COUNT)) and not is_measured and mostly_rises
    if any(words_match(_MOTION)) and (not counts or any(words_match("tick|step"))):
        return "sensor"
    if counts and (
        np.median(steps[steps > 0]) == 1 or (not fall_count and all(words_match(_COUNT)))
    ):
        return "count"
    if not is_long:
        return "sensor"

    # The values alone. A clock ticks steadily, unlike a drifting sensor or a sorted column.
    by_ones = is_whole and max(np.mean(steps == 1), np.mean(steps == -1)) >= CONFIG.steady_share
    if by_ones or (is_unique and np.ptp(values) == len(values) - 1):
        return "likely count" if is_measured else "count"
    if is_even:
        return "likely sensor" if is_measured else "likely count"
    is_too_short = len(steps) < 2 * CONFIG.min_rows or rise_count < CONFIG.min_rows / 2
    if is_measured or not runs_one_way or is_too_short:
        return "sensor"
    if rise_count >= CONFIG.steady_share * len(steps):
        ticks = (is_whole and _evenness(steps) >= 0.5) or (not name and (is_whole or is_first))
        return "likely count" if ticks else "likely sensor"
    return "likely count" if _climbs_in_stairs(values[0], steps) else "sensor"


def _climbs_in_stairs(first: float, steps: Floats) -> bool:
    """Return whether a column rests and rises, as the number of a trial or a coarse clock does.

    `first` is its first value, and `steps`, (rows - 1,), are its differences. It must count by ones
    from 0 or 1, or rise by even amounts at even intervals.
    """
    changes = np.flatnonzero(steps)
    hardly_falls = np.count_nonzero(steps < 0) <= np.count_nonzero(steps > 0) / 50
    if hardly_falls and first in (0, 1) and np.mean(steps[changes] == 1) >= CONFIG.steady_share:
        return True
    return min(_evenness(steps[changes]), _evenness(np.diff(changes), slack=1)) >= CONFIG.even_share


def _evenness(steps: Array, slack: float = 0) -> float:
    """Return the share of `steps` that are near their median, or 0 if the median is 0.

    Near is within a quarter of the median, or within `slack`, which is in the steps' own unit.
    """
    usual = np.median(steps)
    return float(usual and np.mean(np.abs(steps - usual) <= max(abs(usual) / 4, slack)))


def _unwrapped_steps(values: Floats) -> Floats:
    """Return the differences between successive `values`, allowing for a counter that overflows.

    A counter may start again from 0 at a limit such as 256 or 1,000. The limit is added to each
    such fall, but only if the steps then come out even. The result has shape (rows - 1,).
    """
    steps = np.diff(values)
    limit = next((each for each in _WRAP_AT if values.max() < each), 0)
    unwrapped = np.where(steps < -limit / 2, steps + limit, steps)
    is_even = len(steps) >= CONFIG.min_rows and _evenness(unwrapped) >= CONFIG.even_share
    return unwrapped if is_even else steps


def is_fraction_of(whole: Floats, part: Floats) -> bool:
    """Return whether the column `part` starts again just when the column `whole` goes up by one.

    Nanoseconds do so beside seconds. Only the first 999 rows are looked at.
    """
    carries, steps = np.diff(np.clip([whole[:999], part[:999]], -1e100, 1e100))
    fits = np.where(carries == 1, steps < 0, (carries == 0) & (steps > 0))
    return bool(len(fits) > 2 * CONFIG.min_rows and fits.all() and 1 < carries.sum() < len(fits))


def _fluctuates(values: Floats) -> bool:
    """Return whether `values`, the start of a long column, go up and down like a sensor's.

    They must take many steps each way. Unix times do not count, nor do whole numbers that mostly
    move one way or are all different.
    """
    values = values.clip(-1e100, 1e100)
    is_whole = (values == np.floor(values)).all()
    steps = _unwrapped_steps(values) if is_whole else np.diff(values)
    fewer, more = sorted(np.count_nonzero(way * steps > 0) for way in (1, -1))
    may_count = is_whole and (more >= 2 * fewer or len(np.unique(values)) == len(values))
    return bool(fewer > CONFIG.min_steps_each_way and not may_count and not _epoch_unit(values))


def _epoch_unit(values: Floats) -> float | None:
    """Return the unit, in seconds, in which all `values` are Unix times between 2001 and 2039.

    A Unix time counts from the start of 1970. The unit is 1, 1e-3, 1e-6 or 1e-9, or None if none
    fits.
    """
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return next((u for u in (1, 1e-3, 1e-6, 1e-9) if low * u > 1e9 and high * u < 2.2e9), None)


def as_seconds(name: str, values: Floats) -> Floats:
    """Convert a column of times to seconds, and interpolate over its blanks.

    The unit is the one in the column's `name`, unless the values show theirs.
    """
    known = np.flatnonzero(np.isfinite(values))
    said = next((_SECONDS[word] for word in words(name) if word in _SECONDS), None)
    is_dated = "date" in words(name) or 0 < np.ptp(values[known]) < len(known) * 9e-4
    if is_dated and ((values[known] > 3e4) & (values[known] < 6e4)).all():
        values, said = values - 25569, 86400  # A spreadsheet counts days from 1900.
    unit = _epoch_unit(values[known]) or said or _unit_by_steps(name, values[known])
    return np.interp(np.arange(len(values)), known, values[known]) * unit


def _unit_by_steps(name: str, values: Floats) -> float:
    """Guess the unit of a column of times from its steps, and return the seconds in that unit.

    It is 1, unless the `values` would then be days apart, and not by whole hours as a calendar's
    are. Then it is 1e-6 or 1e-9, with a warning that gives the column's `name`.
    """
    if len(values) < 2:
        return 1.0
    step = abs(float(np.median(np.diff(values.clip(-1e100, 1e100)))))
    if step < 1e5 or step % 3600 == 0:
        return 1.0
    unit = "microseconds" if step < 2e6 else "nanoseconds"
    log.warning(
        "%s has no unit, and is taken as %s; to change that, put one in its name",
        name.strip(),
        unit,
    )
    return _SECONDS[unit]


def written_times(cells: Array) -> Floats | None:
    """Convert a text column of dates or times of day to seconds since 1970, NaN where empty.

    Returns None unless the cells are times that mostly run one way. If they can be read with either
    the day or the month first, the reading that spans less time is taken.
    """
    first = next(filter(None, cells), "")
    found = []
    for pattern, iso in (each for each in _TO_ISO if re.match(each[0], first)):
        texts = pd.Series(cells, dtype=object).str.replace(f"^{pattern}", iso, regex=True)
        texts = texts.str.replace(r"(:\d\d:\d\d)[,:]", r"\1.", regex=True).str.rstrip(" UTC")
        form = "ISO8601" if iso and not first.upper().endswith("M") else "mixed"  # AM or PM.
        with suppress(ValueError):
            since = pd.to_datetime(texts, format=form, utc=True) - pd.Timestamp(0, tz="UTC")
            seconds = since.dt.total_seconds().to_numpy(copy=True)
            known = ~np.isnan(seconds)
            if iso.startswith("1970"):  # Past midnight, the time of day starts again.
                seconds[known] += 86400 * np.cumsum(np.diff(seconds[known], prepend=0) < -43200)
            steps = np.diff(seconds[known])
            if min(np.sum(steps < 0), np.sum(steps > 0)) <= np.count_nonzero(steps) / 10:
                found.append(seconds)
    return min(found, key=lambda each: np.nanmax(each) - np.nanmin(each), default=None)
