"""Columns' names: their words, tidy and distinct, and in left and right pairs."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection

from lexcore.settings import unknown

_SIDES = dict.fromkeys(["left", "l", "lft", "links", "gauche", "izquierda", "izq"], "left")
_SIDES |= dict.fromkeys(["right", "r", "rgt", "rechts", "droite", "derecha", "der"], "right")


def words(name: str) -> list[str]:
    """Split a name into lower-case words and numbers: "leftIR_2" gives left, ir and 2."""
    name = unicodedata.normalize("NFKC", name)
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", name.lower())


def distinct(header: list[str], width: int) -> list[str]:
    """Return `width` tidy names for the columns under `header`, no two alike.

    A missing name becomes "column 3" or the like, and a second "x" becomes "x (2)".
    """
    tidy = [" ".join(unicodedata.normalize("NFC", name).split()) for name in header]
    names = [name or f"column {at}" for at, name in enumerate(tidy + [""] * width, 1)][:width]
    seen: Counter[str] = Counter()
    for at, name in enumerate(names):
        while seen[names[at]]:
            seen[name] += 1
            names[at] = f"{name} ({seen[name]})"
        seen[names[at]] += 1
    return names


def named(typed: str | None, names: Collection[str], seen: set[str] | None = None) -> set[str]:
    """Return those of the column `names` that an option's text, such as "a,b*", lists.

    `typed` is that text, or None. An array's name stands for all of its parts. A name that fits no
    column is refused, unless `seen` is given: then it may be another input's, and `seen` gains this
    input's names for a later check.
    """
    aliases = paired(names) if typed else {}
    if seen is not None:
        seen.update(aliases, aliases.values())
    found: set[str] = set()
    is_one_name = typed and typed in names  # A name may itself hold a comma.
    parts = [typed or ""] if is_one_name else (typed or "").split(",")
    for part in parts:
        part = " ".join(part.split())
        pattern = re.escape(part).replace(r"\*", ".*") + r"(\[\d+\])?"
        fits = {name for name in aliases if re.fullmatch(pattern, name) or aliases[name] == part}
        if part and not fits and seen is None:
            raise unknown("column", part, sorted(names))
        found |= fits
    return found


def paired(names: Collection[str]) -> dict[str, str]:
    """Map each column's name to its new one: NAME_left and NAME_right for a pair, else itself.

    "leftIR" and "rightIR" become "ir_left" and "ir_right", unless those names are taken.
    """
    sides: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name in names:
        for stem, side in _sides(name):
            sides[stem][side].append(name)
    renamed: dict[str, str] = {}
    for stem, found in sides.items():
        pair = {name: f"{stem}_{side}" for side, each in found.items() for name in each}
        is_paired_already = bool(renamed.keys() & pair)
        is_taken = any(new in names for new in {*pair.values()} - {*pair})
        if len(found["left"]) == len(found["right"]) == 1 and not (is_paired_already or is_taken):
            renamed |= pair
    return {name: renamed.get(name, name) for name in names}


def _sides(name: str) -> list[tuple[str, str]]:
    """Return each way of reading a column's `name` as a stem and a side.

    "leftIR (cm)" gives [("ir", "left")], since a unit in brackets is no part of the stem. The side
    is "left" or "right". A name without a word for either gives an empty list.
    """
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
