"""The one error that users are meant to see, and the options that messages name.

A Python call spells an option as a keyword, and a command as a flag. So a message does not spell
it, but carries an `OptionName`: an error among its parts, and a logged note among its arguments.
"""

import shlex
import traceback
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path


@dataclass(frozen=True)
class OptionName:
    """An option that a message suggests, perhaps with a value. As text, it is Python's keyword."""

    name: str
    value: str | bool | None = None

    def __str__(self) -> str:
        """Return the option as a Python keyword, such as "deal='beams'"."""
        return f"{self.name}={'...' if self.value is None else repr(self.value)}"

    @property
    def flag(self) -> str:
        """The option as a command spells it, such as "--deal beams" or "--no-repair"."""
        name = self.name.replace("_", "-")
        if isinstance(self.value, str):
            return f"--{name} {shlex.quote(self.value)}"
        return f"--no-{name}" if self.value is False else f"--{name}"

    @property
    def both(self) -> str:
        """The option in both spellings, for stored text that is read in commands and in Python."""
        return f"{self.flag} (in Python, {self})"


class ReadOption(OptionName):
    """An option that every command takes, but in Python only `lexcore.read`."""

    def __str__(self) -> str:
        """Return the option as a keyword inside a call of `read`."""
        return f"read(path, {super().__str__()})"


FORCE = OptionName("force", True)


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

    def __init__(self, *parts: object) -> None:
        """The message is its `parts` in a row: text, each `OptionName`, and any inner error."""
        super().__init__("".join(map(str, parts)))
        self._parts = parts

    def _render_traceback_(self) -> list[str]:
        """What IPython shows: the user's own calls and the message, without lexcore's insides.

        IPython calls this hook in place of printing a full traceback. It returns the lines to
        print.
        """
        insides = {Path(__file__).parent, Path(traceback.__file__).parent}  # Ours, and Python's.
        calls = traceback.extract_tb(self.__traceback__)[1:]  # The first is IPython's.
        users = takewhile(lambda call: insides.isdisjoint(Path(call.filename).parents), calls)
        lines = [f"line {call.lineno}: {call.line}" for call in users]
        return [*lines, f"{type(self).__name__}: {self}"]


def with_flags(part: object) -> object:
    """Return an error, or a part of a message, with its options spelt as a command's flags.

    Anything that is neither an `OptionName` nor a `LexcoreError` is returned as it is.
    """
    if isinstance(part, OptionName):
        return part.flag
    if isinstance(part, LexcoreError):
        return "".join(str(with_flags(each)) for each in part._parts)
    return part
