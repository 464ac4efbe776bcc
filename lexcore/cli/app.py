"""The list of commands. Each is imported only when it is called, to keep start-up short."""

from collections.abc import Sequence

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
    "play": ("play:play", "Discrimination, language, guessing or naming games in a population."),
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
    terminal.run(app, arguments)
