"""Which columns of text are attributes, such as shape and colour, that agents in a world sense.

They stay among a recording's labels, and its metadata lists them.
"""

from collections.abc import Collection, Mapping

from lexcore._utils.arrays import Array
from lexcore.io.settings import ReadSettings
from lexcore.recording import Recording

ATTRIBUTES = "attributes"
"""The key of that list."""


def text_attributes(table: Recording) -> list[str]:
    """The labels that were named as columns or, in a table that has nothing else, all."""
    named = [title for title in table.metadata.get(ATTRIBUTES, ()) if title in table.labels]
    if named or table.channels:
        return named
    kinds = [title for title, cells in table.labels.items() if not names_its_rows(cells)]
    return kinds or list(table.labels)


def chosen_attributes(
    labels: Mapping[str, Array], chosen: Collection[str], settings: ReadSettings
) -> dict[str, list[str]]:
    """The metadata for the `chosen` columns. A * passes over text that only names the rows."""
    typed = [part.strip() for part in (settings.columns or "").split(",")]
    titles = [
        title
        for title, cells in labels.items()
        if title in chosen and (title in typed or not names_its_rows(cells))
    ]
    return {ATTRIBUTES: titles} if titles else {}


def names_its_rows(cells: Array) -> bool:
    """Whether no cell recurs, as in a column of names or codes."""
    return len(set(cells.tolist())) == len(cells)
