"""Keeps a run's finished trials, so that neither Ctrl-C nor a kill loses them.

A `Ledger` is the record of one call's finished trials. A command opens one with a journal beside
its output, and passes it to the experiment. A call from Python opens its own, without a journal.

A *condition* is one choice of settings. A `Grid` is some conditions, each with a function that runs
one trial, and with a common seed and number of trials. Its `Tally` holds in memory the trials that
have finished, with a (conditions, trials) mask `finished`. The *journal* holds them on disk, after
a *fingerprint*, which is a dict of all that decides the run's numbers.

`output` is the path at which the run is to be stored. `labels` has a dict of settings for each
condition. A `Finished` is some consecutive trials of one condition: `first` is the number of the
first in the grid, and `part` has their measures.
"""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from lexcore import __version__
from lexcore._utils import progress
from lexcore._utils.progress import Watcher
from lexcore.errors import FORCE, LexcoreError
from lexcore.io.output import PathLike, check_output
from lexcore.parallel.checkpoint import Checkpoint, journal_path
from lexcore.parallel.checksums import data_checksum, identity, settings_checksum
from lexcore.parallel.grid import Finished, Grid
from lexcore.parallel.tally import Tally
from lexcore.recording import Source
from lexcore.result import Result
from lexcore.settings import Value

log = logging.getLogger(__name__)

Labels = Sequence[Mapping[str, Value]]
"""Each condition's settings, as they are stored."""
VERSION = "version of lexcore"
THIS_VERSION = f"{__version__}, format 2"


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, after some trials had finished. They are in `result`.

    Examples
    --------
    >>> try:
    ...     result = lexcore.play("naming", trials=3)
    ... except lexcore.Interrupted as stop:
    ...     result = stop.result
    """

    def __init__(self, result: Result) -> None:
        """Keep `result`, which holds the trials that had finished, for the caller to read."""
        super().__init__("the finished trials are kept; in a notebook, in sys.last_value.result")
        self.result = result


class Ledger:
    """The grids that one call has begun, and their journal if it has an output.

    Use it in a `with` block, in which Ctrl-C raises `Interrupted`. A `watcher` is told of the
    trials' progress, in place of a bar. `experiment` is the name that an interrupted result gets,
    and `force` allows the output, and the journal of a different run, to be overwritten.
    """

    def __init__(
        self,
        experiment: str,
        output: PathLike | None = None,
        force: bool = False,
        watcher: Watcher | None = None,
    ) -> None:
        """Begin with no trials. An `output` of None means that nothing is written to disk."""
        self.watcher = watcher
        self._experiment, self._output, self._force = experiment, output, force
        self._grids: list[tuple[Tally, Labels]] = []
        self._earlier: list[Finished] = []
        self._sources: Sequence[Source] = ()
        self._seed = 0
        self._needs_journal = False
        self._files = ExitStack()
        self.journal: Checkpoint | None = None

    def __enter__(self) -> Self:
        """Return the ledger itself. Its journal is opened later, with the first grid."""
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """Close the journal, and turn Ctrl-C into `Interrupted` if any trials have finished.

        `error` is the exception that ended the block, or None; its `kind` and `traceback` are not
        used. After any error, the user is told how to resume.
        """
        self._files.close()
        if error:
            self._log_how_to_resume()
        if isinstance(error, KeyboardInterrupt):
            result = self.so_far()
            if result:
                raise Interrupted(result) from None

    def enter(
        self, grid: Grid, labels: Labels, sources: Sequence[Source] | None = None
    ) -> tuple[Tally, Callable[[Finished], None]]:
        """Register `grid`, whose trials are about to run, and return its tally and a callback.

        The tally already holds any of its trials that an earlier, interrupted run left in the
        journal. The callback appends newly finished trials to the journal. The first grid opens
        that file.

        `labels` has each condition's settings. Only a sweep gives `sources`, the names and
        checksums of its input files, which then stand for its data in the fingerprint. A sweep may
        run for days, so it stops if its journal cannot be written, where another command goes on.
        """
        if not self._grids:
            self._seed, self._sources = grid.seed, sources or ()
            self._needs_journal = sources is not None
            if self._output:
                self._open_journal(self._output, grid, labels)
        key: dict[str, Value] = {"grid": len(self._grids), "settings": settings_checksum(labels)}
        tally = Tally(len(labels), grid.trials)
        self._grids.append((tally, labels))
        for finished in self._earlier:
            if finished.part.settings == key:
                tally.add(finished)

        def write_to_journal(new: Finished) -> None:
            """Append the `new` trials to the journal, marked as belonging to this grid."""
            self._append(Finished(new.first, replace(new.part, settings=key)))

        return tally, write_to_journal

    def so_far(self) -> Result | None:
        """Return the finished, unsaved trials as a partial result, or None if there are none."""
        if not any(tally.finished.any() for tally, _ in self._grids):
            return None
        result = _unfinished_result(self._experiment, self._seed, self._grids)
        return replace(result, inputs=tuple(self._sources))

    def save(self, result: Result) -> None:
        """Write `result` to the output file, if there is one. Ctrl-C waits until that is done.

        If the result is complete, the trials kept here are forgotten, and the journal is marked for
        deletion. The file of an interrupted run that was resumed is overwritten even without
        `force`.
        """
        with progress.deferring_ctrl_c():
            if self._output:
                from lexcore.io.hdf5.results import save_result

                replaces_own_partial_run = bool(self._earlier) and is_unfinished(self._output)
                save_result(result, self._output, self._force or replaces_own_partial_run)
            if not result.unfinished:
                self._grids.clear()
                if self.journal:
                    self.journal.retire()

    def _log_how_to_resume(self) -> None:
        """Tell the user which journal holds the finished trials, if there are any."""
        if self.journal and any(tally.finished.any() for tally, _ in self._grids):
            count, path = _progress_text(self._grids), self.journal.path
            log.warning("%s are in %s; run it again to resume", count, path)

    def _append(self, finished: Finished) -> None:
        """Write the `finished` trials to the journal, if there is one.

        If that fails, a sweep stops with the error. Any other run warns, and goes on without a
        journal.
        """
        try:
            if self.journal:
                self.journal.append(finished)
        except LexcoreError as error:
            if self._needs_journal:
                raise
            log.warning("%s; the run goes on, but a kill would lose its later trials", error)
            self.journal = None

    def _open_journal(self, output: PathLike, grid: Grid, labels: Labels) -> None:
        """Open the journal beside `output`, and resume it if its fingerprint is this run's.

        `grid` and its conditions' settings, `labels`, are the run's first. They stand for the whole
        run, since later grids depend on what has run. Another run's trials are dropped only with
        `force`. A single trial gets no journal.
        """
        if self._needs_journal:
            data: dict[str, Any] = {"input files": list(map(identity, self._sources))}
        elif grid.trials == 1 == len(labels) and not journal_path(output).exists():
            return
        else:
            checksum, self._sources = data_checksum(grid.functions)
            data = {"data": checksum}
        fingerprint = {
            "settings": settings_checksum(labels),
            **data,
            "number of trials": grid.trials,
            "seed": grid.seed,
            VERSION: THIS_VERSION,
        }
        journal = self._files.enter_context(Checkpoint(output))
        check_output(output, self._force or is_unfinished(output))  # Another run may have ended.
        stored, trials = journal.read()
        changed = [name for name, value in fingerprint.items() if stored.get(name) != value]
        if trials and not changed:
            self._earlier = trials
            journal.resume()
            log.info("resuming: %s trials are finished", f"{sum(t.part.trials for t in trials):,}")
        else:
            if trials and stored.get(VERSION, THIS_VERSION) != THIS_VERSION:
                _set_aside(output, stored, trials, self._force)
            elif trials and not self._force:
                raise LexcoreError(
                    f"{journal.path} holds an unfinished run that differs in its "
                    f"{' and '.join(changed)}: undo the change to resume it, choose another "
                    "output to keep it, or drop its trials with ",
                    FORCE,
                )
            journal.start(fingerprint)
        self.journal = journal


def keeping(experiment: str, ledger: Ledger | None) -> AbstractContextManager[Ledger]:
    """Return a context manager that gives the `Ledger` in which a call records its trials.

    That is the caller's `ledger`, which is left open. If it is None, it is a new one without a
    journal, whose result after Ctrl-C bears the name `experiment`.
    """
    return nullcontext(ledger) if ledger else Ledger(experiment)


def is_unfinished(output: PathLike) -> bool:
    """Return whether the file `output` holds an interrupted run that still has its journal."""
    if Path(output).is_file() and journal_path(output).exists():
        from lexcore.io.hdf5.results import load_result

        with suppress(LexcoreError, OSError):
            return load_result(output).unfinished
    return False


def _set_aside(
    output: PathLike, fingerprint: Mapping[str, Any], trials: Sequence[Finished], force: bool
) -> None:
    """Save the `trials` in another version's journal as a run of their own, beside `output`.

    This version might give other numbers, so it cannot resume them. `fingerprint` is that
    journal's. Without `force`, it only raises an error that says what to do.
    """
    from lexcore.io.hdf5.results import save_result

    path = Path(output).with_suffix(".earlier.h5")
    count = fingerprint["number of trials"]
    if not force:
        raise LexcoreError(
            f"{journal_path(output)} holds an unfinished run of another version of lexcore: finish "
            f"it with that one, or save its trials as {path} and start again with ",
            FORCE,
        )
    if path.exists():
        raise LexcoreError(f"{path} exists; move it away")
    by_grid: dict[Value, list[Finished]] = {}
    for each in trials:
        by_grid.setdefault(each.part.settings.get("grid"), []).append(each)
    grids: list[tuple[Tally, Labels]] = []
    for parts in by_grid.values():
        conditions = max(each.first for each in parts) // count + 1
        tally = Tally(conditions, count)
        before = sum(len(labels) for _, labels in grids)
        for first, part in parts:  # A journal lacks the settings that reports need to draw arrays.
            arrays = {f"earlier/{name}": values for name, values in part.arrays.items()}
            tally.add(Finished(first, replace(part, arrays=arrays)))
        grids.append((tally, [{"number": before + n} for n in range(conditions)]))
    result = _unfinished_result("sweep", fingerprint["seed"], grids)
    save_result(replace(result, version=fingerprint[VERSION].partition(",")[0]), path)
    log.warning("the trials of another version of lexcore are saved as %s", path)


def _unfinished_result(experiment: str, seed: int, grids: Sequence[tuple[Tally, Labels]]) -> Result:
    """Return a result that is marked as interrupted, with the finished trials of all `grids`.

    Each of the `grids` is a tally with its conditions' settings. The result is given the name of
    its `experiment`, and the run's `seed`.
    """
    return Result(
        experiment=experiment,
        conditions=tuple(each for tally, labels in grids for each in tally.so_far(labels)),
        seed=seed,
        verdict=(f"Interrupted after {_progress_text(grids)}. The figures are of those.",),
        unfinished=True,
    )


def _progress_text(grids: Sequence[tuple[Tally, Labels]]) -> str:
    """Return how many trials of all `grids` have finished, as text such as "12 of 30 trials"."""
    done = sum(int(tally.finished.sum()) for tally, _ in grids)
    return f"{done:,} of {sum(tally.finished.size for tally, _ in grids):,} trials"
