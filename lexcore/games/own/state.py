"""A user's agents as one block of memory, which compiled code changes and Python can read.

Each agent is one record of a NumPy structured array, with a field for each of its attributes. The
world, the settings and the random generator are held in the same way, as tables of one record.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from lexcore._utils.arrays import Array, Ints
from lexcore.errors import LexcoreError

MAX_BYTES = 4 << 30
"""Of all agents of one trial."""


class Attribute(NamedTuple):
    """What compiled code knows of an attribute. Its shape may change without compiling again."""

    name: str
    dtype: str
    dimensions: int
    """0 for a number."""


class Table(NamedTuple):
    """Objects of one class, with a record for each."""

    owner: type
    records: Array

    @classmethod
    def of(cls, objects: Iterable[Any], count: int, what: str) -> "Table":
        """Copy so many (`count`) `objects` into a new table, with a record for each.

        They are objects of one class, or dicts, whose attributes are numbers and NumPy arrays of
        the same shapes in all. Anything else is refused, with a message that calls an object
        `what`, such as "an agent".
        """
        rest = iter(objects)
        first = next(rest)
        owner, examples = _class_of(first), _attributes(first, what)
        fields = [(name, value.dtype, value.shape) for name, value in examples.items()]
        size = count * sum(value.nbytes for value in examples.values())
        if size > MAX_BYTES:
            raise LexcoreError(
                f"the game's arrays would take {size / 2**30:,.1f} GiB, and the limit is "
                f"{MAX_BYTES >> 30} GiB: take fewer agents or smaller arrays"
            )
        records = np.zeros(count, np.dtype(fields, align=True))
        columns = {name: records[name] for name in examples}
        for number, each in enumerate(chain([first], rest)):
            values = _attributes(each, what)
            if _class_of(each) is not owner or values.keys() != examples.keys():
                raise LexcoreError("all agents must be of one class, with the same attributes")
            for name, value in values.items():
                _check_alike(name, value, examples[name])
                columns[name][number] = value
        return cls(owner, records)

    @property
    def attributes(self) -> tuple[Attribute, ...]:
        """The name, type and number of dimensions of each field of the records."""
        dtype = self.records.dtype
        return tuple(Attribute(n, dtype[n].base.name, dtype[n].ndim) for n in dtype.names or ())

    def columns(self) -> dict[str, Array]:
        """Each attribute of all objects, with shape (objects, *its shape). They are not copies."""
        return {name: self.records[name] for name in self.records.dtype.names or ()}

    def memory(self) -> tuple[Array, Ints]:
        """For compiled code: the bytes, of shape (objects, bytes a record), and their layout.

        The layout lists each attribute in turn: its offset in bytes, and then its shape.
        """
        dtype, layout = self.records.dtype, []
        for field, offset, *_ in (dtype.fields or {}).values():
            layout += [offset, *field.shape]
        raw = np.ndarray((len(self.records), dtype.itemsize), np.uint8, self.records.data)
        return raw, np.array(layout, np.int64)

    def read_only(self) -> "Table":
        """A view of the same records through which they cannot be changed."""
        records = self.records.view()
        records.flags.writeable = False
        return Table(self.owner, records)

    def object(self, number: int) -> Any:
        """The record of this `number` as an object of the user's class, whose arrays are views."""
        made = self.owner.__new__(self.owner)  # type: ignore[call-overload]
        for name, column in self.columns().items():
            value = column[number].item() if column.ndim == 1 else column[number]
            object.__setattr__(made, name, value)
        return made


class Agents(Sequence[Any]):
    """What `measures` is given: a list of the agents, and each attribute of all of them at once.

    `agents[3].urns` is one agent's array, and `agents.urns` has shape (agents, *that shape).
    """

    def __init__(self, table: Table) -> None:
        """Wrap a read-only view of the `table` of agents."""
        self._table = table.read_only()
        vars(self).update(self._table.columns())  # So `count` and `index` may be attributes too.

    def __len__(self) -> int:
        """Return the number of agents."""
        return len(self._table.records)

    def __getitem__(self, number: Any) -> Any:
        """Return the agent with this number, or the agents of a slice."""
        if isinstance(number, slice):
            return Agents(Table(self._table.owner, self._table.records[number]))
        return self._table.object(range(len(self))[number])

    def __iter__(self) -> Iterator[Any]:
        """Go through the agents in order."""
        return map(self._table.object, range(len(self)))


def _class_of(thing: object) -> type:
    """The class of an agent or a world. A dict counts as a plain object with attributes."""
    return SimpleNamespace if isinstance(thing, Mapping) else type(thing)


def _attributes(thing: Any, what: str) -> dict[str, Array]:
    """An object's attributes, or a dict's items, each as an array. Errors call it `what`."""
    if isinstance(thing, Mapping):
        values = dict(thing)
    elif hasattr(thing, "__dict__") and not isinstance(thing, type):
        values = vars(thing)
    elif getattr(type(thing), "__slots__", ()):
        values = {name: getattr(thing, name) for name in type(thing).__slots__}
    else:
        raise LexcoreError(
            f"{what} must be an object with attributes, or a dict, not {_described(thing)}"
        )
    return {name: _as_array(name, value, what) for name, value in values.items()}


def _as_array(name: object, value: object, what: str) -> Array:
    """The `value` of the attribute `name` as an array of numbers. Errors call its owner `what`."""
    if not (isinstance(name, str) and name.isidentifier()):
        raise LexcoreError(f"{what} has the key {name!r}, which cannot name an attribute")
    if isinstance(value, bool | int | float | np.generic | np.ndarray):
        array = np.asarray(value)
        if array.dtype.kind in "biu" or array.dtype in (np.float32, np.float64):
            return array
    raise LexcoreError(
        f"{what} can hold only numbers and NumPy arrays of numbers, but its {name} is "
        f"{_described(value)}; for a list that grows, keep an array with room to spare and a count"
    )


def _check_alike(name: str, value: Array, first: Array) -> None:
    """Refuse an agent's `value` for the attribute `name`, unless it fits the first agent's.

    It must have the same shape as `first`, and a type that can be cast to its type without loss.
    """
    if value.shape != first.shape:
        raise LexcoreError(
            f"{name} must have one shape in all agents, not {first.shape} and {value.shape}"
        )
    if not np.can_cast(value.dtype, first.dtype):
        raise LexcoreError(
            f"{name} must have one type in all agents, not {first.dtype} and {value.dtype}"
        )


def _described(value: object) -> str:
    """The type of a value, in words for a message."""
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype}"
    return "None" if value is None else f"of type {type(value).__name__}"
