"""The list of commands. Each is imported only when it is called, to keep start-up short."""

from collections.abc import Sequence

from cyclopts import App

import lexcore
from lexcore.cli import terminal
from lexcore.cli.help import (
    FAULTS,
    LEARNING,
    MAIN,
    NETWORK,
    READING,
    ROBOTS_GAMES,
    RULES,
    RUNNING,
    Command,
)

START, GAMES, PLACES = "Start here", "Language games", "Words for places"
STUDIES, FILES = "Studies and reports", "Recordings and files"

COMMANDS = {
    "demo": Command(
        "demo:demo",
        START,
        "See one simulated robot tell another the way, in words that they invent.",
        "lexcore demo",
    ),
    "play": Command(
        "play:play",
        GAMES,
        "Let a population of agents play a language game: one of Steels', or your own.",
        "lexcore play naming --agents 100 --trials 20\n"
        "lexcore play guessing --concepts prototypes --noise 0.03 -o run.h5",
        {
            MAIN: "agents games trials concepts noise world output picture",
            "The world": "objects channels context missing object-turnover holdout later change-at",
            "The agents' sensors": "blind miscalibration noise-spread fail-at fail-agents "
            "fail-channels",
            **NETWORK,
            "Groups, generations and minorities": "groups contact-at contact generations "
            "bottleneck peer-games committed",
            **RULES,
            **READING,
            "Running and output": "seed jobs resume stop-early trace all-curves force json",
        },
    ),
    "merge": Command(
        "merge:merge",
        GAMES,
        "Put two stored populations together, as groups that have met.",
        "lexcore merge north.h5 south.h5 -o both.h5\nlexcore play guessing --resume both.h5",
    ),
    "replay": Command(
        "replay:replay",
        GAMES,
        "Check the games that live robots played, or play new ones on what they sensed.",
        "lexcore replay arena.h5 --agents 20 --games 1000000",
        {MAIN: "game games agents concepts output", **ROBOTS_GAMES, **READING, **RUNNING},
    ),
    "guide": Command(
        "guide:guide",
        PLACES,
        "Let one simulated robot tell routes in words, and another drive them.",
        "lexcore guide --plan laboratory --routes 20 -o told.h5 --picture route.gif",
        {
            MAIN: "plan routes leader follower output picture",
            "The lesson, in which they learn words": "lesson-plan lesson-metres symbols "
            "conversation",
            "Routes and robots": "shortest longest width speed follower-scale",
            "The building and the start": "ideal changes furniture start-offset start-turn "
            "start-ahead",
            **FAULTS,
            **RUNNING,
        },
    ),
    "learn": Command(
        "learn:learn",
        PLACES,
        "Let two agents learn words for a recording, and measure what the words carry.",
        "lexcore learn corridor.h5 --partner-body sonar5 -o run.h5",
        {MAIN: "partner partner-body learner symbols trials output", **LEARNING},
    ),
    "name": Command(
        "learn:name",
        PLACES,
        "Name every scan or object with the words of a stored run, as CSV.",
        "lexcore name run.h5 corridor.h5 > words.csv",
        {MAIN: "partner learner perception partner-perception", **READING},
    ),
    "routes": Command(
        "learn:routes",
        PLACES,
        "Test on a recording whether a place gets the same word on a second visit.",
        "lexcore routes run.h5 corridor.h5",
        {
            MAIN: "partner trials output picture",
            "If the run had functions of your own": "learner perception partner-perception",
            **READING,
            **RUNNING,
        },
    ),
    "sweep": Command(
        "sweep:sweep",
        STUDIES,
        "Run a grid of settings from a TOML plan, here or on a cluster.",
        "lexcore sweep plan.toml -o sweep.h5 --picture sweep.png",
    ),
    "reproduce": Command(
        "reproduce:app",
        STUDIES,
        "Repeat the papers' experiments, and show their values beside ours.",
        "lexcore reproduce table1",
    ),
    "report": Command(
        "report:report",
        STUDIES,
        "Turn stored runs and sweeps into one HTML page.",
        "lexcore report run.h5 sweep.h5 -o report.html",
    ),
    "simulate": Command(
        "simulate:simulate",
        FILES,
        "Record a simulated robot on a floor plan.",
        "lexcore simulate --plan laboratory --metres 500 -o corridor.h5",
        {
            MAIN: "output plan metres body ideal seed force",
            "The robot and its sensor": "width beams field-of-view reach spacing noise",
            **FAULTS,
        },
    ),
    "map": Command(
        "map:map",
        FILES,
        "Correct the drift of a recording, and draw its walls.",
        "lexcore map corridor.h5 -o corrected.h5",
        {MAIN: "output picture ros-map cell force json", **READING},
    ),
    "info": Command(
        "files:info",
        FILES,
        "Say what a file holds.",
        "lexcore info corridor.h5",
        {MAIN: "json", **READING},
    ),
    "convert": Command(
        "files:convert",
        FILES,
        "Convert a log, bag or table to HDF5, or a run's results to CSV.",
        "lexcore convert run.h5 trials.csv",
        {MAIN: "force", **READING},
    ),
    "fetch": Command(
        "files:fetch",
        FILES,
        "Download a public log of a real robot, or list those that there are.",
        "lexcore fetch",
    ),
}

app = terminal.program(lexcore, COMMANDS, example="lexcore demo\nlexcore play --help")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command that `arguments` give, which are by default those of the process."""
    terminal.run(app, arguments, _own_game)


def _own_game(words: Sequence[str]) -> tuple[App, Sequence[str]] | None:
    """Return a parser for `play` with a user's own game, and the words that it is to parse.

    `words` are the command line after "lexcore", such as ["play", "mine.py", "--agents", "5"]. The
    parser has an option for each setting of that game, and gets the words after the game's name.
    For a built-in game, or any other command, the result is None.
    """
    if len(words) < 2 or words[0] != "play" or words[1].startswith("-"):
        return None
    from lexcore.games.own.names import is_own_game

    name, options = words[1], words[2:]
    if not is_own_game(name):
        return None
    from lexcore.cli.commands.own_game import program_for

    return program_for(name, options), options
