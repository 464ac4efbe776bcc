"""Two passes for Numba's compiler that stop a game where its code would not do as Python does.

Numba silently reads an unset variable as 0, cuts a fraction that is stored among whole numbers,
and does not check an array of indices. `AddGuards` adds checks that run with the game, and
`RefuseUnsafe` refuses what can be seen from the types alone.

Both work on Numba's intermediate representation (IR) of a function. That is its `code`, whose
`blocks` are lists of statements, by their labels. A `kind` is a Numba type. In the functions that
emit machine code, `builder` is LLVM's builder of instructions, `values` are LLVM values, and
`kinds` are their types. A `Fault` returns an LLVM flag, or None if those types can have no fault.
"""

import math
import operator
import re
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils, ir
from numba.core.analysis import compute_cfg_from_blocks, compute_use_defs
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.datamodel import default_manager
from numba.core.errors import TypingError
from numba.core.ir_utils import build_definitions, guard, resolve_func_from_module
from numba.core.typed_passes import NopythonTypeInference
from numba.core.untyped_passes import LiteralUnroll
from numba.extending import intrinsic

from lexcore.errors import LexcoreError
from lexcore.games.own import chance, objects
from lexcore.games.own.code import place
from lexcore.games.own.compiler import refusal
from lexcore.games.own.objects import ObjectType

MAX_ITERATIONS = 10**8
"""Of a `while` loop in one call. Ctrl-C cannot stop compiled code, so no loop may be endless."""
NEED_FINITE = (int, round, math.floor, math.ceil, math.trunc)
GIVE_FINITE = (math.log, math.log2, math.log10, math.log1p, math.sqrt, math.exp, math.pow)
"""Python raises an error where these get or give NaN or infinity. Numba goes on."""
UNCHECKED = ("flat", "take_along_axis", "as_strided", "ctypes")
NOT_THE_USERS = (chance.__file__, objects.__file__)
"""An error in these files is told at the line of the user's that called them."""
MARKED = re.compile("«(.*)»")
"""Numba wraps an error in those of its callers. The marks let the first be found again."""

Fault = Callable[[Any, Any, Any], Any]
"""From LLVM's builder and some values' types and values, to a flag that is true for a fault. It
gives None if values of these types can have no fault."""


class CheckedCompiler(CompilerBase):  # type: ignore[misc]
    """Numba's usual pipeline, with the two passes."""

    def define_pipelines(self) -> list[Any]:
        """Return Numba's one pipeline for nopython mode, with the two passes inserted."""
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(AddGuards, LiteralUnroll)
        passes.add_pass_after(RefuseUnsafe, NopythonTypeInference)
        passes.finalize()
        return [passes]

    def compile_extra(self, function: Any) -> Any:
        """Compile a Python `function`, and return Numba's result.

        If that fails, raise a `TypingError` with the reason and the user's line between the marks «
        and », unless an inner call has marked its own already.
        """
        try:
            return super().compile_extra(function)
        except Exception as error:  # Numba's errors have no common base.
            if MARKED.search(str(error)) or function.__code__.co_filename in NOT_THE_USERS:
                raise
            reason = (
                error if isinstance(error, LexcoreError) else _refusal_with_line(error, function)
            )
            raise TypingError(f"«{reason}»") from None


@register_pass(mutates_CFG=False, analysis_only=False)
class AddGuards(FunctionPass):  # type: ignore[misc]
    """Inserts checks for bad arithmetic, unset variables and endless loops, before typing."""

    _name = "lexcore_add_guards"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        """Add the guards to the function in Numba's `state`. True means that it was changed."""
        code = state.func_ir
        _guard_arithmetic(code)
        _guard_unset_variables(code.blocks)
        _guard_endless_loops(code.blocks)
        code._definitions = build_definitions(code.blocks)
        state.typingctx.refresh()  # So that it knows the guards.
        return True


@register_pass(mutates_CFG=False, analysis_only=True)
class RefuseUnsafe(FunctionPass):  # type: ignore[misc]
    """Refuses typed code that would silently do something else than in Python."""

    _name = "lexcore_refuse_unsafe"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        """Raise the first objection to the function in Numba's `state`. It is never changed."""
        for block in state.func_ir.blocks.values():
            for statement in block.body:
                for objection in _objections(statement, state.func_ir, state.typemap):
                    raise TypingError(f"«{_where(statement)}: {objection}»")
        return False


def _refusal_with_line(error: Exception, function: Any) -> LexcoreError:
    """Return a one-line `LexcoreError` for Numba's `error` in compiling the user's `function`.

    Where Numba's message names no line of the user's, the line is taken from the frames of its
    traceback, whose objects note the place that they were compiling.
    """
    workers = (frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__))
    places = (getattr(each, "loc", None) for each in workers)
    locations = [each for each in places if isinstance(each, ir.Loc)]
    return refusal(error, [function], locations[-1].line if locations else None)


def _objections(statement: Any, code: Any, kinds: Any) -> Iterator[str]:
    """Yield a message for each way in which an IR `statement` would not do as it does in Python.

    `code` is the IR of its function, and `kinds` has each variable's type by name.
    """
    step = statement.value if isinstance(statement, ir.Assign) else statement
    operation = getattr(step, "op", None) if isinstance(step, ir.Expr) else None
    if isinstance(step, ir.SetAttr):
        owner = kinds[step.target.name]
        if isinstance(owner, ObjectType):
            yield from _objections_to_setting(step, owner, code, kinds)
    if isinstance(step, ir.SetItem | ir.StaticSetItem):
        target, value = kinds[step.target.name], kinds[step.value.name]
        if _holds_whole(target) and _holds_fractions(value):
            yield "this holds whole numbers, so the fraction would be lost; make it of floats"
    if isinstance(step, ir.SetItem) or operation == "getitem":
        index = kinds[step.index.name]
        parts = index if isinstance(index, types.BaseTuple) else [index]
        if any(isinstance(part, types.Array | types.List | types.BaseTuple) for part in parts):
            yield "an array or a list as an index cannot be checked here; write a loop"
    is_unchecked = operation == "getattr" and step.attr in UNCHECKED
    if is_unchecked and not isinstance(kinds[step.value.name], ObjectType):
        yield f"the indices of {step.attr} cannot be checked here; use plain indices"
    if operation == "call":
        called = kinds[step.func.name]
        if isinstance(called, types.RecursiveCall):
            yield "a compiled function cannot call itself; write a loop"
        function = getattr(called, "typing_key", None)
        if isinstance(function, np.ufunc) and len(step.args) > function.nin:
            yield "the shape of an output array cannot be checked here; write out[:] = ..."


def _objections_to_setting(step: Any, owner: ObjectType, code: Any, kinds: Any) -> Iterator[str]:
    """Yield a message if the IR statement `step`, which sets an attribute, would be unsafe.

    `owner` is the Numba type of the user's object, such as an agent, whose attributes keep the
    types that they began with. `code` is the function's IR, and `kinds` has each variable's type by
    name.
    """
    name, given = step.attr, kinds[step.value.name]
    held = owner.kinds.get(name)
    if owner.frozen:
        yield "a game cannot change its settings; keep what changes in the object of make_world"
    elif isinstance(held, types.Array):
        change = guard(code.get_definition, step.value)
        if getattr(change, "op", None) != "inplace_binop":
            yield f"{name} cannot become another array; copy into it, as in {name}[:] = ..."
    elif not isinstance(getattr(given, "type", given), types.Number | types.Boolean):
        yield f"{name} began as one number, so it can hold nothing else"
    elif _holds_whole(held) and _holds_fractions(given):
        yield f"{name} began as a whole number, so the fraction would be lost; begin it as 0.0"
    elif isinstance(held, types.Boolean) and not isinstance(given, types.Boolean):
        yield f"{name} began as True or False, so it cannot hold a number; begin it as 0"


def _holds_whole(kind: Any) -> bool:
    """Whether this Numba type is a whole number or a bool, or an array of them."""
    return isinstance(getattr(kind, "dtype", kind), types.Integer | types.Boolean)


def _holds_fractions(kind: Any) -> bool:
    """Whether this Numba type is a float, or an array of floats."""
    kind = getattr(kind, "type", kind)  # A value that may be None has its type there.
    return isinstance(getattr(kind, "dtype", kind), types.Float)


def _guard_arithmetic(code: Any) -> None:
    """Add checks to a function's IR for negative powers, unfitting shapes, NaN and infinity."""
    for block in code.blocks.values():
        body = []
        for statement in block.body:
            body.append(statement)
            if not (isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Expr)):
                continue
            step = statement.value
            if step.op in ("binop", "inplace_binop") and step.fn in (operator.pow, operator.ipow):
                message = "a whole number has a negative power; make it a float first"
                body[-1:-1] = _guard(statement, message, _negative_power, step.lhs, step.rhs)
            if step.op == "inplace_binop":
                message = "the shapes of these arrays do not fit"
                body[-1:-1] = _guard(statement, message, _shapes_differ, step.lhs, step.rhs)
            if step.op == "call" and step.args:
                called, message = _callee(code, step), "a number here is NaN or infinite"
                if any(called is each for each in NEED_FINITE):
                    body[-1:-1] = _guard(statement, message, _not_finite, step.args[0])
                elif any(called is each for each in GIVE_FINITE):
                    body += _guard(statement, message, _not_finite, statement.target)
        block.body = body


def _callee(code: Any, call: Any) -> Any:
    """The function that an IR `call` calls, if it is a global or a module's; else None."""
    source = guard(code.get_definition, call.func)
    if isinstance(source, ir.Global | ir.FreeVar):
        return source.value
    return guard(resolve_func_from_module, code, source) if isinstance(source, ir.Expr) else None


def _guard_unset_variables(blocks: Any) -> None:
    """Make a function raise an error where it reads a variable that has no value yet.

    Each variable that some path might read too early gets a flag, which is cleared where it is
    assigned and tested where it is read. The IR `blocks` are changed in place.
    """
    entry = blocks[min(blocks)]
    maybe_unset = sorted(name for name in _live_at_entry(blocks) if not name.startswith("$"))
    flags = {name: entry.scope.redefine("$unset", entry.loc) for name in maybe_unset}
    for block in blocks.values():
        body = []
        for statement in block.body:
            read, target = statement.list_vars(), None
            if isinstance(statement, ir.Assign):
                target, value = statement.target.name, statement.value
                read = value.list_vars() if isinstance(value, ir.Expr) else [value]
            for name in sorted({each.name for each in read if isinstance(each, ir.Var)} & {*flags}):
                message = f"{name.partition('.')[0]} has no value yet"
                body += _guard(statement, message, _is_true, flags[name])
            body.append(statement)
            if target in flags:
                body.append(_assign(flags[target], False))
        block.body = body
    entry.body[:0] = [_assign(flag, True) for flag in flags.values()]


def _live_at_entry(blocks: Any) -> set[str]:
    """The variables that some path through a function's IR `blocks` reads before it sets them.

    This is liveness analysis. Numba's own leaves out the variables that have no value yet.
    """
    reads, writes = compute_use_defs(blocks)
    live = {label: set(names) for label, names in reads.items()}
    growing = True
    while growing:
        growing = False
        for label, block in blocks.items():
            for successor in block.terminator.get_targets():
                new = live[successor] - writes[label] - live[label]
                if new:
                    live[label] |= new
                    growing = True
    return live[min(blocks)]


def _guard_endless_loops(blocks: Any) -> None:
    """Make each `while` loop in the IR `blocks` raise an error after `MAX_ITERATIONS`.

    The blocks are changed in place. A `for` loop ends by itself, so it is left alone.
    """
    entry = blocks[min(blocks)]
    for header in (blocks[label] for label in compute_cfg_from_blocks(blocks).loops()):
        if any(header.find_exprs("iternext")):
            continue
        turns, one = (entry.scope.redefine(name, header.loc) for name in ("$turns", "$one"))
        count = ir.Assign(ir.Expr.binop(operator.add, turns, one, header.loc), turns, header.loc)
        message = f"this loop has not ended after {MAX_ITERATIONS:,} turns"
        header.body[:0] = [count, *_guard(header.body[0], message, _too_many_iterations, turns)]
        entry.body[:0] = [_assign(turns, 0), _assign(one, 1)]


def _guard(statement: Any, message: str, fault: Fault, *values: Any) -> list[Any]:
    """Return IR statements that check one or two variables while the game runs.

    `values` are those IR variables, and `fault` emits the test of them. If it holds, the statements
    raise a `LexcoreError` with the `message` and the source line of `statement`.
    """
    text, loc = f"{_where(statement)}: {message}", statement.loc

    @intrinsic  # type: ignore[untyped-decorator]
    def check(_: Any, first: Any, last: Any) -> Any:
        """Return the signature and the code generator of a check of two values of these types.

        Numba calls this while it compiles. A single value is passed as both `first` and `last`.
        """

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            """Emit code that raises the error if the values have the fault."""
            flag = fault(builder, signature.args, arguments)
            if flag is not None:
                with cgutils.if_unlikely(builder, flag):
                    context.call_conv.return_user_exc(builder, LexcoreError, (text,))
            return context.get_dummy_value()

        return types.none(first, last), generate

    function, result = (values[0].scope.redefine(name, loc) for name in ("$check", "$checked"))
    call = ir.Expr.call(function, [values[0], values[-1]], (), loc)
    return [ir.Assign(ir.Global("check", check, loc), function, loc), ir.Assign(call, result, loc)]


def _is_true(builder: Any, kinds: Any, values: Any) -> Any:
    """A `Fault` that holds if the first value, a flag, is set."""
    return values[0]


def _too_many_iterations(builder: Any, kinds: Any, values: Any) -> Any:
    """A `Fault` that holds if the first value, a loop's counter, is above `MAX_ITERATIONS`."""
    return builder.icmp_signed(">", values[0], values[0].type(MAX_ITERATIONS))


def _not_finite(builder: Any, kinds: Any, values: Any) -> Any:
    """A `Fault` that holds if the first value is a float that is NaN or infinite."""
    if not isinstance(kinds[0], types.Float):
        return None
    difference = builder.fsub(values[0], values[0])  # It is NaN for NaN and for infinity.
    return builder.fcmp_unordered("uno", difference, difference)


def _negative_power(builder: Any, kinds: Any, values: Any) -> Any:
    """A `Fault` that holds if a whole number is raised to a negative whole power."""
    if not (all(isinstance(kind, types.Integer) for kind in kinds) and kinds[1].signed):
        return None
    return builder.icmp_signed("<", values[1], values[1].type(0))


def _shapes_differ(builder: Any, kinds: Any, values: Any) -> Any:
    """A `Fault` that holds if the second array cannot be broadcast to the shape of the first."""
    if not all(isinstance(kind, types.Array) for kind in kinds):
        return None
    shapes = []
    for kind, value in zip(kinds, values, strict=True):
        shape = default_manager[kind].get(builder, value, "shape")
        shapes.append(cgutils.unpack_tuple(builder, shape)[::-1])
    differ = cgutils.true_bit if kinds[1].ndim > kinds[0].ndim else cgutils.false_bit
    for target, given in zip(*shapes, strict=False):
        unequal = builder.icmp_signed("!=", given, target)
        stretches = builder.icmp_signed("==", given, given.type(1))
        differ = builder.or_(differ, builder.and_(unequal, builder.not_(stretches)))
    return differ


def _assign(variable: Any, constant: Any) -> Any:
    """An IR statement that sets the variable to a constant."""
    return ir.Assign(
        ir.Const(constant, variable.loc, use_literal_type=False), variable, variable.loc
    )


def _where(statement: Any) -> str:
    """The user's line from which an IR statement came, in words."""
    return place(statement.loc.filename, statement.loc.line)
