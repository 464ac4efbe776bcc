"""What a command or a call has finished so far, so that neither Ctrl-C nor a kill loses it.

A ledger is open while an experiment runs, and `run_conditions` enters every grid in it.
"""

import hashlib
import json
import logging
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import fields, is_dataclass, replace
from types import FunctionType, SimpleNamespace
from typing import Any

from lexcore import __version__
from lexcore._utils.own import Own
from lexcore.errors import LexcoreError
from lexcore.io.output import PathLike
from lexcore.parallel.checkpoint import Checkpoint, journal_path
from lexcore.parallel.grid import Finished, Grid
from lexcore.parallel.tally import Tally
from lexcore.recording import Source
from lexcore.result import Result
from lexcore.settings import Value

log = logging.getLogger(__name__)

Labels = Sequence[Mapping[str, Value]]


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
        super().__init__("the finished trials are kept; in a notebook, in sys.last_value.result")
        self.result = result


class Ledger:
    """The grids that one call has begun, and their journal if it has an output."""

    def __init__(self, experiment: str, output: PathLike | None, force: bool) -> None:
        self._experiment, self._output, self._force = experiment, output, force
        self._grids: list[tuple[Tally, Labels]] = []
        self._earlier: list[Finished] = []
        self._sources: dict[tuple[str, str], Source] = {}
        self._seed = 0
        self.files = ExitStack()
        self.journal: Checkpoint | None = None

    @property
    def resumed(self) -> bool:
        return bool(self._earlier)

    def enter(self, grid: Grid, tally: Tally, labels: Labels) -> Callable[[Finished], None]:
        """Fill `tally` from the journal. Returns the function that takes further trials."""
        if self._output and not self._grids:
            self._open(self._output, grid, labels)
        key: dict[str, Value] = {"grid": len(self._grids), "settings": checksum_of(labels)}
        self._grids.append((tally, labels))
        self._seed = grid.seed
        for finished in self._earlier:
            if finished.part.settings == key:
                tally.add(finished)

        def note(finished: Finished) -> None:
            try:
                if self.journal:
                    self.journal.append(
                        finished._replace(part=replace(finished.part, settings=key))
                    )
            except LexcoreError as error:
                log.warning("%s; the run goes on, but a kill would lose its later trials", error)
                self.journal = None

        return note

    def so_far(self) -> Result | None:
        result = unfinished(self._experiment, self._seed, self._grids)
        return result and replace(result, inputs=tuple(self._sources.values()))

    def close(self) -> None:
        """The result is whole, and safe."""
        self._grids.clear()
        if self.journal:
            self.journal.retire()

    def _open(self, output: PathLike, grid: Grid, labels: Labels) -> None:
        """The first grid stands for the run. What later ones hold depends on what has run."""
        if grid.trials == 1 == len(labels) and not journal_path(output).exists():
            return
        fingerprint = {
            "settings": checksum_of(labels),
            "data": _data_checksum(grid.functions, self._sources),
            "number of trials": grid.trials,
            "seed": grid.seed,
            "version of lexcore": __version__,
        }
        self.journal = self.files.enter_context(Checkpoint(output))
        self._earlier = list(self.journal.resume(fingerprint, self._force))
        if done := sum(each.part.trials for each in self._earlier):
            log.info("resuming: %s trials are finished", f"{done:,}")


_ledger: ContextVar[Ledger | None] = ContextVar("ledger", default=None)
open_ledger = _ledger.get


@contextmanager
def keeping(
    experiment: str, output: PathLike | None = None, force: bool = False
) -> Iterator[Ledger]:
    """Ctrl-C in this block raises `Interrupted`. With an `output`, there is a journal beside it.

    It also serves as a decorator. Of nested blocks, the outermost holds.
    """
    if outer := _ledger.get():
        yield outer
        return
    token = _ledger.set(ledger := Ledger(experiment, output, force))
    try:
        with ledger.files:
            yield ledger
    except KeyboardInterrupt:
        if result := ledger.so_far():
            raise Interrupted(result) from None
        raise
    finally:
        _ledger.reset(token)


def unfinished(experiment: str, seed: int, grids: Sequence[tuple[Tally, Labels]]) -> Result | None:
    """The trials that have finished, if any have."""
    conditions = tuple(each for tally, labels in grids for each in tally.so_far(labels))
    done = sum(int(tally.finished.sum()) for tally, _ in grids)
    begun = sum(tally.finished.size for tally, _ in grids)
    verdict = (f"Interrupted after {done:,} of {begun:,} trials. The figures are of those.",)
    result = Result(experiment=experiment, conditions=conditions, seed=seed, verdict=verdict)
    return replace(result, unfinished=True) if done else None


def is_unfinished(output: PathLike) -> bool:
    """Whether this file holds an interrupted run, whose trials are also in its journal."""
    from lexcore.io.hdf5.results import load_result

    with suppress(LexcoreError, OSError):
        return journal_path(output).exists() and load_result(output).unfinished
    return False


def checksum_of(labels: Labels, *more: object) -> str:
    """Of settings, with the code of the users' functions among them."""
    own = {id(v): v for label in labels for v in label.values() if isinstance(v, Own)}
    text = json.dumps([labels, *more, *(each.checksum() for each in own.values())])
    return hashlib.sha256(text.encode()).hexdigest()


def _data_checksum(functions: object, sources: dict[tuple[str, str], Source]) -> str:
    """Of all that trials are given. The files that this came from are added to `sources`."""

    class Hasher(pickle.Pickler):
        def persistent_id(self, thing: Any) -> object:
            if isinstance(thing, Source):
                sources[thing.role, thing.sha256] = thing
                return [thing.sha256, dict(thing.reading)]
            if isinstance(thing, Own):
                return str(thing)
            if isinstance(thing, set | frozenset):
                return sorted(map(repr, thing))
            if isinstance(thing, FunctionType):  # Pickle refuses those that are local.
                return [thing.__qualname__, *(c.cell_contents for c in thing.__closure__ or ())]
            if is_dataclass(thing) and not isinstance(thing, type):  # Without what it has cached.
                return [getattr(thing, spec.name, None) for spec in fields(thing)]
            return None

    digest = hashlib.sha256()
    Hasher(SimpleNamespace(write=digest.update), pickle.HIGHEST_PROTOCOL).dump(functions)
    return digest.hexdigest()
