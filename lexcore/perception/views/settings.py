"""What can be varied in how an agent sees."""

from dataclasses import dataclass
from typing import Literal

from lexcore.errors import LexcoreError
from lexcore.settings import Settings, setting

View = Literal["sectors", "grid", "place", "window", "row", "own"]

DEFAULTS: dict[str, tuple[int | None, float | None, float | None]] = {
    "sectors": (None, 9.0, 0.4),
    "grid": (20, 2.54, 0.254),
    "place": (12, 12.0, 0.0),
    "window": (5, None, 0.5),
    "row": (None, None, None),
    "own": (None, None, None),
}
"""Cells, width and memory. The paper's grid is 100 inches across, and remembers 10."""
MAX_PLACE_CELLS = 32
"""Finding a place view's steady directions takes time as the sixth power of this."""


@dataclass(frozen=True, kw_only=True)
class ViewSettings(Settings):
    view: View | None = setting(
        None,
        "sectors: the nearest thing in each direction. grid: the paper's. place: wide, and square "
        "to the walls. window: recent sensor values. row: a table's rows. own: your function. "
        "(default: by input and learner)",
    )
    cells: int | None = setting(
        None, "Cells across a view (default: grid 20, place 12, window 5; place at most 32).", 1, 64
    )
    width: float | None = setting(
        None, "Metres across a view (default: sectors 9, grid 2.54, place 12).", 0.01, 1000
    )
    memory: float | None = setting(
        None, "Metres of travel in a view (default: sectors 0.4, grid 0.254, window 0.5).", 0, 100
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.view == "place" and (self.cells or 0) > MAX_PLACE_CELLS:
            raise LexcoreError(
                f"a place view has at most {MAX_PLACE_CELLS} cells across, not {self.cells}"
            )
