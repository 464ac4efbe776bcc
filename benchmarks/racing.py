"""A race: lexcore and its rivals do the same work in turns, and their results are judged."""

import os
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits


class Entrant(NamedTuple):
    name: str
    run: Callable[[], Any]
    """Does the work, and returns its result."""
    target: float | None = None
    """How many times as fast as this rival lexcore means to be."""
    share: float = 1.0
    """Of the work, which is all that a slow rival does. Its time is scaled up to the whole."""
    outside: bool = False
    """Whether it is another project's tool."""


def peer(name, run, target=None, share=1.0):
    """Another project's tool."""
    return Entrant(name, run, target, share, outside=True)


def baseline(name, run, target=None, share=1.0):
    """Plain code that a user would write instead, or another way to use lexcore."""
    return Entrant(name, run, target, share)


class Quality(NamedTuple):
    name: str
    """With its unit, and with which way is better where that is not plain."""
    judge: Callable[[Any], float]
    """From an entrant's result to its figure. It is not timed."""


class Finish(NamedTuple):
    entrant: Entrant
    seconds: float
    """Of its best round, for the whole work."""
    quality: float


class Row(NamedTuple):
    work: str
    quality: str
    ours: Finish
    rivals: list[Finish]

    def ratio(self, rival):
        return rival.seconds / self.ours.seconds

    def misses(self, rival):
        return rival.entrant.target is not None and self.ratio(rival) < rival.entrant.target

    def best(self, outside):
        """The fastest peer or the fastest baseline, if there is one."""
        alike = [each for each in self.rivals if each.entrant.outside == outside]
        return min(alike, key=lambda each: each.seconds, default=None)

    def shown(self):
        return [each for each in (self.best(True), self.best(False)) if each]

    def qualities(self):
        """Ours, then each rival's in the order given."""
        return [each.quality for each in (self.ours, *self.rivals)]


def cpu_seconds():
    """Of this process and of the children that have ended. Other programs disturb it little."""
    if os.name == "nt":  # There it is too coarse, and leaves out children.
        return time.perf_counter()
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def run_race(benchmark, work, ours, rivals, quality, rounds, warm):
    """`benchmark` is pytest-benchmark's fixture, which keeps our times for its saved runs."""
    entrants = [Entrant("lexcore", ours), *rivals]
    seconds = {each.name: [] for each in entrants}
    results = {}

    def run(entrant):
        start = cpu_seconds()
        result = entrant.run()
        seconds[entrant.name].append((cpu_seconds() - start) / entrant.share)
        results[entrant.name] = result

    def run_rivals():
        for rival in rivals:
            run(rival)

    with threadpool_limits(1):
        if warm:
            ours()
        benchmark.pedantic(lambda: run(entrants[0]), setup=run_rivals, rounds=rounds)
    finishes = [Finish(e, min(seconds[e.name]), quality.judge(results[e.name])) for e in entrants]
    return Row(work, quality.name, finishes[0], finishes[1:])
