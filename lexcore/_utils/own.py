"""A user's function as the value of a setting.

It is text, so settings stay flat and a file stores only its name. Plain text is never imported,
but by `Own.named`, which gets only what a user has typed. So opening a file runs no code.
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
        own = super().__new__(cls, name)
        own.function, own.typed = function, typed
        return own

    @classmethod
    def of(cls, function: Function, bare: bool = False) -> "Own":
        """A `bare` name has no module."""
        name, module = getattr(function, "__name__", "own"), _module_of(function)
        found = module and getattr(module, name, None) is function
        return cls(name if bare else f"{function.__module__ if found else 'own'}:{name}", function)

    @classmethod
    def named(cls, text: str, folder: Path = Path()) -> "Own":
        """From "module:function" or "file.py:function". A file in `folder` is read afresh."""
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
        try:
            return self.function(*arguments)
        except Exception as error:
            if not self.typed or isinstance(error, LexcoreError | MemoryError):
                raise
            file = getattr(getattr(self.function, "__code__", None), "co_filename", "")
            raise LexcoreError(f"{self} failed: {_one_line(error, file)}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        """With its code, unless that is installed: a cluster's workers share no disk."""
        import cloudpickle

        with ExitStack() as stack:
            module = _module_of(self.function)
            if module and not _is_installed(getattr(module, "__file__", None)):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            return _restored, (str(self), cloudpickle.dumps(self.function), self.typed)

    def __deepcopy__(self, memo: object) -> "Own":
        return self

    def checksum(self) -> str:
        """Of its code, the functions, classes and values that it uses, but not where they stand."""
        digest, parts = hashlib.sha256(), [self.function]
        places: dict[int, int] = {}
        for part in parts:  # It grows as its members are opened.
            if id(part) in places:
                text = f"part {places[id(part)]}"
            else:
                text, inside = _opened(part)
                if inside:
                    places[id(part)] = len(places)
                    parts += inside
            digest.update(f"{text}\n".encode(errors="replace"))
        return digest.hexdigest()


def names_in(module: str, folder: Path, text: str) -> dict[str, Any]:
    """Run a file in `folder`, or else import a module. Messages call it `text`."""
    file = folder / (module if module.endswith(".py") else f"{module}.py")
    sys.path.insert(0, first := str(file.parent.absolute()))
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
    """The function that the setting `name` holds. A stored run has only its name."""
    if not isinstance(value, Own):
        raise LexcoreError(
            f"{name} is your function {value}, of which only the name is here, since a file never "
            "runs code: give it with ",
            OptionName(name),
        )
    return value


def is_users(thing: object) -> bool:
    """Whether it is a plain function, and no library's."""
    return isinstance(thing, FunctionType) and not _is_installed(thing.__code__.co_filename)


def used_by(function: Any) -> Iterator[tuple[Any, int]]:
    """What a plain function takes from outside itself, and on which line."""
    scope = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It is still empty.
            scope[name] = cell.cell_contents
    for code in _codes(function):
        held = None
        for step in _steps(code):
            if step.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(held, ModuleType):
                held = getattr(held, step.argval, None)
            else:
                outer = step.opname in ("LOAD_GLOBAL", "LOAD_DEREF")
                held = scope.get(step.argval) if outer else None
            if held is not None:
                yield held, (step.positions and step.positions.lineno) or code.co_firstlineno


@lru_cache(1024)
def _steps(code: CodeType) -> list[dis.Instruction]:
    """Reading a game's code afresh for each call would take longer than many trials."""
    return list(dis.get_instructions(code))


def _codes(function: Any) -> list[CodeType]:
    codes = [function.__code__]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    return codes


def _opened(thing: Any) -> tuple[str, list[Any]]:
    """A text that describes it, and the further things that decide what it does."""
    if type(thing) in (bool, int, float, str):
        return repr(thing), []
    if is_users(thing):
        codes = [(c.co_code, c.co_names, c.co_varnames, _text(c.co_consts)) for c in _codes(thing)]
        used = [value for value, _ in used_by(thing)]
        return repr(codes), [*used, thing.__defaults__, thing.__kwdefaults__]
    if is_users_class(thing):
        members = {name: each for name, each in vars(thing).items() if name not in BOOKKEEPING}
        return "class", [*thing.__bases__, members]
    if is_users_class(type(thing)):
        slots = [getattr(thing, name, None) for name in getattr(thing, "__slots__", ())]
        return _text(thing), [type(thing), getattr(thing, "__dict__", None), *slots]
    if isinstance(thing, dict):
        return f"dict of {len(thing)}", [*thing, *thing.values()]
    if isinstance(thing, list | tuple):
        return f"sequence of {len(thing)}", list(thing)
    if isinstance(thing, ModuleType | type):
        return _text(thing), []
    wrapped = [
        getattr(thing, name, None)
        for name in WRAPPED
        if hasattr(type(thing), name) or name in getattr(thing, "__dict__", ())
    ]
    return _text(thing), wrapped


def is_users_class(thing: object) -> bool:
    if not isinstance(thing, type):
        return False
    module = _module_of(thing)
    # A user's file, such as signal.py, may go by the name of a library that has no such class.
    if any(map(is_users, vars(thing).values())) and not hasattr(module, thing.__name__):
        return True
    return module is None or not _is_installed(getattr(module, "__file__", None))


def _text(value: Any) -> str:
    """The same in every process."""
    if isinstance(value, CodeType | ModuleType):
        return ""
    if isinstance(value, tuple):  # Its own repr would shorten the arrays in it.
        return repr([_text(each) for each in value])
    if isinstance(value, set | frozenset):
        return repr(sorted(map(repr, value)))
    if hasattr(value, "to_csv") and not isinstance(value, type):  # Its repr leaves rows out.
        return str(value.to_csv())
    if hasattr(value, "tobytes") and not isinstance(value, type):
        return f"{getattr(value, 'shape', '')}{hashlib.sha256(value.tobytes()).hexdigest()}"
    return re.sub(r" at 0x\w+", "", repr(value))


def _module_of(function: object) -> ModuleType | None:
    """None for a script, which cannot be imported by its name."""
    name = getattr(function, "__module__", None) or "__main__"
    return None if name.startswith(("__main__", "<")) else sys.modules.get(name)


@cache
def _is_installed(file: str | None) -> bool:
    path = Path(file or sys.base_prefix)
    libraries = Path(dis.__file__).parent, Path(__file__).parents[1]
    among_packages = {"site-packages", "dist-packages"} & {*path.parts}
    return not file or bool(among_packages) or any(map(path.is_relative_to, libraries))


def _restored(name: str, pickled: bytes, typed: bool) -> Own:
    return Own(name, pickle.loads(pickled), typed)


def _one_line(error: Exception, file: str) -> str:
    """With the last line that it passed in the user's file."""
    lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == file]
    where = f" (line {lines[-1]} of {Path(file).name})" if lines else ""
    return " ".join(f"{type(error).__name__}: {error}{where}".split())
