"""Teaches Numba the objects of a user's game, so that `speaker.urns` and `self.cut(x)` compile.

In compiled code an object is two pointers: to its record, and to the layout that `Table.memory`
describes. An array attribute is a view of the record, so using it allocates and counts nothing.

A `Table` holds the objects of one class, its `owner`, with a record for each. In the functions that
emit machine code, `context` is Numba's target context, `builder` is LLVM's builder of instructions,
and `signature` has the Numba types of the `arguments`, which are LLVM values. `kind` is an object's
Numba type.
"""

import inspect
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    overload_attribute,
    overload_method,
    register_model,
)

from lexcore.games.own.code import members_of
from lexcore.games.own.state import Attribute, Table


class Unset(NamedTuple):
    """Stands for an optional numeric setting that is None. `kind` is its type when it is set."""

    kind: type


class ObjectType(types.Type):  # type: ignore[misc]
    """The Numba type of a user's object, with these attributes, which are fixed if `frozen`.

    Each class of the user's gets a subclass, since Numba looks methods up by class.
    """

    def __init__(self, name: str, attributes: tuple[Attribute, ...], frozen: bool) -> None:
        """Work out each attribute's Numba type, and its place in the layout.

        `name` is that of the user's class, and each of the `attributes` is a name, a dtype and a
        number of dimensions, which is 0 for a plain number.
        """
        super().__init__(name)
        self.frozen = frozen
        self.kinds: dict[str, Any] = {}
        """The Numba type of each attribute."""
        self.places: dict[str, int] = {}
        """Where in the layout each attribute's offset and shape begin."""
        at = 0
        for attribute, dtype, dimensions in attributes:
            number = numba.from_dtype(np.dtype(dtype))
            self.kinds[attribute] = types.Array(number, dimensions, "C") if dimensions else number
            self.places[attribute] = at
            at += 1 + dimensions


class _Pointers(models.StructModel):  # type: ignore[misc]
    """How compiled code holds an object: as pointers to its record and to its table's layout."""

    def __init__(self, manager: Any, kind: ObjectType) -> None:
        """Declare the two pointers of the type `kind` to Numba's `manager` of data models."""
        members = [("record", types.CPointer(types.uint8)), ("layout", types.CPointer(types.int64))]
        super().__init__(manager, kind, members)


def object_type(
    table: Table,
    prepare: Callable[[FunctionType], FunctionType],
    options: Mapping[str, Any],
    constants: Mapping[str, Any] = {},
    frozen: bool = False,
) -> ObjectType:
    """Register and return a Numba type for the objects in this `table`.

    It has their attributes, and the methods, properties and constants of their class. `constants`
    are further fixed attributes, by name. A method is compiled only if compiled code calls it: it
    is passed through `prepare`, and then compiled with Numba's `options`. No attribute of a
    `frozen` object may be set.
    """
    subclass = type(table.owner.__name__, (ObjectType,), {})
    register_model(subclass)(_Pointers)
    kind: ObjectType = subclass(table.owner.__name__, table.attributes, frozen)

    def overload_for(function: FunctionType) -> Callable[..., FunctionType]:
        """The overload through which Numba gets this method's code, when it is first called."""

        def implementation(*arguments: Any, **keywords: Any) -> FunctionType:
            """Give Numba the method's function to compile, whatever the arguments' types."""
            return prepare(function)

        vars(implementation)["__signature__"] = inspect.signature(function)  # Numba binds by it.
        return implementation

    how = {"jit_options": dict(options), "strict": False}
    for name, member in (members_of(table.owner) | dict(constants)).items():
        if name.startswith("__") or name in kind.kinds:
            continue
        if isinstance(member, FunctionType):
            overload_method(subclass, name, **how)(overload_for(member))
        elif isinstance(member, staticmethod):
            overload_method(subclass, name, **how)(overload_for(_without_self(member.__func__)))
        else:
            getter = member.fget if isinstance(member, property) else _constant_getter(member)
            overload_attribute(subclass, name, **how)(overload_for(getter))  # type: ignore[arg-type]
    return kind


def finder(kind: ObjectType) -> Any:
    """Return a function for compiled code that looks up an object of type `kind` in a table.

    It is called as `find(memory, number)`, with `Table.memory()` and the object's row.
    """

    @intrinsic  # type: ignore[untyped-decorator]
    def find(_: Any, memory: Any, number: Any) -> Any:
        """Type the look-up of object `number` in `memory`, and return its code generator.

        Numba calls this while it compiles, with its typing context and the two arguments' types.
        `memory` is a pair of arrays: the records, (objects, bytes in each), and their layout.
        """

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            """Emit code that points to that object's record, and to the records' layout."""
            records, layout = (
                context.make_array(array)(context, builder, builder.extract_value(arguments[0], at))
                for at, array in enumerate(memory)
            )
            start = builder.mul(arguments[1], builder.extract_value(records.shape, 1))
            found = context.make_helper(builder, kind)
            found.record, found.layout = builder.gep(records.data, [start]), layout.data
            return found._getvalue()

        return kind(memory, types.intp), generate

    return find


@infer_getattr
class _Attributes(AttributeTemplate):  # type: ignore[misc]
    """Tells Numba's type inference the type of each attribute of an object."""

    key = ObjectType

    def generic_resolve(self, kind: ObjectType, name: str) -> Any:
        """The Numba type of attribute `name`, or None if the object has no such attribute."""
        return kind.kinds.get(name)


@lower_getattr_generic(ObjectType)  # type: ignore[untyped-decorator]
def _get(context: Any, builder: Any, kind: ObjectType, value: Any, name: str) -> Any:
    """Emit the LLVM code that reads attribute `name` of the object `value`: a number or a view."""
    held = kind.kinds[name]
    address, shape = _locate(context, builder, kind, value, name)
    if not shape:
        return context.unpack_value(builder, held, address)
    itemsize = context.get_constant(types.intp, np.dtype(str(held.dtype)).itemsize)
    strides = [itemsize]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    view = context.make_array(held)(context, builder)
    context.populate_array(
        view, data=address, shape=shape, strides=strides, itemsize=itemsize, meminfo=None
    )
    return view._getvalue()


@lower_setattr_generic(ObjectType)  # type: ignore[untyped-decorator]
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    """Emit the LLVM code that sets attribute `name`. `arguments` are the object and the value."""
    kind, given = signature.args
    if name not in kind.kinds:
        raise TypingError(f"{name} belongs to the class, and cannot be set")
    address, shape = _locate(context, builder, kind, arguments[0], name)
    if not shape:  # An array is set only by `agent.urns *= 2`, which has changed it in place.
        held = kind.kinds[name]
        context.pack_value(builder, held, context.cast(builder, arguments[1], given, held), address)


def _locate(
    context: Any, builder: Any, kind: ObjectType, value: Any, name: str
) -> tuple[Any, list[Any]]:
    """Emit code for the address and the shape of attribute `name` of the object `value`.

    The shape is a list of LLVM values, which is empty for a number.
    """
    pointers, held = context.make_helper(builder, kind, value), kind.kinds[name]
    entries = []
    for step in range(1 + getattr(held, "ndim", 0)):
        at = context.get_constant(types.intp, kind.places[name] + step)
        entry = builder.load(builder.gep(pointers.layout, [at]))
        # No game changes the layout, so LLVM may read it once.
        entry.set_metadata("invariant.load", builder.module.add_metadata([]))
        entries.append(entry)
    offset, *shape = entries
    number = context.get_data_type(getattr(held, "dtype", held))
    return builder.bitcast(builder.gep(pointers.record, [offset]), number.as_pointer()), shape


def _constant_getter(value: Any) -> Any:
    """Return a function of `self` that gives this constant `value`, to compile as a property.

    For an `Unset`, it gives None, but Numba types it as an optional number.
    """
    if not isinstance(value, Unset):
        return lambda self: value
    # Numba types both branches of `if self.x is not None`, so this None must pass for a number.
    number, is_set = value.kind(), np.zeros(1, bool)
    return lambda self: number if is_set[0] else None


def _without_self(function: Any) -> Any:
    """Wrap a static method, so that Numba can call it as a method of the object."""
    return lambda self, *arguments: function(*arguments)
