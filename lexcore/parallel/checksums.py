"""What decides a run's numbers, so that a journal is resumed only by the run that began it.

A journal is the file of a run's finished trials. A `Source` describes an input file: its name, its
SHA-256, its role in the run, and the options with which it was read.
"""

import hashlib
import json
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from types import FunctionType, SimpleNamespace
from typing import Any

from lexcore._utils.own import Own
from lexcore.recording import Source
from lexcore.settings import Value


def settings_checksum(labels: Sequence[Mapping[str, Value]]) -> str:
    """Return a SHA-256, in hex, of a run's settings and of any user's functions among them.

    `labels` has a dict of settings for each condition, which is one choice of settings. A user's
    function is a value of type `Own`, which gives its own checksum.
    """
    own = {id(v): v for label in labels for v in label.values() if isinstance(v, Own)}
    text = json.dumps([labels, *(each.checksum() for each in own.values())])
    return hashlib.sha256(text.encode()).hexdigest()


def identity(source: Source) -> list[Any]:
    """Return what identifies the input file `source`: [its SHA-256, its options for reading].

    Its name is left out, so that a file may be renamed before the run is resumed.
    """
    return [source.sha256, dict(source.reading)]


def data_checksum(functions: object) -> tuple[str, list[Source]]:
    """Return a SHA-256, in hex, of the trial `functions`, and the input files that they hold.

    `functions` has a callable for each choice of settings, with its settings and data bound into
    it. All that is pickled and hashed. The second result lists each `Source` that was met on the
    way.
    """
    sources: dict[tuple[str, str], Source] = {}

    class Hasher(pickle.Pickler):
        """A pickler whose output is only hashed, and is the same in every process."""

        def persistent_id(self, thing: Any) -> object:
            """Return a stable stand-in for `thing`, or None to pickle it as usual.

            Pickle calls this for every object. Files are replaced by their checksums, and noted in
            `sources`. Sets are sorted, functions become their names and closures, and dataclasses
            their fields.
            """
            if isinstance(thing, Source):
                sources[thing.role, thing.sha256] = thing
                return identity(thing)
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
    return digest.hexdigest(), list(sources.values())
