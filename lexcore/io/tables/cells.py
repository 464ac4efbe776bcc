"""What a table's cells mean: numbers with either decimal mark, several numbers, none, or text."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Literal

Mark = Literal["point", "comma"]

_NO_VALUE = re.compile(
    r"|[-\u2013\u2014?.]+|n/?a|n\.a\.|[+-]?(nan|inf|infinity|ovf)|null|none|<na>|#n/a|#[a-z/0]+[!?]",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"-?\d+([.,]\d+)?")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{group}' ]\d{{3}})+)([{point}]\d*)?|[{point}]\d+)"
        r"([eE][+-]?\d+)?"
    )
    for mark, point, group in (("point", ".", ","), ("comma", ",", "."))
}
_TYPOGRAPHY = str.maketrans({"\u2212": "-", "\u2019": "'"})
_ACCOUNTANTS_MINUS = re.compile(r"^\((.+)\)$|^(.+)-$")
_TO_PYTHON = {"point": str.maketrans("", "", ",' "), "comma": str.maketrans(",", ".", ".' ")}
_WITH_UNIT = re.compile(r"([$€£]?)\s?([^\sa-zA-Z$€£]*\d)\s?([%°$€£]|°?[^\W\d_]{1,4}(?:/\w+)?|)")
_WRAPPING = re.compile(r"(array|tensor)\(('\w',)?|np\.\w+|dtype=\w+|[][(){},;|']")


def is_empty(cell: str) -> bool:
    return bool(_NO_VALUE.fullmatch(cell.strip()))


def readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that makes it a number."""
    cell = unicodedata.normalize("NFKC", cell).strip().translate(_TYPOGRAPHY)
    if cell.endswith((")", "-")):
        cell = _ACCOUNTANTS_MINUS.sub(r"-\1\2", cell)
    fitting = (mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell))
    return {mark: float(cell.translate(_TO_PYTHON[mark])) for mark in fitting}


def number(cell: str, mark: Mark) -> float | None:
    """NaN for no value, and None for text. `mark` settles only what the cell leaves open."""
    if values := readings(cell):
        return values.get(mark, next(iter(values.values())))
    if not is_empty(cell):
        return None
    return float(cell) if "inf" in cell.lower() else math.nan


def array(cell: str) -> list[float] | None:
    """The numbers of "[1, 2]", "1 2" and the like, up to any "..." that cuts them short."""
    parts = _WRAPPING.sub(" ", cell.partition("...")[0]).split()
    try:
        values = [math.nan if part in ("None", "null") else float(part) for part in parts]
    except ValueError:
        return None
    return values if len(values) > 1 or cell.endswith(("]", ")")) else None


def without_unit(cell: str) -> tuple[str, str]:
    """The "1.5" and "m" of "1.5 m"."""
    match = _WITH_UNIT.fullmatch(cell.strip())
    return (match[2], match[1] + match[3]) if match else (cell, "")


def is_number(cell: str) -> bool:
    return bool(_PLAIN.fullmatch(cell) or readings(without_unit(cell)[0]))


def decimal_mark(cells: Iterable[str], separator: str) -> tuple[Mark, str | None]:
    """The mark that the cells show, and a cell such as "1,234" if they leave it in doubt."""
    cells = list(cells)
    if "," not in "".join(cells):
        return "point", None
    values = {cell: readings(without_unit(cell)[0]) for cell in cells}
    shown = {mark for each in values.values() if len(each) == 1 for mark in each}
    open_cells = [cell for cell, each in values.items() if len(set(each.values())) == 2]
    if len(shown) == 1:
        return "comma" if "comma" in shown else "point", None
    with_comma = [cell for cell in open_cells if "," in cell]
    if separator == ";" and not shown and with_comma and with_comma == open_cells:
        return "comma", None
    return "point", next(iter(open_cells if shown else with_comma), None)
