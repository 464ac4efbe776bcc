"""Options that several commands share, and what is done with a result.

A `result` holds an experiment's measures and its verdict, which is a few paragraphs on what they
show. A `ledger` is the run's record of finished trials. It writes them to a journal file as they
end, so that an interrupted run can resume, and saves the result to the output file. A `picture` is
the path of an image to write, or None for none.
"""

import json
import logging
import shlex
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from lexcore.cli.terminal import wrapped
from lexcore.errors import LexcoreError
from lexcore.io.guard import spare_inputs
from lexcore.io.output import PathLike, check_distinct, check_output, check_picture
from lexcore.io.settings import ReadSettings
from lexcore.settings import Trials

if TYPE_CHECKING:
    from lexcore.parallel.ledger import Ledger
    from lexcore.result import Result

log = logging.getLogger(__name__)

FLAT = Parameter(name="*")
"""Makes each field of a settings class an option of its own."""

Force = Annotated[
    bool, Parameter(negative="", show_default=False, help="Overwrite files that exist.")
]
Json = Annotated[
    bool, Parameter(negative="", show_default=False, help="Print JSON, and nothing else.")
]
Picture = Annotated[
    Path | None, Parameter(help="Draw into this .png, .svg or .pdf (default: beside the run).")
]
RoutePicture = Annotated[
    Path | None,
    Parameter(
        help="Draw the first route into this .png, .svg or .pdf, or animate it in this .gif "
        "(default: a .png beside the run)."
    ),
]
Reading = Annotated[ReadSettings, FLAT]
TrialOptions = Annotated[Trials, FLAT]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Output:
    """The options that say where a result goes, with the steps that store, print and draw it."""

    output: Annotated[Path | None, Parameter(alias="-o", help="Store the run here (.h5).")] = None
    force: Force = False
    json: Json = False

    def __post_init__(self) -> None:
        """Refuse an output file that cannot be written, before any work is done.

        One that exists needs --force, unless it holds an interrupted run that may be resumed.
        """
        if self.output:
            from lexcore.parallel.ledger import is_unfinished

            check_output(self.output, self.force or is_unfinished(self.output))

    def run(
        self,
        name: str,
        experiment: "Callable[[Ledger], Result]",
        inputs: Sequence[PathLike | None],
        picture: Path | None = None,
    ) -> None:
        """Run an experiment, then store and print its result, and draw it into any `picture`.

        `name` is the experiment's, such as "play". `experiment` is a function that runs it and
        returns its result, given the `Ledger` that records its trials as they end. Ctrl-C stores
        and prints the finished ones. `inputs` are the paths of the files that it reads, and neither
        the output nor the picture may be one of them. Any None among them is ignored.
        """
        from lexcore.parallel.ledger import Ledger

        spare_inputs(self.output, *inputs)
        spare_inputs(picture, *inputs)
        with Ledger(name, self.output, self.force) as ledger:
            try:
                result = experiment(ledger)
                self._store_and_show(result, ledger)
            except KeyboardInterrupt:
                partial_result = ledger.so_far()
                if partial_result:
                    self._store_and_show(partial_result, ledger)
                raise
        self._draw(result, picture)

    def show(
        self, result: "Result", picture: Path | None = None, *, all_measures: bool = False
    ) -> None:
        """Print the verdict and then the figures of `result`, or its JSON if --json was given.

        It is also drawn into the image file `picture`, unless that is None. A sweep that is too
        wide for one table shows only its main measures, unless `all_measures` is true.
        """
        from lexcore.experiments.registry import answer_beside_paper

        if self.json:
            print(json.dumps(result.rows()))
        else:
            paragraphs = [*answer_beside_paper(result), *result.verdict]
            print("\n\n".join([*map(wrapped, paragraphs), *_tables(result, all_measures)]))
        self._draw(result, picture)

    def _store_and_show(self, result: "Result", ledger: "Ledger") -> None:
        """Have `ledger` save `result` with the command line, and print it even if saving fails."""
        try:
            ledger.save(replace(result, command=command_line()))
            if self.output:
                log.info("wrote %s", self.output)
        finally:
            self.show(result)

    def _draw(self, result: "Result", picture: Path | None) -> None:
        """Draw `result` into the image file `picture`, or do nothing if that is None.

        A .gif gets an animation of the first route that a robot was told. Any other file gets the
        experiment's usual figure.
        """
        if not picture:
            return
        if _is_gif(picture):
            from lexcore.report.plots.route_animation import save_animation

            save_animation(result.conditions[0], picture, self.force)
        else:
            from lexcore.report.plots.style import picture_of, save_figure

            save_figure(picture_of(result), picture, self.force)
        log.info("wrote %s", picture)

    def picture_path(
        self, named: Path | None, fallback: str | None = None, *, can_animate: bool = False
    ) -> Path | None:
        """Return the path of the image to draw, or None if there is to be none.

        The first choice is `named`, the path that the user typed, which is refused if it cannot be
        written. It may be a GIF only if the command `can_animate`. The second is a .png beside the
        output file. The third is the file name `fallback`, unless JSON is printed. If a file that
        the user did not name cannot be written, there is only a warning, and the result is None.
        """
        if named:
            if can_animate and _is_gif(named):
                check_output(named, self.force)
            else:
                check_picture(named, self.force)
            check_distinct(self.output, named)
            return named
        if self.output:
            path = self.output.with_suffix(".png")
            if path == self.output:
                raise LexcoreError(f"a run is an HDF5 file; draw into {path} with --picture")
        elif fallback and not self.json:
            path = Path(fallback)
        else:
            return None
        try:
            check_output(path, self.force)
        except LexcoreError as obstacle:  # The user did not ask for this file, so go on without.
            log.warning("no picture: %s", obstacle)
            return None
        return path


def _tables(result: "Result", all_measures: bool) -> list[str]:
    """Return the figures of `result` as blocks of text: tables, and the notes that explain them.

    A paper's experiment has the published values beside ours, and a sweep's tables are fitted to
    the width of the terminal. They have only its main measures, unless `all_measures` is true.
    """
    from lexcore.cli.sweep_tables import sweep_tables
    from lexcore.experiments.registry import beside_paper

    if result.swept:
        return sweep_tables(result, shutil.get_terminal_size().columns, all_measures)
    return beside_paper(result) or [str(replace(result, verdict=()))]


def _is_gif(path: Path) -> bool:
    """Return whether `path` ends in .gif, in capitals or not."""
    return path.suffix.lower() == ".gif"


def command_line() -> str:
    """The command that started this process, quoted as a shell would need it."""
    program = Path(sys.argv[0])
    name = program.parent.name if program.stem == "__main__" else program.name
    return shlex.join([name, *sys.argv[1:]])
