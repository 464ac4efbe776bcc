"""The whole way from a simulated corridor to a report, with every step kept in a folder."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from lexcore.experiments.places.learn import learn
from lexcore.experiments.places.routes import routes
from lexcore.io.hdf5.recordings import save_recording
from lexcore.io.hdf5.results import save_result
from lexcore.io.output import check_output
from lexcore.io.read import source_of
from lexcore.report.page import report_page
from lexcore.result import Result
from lexcore.settings import Trials
from lexcore.sim.simulation import simulate

FILES = ("corridor.h5", "run.h5", "routes.h5", "report.html")
TRIALS = 4
"""Enough for intervals, and few enough for a first look."""


class Demo(NamedTuple):
    learned: Result
    followed: Result
    page: Path


def demo(folder: Path, trials: Trials, command: str, force: bool = False) -> Demo:
    folder.mkdir(parents=True, exist_ok=True)
    corridor, words, ways, page = paths = [folder / name for name in FILES]
    for path in paths:
        check_output(path, force)
    trials = replace(trials, trials=trials.trials or TRIALS)
    save_recording(recording := simulate(seed=trials.seed), corridor, force)
    recording = replace(recording, source=source_of(corridor))
    learned = replace(learn(recording, trials=trials), command=command)
    save_result(learned, words, force)
    followed = replace(routes(learned, recording, trials), command=command)
    save_result(followed, ways, force)
    runs = {"Words for places": learned, "Second visits and routes": followed}
    report_page(runs, title="Two robots find words for an office").save(page, force)
    return Demo(learned, followed, page)
