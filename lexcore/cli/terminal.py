"""How a command meets the terminal: one-line errors, and notes on standard error.

An `app` is a Cyclopts program, which parses a command line and calls the function that it names.
Its `arguments` are the words after the program's name.
"""

import atexit
import copy
import gc
import io
import logging
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from types import ModuleType
from typing import Any, NoReturn, TextIO, cast

from cyclopts import App, CycloptsError, Group

from lexcore import __version__
from lexcore._utils import bars
from lexcore.cli.help import BySubject, Command, with_example
from lexcore.errors import LexcoreError, with_flags
from lexcore.io.text import printable

Reroute = Callable[[Sequence[str]], tuple[App, Sequence[str]] | None]
"""From a command's words to another program and the words for it, if they are for another."""

MAX_LINE = 100
"""Characters in a line of prose, however wide the terminal is."""
OBJECTS_PER_COLLECTION = 200_000
"""At Python's own rate, looking for cycles takes a third of a short command's time."""


def program(package: ModuleType, commands: Mapping[str, Command], example: str) -> App:
    """Return the Cyclopts program for `package`, which is the module lexcore or lexbridge.

    `commands` has each command's "module:function", subject, summary and example, by its name. A
    command's module is imported only when it is called. `example` has the command lines that are
    shown at the top of the program's own help.
    """
    app = App(
        name=package.__name__,
        help=with_example(package.__doc__ or "", example),
        help_format="plaintext",
        version=__version__,
        suppress_keyboard_interrupt=False,
    )
    subjects = dict.fromkeys(command.subject for command in commands.values())
    groups = {subject: Group(subject, sort_key=order) for order, subject in enumerate(subjects)}
    for order, (name, command) in enumerate(commands.items()):
        layout: dict[str, Any] = {}
        if command.options:
            layout["help_formatter"] = BySubject(command.options)
        app.command(
            f"{package.__name__}.cli.commands.{command.target}",
            name=name,
            help=with_example(command.summary, command.example),
            group=groups[command.subject],
            sort_key=order,
            **layout,
        )
    about = Group("About", sort_key=len(groups))
    app["--help"].group = about
    app["--version"].group = about
    return app


def wrapped(text: str) -> str:
    """Return `text` with its lines broken to fit the terminal, or unchanged for a pipe or file."""
    if not sys.stdout.isatty():
        return text
    width = min(shutil.get_terminal_size().columns, MAX_LINE)
    return "\n".join(
        textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False)
        for line in text.splitlines()
    )


def run(
    app: App, arguments: Sequence[str] | None = None, reroute: Reroute = lambda words: None
) -> None:
    """Run a command. A user's mistake ends it with one line, and never with a traceback.

    Without `arguments`, those of the process are used. `reroute` may give another program and its
    words to run in their place. The exit code is 2 for a command line that cannot be parsed, 130
    for Ctrl-C, and 1 for other refusals.

    `app` is the program whose command is run. `reroute` is called with the words of the command
    line, and returns None to leave them to `app`.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Whole trials share out the cores.
    if arguments is None:  # The process is ours, and nearly all that its imports make will last.
        gc.set_threshold(OBJECTS_PER_COLLECTION)
        atexit.register(gc.freeze)
        exit_slowly_for(sys.argv[1:])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal has ± and ≠.
    try:
        with _notes():
            words = sys.argv[1:] if arguments is None else arguments
            _call(*reroute(words) or (app, words))
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except CycloptsError as error:
        _fail(app, str(error), 2)
    except LexcoreError as error:
        _fail(app, str(with_flags(error)), 1)
    except OSError as error:
        _fail(app, f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except MemoryError:
        _fail(app, "out of memory: try a smaller input or smaller settings", 1)
    except KeyboardInterrupt:
        _fail(app, "interrupted", 130)


def exit_slowly_for(typed: Iterable[object]) -> None:
    """Let Python collect garbage at exit after all, if the command runs a user's own code.

    `run` makes the exit quicker by skipping that collection, which would leave the files that such
    code opened unclosed. `typed` are words of the command line, or values of a sweep's plan. One of
    the form MODULE:FUNCTION or FILE.py counts as a user's code.
    """
    if any(re.fullmatch(r".+(:[\w.]+|\.py)", str(each).strip()) for each in typed):
        atexit.unregister(gc.freeze)


def _call(app: App, arguments: Sequence[str] | None) -> None:
    """Parse the words `arguments` with the program `app`, and run the command that they name.

    Control characters in whatever the command prints are spelt out, except in a page of help.
    """
    command, bound, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
    is_help = command.__module__.startswith("cyclopts")  # Its colours are control codes too.
    out = sys.stdout if is_help else cast(TextIO, _PrintableStream(sys.stdout))
    with redirect_stdout(out):
        command(*bound.args, **bound.kwargs)


def _fail(app: App, message: str, status: int) -> NoReturn:
    """Print `message` on standard error as one line, and exit with the code `status`.

    The line begins with the name of the program `app`.
    """
    print(f"{app.name[0]}: {printable(' '.join(message.split()))}", file=sys.stderr)
    sys.exit(status)


class _PrintableStream:
    """A text stream that spells out the control characters in whatever is written to it."""

    def __init__(self, stream: TextIO) -> None:
        """Wrap the text `stream`, such as standard output, to which the writes are passed on."""
        self._stream = stream

    def write(self, text: str) -> int:
        """Write `text` with its control characters spelt out, and return its original length."""
        self._stream.write(printable(text))
        return len(text)

    def __getattr__(self, name: str) -> object:
        """Return the wrapped stream's attribute called `name`, such as `flush` or `isatty`."""
        return getattr(self._stream, name)


class _Note(logging.Formatter):
    """Formats a log message for the terminal, with options as flags and control codes spelt out."""

    def format(self, record: logging.LogRecord) -> str:
        """Return the log `record` as text, after whatever clears a progress bar from the line.

        An option among the record's arguments is spelt as a flag, such as --force.
        """
        if isinstance(record.args, tuple):
            spelt = tuple(map(with_flags, record.args))
            record = copy.copy(record)  # Other handlers get it too.
            record.args = spelt
        return bars.blank_line() + printable(super().format(record))


@contextmanager
def _notes() -> Iterator[None]:
    """Send lexcore's and lexbridge's log messages, from INFO up, to standard error in the block."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Note())
    loggers = [logging.getLogger("lexcore"), logging.getLogger("lexbridge")]
    for logger in loggers:
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
