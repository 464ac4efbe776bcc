"""The one error that users are meant to see. It names options as its reader writes them."""

import logging
import re
import traceback
from contextvars import ContextVar
from itertools import takewhile
from pathlib import Path

on_command_line = ContextVar("on_command_line", default=False)

_READING = "decimal|columns|ignore|sheet|scan-topic|pose-source"
_OTHERS = "force|pointing|concepts|learner|perception|partner-perception|alignment|topic|meeting"
_FLAG = re.compile(
    rf"(?<![^ (])--(?:no-(?P<off>shared-forms)|(?P<reading>{_READING})|(?P<other>{_OTHERS}))"
    r"(?![\w-]|\.\w)(?: (?:(?P<word>point|comma|none|bearing|prototypes)\b|'(?P<quoted>[^']*)'))?"
)


class LexcoreError(ValueError):
    """A mistake that the user can mend. The message is one line, and names the cause.

    Examples
    --------
    >>> try:
    ...     lexcore.simulate(meters=10)
    ... except lexcore.LexcoreError as error:
    ...     print(error)
    unknown setting 'meters'; did you mean 'metres'?
    """

    def __str__(self) -> str:
        return with_keywords(super().__str__())

    def _render_traceback_(self) -> list[str]:
        """What IPython shows: the user's own calls and the message, without lexcore's insides."""
        insides = {Path(__file__).parent, Path(traceback.__file__).parent}  # Ours, and Python's.
        calls = traceback.extract_tb(self.__traceback__)[1:]  # The first is IPython's.
        users = takewhile(lambda call: insides.isdisjoint(Path(call.filename).parents), calls)
        lines = [f"line {call.lineno}: {call.line}" for call in users]
        return [*lines, f"{type(self).__name__}: {self}"]


def with_keywords(text: str) -> str:
    """Messages are written with the command line's flags. In Python, these are keywords."""

    def keyword(flag: re.Match[str]) -> str:
        name = (flag["off"] or flag["reading"] or flag["other"]).replace("-", "_")
        if flag["off"] or name == "force":
            return f"{name}={not flag['off']}"
        value = flag["word"] or flag["quoted"]
        given = f"{name}={value!r}" if value else f"{name}=..."
        return f"read(path, {given})" if flag["reading"] else given

    return text if on_command_line.get() else _FLAG.sub(keyword, text)


def option_logger(name: str) -> logging.Logger:
    """For a module whose notes name options. Their arguments, such as files' names, stay."""

    def reword(record: logging.LogRecord) -> bool:
        record.msg = with_keywords(str(record.msg))
        return True

    logger = logging.getLogger(name)
    logger.addFilter(reword)
    return logger
