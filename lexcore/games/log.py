"""What happened in a stretch of games, and its measures.

In a game, a speaker names one object, the topic, and a hearer tries to find it. The referent is the
number of the true object behind what an agent senses. A record holds one game's `FIELDS` as whole
numbers. There, the words said, or the features meant, are one label: the only member's number, NONE
(-1) if there is none, or a hash whose members are in `sets`. A `Legend` has the names and units
that turn such numbers into text.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from lexcore._ext.engine import Outcome as Outcome
from lexcore._utils.arrays import Array, Ints
from lexcore.games.legend import Legend, Sets, members_of
from lexcore.games.rules import GAMES, Game
from lexcore.games.worlds import NONE
from lexcore.measures.compositionality import padded
from lexcore.measures.information import coded, mutual_information
from lexcore.measures.semiotics import semiotic_measures

if TYPE_CHECKING:
    import pandas as pd

FIELDS = {
    "game": "its number, from 1",
    "speaker": "an agent",
    "hearer": "an agent",
    "outcome": "an Outcome",
    "referent": "what the topic truly is",
    "pointed": "what the hearer took the pointing to mean; only in scenes",
    "guessed": "what the hearer took the words to mean",
    "meaning": "the speaker's feature; a hash below -1 for several",
    "expression": "the word said; a hash below -1 for several",
    "length": "words said",
    "chance": "1 if a recent utterance, drawn at random, would have succeeded; in a game "
    "for one, if the topic would have stood out among copies of it",
    "coherent": "1 if the hearer would have said the same",
    "bounded": "1 if a search reached its bound",
}
RECORD = np.dtype([(name, np.int64) for name in FIELDS])
"""One game. -1 is none, or unknown."""


@dataclass(frozen=True, eq=False, repr=False)
class Log:
    """What happened in a stretch of games. Its length is the number of games.

    Attributes
    ----------
    game : str
        The game that was played.
    outcomes : ndarray of shape (len(Outcome),)
        How many games ended in each `Outcome`.
    bounded : int
        How many games reached the bound on a search.
    records : structured ndarray of shape (measured games,)
        The `FIELDS` of every game or, in a long stretch, of an even sample.
    sets : mapping of int to list of int
        The words or features behind each hash in the records.

    Examples
    --------
    >>> from lexcore import Population
    >>> log = Population("naming").play(1000, stride=10)
    >>> len(log), log.records.shape
    (1000, (100,))
    >>> log.measures()["communicative_success"] > 0.9
    True
    """

    game: Game
    outcomes: Ints
    bounded: int
    records: Array
    legend: Legend | None = None
    sets: Sets = field(default_factory=dict)

    @classmethod
    def of(cls, game: Game, records: Array) -> "Log":
        """The log of just these games.

        `game` is the game's name, and `records` has one `RECORD` for each game that was played.
        """
        outcomes = np.bincount(records["outcome"], minlength=len(Outcome))
        return cls(game, outcomes, int(records["bounded"].sum()), records)

    @classmethod
    def join(cls, logs: Iterable["Log"]) -> "Log":
        """The log of several stretches of one game, in order."""
        parts = list(logs)
        return cls(
            parts[0].game,
            np.sum([part.outcomes for part in parts], axis=0),
            sum(part.bounded for part in parts),
            np.concatenate([part.records for part in parts]),
            parts[-1].legend,
            {label: members for part in parts for label, members in part.sets.items()},
        )

    def __len__(self) -> int:
        """Return the number of games, with or without a record."""
        return int(self.outcomes.sum())

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={value:.3g}" for name, value in self.measures().items())
        return f"Log({len(self):,} {self.game} games: {figures})"

    @property
    def success(self) -> float:
        """The share of the games that succeeded."""
        return float(self.outcomes[Outcome.SUCCESS] / (len(self) or math.nan))

    def measures(self) -> dict[str, float]:
        """The measures of these games, by name.

        Agents with sensors have `discriminative_success`. A game with a hearer has
        `communicative_success`, `chance_success` and `coherence`, and one without has
        `discriminative_chance`. All of these are shares, and those of `_information` follow. The
        two successes count every game, and the rest come from the records.
        """
        shares = self.outcomes / (len(self) or math.nan)
        measures = {}
        if GAMES[self.game].sensing:
            measures["discriminative_success"] = 1 - float(shares[Outcome.NO_DISTINCTION])
        if GAMES[self.game].talking:
            measures |= {
                "communicative_success": self.success,
                "chance_success": _mean(self.records["chance"]),
                "coherence": _mean(self.records["coherent"]),
            }
        else:
            measures["discriminative_chance"] = _mean(self.records["chance"])
        return measures | self._information()

    def to_dataframe(self) -> "pd.DataFrame":
        """A row for each record: who met, what was said and meant, and the topic's own values.

        `word` holds the whole utterance, with spaces between its words. It is missing where
        nothing was said.
        """
        from lexcore.games.tables.frames import log_frame

        return log_frame(self.game, self.records, self.legend, self.sets)

    def truth(self) -> dict[str, float]:
        """Return how often the hearer found the true object, in scenes whose referents are known.

        `same_object` is the share of such records in which it took the speaker's pointing to mean
        the topic, and `true_success` the share in which it took the words to.
        """
        known = self.records[self.records["referent"] != NONE]
        return {
            "same_object": _mean(known["pointed"] == known["referent"]),
            "true_success": _mean(known["guessed"] == known["referent"]),
        }

    def _information(self) -> dict[str, float]:
        """Return the measures of how topics, meanings and words go together in the records.

        `distinctiveness` is how well a meaning tells its topic, and `parsimony` how well a topic
        tells its meaning, both from 0 to 1. A game with a hearer also has their counterparts for
        words, `specificity` and `consistency`. It has `word_referent_mi` too, the bits above chance
        that words tell of the topic, and `expression_length`, the mean number of words said.

        The shares are 1 less a conditional entropy over its maximum. Unless meanings are features
        of trees, the bits are those of the utterances' first words if these show more. A measure
        with no records to go by is NaN.
        """
        referents, meanings, words = (
            self.records[n].copy() for n in ("referent", "meaning", "expression")
        )
        known, spoken = referents != NONE, words != NONE
        meant, said = _as_index(known & (meanings != NONE)), _as_index(known & spoken)
        sense = semiotic_measures(referents[meant], meanings[meant])
        measures = {"distinctiveness": sense.precision, "parsimony": sense.economy}
        if not GAMES[self.game].talking:
            return measures
        topics, words = referents[said], words[said]
        speech = semiotic_measures(topics, words)
        bits = _bits_above_chance(words, topics)
        if self.sets and self.legend and not self.legend.features:
            bits = max(bits, _bits_of_first_words(words, topics, self.sets))
        return {
            "word_referent_mi": bits,
            **measures,
            "specificity": speech.precision,
            "consistency": speech.economy,
            "expression_length": _mean(self.records["length"][_as_index(spoken)]),
        }


def _as_index(mask: Array) -> Array | slice:
    """Return an index that selects the places where the boolean `mask` is true.

    That is the mask itself or, if all of it is true, a full slice, which spares NumPy a copy.
    """
    return slice(None) if mask.all() else mask


def _bits_above_chance(words: Array, topics: Array) -> float:
    """The mutual information of each game's word and topic, in bits, less its chance level.

    `words` and `topics` have a label for each game. Without games, the result is NaN.
    """
    if not len(topics):
        return math.nan
    return 0.0 if (topics == topics[0]).all() else mutual_information(words, topics).above_chance


def _bits_of_first_words(utterances: Array, topics: Array, sets: Sets) -> float:
    """The most bits beyond chance that the first one, two or more words carry about the topic.

    Long utterances seldom recur, so that a sample shows little of what they tell. Their first words
    recur more often, and cannot tell more than the whole does, so this is a lower bound too.
    `utterances` are labels, one for each of `topics`, and `sets` has the words behind them.
    """
    labels, places = np.unique(utterances, return_inverse=True)
    words = padded([members_of(label, sets) for label in labels.tolist()])
    beginnings: Ints = np.zeros(len(labels), np.int64)
    most = 0.0
    for column in words.T[:-1]:
        codes, counts = coded(column)
        beginnings, _ = coded(beginnings * len(counts) + codes)
        bits = _bits_above_chance(beginnings[places], topics)
        if not bits > most:  # Longer beginnings are rarer still.
            break
        most = bits
    return most


def _mean(values: Array) -> float:
    """The mean, or NaN without a warning if there are no values."""
    return float(values.sum() / len(values)) if len(values) else math.nan
