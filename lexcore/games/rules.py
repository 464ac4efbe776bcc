"""The games and their rules. Start here to add one.

A game is a row of `GAMES`; other code reads the row, not the game's name. A rule that runs in every
game (who meets whom, the choice of topic, how a score moves) is named here, and is one small
function in `ext/lexcore/_ext/rules.pxd`.
"""

from typing import Literal, NamedTuple

Game = Literal["discrimination", "language", "guessing", "naming"]
Concepts = Literal["trees", "gaussian", "prototypes"]
Alignment = Literal["counts", "inhibition", "minimal"]


class GameType(NamedTuple):
    """All that sets one game apart from the others."""

    alignments: tuple[Alignment, ...]
    """Those that it allows, with the default first."""
    talking: bool = True
    """Whether it has a hearer."""
    sensing: bool = True
    """Whether agents must tell the topic from a context."""
    points_first: bool = True
    """Whether the hearer is shown the topic before it interprets the words."""
    concepts: tuple[Concepts, ...] = ("trees",)
    """The kinds that it allows."""
    objects: int = 100
    """In the default world."""
    min_games_per_agent: int = 0
    """The fewest games for each agent in a run of default length."""
    settling: int = 0
    """The games for each agent from which `GameSettings.enough` estimates the time to settle."""
    unused: tuple[str, ...] = ()
    """The settings that have no effect."""


class ConceptType(NamedTuple):
    """What settings need to know of a kind of concept. `lexcore.games.concepts` has the rest."""

    unused: tuple[str, ...]
    """The settings that have no effect."""
    continuous: bool = True
    """Whether a word has one sense, which is a matter of degree."""
    settling: int = 0
    """For continuous concepts, the games for each agent in which a population settles."""
    max_games: int = 10_000_000
    """The most games in a run of default length."""
    max_values_per_agent: int = 30_000_000
    """The most values that such a run shows for each agent: games × context × channels."""


_SPEECH = ("invention", "repair", "refine", "any_sense", "hypotheses")
_TREES = ("max_depth", "forget", "search_limit")
_PROTOTYPES = ("shared_forms", "attention", "max_words")
_SENSES = (
    *("channels", "missing", "context", "holdout", "blind", "miscalibration", "noise_spread"),
    *("fail_at", "fail_agents", "fail_channels", "change_at", *_TREES),
)

CONCEPTS: dict[Concepts, ConceptType] = {
    "trees": ConceptType(("forms", *_PROTOTYPES), continuous=False),
    "gaussian": ConceptType(
        (*_PROTOTYPES, *_SPEECH, *_TREES), settling=50_000, max_values_per_agent=11_000_000
    ),
    "prototypes": ConceptType(
        ("alignment", "score_step", *_SPEECH, *_TREES),
        settling=17_000,
        max_games=200_000_000,
        max_values_per_agent=150_000_000,
    ),
}

GAMES: dict[Game, GameType] = {
    "discrimination": GameType(
        ("counts", "inhibition"),
        talking=False,
        settling=1000,
        unused=("network", "alignment", "score_step", *_SPEECH),
    ),
    "language": GameType(("counts", "inhibition"), min_games_per_agent=5000, settling=100),
    "guessing": GameType(
        ("inhibition", "counts"),
        points_first=False,
        concepts=tuple(CONCEPTS),
        min_games_per_agent=15_000,
        settling=300,
    ),
    "naming": GameType(
        ("minimal", "inhibition"),
        sensing=False,
        objects=1,
        settling=100,
        unused=(*_SENSES, *_SPEECH),
    ),
}
