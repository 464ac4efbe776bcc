"""The rules of games between robots."""

import logging
import re
from collections.abc import Mapping
from dataclasses import Field, dataclass, fields, make_dataclass
from typing import Any, Literal

from lexcore.games.rules import CONCEPTS, GAMES, GameType
from lexcore.games.settings import GameSettings, Rules
from lexcore.settings import Settings, Trials, setting

log = logging.getLogger(__name__)

TOPIC_GAPS = {"bearing": 15.0, "gesture": 30.0, "random": 15.0}
"""Degrees, for each way of pointing."""


@dataclass(frozen=True, kw_only=True)
class LiveSettings(Rules):
    """All that decides a game, once the samples are given.

    Parameters
    ----------
    game : {"discrimination", "language", "guessing"}, optional
    games, agents : int, optional
    pointing : {"bearing", "gesture", "random"}, optional
    pairs : str, optional
        The pairs of sensors to use, as in "light,infrared".
    values : {"share", "log", "raw"}, optional
        What an object's value on a pair is.
    resolve : bool
        Whether sources that merge into one crossing point are told apart.
    topic_gap : float, optional
        Degrees. A speaker avoids topics that have another object nearer than this.

    What is left out follows from the robots. The rules that `GameSettings` has apply too, and
    `lexcore replay --help` explains each.

    Examples
    --------
    >>> LiveSettings(pointing="gesture").settled(robots=2, pairs=["light", "infrared"]).game
    'guessing'
    """

    game: Literal["discrimination", "language", "guessing"] | None = setting(
        None, "The game to play (default: guessing, or discrimination for one robot)."
    )
    games: int | None = setting(None, "Games to play (default: 200 on robots).", 1, 10**15)
    agents: int | None = setting(  # type: ignore[assignment]
        None, "Agents, who take turns in the robots (default: one in each).", 1, 10**6
    )
    pointing: Literal["bearing", "gesture", "random"] | None = setting(
        None,
        "The host relays a bearing, the speaker makes a gesture with infrared beams, or the hearer "
        "picks at random, as a control (default: bearing).",
    )
    pairs: str | None = setting(
        None, "The pairs of sensors to use, as in light,infrared (default: all that see sources)."
    )
    values: Literal["share", "log", "raw"] | None = setting(
        None, "An object's value on a pair (default: its share of all pairs; log for one pair)."
    )
    resolve: bool = setting(True, "Tell apart sources that merge, by fitting the sensors' lobes.")
    topic_gap: float | None = setting(
        None,
        "A speaker avoids topics with another object within this many degrees, since pointing "
        "would not single them out (default: 15, 30 with the gesture, or 0 with no hearer).",
        0,
        180,
    )

    @classmethod
    def stored(cls, values: Mapping[str, Any]) -> "LiveSettings":
        """Return the settings whose `values` a log has stored, by name.

        Logs of format 1 lack three rules, which are filled in as those games were played.
        """
        return cls.of({"concepts": "trees", "resolve": False, "topic_gap": 0.0, **values})

    def settled(self, robots: int, pairs: list[str]) -> "LiveSettings":
        """Return a copy in which the settings that were left as None have their defaults.

        Those depend on `robots`, which is their number, and on `pairs`, the names of the pairs of
        left and right sensors in use. Concepts are prototypes, unless the game or a rule that was
        changed needs trees. It warns if a game with a hearer has only one pair.
        """
        game = self.game or ("guessing" if robots > 1 else "discrimination")
        game_type, tree_rules = GAMES[game], CONCEPTS["prototypes"].unused
        changed_tree_rule = any(getattr(self, name) != getattr(Rules, name) for name in tree_rules)
        prototypes_suit = "prototypes" in game_type.concepts and not (
            changed_tree_rule and self.shared_forms
        )
        pointing = self.pointing or "bearing"
        defaults = {
            "game": game,
            "agents": robots,
            "concepts": "prototypes" if prototypes_suit else "trees",
            "pointing": pointing,
            "topic_gap": TOPIC_GAPS[pointing] if game_type.talking else 0.0,
            "values": "share" if len(pairs) > 1 else "log",
        }
        given = {name: value for name, value in self.as_dict().items() if value is not None}
        if len(pairs) == 1 and game_type.talking:
            log.warning("on one pair, sources differ only in brightness, so words do poorly")
        return LiveSettings.of(defaults | given | {"pairs": ",".join(pairs)})

    @property
    def game_type(self) -> GameType:
        """What sets this kind of game apart, such as whether it has a hearer (`talking`).

        If no game was chosen, it is the guessing game's.
        """
        return GAMES[self.game or "guessing"]

    @property
    def gestures(self) -> bool:
        """Whether speakers point at their topics by a gesture."""
        return self.pointing == "gesture" and self.game_type.talking

    @property
    def pair_names(self) -> list[str]:
        """The names of the pairs of sensors, which are the agents' channels."""
        return (self.pairs or "").split(",")

    def for_engine(self) -> GameSettings:
        """The settings of a `Population` that plays these games."""
        return GameSettings.among(self.as_dict() | {"objects": 1, "channels": len(self.pair_names)})


def _as_change(spec: Field[Any]) -> tuple[str, Any, Any]:
    """The name, type and field of a setting that may also be None, which is its new default.

    `spec` is the setting's dataclass field. Its help loses any remark on the old default.
    """
    text = re.sub(r" \(default: .*\)", "", spec.metadata["help"])
    return spec.name, spec.type | None, setting(None, text, *spec.metadata["range"])  # type: ignore[operator]


Changes: type[Settings] = make_dataclass(
    "Changes",
    map(_as_change, (*fields(LiveSettings), *fields(Trials))),
    bases=(Settings,),
    frozen=True,
    kw_only=True,
)
"""LiveSettings and Trials, with None for each that is to stay as it was recorded."""
Changes.__module__ = __name__
