"""Prints a sweep's main figures as narrow tables, where all of them would not fit the terminal.

A sweep runs one experiment under many *conditions*, each of which is one choice of settings. A
*measure* is a number that each trial gives. A `Column` is a list of cells from top to bottom: the
lines of its heading, and then one cell for each condition. Widths are in characters.
"""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from lexcore.experiments.registry import experiment_of
from lexcore.plotting.glossary import heading, term, written
from lexcore.plotting.tables import MIN_COLUMN, format_table, notes
from lexcore.result import Condition, Result

Column = list[str]

WARNING_MEASURES = ("decoy_bits", "failed")
"""These can show that the main measures are not to be believed, so they are never left out."""


def sweep_tables(result: Result, width: int, all_measures: bool = False) -> list[str]:
    """Return the figures of the sweep `result` as blocks of text: its tables, then their notes.

    The usual single table is kept if it is no wider than `width`. Otherwise each condition gets a
    row, and the main measures are spread over as many tables as it takes. The other measures follow
    if `all_measures` is true, and otherwise a note counts them. Every table repeats the settings
    that vary, and has at least one measure.
    """
    usual = str(replace(result, verdict=()))
    usual_table, _, _ = usual.partition("\n\n")
    if _text_width(usual_table) <= width:
        return [usual]

    conditions = result.conditions
    present = dict.fromkeys(name for each in conditions for name in each.measures)
    measures = [name for name in _main_measures(result) if name in present]
    others = [name for name in present if name not in measures]
    if all_measures or not measures:
        measures, others = measures + others, []
    setting_columns = [_setting_column(name, conditions) for name in result.varied()]

    tables: list[list[Column]] = []
    for name in measures:
        column = _measure_column(name, conditions)
        if tables and _text_width(_as_table([*tables[-1], column])) <= width:
            tables[-1].append(column)
        else:
            tables.append([*setting_columns, column])

    blocks = [_as_table(columns) for columns in tables]
    footnotes = notes(conditions, measures)
    if others:
        footnotes.append(
            f"These are {len(measures)} of {len(present)} measures. "
            "--all-measures or `lexcore report` shows all."
        )
    if footnotes:
        blocks.append("\n".join(footnotes))
    return blocks


def _main_measures(result: Result) -> list[str]:
    """Return the names of the swept experiment's main measures, each before its chance level.

    The `WARNING_MEASURES` come last. The sweep `result` need not have all of them.
    """
    names = []
    for headline in experiment_of(result).headlines:
        names += [headline, term(headline).chance]
    return [name for name in dict.fromkeys([*names, *WARNING_MEASURES]) if name]


def _setting_column(name: str, conditions: Sequence[Condition]) -> Column:
    """Return a column with the setting's `name`, and then its value in each of the `conditions`."""
    return [name, *(str(each.settings.get(name, "-")) for each in conditions)]


def _measure_column(name: str, conditions: Sequence[Condition]) -> Column:
    """Return a column with a measure's label, its `name`, and its mean in each of the `conditions`.

    Each mean has its standard error. A condition that lacks the measure gets a dash.
    """
    cells = [written(name, each[name]) if name in each.measures else "-" for each in conditions]
    if heading(name) == name:  # A user's own measure has no label.
        return [name, *cells]
    width = max(MIN_COLUMN, len(name), *map(len, cells))
    return [*textwrap.wrap(heading(name), width, break_long_words=False), name, *cells]


def _as_table(columns: Sequence[Column]) -> str:
    """Return the `columns` side by side as text, aligned at the bottom since headings differ."""
    rows_from_below = zip_longest(*map(reversed, columns), fillvalue="")
    return format_table([list(row) for row in rows_from_below][::-1])


def _text_width(text: str) -> int:
    """Return the number of characters in the longest line of `text`."""
    return max(map(len, text.splitlines()), default=0)
