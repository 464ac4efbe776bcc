"""Writes api.md from the docstrings and the settings' help. With --check, only compares."""

import dataclasses
import functools
import inspect
import math
import pkgutil
import re
import sys
from pathlib import Path
from typing import Literal, get_args, get_origin

import numpy as np

import lexcore
from lexcore.settings import Settings

PAGE = Path(__file__).with_suffix(".md")
OPENING = """\
# Python API

Look up a name here, or with `help(lexcore.learn)`. The manual lists
[the function for each command](reference/python.md). The examples below assume
`import numpy as np`, `import lexcore` and `from lexcore import *`.

`python docs/api.py` makes this page from the docstrings, so edit those.
"""
BY_PATH = [
    "lexcore.settings.Settings",
    "lexcore.perception.nearest.nearest",
    "lexcore.sim.plans.load_plan",
    "lexcore.sim.building.Building",
    "lexcore.sim.body.World",
    "lexcore.sim.settings.ArenaSettings",
    "lexcore.sim.settings.FaultSettings",
    "lexbridge.recorder.record",
    "lexbridge.recorder.SessionSettings",
    "lexbridge.live.play.play",
    "lexbridge.live.settings.MatchSettings",
    "lexbridge.guiding.run.guide",
    "lexbridge.guiding.settings.GuidingSettings",
    "lexbridge.link.Link",
    "lexbridge.link.LinkError",
    "lexbridge.robot.LinkedRobot",
    "lexbridge.decoder.Decoder",
    "lexbridge.protocol_sim.Serial",
    "lexbridge.virtual.robot.Scene",
    "lexbridge.virtual.settings.VirtualSettings",
]
PROPERTY = property | functools.cached_property


def page() -> str:
    paths = [f"lexcore.{name}" for name in sorted(lexcore.__all__, key=str.lower)] + BY_PATH
    things = {path: resolve(path) for path in paths if "__" not in path}
    index = [
        [f"[`{path}`](#{path.lower().replace('.', '')})", summary(thing)]
        for path, thing in things.items()
    ]
    parts = [OPENING.strip(), table(["name", "what it is"], index)]
    for path, thing in things.items():
        parts += [f"## {path}", *entry(path.rpartition(".")[2], thing)]
        for name, member in members(thing).items():
            parts += [f"### {thing.__name__}.{name}", *entry(name, member)]
    return "\n\n".join(filter(None, parts)) + "\n"


def resolve(path: str) -> object:
    return pkgutil.resolve_name(":".join(path.rsplit(".", 1)))


def summary(thing: object) -> str:
    return " ".join((inspect.getdoc(thing) or "").partition("\n\n")[0].split())


def members(thing: object) -> dict[str, object]:
    """A class's own public methods and properties that have a docstring."""
    bases = inspect.getmro(thing) if inspect.isclass(thing) else ()
    # Population is written in several parts, which are its base classes.
    parts = bases if thing is lexcore.Population else bases[:1]
    own = [name for part in reversed(parts) for name in vars(part)]
    found = {name: getattr(thing, name) for name in own if not name.startswith("_")}
    return {
        name: member
        for name, member in found.items()
        if (inspect.isroutine(member) or isinstance(member, PROPERTY)) and member.__doc__
    }


def entry(name: str, thing: object) -> list[str]:
    text, *rest = re.split(r"\n\n(\w[\w ]*)\n-{3,}\n", inspect.getdoc(thing) or "")
    is_settings = inspect.isclass(thing) and issubclass(thing, Settings)
    parts = [settings_table(thing) if is_settings else signature(name, thing), prose(text)]
    if is_settings:
        parts.reverse()
    for title, body in zip(rest[::2], rest[1::2], strict=True):
        if title == "Examples":
            parts.append(f"```pycon\n{body}\n```")
        elif title in ("Parameters", "Attributes", "Returns", "Yields", "Raises"):
            parts.append(f"{title}:\n\n{definitions(body, named=title != 'Returns')}")
        else:
            parts.append(prose(body))
    return parts


def prose(text: str) -> str:
    return re.sub(r"(?ms)^>>> .*?(?=\n\n|\Z)", r"```pycon\n\g<0>\n```", text)


def signature(name: str, thing: object) -> str:
    """Without annotations, since the docstring says more of each parameter."""
    is_bare = inspect.isclass(thing) and (
        issubclass(thing, Exception) or getattr(thing, "_is_protocol", False)
    )
    if is_bare or isinstance(thing, PROPERTY):
        return ""
    parameters = [
        each.replace(annotation=each.empty, default=plain(each.default))
        for each in inspect.signature(thing).parameters.values()
        if each.name != "self"
    ]
    return f"`{name}{inspect.Signature(parameters)}`"


class Verbatim(str):
    __repr__ = str.__str__


def plain(default: object) -> object:
    """A default whose repr would be long, or hold an address, goes by its type."""
    if default is inspect.Parameter.empty or isinstance(default, int | float | str | None):
        return default
    if isinstance(default, np.ndarray):
        default = ()
    if default == ():
        return default
    return Verbatim(f"{type(default).__name__}()" if isinstance(default, Settings) else "...")


def definitions(body: str, named: bool) -> str:
    items = []
    for item in re.split(r"\n+(?=\S)", body):
        head, _, meaning = item.partition("\n")
        name, colon, kind = head.partition(" : ")
        label = f"`{name}` ({kind})" if colon else f"`{name}`" if named else name
        items.append(f"- {label}: {' '.join(meaning.split())}" if meaning else f"- {label}")
    return "\n".join(items)


def settings_table(settings: type) -> str:
    rows = [
        [f"`{field.name}`", f"`{field.default!r}`", allowed(field), field.metadata["help"]]
        for field in dataclasses.fields(settings)
    ]
    return table(["setting", "default", "values", "meaning"], rows) if rows else ""


def allowed(field: dataclasses.Field) -> str:
    for kind in (field.type, *get_args(field.type)):
        if get_origin(kind) is Literal:
            return ", ".join(f"`{choice}`" for choice in get_args(kind))
    low, high = field.metadata["range"]
    return f"{low:,} to {high:,}" if math.isfinite(low) else ""


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---" for _ in header], *rows]
    return "\n".join(f"| {' | '.join(escaped(cell) for cell in line)} |" for line in lines)


def escaped(cell: str) -> str:
    return cell.replace("|", r"\|")


if __name__ == "__main__":
    if "--check" not in sys.argv:
        PAGE.write_text(page(), "utf-8")
    elif PAGE.read_text("utf-8") != page():
        sys.exit("docs/api.md is out of date: run python docs/api.py")
