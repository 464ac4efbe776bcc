"""What can be varied in how an agent sees."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from lexcore.errors import LexcoreError
from lexcore.settings import Settings, setting

View = Literal["sectors", "ranges", "grid", "place", "window", "row", "own"]
Deal = Literal["beams", "moments", "columns"]
"""What is dealt out between two agents who have only one recording."""


class Sizes(NamedTuple):
    """A view's cells across, its width in metres, and its memory in metres of travel."""

    cells: int | None = None
    width: float | None = None
    memory: float | None = None


DEFAULTS: dict[View, Sizes] = {
    "sectors": Sizes(width=9.0, memory=0.7),
    "ranges": Sizes(width=9.0, memory=0.7),
    "grid": Sizes(cells=20, width=2.54, memory=0.254),  # The paper's 100 inches, and 10.
    "place": Sizes(cells=12, width=12.0, memory=0.0),
    "window": Sizes(cells=5, memory=0.5),
    "row": Sizes(),
    "own": Sizes(),
}
MAX_PLACE_CELLS = 32
"""Finding a place view's least noisy directions takes time as the sixth power of this."""


@dataclass(frozen=True, kw_only=True)
class ViewSettings(Settings):
    """The kind and size of an agent's view. A field that is None takes its default later."""

    view: View | None = setting(
        None,
        "sectors: the nearest thing in each direction. ranges: the same for channels in metres "
        "whose directions are unknown. grid: the paper's. place: wide, and square to the walls. "
        "window: recent sensor values. row: a table's rows. own: your function. "
        "(default: by input and learner)",
    )
    cells: int | None = setting(
        None, "Cells across a view (default: grid 20, place 12, window 5; place at most 32).", 1, 64
    )
    width: float | None = setting(
        None, "Metres across a view (default: sectors 9, grid 2.54, place 12).", 0.01, 1000
    )
    memory: float | None = setting(
        None, "Metres of travel in a view (default: sectors 0.7, grid 0.254, window 0.5).", 0, 100
    )

    def __post_init__(self) -> None:
        """Refuse a place view with more than `MAX_PLACE_CELLS` cells across."""
        super().__post_init__()
        if self.view == "place" and (self.cells or 0) > MAX_PLACE_CELLS:
            raise LexcoreError(
                f"a place view has at most {MAX_PLACE_CELLS} cells across, not {self.cells}"
            )
