"""The choices that a file can leave open."""

from dataclasses import dataclass
from typing import Literal

from lexcore.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class ReadSettings(Settings):
    r"""The choices that a log, a bag or a table can leave open.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("weights.tsv").write_text("grams\tcm\n1,250\t4\n2,500\t7\n")
    >>> lexcore.read("weights.tsv", lexcore.ReadSettings(decimal="comma")).channels["grams"].values
    array([1.25, 2.5 ])
    """

    scan_topic: str | None = setting(
        None,
        "Which scans: a laser's topic, Range topics (A,B or a prefix), or a CARMEN tag.",
    )
    pose_source: str | None = setting(
        None, "Where a bag's poses come from: a topic, a tf frame such as odom or map, or none."
    )
    decimal: Literal["point", "comma"] | None = setting(
        None, "A table's decimal mark, where its numbers leave it open."
    )
    columns: str | None = setting(
        None,
        "The only columns that are sensors, as in A,B,C. A * stands for any letters. In a world, "
        "columns of text may be among them.",
    )
    ignore: str | None = setting(None, "Columns that are no sensors, as in A,B.")
    field_of_view: float | None = setting(
        None, "Degrees that each line of a table spans, if it is a scan with no angles.", 1, 360
    )
    range_unit: Literal["m", "cm", "mm"] | None = setting(
        None, "The unit of a lidar's dump, where the file names none."
    )
    beam_order: Literal["clockwise", "counterclockwise"] | None = setting(
        None, "Which way the angles of a lidar's dump run, as seen from above."
    )
    sheet: str | None = setting(None, "A workbook's sheet (default: the fullest visible one).")
