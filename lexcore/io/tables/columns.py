"""What a column's name says: that it is the time, an id, or one side of a pair."""

import re
import unicodedata
from collections import Counter, defaultdict

import numpy as np

from lexcore._utils.arrays import Floats

_SIDES = dict.fromkeys(["left", "l", "lft", "links", "gauche", "izquierda", "izq"], "left")
_SIDES |= dict.fromkeys(["right", "r", "rgt", "rechts", "droite", "derecha", "der"], "right")
_SECONDS = dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0)
_SECONDS |= dict.fromkeys(["ms", "millis", "msec", "milliseconds"], 1e-3)
_SECONDS |= {"us": 1e-6, "μs": 1e-6, "micros": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0}
_TIME = {"t", "time", "times", "timestamp", "stamp", "datetime", "date", "elapsed", "zeit"}
_TIME_ALONE = {"seconds", "secs", "sec", "millis", "ms", "milliseconds"}
_COUNTERS = {"index", "idx", "row", "no", "nr", "num", "number", "n", "i", "seq", "frame", "step"}
_COUNTERS |= {"sample", "object", "item", "unnamed", "0", "tick", "record"}
LONG_COUNT = 20
"""A first column that counts this many rows one by one is a row number, whatever its name."""


def words(name: str) -> list[str]:
    """The words of "leftIR_2": left, ir and 2."""
    name = unicodedata.normalize("NFKC", name)
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", name.lower())


def distinct(header: list[str], width: int) -> list[str]:
    """A tidy name for each column, and no two alike."""
    tidy = [" ".join(unicodedata.normalize("NFC", name).split()) for name in header]
    names = [name or f"column {at}" for at, name in enumerate(tidy + [""] * width, 1)][:width]
    seen: Counter[str] = Counter()
    for at, name in enumerate(names):
        while seen[names[at]]:
            seen[name] += 1
            names[at] = f"{name} ({seen[name]})"
        seen[names[at]] += 1
    return names


def names_time(name: str) -> bool:
    parts = set(words(name))
    rest = parts - _SECONDS.keys() - {"in", "unix", "epoch", "utc"}
    return rest <= _TIME and bool(rest or parts & _TIME_ALONE)


def as_seconds(name: str, values: Floats) -> Floats | None:
    """The column in seconds, if it runs forward as a clock does. A reaction time does not."""
    steps = np.diff(values)
    if np.isnan(values).any() or (steps < 0).sum() > 0.1 * (steps > 0).sum():
        return None
    # Without a unit, only a time since 1970 shows whether it counts ms, µs or ns.
    guess = next((unit for unit in (1e-3, 1e-6, 1e-9) if 5e8 < values[0] * unit < 5e9), 1.0)
    return values * next((_SECONDS[word] for word in words(name) if word in _SECONDS), guess)


def is_id(name: str, values: Floats, first: bool) -> bool:
    """`name` is as the file has it, and so may be empty."""
    parts = words(name)
    if (values != np.floor(values))[~np.isnan(values)].any():
        return False
    if "id" in parts[:1] + parts[-1:]:
        return True
    steps = np.diff(values.clip(-1e18, 1e18))
    if first and len(values) >= LONG_COUNT and values[0] in (0, 1) and (steps == 1).all():
        return True
    is_counter = set(parts) <= _COUNTERS and (first or bool(parts)) and parts != ["0"]
    return is_counter and len(np.unique(values)) == len(values) > 1 and (first or all(steps > 0))


def paired(names: list[str]) -> list[str]:
    """The same names, but each left and right pair as NAME_left and NAME_right."""
    sides: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for at, name in enumerate(names):
        for stem, side in _sides(name):
            sides[stem][side].append(at)
    renamed: dict[int, str] = {}
    for stem, found in sides.items():
        members = found["left"] + found["right"]
        if len(found["left"]) == len(found["right"]) == 1 and not renamed.keys() & members:
            renamed |= {found[side][0]: f"{stem}_{side}" for side in ("left", "right")}
    result = [renamed.get(at, name) for at, name in enumerate(names)]
    return result if len(set(result)) == len(names) else names


def _sides(name: str) -> list[tuple[str, str]]:
    """Each way of reading `name` as a stem and a side. A unit in brackets is not of the stem."""
    bare = re.sub(r"\s*[(\[][^()\[\]]*[)\]]$", "", name)
    for text in (bare, name, re.sub(r"(?i)^(left|right)|(left|right)$", r" \g<0> ", bare)):
        parts = words(text)
        found = [
            ("_".join(parts[:at] + parts[at + 1 :]) or "sensor", _SIDES[part])
            for at, part in enumerate(parts)
            if part in _SIDES
        ]
        if found:
            return found
    return []
