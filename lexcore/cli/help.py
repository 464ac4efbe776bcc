"""How `--help` is laid out: commands and options by subject, and an example for each command.

Cyclopts, the parser of command lines, calls a formatter with the Rich `console` to print on, that
console's `options` such as its width, and a `panel`, which is one titled box of help with an entry
for each option.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from cyclopts.help import HelpPanel
    from rich.console import Console, ConsoleOptions

Subjects = Mapping[str, str]
"""From the title of each box of help to its options: no leading dashes, and spaces between."""

MAIN = "Main options"
THE_REST = "*"
"""In place of a box's options: all those that no other box names."""

RUNNING = {"Trials and output": "trials seed jobs output picture force json"}
READING = {
    "Reading a table": "columns ignore decimal sheet",
    "Reading range scans": "scan-topic pose-source field-of-view range-unit beam-order",
}
FAULTS = {
    "Faults of the wheels": "drift wheel-mismatch track-error scale-error",
    "Faults of the sensors": "sonar-angle crosstalk sonar-delay lidar-offset lidar-askew "
    "lidar-sweep lidar-dropout lidar-slant dark-walls",
}
NETWORK = {
    "Who meets whom": "agents network graph neighbours rewiring attachments grid-width torus "
    "meeting turnover"
}
RULES = {
    "How words are learned": "alignment score-step invention repair any-sense hypotheses topic",
    "Concepts as trees": "refine max-depth forget search-limit",
    "Continuous concepts": "forms shared-forms attention max-words",
}
ROBOTS_GAMES = {
    "Seeing and pointing": "pointing pairs values resolve topic-gap noise",
    **NETWORK,
    **RULES,
}
LEARNING = {
    "What each agent senses": "partner-body partner-topic deal shared-views",
    "What a view is": "view partner-view cells width memory perception partner-perception",
    "Learners with a self-organizing map": "map-rows map-columns maps rate spread epochs patience",
    **READING,
    **RUNNING,
}


class Command(NamedTuple):
    """A command as its program lists it, so that it can be listed without being imported."""

    target: str
    """Its "module:function", in the program's package `cli.commands`."""
    subject: str
    """The title under which the program's help lists it."""
    summary: str
    example: str
    """One or more lines to type."""
    options: Subjects | None = None
    """None for a command whose options are so few that one box holds them."""


def with_example(summary: str, example: str) -> str:
    """The text at the top of a page of help: a summary, and the lines of an example below it."""
    lines = "".join(f"\n    {line}" for line in example.splitlines())
    return f"{summary}\n\nFor example:{lines}"  # Cyclopts would drop a section named "Example".


class BySubject:
    """A help formatter for Cyclopts, which splits its one box of options into one for each subject.

    An option goes into the first box that names it. Options that none names go into a last box.
    """

    def __init__(self, subjects: Subjects) -> None:
        """Keep `subjects`, which maps each box's title to its options' names, in one string."""
        self._subjects = dict(subjects)
        if THE_REST not in self._subjects.values():
            self._subjects["Other options"] = THE_REST

    def __call__(self, console: "Console", options: "ConsoleOptions", panel: "HelpPanel") -> None:
        """Print the box of help `panel` on the Rich `console`, whose `options` give the width.

        The box "Parameters" is first split into one box for each subject.
        """
        from cyclopts.help import DefaultFormatter  # It is slow to load, and only help needs it.

        for box in self._split(panel) if panel.title == "Parameters" else [panel]:
            DefaultFormatter()(console, options, box)

    def render_usage(self, console: "Console", options: "ConsoleOptions", usage: Any) -> None:
        """Print `usage`, the line "Usage: ...", on the `console` with its `options`, as usual."""
        from cyclopts.help import DefaultFormatter

        DefaultFormatter().render_usage(console, options, usage)

    def _split(self, panel: "HelpPanel") -> list["HelpPanel"]:
        """A box for each subject that has any of the options in `panel`."""
        left = {entry.display_labels[0].removeprefix("--"): entry for entry in panel.entries}
        boxes = {}
        for title, names in self._subjects.items():
            boxes[title] = [left.pop(name) for name in names.split() if name in left]
        for title, names in self._subjects.items():
            if names == THE_REST:
                boxes[title] = list(left.values())
        return [panel.copy(title=title, entries=box) for title, box in boxes.items() if box]
