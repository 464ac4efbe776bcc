"""A run's measures as a table for people to read: labelled in words, with shares as percentages.

A `Condition` is one choice of settings with all its trials, and `condition[measure]` is the mean
and standard error of the measure of that name. `measures` and `settings` are lists of names, and
`Rows` are a table's cells as text, row by row.
"""

import textwrap
from collections.abc import Sequence
from itertools import zip_longest

from lexcore.condition import Condition, Estimate
from lexcore.plotting.glossary import heading, learners_in, unit, written

Rows = list[list[str]]

KEY = "Key in JSON"
"""The heading of the measures' own names, by which programs and the manual know them."""
MIN_COLUMN = 12
"""Characters. A label above a column is broken into lines of at least this width."""


def labelled_rows(
    conditions: Sequence[Condition], settings: Sequence[str], measures: Sequence[str]
) -> Rows:
    """Return the cells of a table of the named `settings` and `measures` in the `conditions`.

    Each measure has a row. If there are at least as many conditions as settings and measures
    together, as in a sweep, the table is transposed, and each condition has a row. Otherwise
    words for places also get the rows of `_derived_rows`, which come first.
    """
    setting_rows = [
        [name, *(str(each.settings.get(name, "-")) for each in conditions)] for name in settings
    ]
    values = {name: [_value(each, name) for each in conditions] for name in measures}
    if len(conditions) >= len(settings) + len(measures):
        return _transposed(setting_rows, values)

    header = [[*row, ""] for row in setting_rows]
    if not header:
        header = [["Measure", *["Value"] * len(conditions), ""]]
    header[-1][-1] = KEY
    measure_rows = [[heading(name), *cells, name] for name, cells in values.items()]
    return header + _derived_rows(conditions) + measure_rows


def notes(conditions: Sequence[Condition], measures: Sequence[str]) -> list[str]:
    """Return sentences for the foot of a table of the `measures` in the `conditions`.

    They explain the sign ±, the unit bit, and each method of learning, as far as the table has
    them.
    """
    sentences = []
    if any("±" in _value(each, name) for each in conditions for name in measures):
        sentences.append("Figures are means over the trials, and ± is one standard error.")
    if any(unit(name) == "bits" for name in measures):
        sentences.append("One bit tells 2 equally likely things apart, two bits 4, and three 8.")
    return sentences + [f"{name}: {how}" for name, how in learners_in(conditions).items()]


def format_table(rows: Rows) -> str:
    """Return rows of cells as lines of text, with the columns aligned at the left."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _value(condition: Condition, measure: str) -> str:
    """Return a measure's mean with its standard error, or a dash if the condition lacks it."""
    if measure not in condition.measures:
        return "-"
    return written(measure, condition[measure])


def _derived_rows(conditions: Sequence[Condition]) -> Rows:
    """Return rows for agreement and bits above chance, if all `conditions` are of words for places.

    Verdicts speak of these two figures, which are not stored. So in place of a key, each row ends
    with the formula that gives it from the stored measures.
    """
    needed = {"disagreement", "symbol_mi", "chance_mi"}
    if not conditions or not all(needed <= each.measures.keys() for each in conditions):
        return []
    agreement, bits = [], []
    for each in conditions:
        agreeing = Estimate.of(1 - each.measures["disagreement"])
        above_chance = Estimate.of(each.measures["symbol_mi"] - each.measures["chance_mi"])
        agreement.append(written("disagreement", agreeing))
        bits.append(written("symbol_mi", above_chance))
    return [
        ["Agreement", *agreement, "1 - disagreement"],
        ["Bits above chance", *bits, "symbol_mi - chance_mi"],
    ]


def _transposed(setting_rows: Rows, values: dict[str, list[str]]) -> Rows:
    """Return a table with a column for each setting and measure, and a row for each condition.

    Each of the `setting_rows` is a setting's name and then its value in each condition. `values`
    has each measure's cells, by its name. A measure's label stands above that name.
    """
    columns = list(setting_rows)
    for name, cells in values.items():
        label_lines = []
        if heading(name) != name:
            width = max(MIN_COLUMN, len(name), *map(len, cells))
            label_lines = textwrap.wrap(heading(name), width, break_long_words=False)
        columns.append([*label_lines, name, *cells])
    # Labels differ in height, so the columns are aligned at the bottom.
    from_below = zip_longest(*map(reversed, columns), fillvalue="")
    return [list(row) for row in from_below][::-1]
