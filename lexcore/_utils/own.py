"""A user's function as the value of a setting.

`Own` is a string that also holds the function, so settings stay flat and a file stores only the
name. Only `Own.named` imports anything, and it gets only what a user has typed. So opening a file
runs no code.
"""

import dis
import hashlib
import importlib
import pickle
import re
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import cache, lru_cache, reduce
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from lexcore.errors import LexcoreError, OptionName

Function = Callable[..., Any]
WRAPPED = ("py_func", "__wrapped__", "__func__", "__self__", "fget", "func", "args", "keywords")
"""Where Numba's functions, decorators, methods, properties and partials hold what they call."""
BOOKKEEPING = ("__doc__", "__module__", "__firstlineno__", "__slotnames__", "_abc_impl")
"""What Python keeps in a class, with no effect on what it does."""


class Own(str):
    """A function under its name, which is "module:function", or "own:function" in a script."""

    function: Function
    typed: bool
    """Whether it came from text. Its errors are then one line, like any other of a command."""
    file: str | None = None
    """The file that was loaded for that text."""

    def __new__(cls, name: str, function: Function, typed: bool = False) -> "Own":
        """Make the string `name`, and attach the function and whether a user typed that name."""
        own = super().__new__(cls, name)
        own.function, own.typed = function, typed
        return own

    @classmethod
    def of(cls, function: Function, bare: bool = False) -> "Own":
        """Wrap a Python function under the name "module:function", or "function" if `bare`."""
        name = getattr(function, "__name__", "own")
        if bare:
            return cls(name, function)
        module = _module_of(function)
        can_be_imported = module and getattr(module, name, None) is function
        prefix = function.__module__ if can_be_imported else "own"
        return cls(f"{prefix}:{name}", function)

    @classmethod
    def named(cls, text: str, folder: Path = Path()) -> "Own":
        """Load the function that `text` names, as "module:function" or "file.py:function".

        A file is looked for in `folder`, and is run afresh each time.
        """
        module, _, name = text.strip().rpartition(":")
        names = names_in(module, folder, text)
        head, *rest = name.split(".")
        function = reduce(lambda owner, part: getattr(owner, part, None), rest, names.get(head))
        if not callable(function):
            raise LexcoreError(f"cannot load {text}: {module} has no function {name!r}")
        own = cls(text.strip(), function, typed=True)
        own.file = names.get("__file__")
        return own

    def __call__(self, *arguments: Any) -> Any:
        """Call the function. If it was named in text, its errors become one-line messages."""
        try:
            return self.function(*arguments)
        except Exception as error:
            if not self.typed or isinstance(error, LexcoreError | MemoryError):
                raise
            file = getattr(getattr(self.function, "__code__", None), "co_filename", "")
            raise LexcoreError(f"{self} failed: {_one_line(error, file)}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the function with its code, unless it is installed: workers share no disk."""
        import cloudpickle

        with ExitStack() as stack:
            module = _module_of(self.function)
            if module and not _is_installed(getattr(module, "__file__", None)):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            return _restored, (str(self), cloudpickle.dumps(self.function), self.typed)

    def __deepcopy__(self, memo: object) -> "Own":
        """Return this same object, so that copying settings does not pickle the function."""
        return self

    def checksum(self) -> str:
        """Return a SHA-256 of the function's code, and of the functions and values that it uses.

        File names and line numbers are left out, so moving the code does not change it.
        """
        digest = hashlib.sha256()
        parts = [self.function]
        places: dict[int, int] = {}
        for part in parts:  # It grows as its members are opened.
            if id(part) in places:
                text = f"part {places[id(part)]}"
            else:
                text, inside = _description_and_parts(part)
                if inside:
                    places[id(part)] = len(places)
                    parts += inside
            digest.update(f"{text}\n".encode(errors="replace"))
        return digest.hexdigest()


def names_in(module: str, folder: Path, text: str) -> dict[str, Any]:
    """Run the file `module` in `folder`, or else import that module, and return its global names.

    The file's folder is first on `sys.path` meanwhile. A failure becomes a one-line `LexcoreError`,
    which quotes `text`, what the user typed.
    """
    file = folder / (module if module.endswith(".py") else f"{module}.py")
    first = str(file.parent.absolute())
    sys.path.insert(0, first)  # So that the file can import its neighbours.
    try:
        if file.is_file():
            names = runpy.run_path(str(file), run_name=file.stem)
        elif not module.endswith(".py") and all(map(str.isidentifier, module.split("."))):
            names = vars(importlib.import_module(module))
        else:
            raise LexcoreError(f"cannot load {text}: there is no file {file}")
    except LexcoreError:
        raise
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == module:
            raise LexcoreError(
                f"cannot load {text}: there is no file {file}, and no such module is installed"
            ) from None
        raise LexcoreError(f"cannot load {text}: {_one_line(error, str(file))}") from error
    finally:
        sys.path.remove(first)
    return names


def loaded(name: str, value: object) -> Own:
    """Return `value`, the user's function in the setting `name`, or refuse if it is only a name.

    Nothing is loaded here: the function must be an `Own` already. The settings of a stored run hold
    only the name.
    """
    if not isinstance(value, Own):
        raise LexcoreError(
            f"{name} is your function {value}, of which only the name is here, since a file never "
            "runs code: give it with ",
            OptionName(name),
        )
    return value


def is_users(thing: object) -> bool:
    """Return whether `thing` is a plain Python function that no installed library defines."""
    return isinstance(thing, FunctionType) and not _is_installed(thing.__code__.co_filename)


def used_by(function: Any) -> Iterator[tuple[Any, int]]:
    """Yield (value, line number) for each global or enclosed value that `function` reads.

    The attributes that it reads from modules, such as `np.random`, are yielded too.
    """
    scope = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It is still empty.
            scope[name] = cell.cell_contents
    for code in _code_objects(function):
        held = None
        for instruction in _instructions(code):
            if instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(held, ModuleType):
                held = getattr(held, instruction.argval, None)
            else:
                outer = instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF")
                held = scope.get(instruction.argval) if outer else None
            if held is not None:
                yield (
                    held,
                    (instruction.positions and instruction.positions.lineno) or code.co_firstlineno,
                )


@lru_cache(1024)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    """Return the bytecode of `code`. It is cached: reading it takes longer than many trials."""
    return list(dis.get_instructions(code))


def _code_objects(function: Any) -> list[CodeType]:
    """Return the code object of `function`, and those of all functions nested in it."""
    codes = [function.__code__]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    return codes


def _description_and_parts(thing: Any) -> tuple[str, list[Any]]:
    """Return a text that describes `thing`, and the further objects that decide what it does.

    `Own.checksum` hashes the text, and then treats each of those objects in the same way.
    """
    if type(thing) in (bool, int, float, str):
        return repr(thing), []
    if is_users(thing):
        codes = [
            (c.co_code, c.co_names, c.co_varnames, _stable_text(c.co_consts))
            for c in _code_objects(thing)
        ]
        used = [value for value, _ in used_by(thing)]
        return repr(codes), [*used, thing.__defaults__, thing.__kwdefaults__]
    if is_users_class(thing):
        members = {name: each for name, each in vars(thing).items() if name not in BOOKKEEPING}
        return "class", [*thing.__bases__, members]
    if is_users_class(type(thing)):
        slots = [getattr(thing, name, None) for name in getattr(thing, "__slots__", ())]
        return _stable_text(thing), [type(thing), getattr(thing, "__dict__", None), *slots]
    if isinstance(thing, dict):
        return f"dict of {len(thing)}", [*thing, *thing.values()]
    if isinstance(thing, list | tuple):
        return f"sequence of {len(thing)}", list(thing)
    if isinstance(thing, ModuleType | type):
        return _stable_text(thing), []
    wrapped = [
        getattr(thing, name, None)
        for name in WRAPPED
        if hasattr(type(thing), name) or name in getattr(thing, "__dict__", ())
    ]
    return _stable_text(thing), wrapped


def is_users_class(thing: object) -> bool:
    """Return whether `thing` is a class that no installed library defines."""
    if not isinstance(thing, type):
        return False
    module = _module_of(thing)
    # A user's file, such as signal.py, may go by the name of a library that has no such class.
    if any(map(is_users, vars(thing).values())) and not hasattr(module, thing.__name__):
        return True
    return module is None or not _is_installed(getattr(module, "__file__", None))


def _stable_text(value: Any) -> str:
    """Return a text for `value` that covers all of its data, and is the same in every process."""
    if isinstance(value, CodeType | ModuleType):
        return ""
    if isinstance(value, tuple):  # Its own repr would shorten the arrays in it.
        return repr([_stable_text(each) for each in value])
    if isinstance(value, set | frozenset):
        return repr(sorted(map(repr, value)))
    if hasattr(value, "to_csv") and not isinstance(value, type):  # Its repr leaves rows out.
        return str(value.to_csv())
    if hasattr(value, "tobytes") and not isinstance(value, type):
        return f"{getattr(value, 'shape', '')}{hashlib.sha256(value.tobytes()).hexdigest()}"
    return re.sub(r" at 0x\w+", "", repr(value))


def _module_of(function: object) -> ModuleType | None:
    """Return the module that defines `function`, or None for a script, which cannot be imported."""
    name = getattr(function, "__module__", None) or "__main__"
    return None if name.startswith(("__main__", "<")) else sys.modules.get(name)


@cache
def _is_installed(file: str | None) -> bool:
    """Return whether the source `file` belongs to Python, to lexcore or to an installed package.

    None, as for a built-in module, counts as installed.
    """
    path = Path(file or sys.base_prefix)
    libraries = Path(dis.__file__).parent, Path(__file__).parents[1]
    among_packages = {"site-packages", "dist-packages"} & {*path.parts}
    return not file or bool(among_packages) or any(map(path.is_relative_to, libraries))


def _restored(name: str, pickled: bytes, typed: bool) -> Own:
    """Unpickle an `Own` from its `name`, and its function as the bytes `pickled`.

    `typed` says whether a user gave the name as text.
    """
    return Own(name, pickle.loads(pickled), typed)


def _one_line(error: Exception, file: str) -> str:
    """Describe `error` in one line, with the last line that it passed in the user's `file`."""
    lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == file]
    where = f" (line {lines[-1]} of {Path(file).name})" if lines else ""
    return " ".join(f"{type(error).__name__}: {error}{where}".split())
