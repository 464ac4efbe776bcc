"""The commands that look into, convert and download files.

`reading` has the options that say how a file is read, such as its columns or its scan topic.
`force` allows files that exist to be overwritten. `json` prints JSON in place of lines for people.
"""

import logging
from collections.abc import Iterator
from json import dumps
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from lexcore.cli.options import Force, Json, Reading
from lexcore.io.settings import ReadSettings

log = logging.getLogger(__name__)

MAX_ITEMS, MAX_NAMES = 10, 100


def info(file: Path, /, *, reading: Reading = ReadSettings(), json: Json = False) -> None:
    """Say what a file holds.

    Parameters
    ----------
    file
        A CARMEN log, a ROS bag, a table, or one of lexcore's recordings or runs.
    """
    from lexcore.io.info import facts

    found = facts(file, reading)
    if json:
        print(dumps(found))
        return
    if isinstance(found.get("simulation"), dict):
        found["simulation"] = _settings_in_effect(found["simulation"])
    print(*_lines(found), sep="\n")


def convert(
    source: Path, target: Path, /, *, reading: Reading = ReadSettings(), force: Force = False
) -> None:
    """A log, bag or table to HDF5, or a run's results to CSV.

    Parameters
    ----------
    source
        A CARMEN log, a ROS bag, a table, or one of lexcore's recordings or runs.
    target
        NAME.h5 for a recording, or NAME.csv for a run: a row for each trial.
    """
    import lexcore.io.info

    lexcore.io.info.convert(source, target, reading, force)
    log.info("wrote %s", target)


def fetch(
    name: str | None = None,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")] = Path(),
    mirror: str | None = None,
    force: Force = False,
) -> None:
    """Download a public log, check it, and print its path.

    Parameters
    ----------
    name
        Which log. Leave it out to list them.
    output
        The file to write, or a folder for it.
    mirror
        The address of another folder that holds the publisher's files.
    """
    from lexcore.io.logs import downloads

    if name is None:
        for key, entry in downloads.catalogue().items():
            print(f"{key:6} {entry.about}\n{'':6} by {entry.credit}")
        return
    print(downloads.fetch(name, output, mirror, force))
    entry = downloads.public_log(name)
    log.info("Recorded by %s. Licence: %s.", entry.credit, entry.licence)


def _settings_in_effect(simulation: dict[str, Any]) -> dict[str, Any]:
    """Return a `simulation`'s stored settings, without those that would repeat or mislead.

    The recording gives its own number of beams, and a ready-made body ignores the field of view and
    the reach. A fault whose size is None was left at its default, and one entry stands for those.
    """
    hidden = ("beams", "field_of_view", "reach") if simulation.get("body") else ("beams", "body")
    shown = {name: value for name, value in simulation.items() if name not in hidden}
    if "metres" in shown:
        shown["metres_asked_for"] = shown.pop("metres")
    if None in shown.values():
        shown["faults_not_listed"] = "none" if shown.get("ideal") else "at their default sizes"
    return shown


def _lines(facts: dict[str, Any]) -> Iterator[str]:
    """Yield the lines that `info` prints for `facts`, which has a file's properties by name.

    A plain value stands beside its name. A dict, or a list of dicts, is indented below its name.
    A property whose value is None does not apply to this file, and gets no line.
    """
    facts = _known(facts)
    width = max((len(_shown(name)) for name in facts), default=0)
    for key, value in facts.items():
        name = _shown(key).replace("_", " ")
        if isinstance(value, dict) and value:
            parts = list(_lines(value))
        elif isinstance(value, list) and any(isinstance(each, dict) for each in value):
            parts = _first(value, MAX_ITEMS)
        else:
            yield f"{name:{width}}  {_shown(value)}"
            continue
        yield name
        yield from (f"  {part}" for part in parts)


def _known(facts: dict[str, Any]) -> dict[str, Any]:
    """Return those of the `facts` whose value is not None."""
    return {name: value for name, value in facts.items() if value is not None}


def _first(items: list[Any], most: int) -> list[str]:
    """Return the first `most` of the `items` as strings, and then one that counts any others."""
    more = [f"and {len(items) - most:,} more (see --json)"] if len(items) > most else []
    return [*map(_shown, items[:most]), *more]


def _shown(value: Any) -> str:
    """Return `value` as one short line of text for people to read.

    Lists and dicts are joined by commas, floats are rounded, and None or an empty collection is
    "none". Text with control codes is quoted, with those spelt out.
    """
    if isinstance(value, dict):
        pairs = [f"{_shown(key)} {_shown(each)}" for key, each in _known(value).items()]
        return ", ".join(pairs) or "none"
    if isinstance(value, list):
        return ", ".join(_first(value, MAX_NAMES)) or "none"
    if isinstance(value, float):
        return f"{value:,.1f}" if abs(value) >= 100 else f"{value:.4g}"
    text = "none" if value is None else str(value)
    return text if text.isprintable() else repr(text)
