"""Which columns of text are attributes, such as shape and colour, that agents in a world sense.

They stay among a recording's labels, and its metadata lists them.

A `table` is a `Recording`, whose `channels` are its columns of numbers and whose `labels` are its
columns of text, each of shape (rows,), by their titles. `settings.columns` is the user's list of
titles, as in "shape,col*".
"""

from collections.abc import Collection, Mapping

from lexcore._utils.arrays import Array
from lexcore.io.settings import ReadSettings
from lexcore.recording import Recording

ATTRIBUTES = "attributes"
"""The key under which a recording's metadata lists them."""
MIN_FILLED = 0.5  # The least share of the rows that have a value of an attribute.
MAX_UNIQUE = 0.9  # An attribute has fewer different values than this share of those rows.


def text_attributes(table: Recording) -> list[str]:
    """Return the titles of the table's columns of text that serve as attributes.

    They are those that the user named. If there are none, and no numbers either, they are those
    that look like attributes, or failing that all.
    """
    named = [title for title in table.metadata.get(ATTRIBUTES, ()) if title in table.labels]
    if named or table.channels:
        return named
    kinds = [title for title, cells in table.labels.items() if may_be_attribute(cells)]
    return kinds or list(table.labels)


def chosen_attributes(
    labels: Mapping[str, Array],
    chosen: Collection[str],
    settings: ReadSettings,
    known: Collection[str] = (),
) -> dict[str, list[str]]:
    """Return the metadata that lists which `labels`, or columns of text, are attributes.

    `chosen` are the titles that `settings.columns` matches, and `known` those that a stored run
    used. A title that only a * matches must also look like an attribute. With none, the dict is
    empty.
    """
    typed = [part.strip() for part in (settings.columns or "").split(",")]
    titles = [
        title
        for title, cells in labels.items()
        if title in known or (title in chosen and (title in typed or may_be_attribute(cells)))
    ]
    return {ATTRIBUTES: titles} if titles else {}


def may_be_attribute(cells: Array) -> bool:
    """Return whether a column of text is mostly filled, with values that recur.

    `cells`, (rows,), are its strings, "" where empty. A column of colours passes. Remarks fill too
    few rows, and names or codes hardly recur.
    """
    filled = list(filter(None, cells.tolist()))
    return len(filled) >= MIN_FILLED * len(cells) and len(set(filled)) < MAX_UNIQUE * len(filled)
