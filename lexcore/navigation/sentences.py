"""A told route: for each leg a turn, and the landmarks that come at its end.

A *leg* is a stretch on one course. A *landmark* is a coined word for what a place looks like, and
is held as a number. A `sentence` is a list of `Instruction`s, each a turn and its landmarks.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

EIGHTH = math.tau / 8
"""Radians. Turns are counted in eighths of a circle."""
SLIGHT = 1 / 3
"""A slight turn, in eighths of a circle: 15°."""
TURNS: dict[float, str] = {
    0: "ahead",
    1: "half-left",
    2: "left",
    3: "sharp-left",
    4: "back",
    5: "sharp-right",
    6: "right",
    7: "half-right",
    SLIGHT: "slightly-left",
    -SLIGHT: "slightly-right",
}
"""The word for each turn, by eighths of a circle to the left. A slight turn can only open a
sentence."""
SYLLABLES = (
    *("ba", "di", "fo", "gu", "ka", "le", "mi", "no"),
    *("pu", "ra", "se", "ti", "vo", "wa", "zu", "jo"),
)


class Instruction(NamedTuple):
    """Turn, and drive on until these landmarks."""

    turn: float
    """One of `TURNS`. The first that is not slight ends square to the walls."""
    landmarks: tuple[int, ...] = ()
    """In the order in which they are passed. Without any, it is only a turn."""


Sentence = Sequence[Instruction]


class MetricInstruction(NamedTuple):
    """Turn, and drive so many strides of 0.2 m: in a lesson, and as a control."""

    turn: float
    strides: int


def square_turn(turns: Sequence[float]) -> float:
    """Return the eighths of a circle from the starting heading to a course along the walls.

    `turns` are a sentence's, in eighths of a circle to the left. The result is the first of them
    or, if that is slight, the sum of the first two.
    """
    opens_slightly = len(turns) > 0 and turns[0] % 1 != 0
    return sum(turns[: 2 if opens_slightly else 1])


def spelled(landmark: int) -> str:
    """Return the two-syllable name of a landmark's number. Robots pass only the number."""
    first, second = divmod(landmark, len(SYLLABLES))
    return SYLLABLES[first] + SYLLABLES[second]


def tokens(sentence: Sentence) -> list[str | int]:
    """Return a sentence's words in order: each turn as text, and each landmark as its number.

    To set out straight ahead needs no word, so that "ahead" is left out.
    """
    said: list[str | int] = []
    for turn, landmarks in sentence:
        setting_out = said in ([], [TURNS[SLIGHT]], [TURNS[-SLIGHT]])
        if turn or not landmarks or not setting_out:
            said.append(TURNS[turn])
        said += landmarks
    return said


def text(sentence: Sentence) -> str:
    """Return a sentence as people read it, such as "bafo left kami"."""
    return " ".join(word if isinstance(word, str) else spelled(word) for word in tokens(sentence))


def bits(sentence: Sentence, symbols: int) -> float:
    """Return a sentence's size in bits, if each word is a turn or one of `symbols` landmarks."""
    return len(tokens(sentence)) * math.log2(symbols + len(TURNS))


def reworded(sentence: Sentence, words: Sequence[int]) -> list[Instruction]:
    """Return the sentence with `words[n]` in place of each landmark n, and its turns kept."""
    return [Instruction(turn, tuple(words[n] for n in landmarks)) for turn, landmarks in sentence]
