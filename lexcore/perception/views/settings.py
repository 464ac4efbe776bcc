"""What can be varied in how an agent sees."""

from dataclasses import dataclass
from typing import Literal

from lexcore.errors import LexcoreError
from lexcore.settings import Settings, setting

MAX_PLACE_CELLS = 32
"""Finding a place view's steady directions takes time as the sixth power of this."""


@dataclass(frozen=True, kw_only=True)
class ViewSettings(Settings):
    view: Literal["grid", "place", "window", "row", "own"] | None = setting(
        None,
        "grid: the paper's. place: wide, and square to the walls. window: recent sensor values. "
        "row: a table's rows. own: your function, in Python. (default: by input and learner)",
    )
    cells: int | None = setting(
        None, "Cells across a view (default: grid 20, place 12, window 5; place at most 32).", 1, 64
    )
    width: float | None = setting(
        None, "Metres across a view (default: grid 2.54, place 12).", 0.01, 1000
    )
    memory: float | None = setting(
        None, "Metres of travel in a view (default: grid 0.254, place 0, window 0.5).", 0, 100
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.view == "place" and (self.cells or 0) > MAX_PLACE_CELLS:
            raise LexcoreError(
                f"a place view has at most {MAX_PLACE_CELLS} cells across, not {self.cells}"
            )
