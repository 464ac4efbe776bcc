"""A run's results as tidy CSV: a row for each trial, and a column for each setting and measure.

A `Result` is the outcome of a run. It has a condition for each combination of settings, and each
condition has measures, with one number for each of its trials.
"""

import csv
import math

from lexcore.io.output import PathLike, replacing
from lexcore.result import Result
from lexcore.settings import Value

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def save_csv(result: Result, path: PathLike, force: bool = False) -> None:
    """Write `result` to a CSV file with a row for each trial, over an existing file if `force`.

    The columns are the settings, the trial's number and the measures. A missing value is empty.
    """
    settings = list(dict.fromkeys(name for each in result.conditions for name in each.settings))
    measures = list(dict.fromkeys(name for each in result.conditions for name in each.measures))
    # A setting and a measure may share a name, and a column needs its own.
    header = [f"{name}_setting" if name in ["trial", *measures] else name for name in settings]
    with replacing(path, force) as new, new.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(as_text, [*header, "trial", *measures]))
        for each in result.conditions:
            fixed = [as_text(each.settings.get(name)) for name in settings]
            absent = [math.nan] * each.trials
            columns = [each.measures.get(name, absent) for name in measures]
            for trial, values in enumerate(zip(*columns, strict=True)):
                cells = (None if math.isnan(value) else float(value) for value in values)
                writer.writerow([*fixed, trial, *cells])


def as_text(value: Value) -> Value:
    """Return a CSV cell's `value` in a form that no spreadsheet will run as a formula.

    Text that begins with a sign such as "=", or with white space, gets an apostrophe in front. Any
    other text, and numbers and None, come back as they are.
    """
    if not isinstance(value, str):
        return value
    may_be_formula = value.lstrip().startswith(_FORMULA_STARTS) or value[:1].isspace()
    return f"'{value}" if may_be_formula else value
