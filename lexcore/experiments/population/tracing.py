"""Plays stretches of games, and keeps a step-by-step account of the few that are *traced*.

A `population` is the agents of one trial, with their world and their settings. Games are numbered
from 1 over its whole life, and `population.games` is the number played so far. A game's *story* is
the text that tells it. A `Scene` is what one game shows its speaker and its hearer, as when robots
recorded it. A `Log` holds how many games of a stretch ended in each way, and detailed records of a
sample of them. A `watcher` is a function that is told of the progress, and may stop the work by
raising.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from lexcore._utils.progress import Watcher
from lexcore.errors import LexcoreError
from lexcore.games.log import Log
from lexcore.games.population import Population
from lexcore.games.worlds import Scene, Scenes

MAX_TRACED = 10_000
"""The most games that a user may ask to trace."""


def games_to_trace(asked: Sequence[int], first: int, end: int) -> set[int]:
    """Return the numbers of the games to trace, in a run from after game `first` up to `end`.

    They are those `asked` for. If that is empty, they are the games at 0.1%, 1%, 10%, 50% and 100%
    of the run. Too many numbers, or one outside the run, are refused with an error.
    """
    if len(asked) > MAX_TRACED:
        raise LexcoreError(f"at most {MAX_TRACED:,} games can be traced")
    outside = [number for number in asked if not first < number <= end]
    if outside:
        raise LexcoreError(f"cannot trace game {outside[0]}: this run plays {first + 1} to {end}")
    return set(asked) or {first + math.ceil((end - first) / part) for part in (1000, 100, 10, 2, 1)}


def play_until(
    population: Population,
    scenes: Scenes | None,
    stop: int,
    stride: int,
    traced: set[int],
    stories: list[str],
    watcher: Watcher,
) -> Log:
    """Let `population` play up to and including game number `stop`, and return those games' log.

    The games are drawn from the recorded `scenes`, or from its world if that is None. Every
    `stride`th game gets a record. The story of each game whose number is in `traced` is appended to
    `stories`, and `watcher` is told of the progress.
    """
    logs = []
    for number in sorted(n for n in traced if population.games < n <= stop):
        games_before = number - 1 - population.games
        logs.append(population.play(games_before, scenes, stride=stride, watcher=watcher))
        story = population.tell(scenes)
        stories.append(str(story))
        # Tracing must not change the measures, so the game keeps its record only in its turn.
        kept_records = 1 if number % stride == 0 else 0
        logs.append(replace(story.log, records=story.log.records[:kept_records]))
    rest = population.play(stop - population.games, scenes, stride=stride, watcher=watcher)
    return Log.join([*logs, rest]) if logs else rest


def play_script(
    population: Population,
    script: Sequence[Scene],
    traced: set[int],
    stories: list[str],
    watcher: Watcher,
) -> Log:
    """Let `population` play one game on each scene of `script`, in order, and return their log.

    The story of each game whose number is in `traced` is appended to `stories`, and `watcher` is
    told of the progress.
    """
    logs = []
    numbered = enumerate(script, population.games + 1)
    for is_traced, stretch in groupby(numbered, lambda game: game[0] in traced):
        scenes = [scene for _, scene in stretch]
        if is_traced:
            new_stories = [population.tell(scene) for scene in scenes]
            stories += map(str, new_stories)
            logs += [story.log for story in new_stories]
        else:
            logs.append(population.replay(Scenes.of(scenes), watcher=watcher))
    return Log.join(logs)
