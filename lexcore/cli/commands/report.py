"""lexcore report: one HTML page for stored runs.

`force` allows files that exist to be overwritten.
"""

import logging
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from lexcore.cli.options import Force
from lexcore.io.guard import spare_inputs

log = logging.getLogger(__name__)


def report(
    *runs: Annotated[Path, Parameter(help="Runs or sweeps that were stored with -o.")],
    output: Annotated[Path, Parameter(alias="-o", help="The page to write.")] = Path("report.html"),
    title: Annotated[str, Parameter(help="The page's heading.", show_default=False)] = "",
    figures: Annotated[Path | None, Parameter(help="Also save each figure in this folder.")] = None,
    format: Annotated[Literal["svg", "pdf", "png"], Parameter(help="Of those figures.")] = "svg",
    force: Force = False,
) -> None:
    """Turn runs and sweeps into one HTML page that needs no other file.

    `runs` are the stored files, and `output` is the page, with the heading `title`. If `figures`
    names a folder, each figure is also saved there as a file in that `format`. `force` allows files
    that exist to be overwritten.
    """
    from lexcore.report.page import check_page, report_page

    check_page(output, force)
    spare_inputs(output, *runs)
    page = report_page(*runs, title=title)
    if figures:
        saved = page.save_figures(figures, format, force)
        log.info("wrote %d figures in %s", len(saved), figures)
    page.save(output, force)
    log.info("wrote %s", output)
