"""Steels' games beside the tests' oracle, and the naming game beside Mesa. Each starts newborn."""

import mesa
import numpy as np
import pytest

from lexcore import Population, ReadSettings, play, read
from tests.oracles.continuous import Gaussians
from tests.oracles.steels import Steels


def play_ours(game, games, **changes):
    """As a trial does: the last tenth is measured, though no more than 10,000 games of it."""
    population = Population(game, **changes)
    population.play(games * 9 // 10, stride=games)
    return population.play(games // 10)


@pytest.mark.parametrize(
    ("game", "games", "target"),
    [("discrimination", 50_000, 100), ("language", 20_000, 50), ("guessing", 20_000, 50)],
)
def test_steels(race, game, games, target):
    def oracle():
        plain = Steels(Population(game))
        return [plain.play(measured=number >= games * 0.9) for number in range(games)]

    race(
        f"{game} game, 10 agents",
        ours=lambda: play_ours(game, games),
        peers={"plain Python": oracle},
        target=target,
        amount=games,
        unit="games",
        rounds=3,
    )


def test_prototypes(race, data):
    """Through `play`. Trees run as fast as they did in 0.1.0."""
    wine = read(data / "winequality-red.csv", ReadSettings(ignore="quality"))
    options = {"world": wine, "context": 10, "games": 1_000_000}
    race(
        "guessing game with prototypes, wine",
        ours=lambda: play("guessing", concepts="prototypes", **options),
        peers={"trees": lambda: play("guessing", **options)},
        target=2,
        amount=options["games"],
        unit="games",
        rounds=2,
    )


def test_gaussian(race):
    options = {"concepts": "gaussian", "world": np.random.default_rng(0).random((1000, 11))}

    def oracle():
        plain = Gaussians(Population(context=10, **options))
        return [plain.play() for _ in range(1000)]

    race(
        "guessing game with Gaussian concepts",
        ours=lambda: play_ours("guessing", 20_000, context=10, **options),
        peers={"plain NumPy": (oracle, 1000)},
        target=50,
        amount=20_000,
        unit="games",
        rounds=2,
    )


class Talker(mesa.Agent):
    def __init__(self, model):
        super().__init__(model)
        self.names = []

    def speak(self, hearer):
        if not self.names:
            self.names.append(self.model.steps)
            self.model.total += 1
        word = self.random.choice(self.names)
        if word in hearer.names:
            self.model.total -= len(self.names) + len(hearer.names) - 2
            self.names, hearer.names = [word], [word]
        else:
            hearer.names.append(word)
            self.model.total += 1


class NamingModel(mesa.Model):
    def __init__(self, agents):
        super().__init__(seed=0)
        self.talkers = [Talker(self) for _ in range(agents)]
        self.total = self.peak = 0

    def step(self):
        speaker, hearer = self.random.sample(self.talkers, 2)
        speaker.speak(hearer)
        self.peak = max(self.peak, self.total)


def test_naming(race):
    agents, games = 1000, 100_000  # About twice the time to consensus.

    def peer():
        model = NamingModel(agents)
        for _ in range(games):
            model.step()

    def ours():
        for seed in range(20):
            Population("naming", agents=agents, seed=seed).play(games, stride=100)

    race(
        "naming game, 1,000 agents",
        ours=ours,
        peers={"Mesa": (peer, games)},
        target=75,
        amount=20 * games,
        unit="games",
    )


def inhibition(score, won, step):
    return score + step if won else score - step


@pytest.mark.parametrize(("game", "agents"), [("naming", 200), ("guessing", 10)])
def test_own_rule(race, game, agents):
    """The built-in rule written again, so that both play the very same games."""
    options = {"agents": agents, "games": 50_000, "trials": 10, "jobs": 1}
    race(
        f"a user's score rule, {game} game",
        ours=lambda: play(game, alignment=inhibition, **options),
        peers={"the built-in rule": lambda: play(game, alignment="inhibition", **options)},
        target=0.5,
        amount=options["games"] * options["trials"],
        unit="games",
    )
