"""What the measures of a run of games mean, in plain sentences."""

import math
from collections.abc import Iterable, Mapping

from lexcore.games.log import Outcome
from lexcore.games.networks import all_linked
from lexcore.games.settings import GAMES_AN_OBJECT, GameSettings
from lexcore.games.trace import ENDINGS
from lexcore.result import Condition

SETTLED = 0.9  # Any less success needs explaining.
BEYOND_CHANCE = 0.02  # A smaller lead over the chance level is none.


def verdict(condition: Condition) -> Iterable[str]:
    settings = GameSettings.among(condition.settings)
    mean = {name: condition[name].mean for name in condition.measures}
    played = int(condition.arrays["curves/games"].values[-1])
    if settings.game == "naming":
        yield from _consensus(condition, settings, mean, played)
        return
    success, in_a_world = mean["discriminative_success"], "same_object" not in mean
    yield from _discrimination(settings, mean)
    if settings.game_type.talking:
        success, chance = mean["communicative_success"], mean["chance_success"]
        did = "found the topic" if settings.game == "guessing" else "accepted the words"
        yield (
            f"The hearer {did} in {success:.1%}; with words drawn at random, it would have in "
            f"{chance:.1%}."
        )
        if not math.isnan(bits := mean["word_referent_mi"]):
            yield f"An expression carries {bits:z.2f} bits about the topic, beyond chance."
            measured = min(settings.length // 10, settings.sample)
            if in_a_world and measured < GAMES_AN_OBJECT * (settings.objects or 1):
                yield "That reads low: it rests on few games for each object."
    if success < SETTLED and in_a_world:
        yield from _shortfall(condition, settings, played)
    if bounded := mean["bounded_games"]:
        yield (
            f"In {bounded:,.0f} games a search reached its bound (search_limit), so that the set "
            "which it chose may not be the best."
        )


def _discrimination(settings: GameSettings, mean: Mapping[str, float]) -> Iterable[str]:
    """Noise tells any two objects apart, so under noise the figure never stands alone."""
    success = mean["discriminative_success"]
    found = f"In the last tenth of the games, agents singled out the topic in {success:.1%}"
    if not settings.noise:
        yield f"{found}."
    elif not settings.game_type.talking:
        chance = mean["discriminative_chance"]
        yield f"{found}; among copies of it that differ only by noise, they would in {chance:.1%}."
        if success - chance < BEYOND_CHANCE:
            yield "That is no better than chance: noise alone would do as well."


def _shortfall(condition: Condition, settings: GameSettings, played: int) -> Iterable[str]:
    counts = condition.arrays["outcomes"].values[-1].copy()
    counts[Outcome.SUCCESS] = 0
    if played < settings.enough:
        yield (
            f"{played:,} games are too few to judge by: a run of this size needs about "
            f"{settings.enough:,}."
        )
    elif counts.any():
        cause = ENDINGS[Outcome(int(counts.argmax()))].removeprefix("failure: ")
        yield f"Most often a game fails because {cause}."


def _consensus(
    condition: Condition, settings: GameSettings, mean: Mapping[str, float], played: int
) -> Iterable[str]:
    if mean["converged"]:
        yield f"All agents agreed on their names after {mean['convergence_time']:,.0f} games."
    if mean["converged"] == 1:
        return
    share = f" in {1 - mean['converged']:.0%} of the trials" if mean["converged"] else ""
    if not all_linked(condition.arrays["population/links"].values, settings.agents):
        advice = "the network is in several pieces"
    elif settings.turnover or settings.object_turnover:
        advice = "try more, or less turnover"
    else:
        advice = "try more"
    yield f"No consensus{share} in {played:,} games; {advice}."
