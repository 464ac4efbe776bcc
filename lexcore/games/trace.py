"""An account of one game, which prints in the notation of Steels' paper.

The speaker names the topic, which is one object of the context. A `Meaning` is a set of ranges or
weighted values on the sensory channels. A `Log` holds the game's record, with whole numbers such as
"speaker" and "outcome".
"""

from collections.abc import Sequence
from dataclasses import dataclass

from lexcore.games.concepts.scaling import Scaling
from lexcore.games.features import Meaning, describe
from lexcore.games.log import Log, Outcome
from lexcore.games.rules import GAMES

ENDINGS = {
    Outcome.SUCCESS: "success",
    Outcome.NO_DISTINCTION: "failure: the speaker cannot tell the topic from the rest",
    Outcome.NO_WORD: "failure: the speaker has no word",
    Outcome.UNKNOWN_WORD: "failure: the hearer does not know a word",
    Outcome.MISMATCH: "failure: the hearer's meanings do not single out the topic",
    Outcome.HEARER_NO_DISTINCTION: "failure: the hearer cannot tell the topic from the rest",
    Outcome.POINTING_LOST: "failure: the hearer did not find what was pointed at",
}


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Story:
    """The course of one game, which prints as Steels' paper tells one.

    Objects are the world's referents or, in a scene, rows of each agent's own percept.
    """

    log: Log
    """Of this one game. Join logs to measure several."""
    topic: int
    context: tuple[int, ...]
    """The speaker's objects, the topic among them."""
    pointed: int | None
    """The hearer's idea of the topic."""
    guess: int | None
    """The object that the hearer took the words to mean."""
    meant: Meaning
    """What the speaker wanted to express."""
    words: tuple[str, ...]
    expected: Meaning
    """The hearer's own best distinctive set."""
    uncovered: Meaning
    """What the hearer took the words to mean. Steels calls that step "uncover"."""
    invented: str | None
    """The word that the speaker coined in this game, if any."""
    channel_names: Sequence[str]
    scaling: Scaling | None = None
    """For values in a table's own units."""

    @property
    def number(self) -> int:
        """The game's number, from 1."""
        return self._field("game")

    @property
    def speaker(self) -> int:
        """The speaker's number, from 0."""
        return self._field("speaker")

    @property
    def hearer(self) -> int:
        """The hearer's number, from 0, or -1 in a discrimination game."""
        return self._field("hearer")

    @property
    def outcome(self) -> Outcome:
        """How the game ended."""
        return Outcome(self._field("outcome"))

    @property
    def success(self) -> bool:
        """Whether the game succeeded."""
        return self.outcome == Outcome.SUCCESS

    def __repr__(self) -> str:
        """Return the game as lines of text, in which agent 3 is "a3" and object 5 is "o5"."""
        game, speaker, hearer = self.log.game, f"a{self.speaker}", f"a{self.hearer}"
        meant, expected, uncovered = (
            describe(meaning, self.channel_names, self.scaling)
            for meaning in (self.meant, self.expected, self.uncovered)
        )
        uncovered = uncovered if self.uncovered else "no meaning that fits"
        said = f"({' '.join(self.words)})"
        talking, sensing = GAMES[game].talking, GAMES[game].sensing
        guessed = self.guess is not None and not GAMES[game].points_first
        others = " ".join(f"o{each}" for each in self.context if each != self.topic)
        lines = [  # Each is printed only if its condition holds.
            (True, f"{game.upper()} GAME {self.number}"),
            (True, f"{'Speaker' if talking else 'Agent'}: {speaker}"),
            (talking, f"Hearer: {hearer}"),
            (True, f"Topic: o{self.topic}"),
            (sensing, f"Context: {{{others}}}"),
            (self.meant, f"{'Speaker expresses' if talking else 'Distinctive set'}: {meant}"),
            (self.expected, f"Hearer expects: {expected}"),
            (self.invented, f"{speaker} invents ({self.invented})"),
            (self.words, f"{speaker}: {meant if sensing else f'o{self.topic}'} => {said}"),
            (self.words and sensing, f"{hearer}: {said} => {uncovered}"),
            (guessed, f"{hearer} guesses o{self.guess}"),
            (self._field("bounded"), "A search reached its bound."),
            (True, ENDINGS[self.outcome]),
        ]
        return "\n".join(line for applies, line in lines if applies)

    def _field(self, name: str) -> int:
        """The field of this name in the game's record."""
        return int(self.log.records[name][0])
