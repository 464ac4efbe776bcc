"""The list of commands. Each is imported only when it is called, to keep start-up short."""

from collections.abc import Sequence

from cyclopts import App

import lexcore
from lexcore.cli import terminal

COMMANDS = {
    "demo": ("demo:demo", "From a simulated corridor to a lexicon and a report."),
    "learn": ("learn:learn", "Two agents learn words for a recording; say how much they tell."),
    "name": ("learn:name", "Name every scan or object with a run's words, as CSV."),
    "routes": ("learn:routes", "Do the words hold on a second visit? Can they give a route?"),
    "guide": ("guide:guide", "One simulated robot tells routes in words, and another drives them."),
    "map": ("map:map", "Correct the drift of a recording, and draw its walls."),
    "reproduce": ("reproduce:app", "The papers' tables and figures, beside their own values."),
    "play": ("play:play", "Language games in a population: Steels', or a game of your own."),
    "merge": ("merge:merge", "Put two stored populations together, as groups that have met."),
    "replay": ("replay:replay", "Check the games of live robots, or play new ones on their data."),
    "sweep": ("sweep:sweep", "Run a grid of settings from a TOML plan, here or on a cluster."),
    "report": ("report:report", "Turn runs and sweeps into one HTML page."),
    "info": ("files:info", "Say what a file holds."),
    "convert": ("files:convert", "A log, bag or table to HDF5, or a run's results to CSV."),
    "simulate": ("simulate:simulate", "Record a simulated robot on a floor plan."),
    "fetch": ("files:fetch", "Download a public log."),
}

app = terminal.program(lexcore, COMMANDS)


def main(arguments: Sequence[str] | None = None) -> None:
    terminal.run(app, arguments, _own_game)


def _own_game(words: Sequence[str]) -> tuple[App, Sequence[str]] | None:
    """A game of one's own has options of its own, so `play` hands it to a program made for it."""
    if len(words) < 2 or words[0] != "play" or words[1].startswith("-"):
        return None
    from lexcore.games.own.names import is_own_game

    if not is_own_game(words[1]):
        return None
    from lexcore.cli.commands.own_game import program_for

    return program_for(words[1]), words[2:]
