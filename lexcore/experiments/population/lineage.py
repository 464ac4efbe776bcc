"""Iterated learning: each generation learns from the one before, and is measured before it teaches.

The first generation, the *founders*, invents the language. Each later one begins with no words. In
its *lessons*, each agent hears a teacher in `bottleneck` games. Then the new agents play
`peer_games` among themselves.

A `population` is the agents of one trial, with their world and their settings. Frozen games are
played with learning switched off. `scenes` are recorded percepts that take the place of a world, or
None. A `watcher` is a function that is told of the progress, and may stop the work by raising. A
`condition` holds all trials of one choice of settings: each measure's value in each trial, and the
first trial's arrays. `condition[name]` is a measure's mean over the trials, with its standard
error.
"""

import copy
import math
from collections.abc import Iterator
from typing import NamedTuple

from lexcore._utils import progress
from lexcore._utils.progress import Watcher
from lexcore.errors import OptionName
from lexcore.experiments.population import contact
from lexcore.games.log import Log
from lexcore.games.population import Population
from lexcore.games.settings import GameSettings
from lexcore.games.worlds import Scenes
from lexcore.result import Condition

MIN_TEST_GAMES = 2000
"""The fewest frozen games by which a generation is measured."""
MAX_TEST_GAMES = 50_000
"""The most such games, which a world of many objects needs."""
OF_A_WHOLE_RUN = ("convergence_time", "peak_words")
"""These measures mean nothing for one generation."""
NOTABLE_LOSS = 0.1
"""If the share of successful games falls by more over the generations, the language erodes."""


class Generation(NamedTuple):
    """One generation, as it was when it had played all its games."""

    number: int
    games: int
    """Played so far, by all generations."""
    tests: Log
    measures: dict[str, float]


def measure_generation(
    population: Population, teachers: Population | None, scenes: Scenes | None
) -> Generation:
    """Measure the present generation by frozen games, on the objects held out if there are any.

    `teachers` is the generation before, or None for the founders.

    The measures are those of the games, a census of the agents' words and concepts, and
    `teacher_success`, the share of games with the teachers that succeed (NaN for the founders).
    Scenes, groups and objects held out each add their own.

    `population` is that generation, and it plays on `scenes` unless they are None. The result also
    has its number, the games played so far, and the log of the frozen games.
    """
    settings = population.settings
    games = min(max(MIN_TEST_GAMES, settings.sample), MAX_TEST_GAMES)
    tests = population.test(games, scenes, stride=1, watcher=progress.unwatched)
    with_teachers = population.test_with(teachers, games, scenes).success if teachers else math.nan
    measures = {"teacher_success": with_teachers, **tests.measures(), **population.census()}
    if scenes is not None:
        measures |= tests.truth()
    if contact.can_compare(population, scenes):
        measures |= population.compare_groups(games, scenes)
    if settings.holdout and settings.game_type.sensing:
        measures |= population.utterance_measures(progress.unwatched)
    kept = {name: value for name, value in measures.items() if name not in OF_A_WHOLE_RUN}
    return Generation(population.generation, population.games, tests, kept)


def descendants(
    population: Population, count: int, scenes: Scenes | None, watcher: Watcher
) -> Iterator[Generation]:
    """Replace the agents of `population` `count` times, and yield each new generation's measures.

    The population is changed in place. Each generation has its lessons and then its own games, on
    the `scenes` if there are any. `watcher` is told how many games of all generations are done.
    """
    settings = population.settings
    lesson_games, games_each = settings.lessons, settings.generation_length
    total = count * games_each
    for start in range(0, total, games_each):
        teachers = copy.copy(population)
        lessons_end = start + lesson_games
        lesson_watcher = progress.part(watcher, "games", start, lessons_end, total)
        population.next_generation(scenes=scenes, watcher=lesson_watcher)
        peer_watcher = progress.part(watcher, "games", lessons_end, start + games_each, total)
        population.play(games_each - lesson_games, scenes, watcher=peer_watcher)
        yield measure_generation(population, teachers, scenes)


def verdict(condition: Condition, settings: GameSettings) -> Iterator[str]:
    """Yield sentences on what became of the language, from the first generation to the last.

    `condition` holds the trials of a run of generations, and `settings` are that run's. The
    sentences give the success with the teachers and among the agents, its chance level, and advice
    if it fell.
    """
    generations = condition.curves["generation"]
    first, last = int(generations.min()), int(generations.max())
    held_out = " on objects held out" if settings.holdout and settings.game_type.sensing else ""
    yield f"The figures are those of generation {last:,}, from frozen games{held_out}."
    if last > 1:
        peers = f", then played {settings.peer_games:,} together" if settings.peer_games else ""
        yield (
            f"Its agents each heard a frozen teacher in {settings.bottleneck:,} games{peers}. Of "
            f"their games with those teachers, {condition['teacher_success'].mean:.1%} succeed."
        )
    success, where = "communicative_success", "among the agents"
    if "within_success" in condition.measures:
        success, where = "within_success", "within a group"
    before = condition.curves[success][generations == first].mean()
    after = condition[success].mean
    when = f"{before:.1%} in generation {first:,}, and " if first < last else ""
    yield f"Success {where} is {when}{after:.1%} in generation {last:,}."
    if settings.game_type.sensing:
        yield f"With words drawn at random, it would be {condition['chance_success'].mean:.1%}."
    if before - after > NOTABLE_LOSS:
        yield (
            f"The language erodes. A wider {OptionName('bottleneck').both} hands more of it down, "
            f"and {OptionName('peer_games').both} lets each generation mend it."
        )
