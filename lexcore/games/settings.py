"""The settings of the built-in games: their rules, their world and the length of a run.

Each class adds fields to the one before, and `GameSettings` has them all. `setting(default, help,
lowest, highest)` declares a field with its help text and its allowed range.

A channel is one quantity that agents sense, and the context is the objects that one game shows. A
concept is what a word means to an agent: a part of a discrimination tree, or a continuous concept,
which is a Gaussian or a prototype. A form is a word apart from its meaning. The naming game has no
sensors, and its committed agents never change their name for an object. A run has settled once its
success has stopped rising.
"""

import math
from dataclasses import dataclass
from typing import Literal

from lexcore.errors import LexcoreError
from lexcore.games.network_settings import Network as Network
from lexcore.games.network_settings import NetworkSettings, games_to_consensus
from lexcore.games.rules import CONCEPTS, GAMES, Alignment, Concepts, ConceptType, GameType
from lexcore.games.rules import Game as Game
from lexcore.settings import Settings, names_a_function, own_setting, setting

# Limits, most of which bound the memory that a run takes.
MAX_CHANNELS = 4096
MAX_CONTEXT = 10_000  # Objects in one game.
MAX_TREES = 20_000_000  # Agents × channels or, in the naming game, agents × objects.
MAX_VALUES = 100_000_000  # Objects × channels.
MAX_SENSES = 500_000_000  # Agents × words × channels, for continuous concepts.
MAX_PARTNERS = 128  # Agents that can each learn attention weights for every other one.
MAX_ATTENTION_WEIGHTS = 4_000_000  # Agents² × channels.
MAX_LANGUAGES = 16  # Groups for whose words an agent with prototypes has room.
MAX_GENERATIONS = 10_000

# Defaults.
USUAL_BOTTLENECK = 1000  # Games for each pupil.
USUAL_CONTACT = 0.5  # Share of the games, where only the time of contact is given.
MIN_DEFAULT_FORMS = 144  # Words that an agent with prototypes can hold.
MAX_DEFAULT_FORMS = 1024  # This is also the default for Gaussian concepts.
FORMS_PER_CONTEXT_OBJECT = 14

# The length of a run, where it is not given.
MINORITY_GAMES = 1000  # For each agent, if some are committed.
MAX_NAMING_GAMES = 1_000_000_000  # On a sparse network, or with committed agents.
PROTOCOL_GAMES = 1_000_000  # As published for continuous concepts.
GAMES_AN_OBJECT = 50  # With fewer, the measures of information read far too low.


@dataclass(frozen=True, kw_only=True)
class Rules(NetworkSettings):
    """How agents meet and learn, wherever their percepts come from."""

    concepts: Concepts | None = setting(
        None,
        "In the guessing game: Steels' trees, the published Gaussian concepts, or prototypes, "
        "which stand noise best (default: trees, and prototypes between robots).",
    )
    turnover: float = setting(0.0, "Chance in each game that a newborn replaces an agent.", 0, 1)
    noise: float = setting(0.0, "Standard deviation of each agent's own sensor noise.", 0, 1)
    alignment: Alignment | None = setting(
        None,
        "How words compete (default: counts in the language game, lateral inhibition in the "
        "guessing game, minimal in the naming game).",
    )
    score_step: float = setting(0.1, "What lateral inhibition adds to a score or takes.", 1e-4, 1)
    invention: float = setting(0.05, "Chance that a speaker with no word makes one up.", 0, 1)
    repair: bool = setting(True, "The hearer also adopts a known word that it misunderstood.")
    refine: bool = setting(True, "A hearer that adopts a word also tries a new distinction.")
    any_sense: bool = setting(False, "A speaker may use a word in any sense, not just its best.")
    hypotheses: int = setting(4, "Most feature sets that a hearer ties to a word at once.", 1, 1000)
    max_depth: int = setting(16, "Most splits from a tree's root to a leaf.", 1, 24)
    forget: int | None = setting(
        None, "Undo distinctions that an agent has not used in this many games.", 1, 10**15
    )
    search_limit: int = setting(
        50_000, "Steps after which a search settles for a good set.", 1, 10**8
    )
    forms: int | None = setting(
        None,
        "Words that an agent with continuous concepts can hold (default: for prototypes, 14 for "
        "each object of a context, from 144 to 1,024; for gaussian, 1,024).",
        1,
        65_536,
    )
    shared_forms: bool = setting(
        True, "Prototypes take new words from a pool that all agents know."
    )
    attention: bool = setting(True, "Prototypes learn which channels work with each partner.")
    max_words: int = setting(
        1,
        "Most words that prototypes say at once. With several, they name unseen combinations.",
        1,
        16,
    )


@dataclass(frozen=True, kw_only=True)
class PlayOptions(Rules):
    """The rules, a generated world and the length of a run."""

    alignment: Alignment | str | None = own_setting(  # type: ignore[assignment]
        None,
        "How words compete, or your module:function (default: counts in the language game, "
        "inhibition in the guessing game, minimal in the naming game).",
    )
    topic: Literal["random"] | str = own_setting(
        "random", "How the speaker picks the topic: random, or your module:function."
    )
    meeting: Literal["random"] | str = own_setting(
        "random", "Who meets whom: random neighbours, or your module:function."
    )
    groups: int = setting(
        1, "Divide the agents into groups that evolve apart, each on its own network.", 1, 10**6
    )
    contact_at: int | None = setting(
        None, "Games after which the groups meet (default: at once, given a contact).", 0, 10**15
    )
    contact: float | None = setting(
        None,
        "Share of the games that are between groups once they have met (default: 0.5, given a "
        "game at which they meet, and otherwise 0).",
        0,
        1,
    )
    generations: int | None = setting(
        None,
        "Generations in all. The first plays the games, and each later one learns from the one "
        "before, which is frozen.",
        1,
        MAX_GENERATIONS,
    )
    bottleneck: int | None = setting(
        None,
        "Games in which each agent of a new generation hears its teacher (default: 1,000).",
        1,
        10**9,
    )
    peer_games: int | None = setting(
        None,
        "Games that a new generation plays among itself after its lessons (default: 0).",
        0,
        10**15,
    )
    committed: float | None = setting(
        None,
        "In the naming game, the share of the agents who only ever use a new name. The rest begin "
        "agreed on an old one.",
        0,
        1,
    )
    objects: int | None = setting(
        None, "Objects in the world (default: 100, and 1 in the naming game).", 1, 10**7
    )
    channels: int = setting(5, "Sensory channels.", 1, MAX_CHANNELS)
    missing: float = setting(0.0, "Chance that a generated object lacks a channel.", 0, 1)
    object_turnover: float = setting(
        0.0, "Chance in each game that a new object replaces an old one.", 0, 1
    )
    context: int = setting(5, "Objects in each game, counting the topic.", 1, MAX_CONTEXT)
    holdout: float = setting(
        0.0,
        "Share of the objects to keep back. Measures then come from frozen games on them.",
        0,
        1,
    )
    blind: int = setting(0, "Channels that each agent lacks, picked at random.", 0, MAX_CHANNELS)
    miscalibration: float = setting(0.0, "Standard deviation of each sensor's fixed offset.", 0, 1)
    noise_spread: float = setting(0.0, "Share by which each agent's noise is more or less.", 0, 1)
    fail_at: int | None = setting(None, "Games after which some sensors fail.", 1, 10**15)
    fail_agents: float = setting(0.5, "Share of the agents whose sensors fail.", 0, 1)
    fail_channels: int | None = setting(
        None, "Channels that each of them loses (default: half).", 1, MAX_CHANNELS
    )
    change_at: int | None = setting(
        None,
        "Games after which the world changes: from one half of its objects to the other, unlike "
        "half, or to a later world.",
        1,
        10**15,
    )
    games: int | None = setting(
        None, "Games to play (default: enough for this size to settle, within a limit).", 1, 10**15
    )
    stop_early: bool | None = setting(
        None,
        "End a naming game once no name can change, so that the games are only a limit (default: "
        "unless the games are given).",
    )
    all_curves: bool = setting(
        False, "Give every trial a curve of every measure, as the first has. This is slower."
    )


@dataclass(frozen=True, kw_only=True)
class ProtocolSettings(Settings):
    """The sizes of the published protocol for continuous concepts."""

    agents: int = setting(10, "Agents in the population.", 2, 10**6)
    context: int = setting(10, "Objects in each game, counting the topic.", 2, MAX_CONTEXT)
    holdout: float = setting(0.25, "Share of the objects to keep back for the tests.", 0.001, 1)
    games: int = setting(PROTOCOL_GAMES, "Games of training, in each part.", 1, 10**15)


@dataclass(frozen=True, kw_only=True)
class GameSettings(PlayOptions):
    """All that defines a run. Defaults that depend on the game are filled in.

    Parameters
    ----------
    game : {"guessing", "language", "discrimination", "naming"}
    concepts : {"trees", "gaussian", "prototypes"}, optional
    agents, network, turnover
        The population: its size, who can talk to whom, and how often newborns arrive.
    objects, channels, missing, object_turnover, context, noise
        The generated world, of shape (objects, channels), and how much of it a game shows.
    alignment, score_step, invention, repair, refine, any_sense, hypotheses
        How words are coined, adopted and scored.
    topic, meeting
        With `alignment`, the rules that may be functions of your own.
    neighbours, rewiring, attachments, grid_width, torus
        The parameters of the named networks.
    groups, contact_at, contact
        Groups that evolve apart, when they meet, and the share of games between them from then on.
    generations, bottleneck, peer_games
        Iterated learning: what each generation hears of the one before, and then plays by itself.
    committed : float, optional
        In the naming game, the share of agents who never give up a new name.
    max_depth, forget, search_limit
        Bounds on the trees and on their search.
    forms, shared_forms, attention, max_words
        For continuous concepts.
    holdout, blind, miscalibration, noise_spread
        Objects that are kept back for tests, and how the agents' sensors differ.
    fail_at, fail_agents, fail_channels, change_at
        What happens on the way.
    stop_early : bool, optional
        Whether a naming game ends once no name can change. By default, unless `games` is given.
    games : int, optional
        The length of a run. `lexcore play --help` gives each field's meaning and default.

    Examples
    --------
    >>> from lexcore import GameSettings
    >>> settings = GameSettings(game="naming", agents=100)
    >>> settings.alignment, settings.objects, settings.length
    ('minimal', 1, 10000)
    """

    game: Game = setting("guessing", "The game to play.")

    def __post_init__(self) -> None:
        """Fill in the defaults that depend on the game, and refuse what cannot be played."""
        super().__post_init__()
        game = self.game_type
        object.__setattr__(self, "alignment", self.alignment or game.alignments[0])
        object.__setattr__(self, "objects", self.objects or game.objects)
        object.__setattr__(self, "concepts", self.concepts or "trees")
        object.__setattr__(self, "bottleneck", self.bottleneck or USUAL_BOTTLENECK)
        object.__setattr__(self, "peer_games", self.peer_games or 0)
        self._check_combinations()
        self._check_sizes()

    def _check_combinations(self) -> None:
        """Raise a `LexcoreError` if a setting does not apply to the game, or excludes another."""
        game = self.game_type
        if self.concepts not in game.concepts:
            raise LexcoreError(f"{self.concepts} concepts are for the guessing game")
        if self.alignment not in game.alignments and not names_a_function(self.alignment):
            raise LexcoreError(f"the {self.game} game has no alignment {self.alignment!r}")
        if self.committed is not None and game.sensing:
            raise LexcoreError("committed agents are for the naming game")
        if self.committed is not None and self.object_turnover:
            raise LexcoreError("committed and object_turnover do not go together: choose one")
        if self.agents < 2 and game.talking:
            raise LexcoreError(f"the {self.game} game needs at least two agents, not one")
        if (self.groups > 1 or self.generations) and not game.talking:
            raise LexcoreError(f"the {self.game} game has no words, so no groups or generations")
        if self.generations and self.committed is not None:
            raise LexcoreError("committed and generations do not go together: choose one")
        if self.noise and not game.sensing:
            raise LexcoreError(f"the {self.game} game has no sensors, so it takes no noise")

    def _check_sizes(self) -> None:
        """Raise a `LexcoreError` if the agents or the world would take too much memory."""
        objects = self.objects or 0
        if self.game_type.sensing:  # An agent has a tree for each channel,
            each, what = self.channels, "channels"
        else:  # or a list of names for each object.
            each, what = objects, "objects"
        alive, who = self.agents, "agents"
        if self.generations:  # During lessons, two generations are alive.
            alive, who = 2 * self.agents, "2 × agents"
        if alive * each > MAX_TREES:
            raise LexcoreError(f"{who} × {what} may be at most {MAX_TREES:,}")
        if objects * self.channels > MAX_VALUES:
            raise LexcoreError(f"objects × channels may be at most {MAX_VALUES:,}")
        if self.concept_type.continuous and alive * self.lexicon_room * each > MAX_SENSES:
            raise LexcoreError(f"{who} × forms × channels may be at most {MAX_SENSES:,}")

    @property
    def game_type(self) -> GameType:
        """The game's row in `lexcore.games.rules.GAMES`: whether it has a hearer, and so on."""
        return GAMES[self.game]

    @property
    def concept_type(self) -> ConceptType:
        """The row of its kind of concept in `lexcore.games.rules.CONCEPTS`."""
        return CONCEPTS[self.concepts or "trees"]

    @property
    def lexicon_size(self) -> int:
        """The number of words that an agent with continuous concepts can hold of one language."""
        if self.forms or self.concepts != "prototypes":
            return self.forms or MAX_DEFAULT_FORMS
        wanted = FORMS_PER_CONTEXT_OBJECT * self.context
        return min(max(wanted, MIN_DEFAULT_FORMS), MAX_DEFAULT_FORMS)

    @property
    def lexicon_room(self) -> int:
        """The slots for words in an agent: `lexicon_size` for each group that it may meet.

        Only prototypes get more than one group's worth, since the words of three groups would
        otherwise keep pushing each other out.
        """
        groups_meet = self.contact_after(self.contact_at or 0) > 0
        if self.concepts == "prototypes" and groups_meet:
            return self.lexicon_size * min(self.groups, MAX_LANGUAGES)
        return self.lexicon_size

    @property
    def known_partners(self) -> int:
        """The number of partners for whom an agent keeps separate attention weights.

        That is all agents, or 0 if `attention` is off or the weights would take too much memory.
        """
        few = (
            self.agents <= MAX_PARTNERS and self.agents**2 * self.channels <= MAX_ATTENTION_WEIGHTS
        )
        return self.agents if self.attention and few else 0

    @property
    def events(self) -> dict[str, int]:
        """The planned events, from a description such as "sensors fail" to the games before it."""
        planned = {"sensors fail": self.fail_at, "the world changes": self.change_at}
        events = {event: at for event, at in planned.items() if at and self.game_type.sensing}
        if self.contact_at and self.groups > 1 and self.contact != 0:
            events["the groups meet"] = self.contact_at
        return events

    def contact_after(self, games: int) -> float:
        """Return the share of games that are between groups, once so many `games` were played."""
        if self.groups == 1 or games < (self.contact_at or 0):
            return 0.0
        if self.contact is None:
            return 0.0 if self.contact_at is None else USUAL_CONTACT
        return self.contact

    @property
    def enough(self) -> int:
        """A generous estimate, fitted to trials, of the games that this run needs to settle."""
        agents, objects = self.agents, self.objects or 1
        least = self.game_type.settling * agents
        if not self.game_type.sensing:
            if self.committed is not None:
                least = max(least, MINORITY_GAMES * agents)
            return objects * max(least, games_to_consensus(self))
        if not self.game_type.talking:
            return least
        if self.concept_type.continuous:
            return self.concept_type.settling * agents * math.ceil(self.context / 10)
        # More agents coin more rival words, and contexts that vary more need more words.
        variety = max(self.context * (1 - self.context / objects) / 5, 1)
        return least * max(round(agents * variety**1.5), 10)

    @property
    def sample(self) -> int:
        """The number of recorded games that measures of information need for so many objects."""
        return GAMES_AN_OBJECT * min(self.objects or 1, 10_000)

    @property
    def stops_early(self) -> bool:
        """Whether a run ends once its agents can no longer change. Only naming games get there."""
        asked = self.games is None if self.stop_early is None else self.stop_early
        return asked and not self.game_type.sensing

    @property
    def length(self) -> int:
        """The number of games to play. With `generations`, it is that of the first generation."""
        if self.games:
            return self.games
        # Groups that meet need as long to settle again as a new population does.
        apart = 0 if self.generations else self.events.get("the groups meet", 0)
        return apart + self._usual_length()

    @property
    def lessons(self) -> int:
        """The number of games in which a new generation hears its teachers, over all its agents."""
        return self.agents * (self.bottleneck or 0)

    @property
    def generation_length(self) -> int:
        """The number of games of each later generation: all its lessons, then its own games."""
        return self.lessons + (self.peer_games or 0)

    def _usual_length(self) -> int:
        """Return the number of games of a run whose length is not given.

        That is at least `enough` to settle, unless the run would then pass a limit on its cost.
        """
        if not self.game_type.sensing:
            all_meet = self.network == "complete" and self.committed is None
            return self.enough if all_meet else min(self.enough, MAX_NAMING_GAMES)
        kind = self.concept_type
        if kind.continuous:
            usual = PROTOCOL_GAMES
        else:
            usual = self.agents * self.game_type.min_games_per_agent
        wanted = max(usual, self.enough, 10 * self.sample)
        # A wide table is cut short. A large context is a choice, and gets the games that it needs.
        values_per_game = min(self.context, 10) * self.channels
        affordable = kind.max_values_per_agent * max(self.agents, 10) // values_per_game
        return min(wanted, affordable, kind.max_games)
