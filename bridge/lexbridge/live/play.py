"""Robots play games, and the log keeps every finished one, however the run ends.

A `Link` is the connection to one robot's board. A `journal` is the append-only file of the robots'
bytes and the host's notes, from which the HDF5 log is made. `LiveSettings` holds the game and its
rules, `ArenaSettings` the surroundings of virtual robots, and a `Population` the agents with all
that they have learned. A `Story` tells one finished game.
"""

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from lexbridge.link import Link
from lexbridge.live.game_log import note_setup
from lexbridge.live.match import Match
from lexbridge.live.placement import Port, VirtualArena, virtual_urls
from lexbridge.live.settings import MatchSettings
from lexbridge.owner import Owner
from lexbridge.recorder.journal import Journal
from lexbridge.recorder.recovery import Summary
from lexbridge.recorder.run import connect_all, journalled
from lexbridge.terminal import Terminal
from lexcore.errors import LexcoreError, OptionName
from lexcore.experiments.robots.scenes import Referee
from lexcore.experiments.robots.settings import LiveSettings
from lexcore.games.population import Population
from lexcore.games.trace import Story
from lexcore.io.guard import spare_inputs
from lexcore.io.hdf5.file import opened
from lexcore.io.hdf5.live_games import Setup, read_setup
from lexcore.io.output import PathLike
from lexcore.perception.panorama.objects import common_pairs
from lexcore.sim.settings import ArenaSettings

log = logging.getLogger(__name__)

DEFAULT_GAMES = 200
MAX_GAMES = 100_000
WANDERING_GAMES = 50
"""After this many, robots that spin have wandered too far for their pointing to be trusted."""


@dataclass(frozen=True)
class _Plan:
    """What a run starts from. `agents` is None unless it goes on from an earlier log."""

    settings: LiveSettings
    arena: ArenaSettings
    seed: int
    agents: Population | None = None


def play(
    ports: Sequence[Port],
    output: PathLike,
    settings: LiveSettings = LiveSettings(),
    match: MatchSettings = MatchSettings(),
    arena: ArenaSettings = ArenaSettings(),
    *,
    resume: PathLike | None = None,
    force: bool = False,
    command: str = "",
) -> Summary:
    """Play until the games are done, or Ctrl-C. If a robot fails, the log is written first.

    Parameters
    ----------
    ports : sequence of str or serial.Serial
        Of two robots that stand face to face, or of one, which plays discrimination games.
    output : str or Path
        The log to write, as HDF5.
    settings : LiveSettings
        The game and its rules.
    match : MatchSettings
        How fast the robots turn and sample, and how often they are moved.
    arena : ArenaSettings
        For virtual robots, on "sim://".
    resume : str or Path, optional
        An earlier log, whose agents and rules go on.
    force : bool
        Whether to replace a file that exists.
    command : str
        The command line to store with the result.

    Returns
    -------
    Summary
        The file's `path`, `frames`, `lost_frames`, `gaps` and `seconds`, and its `games`.

    Examples
    --------
    >>> from lexbridge.live.play import play
    >>> play(["sim://", "sim://"], "arena.h5", lexcore.LiveSettings(games=2)).games
    2
    """
    if len(ports) not in (1, 2):
        raise LexcoreError(f"give the ports of one or two robots, not {len(ports)}")
    urls = virtual_urls(ports)
    games = settings.games or DEFAULT_GAMES
    if not urls and arena != ArenaSettings():
        raise LexcoreError("the arena's settings are for virtual robots, on sim://")
    if games > MAX_GAMES:
        raise LexcoreError(f"robots play up to {MAX_GAMES:,} games; lexcore replay plays more")
    plan = _Plan(settings, arena, match.seed or 0)
    if resume:
        spare_inputs(output, resume)
        plan = _resumed_plan(resume, plan, match.seed)
    if len(ports) == 1 and plan.settings.game not in (None, "discrimination"):
        raise LexcoreError(f"the {plan.settings.game} game needs two robots; give a second port")
    move_every = match.move_every
    if move_every is None:
        move_every = 1 if urls else _games_in_one_place(len(ports), games)

    def run(journal: Journal, links: list[Link]) -> None:
        """Connect to the robots, adding their links to `links`, and play into the `journal`."""
        with ExitStack() as stack:
            visit = plan.agents.games if plan.agents else 0
            owner = Owner(Terminal(stack), "--move-every")
            virtual = VirtualArena(urls, plan.arena, plan.seed, visit) if urls else None
            if move_every and not virtual:
                owner.check_present()
            connect_all(virtual.ports if virtual else ports, journal, links, stack)
            setup = _make_setup(links, plan, virtual=bool(urls))
            playing = Match(links, match, Referee(setup), virtual or owner, journal)
            playing.start(stack)
            note_setup(journal, setup, command)
            with _showing(games) as show:
                playing.run(games, move_every, show)

    return journalled(run, output, force)


def _games_in_one_place(robots: int, games: int) -> int:
    """Return how many games real robots play before a person puts them down again, or 0 for never.

    `robots` is how many robots play, and `games` how many games in all. The result is 0 for a lone
    robot or a short match, and, with a warning, if there is no terminal at which to ask.
    """
    if robots == 1 or games <= WANDERING_GAMES:
        return 0
    if sys.stdin.isatty():
        return WANDERING_GAMES
    log.warning(
        "with no terminal nobody can be asked to put the robots down again, and after %d games "
        "they may have wandered too far to point: play fewer, and go on with --resume",
        WANDERING_GAMES,
    )
    return 0


@contextmanager
def _showing(games: int) -> Iterator[Callable[[Story], None]]:
    """Yield a function that shows each finished game on a scoreboard for so many `games`.

    Without a terminal the function does nothing, and nothing that draws is imported.
    """
    if sys.stderr.isatty():
        from lexbridge.live.scoreboard import Scoreboard
        from lexbridge.recorder.display import live_view

        board = Scoreboard(games)
        with live_view(board.view):
            yield board.add
    else:
        yield lambda story: None


def _resumed_plan(path: PathLike, asked: _Plan, seed: int | None) -> _Plan:
    """Return the plan that goes on from the log at `path`, with its agents and its rules.

    `asked` is what the user has given now: it may change the pointing and the arena, but no other
    rule. `seed` replaces the stored seed, unless it is None.
    """
    with opened(path) as file:
        if "live" not in file:
            raise LexcoreError(f"{path} is not a log of lexbridge play")
        setup = read_setup(file)
        has_games = "run" in file
    settings = LiveSettings.stored(setup.settings)
    settings = replace(settings, pointing=asked.settings.pointing or settings.pointing)
    typed = replace(asked.settings, games=None).as_dict()
    kept = {n: value for n, value in settings.as_dict().items() if typed[n] not in (None, value)}
    if kept:  # A default that was typed looks like one that was not, so it gets only a note.
        listed = ", ".join(f"{name} ({value})" for name, value in kept.items())
        if any(typed[name] != getattr(LiveSettings(), name) for name in kept):
            raise LexcoreError(f"--resume keeps the stored {listed}")
        log.info("going on with the stored %s", listed)
    rules = settings.for_engine().as_dict()
    agents = Population.load(path) if has_games else Population.from_arrays(rules, setup.start)
    arena = ArenaSettings.of(setup.arena or {}) if asked.arena == ArenaSettings() else asked.arena
    return _Plan(settings, arena, setup.seed if seed is None else seed, agents)


def _make_setup(links: Sequence[Link], plan: _Plan, virtual: bool) -> Setup:
    """Settle the rules and the agents for these robots, or raise an error that says what they lack.

    `virtual` says whether they are simulated, in which case the arena's settings are stored too.

    The agents are those of the `plan`, or else new ones. The result holds the rules, the seed, the
    robots' descriptions and the agents' arrays. Pointing by gesture is refused unless each robot
    has a beacon and a pair of infrared sensors.
    """
    robots = [link.description.model_dump() for link in links]
    named = {f"the robot on {link.name}": robot for link, robot in zip(links, robots, strict=True)}
    pairs = common_pairs(named, plan.settings.pairs)
    settings = replace(plan.settings, games=None).settled(len(links), pairs)
    if settings.gestures:
        for link in links:
            if not (link.description.has_beacon and "infrared" in link.description.pairs):
                raise LexcoreError(
                    f"the gesture needs a beacon and an infrared pair, and the robot on "
                    f"{link.name} lacks one: use ",
                    OptionName("pointing", "bearing"),
                )
    agents = plan.agents or Population(settings.for_engine(), channel_names=pairs, seed=plan.seed)
    return Setup(
        settings=settings.as_dict(),
        seed=plan.seed,
        robots=robots,
        arena=plan.arena.as_dict() if virtual else None,
        start=agents.arrays(),
    )
