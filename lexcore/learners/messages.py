"""The only thing that passes between two agents: a symbol for each view of the lesson."""

from collections.abc import Callable

from lexcore._utils.arrays import Ints

Channel = Callable[[Ints], Ints]
"""From the symbols that one agent says to those that the other hears."""


def faithful(said: Ints) -> Ints:
    return said
