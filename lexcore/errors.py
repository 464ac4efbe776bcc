"""The one error that users are meant to see. It names options as its reader writes them."""

import re
from contextvars import ContextVar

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
        return super().__str__() if on_command_line.get() else with_keywords(super().__str__())


def with_keywords(text: str) -> str:
    """Messages are written with the command line's flags. In Python, these are keywords."""

    def keyword(flag: re.Match[str]) -> str:
        name = (flag["off"] or flag["reading"] or flag["other"]).replace("-", "_")
        if flag["off"] or name == "force":
            return f"{name}={not flag['off']}"
        value = flag["word"] or flag["quoted"]
        given = f"{name}={value!r}" if value else f"{name}=..."
        return f"read(path, {given})" if flag["reading"] else given

    return _FLAG.sub(keyword, text)
