"""The games through `play` or the command, with their measures, beside plain Python and Mesa.

A run's first trial also makes the curves of every measure. Brief trials are raced by the batch.
"""

import mesa
import numpy as np
import pandas as pd
import pytest

from lexcore import Population, play
from lexcore.games.rules import GAMES
from tests.oracles.continuous import Gaussians
from tests.oracles.steels import Steels

TRIALS = 100


@pytest.mark.parametrize(
    ("game", "games", "target"),
    [("discrimination", 50_000, 100), ("language", 20_000, 50), ("guessing", 20_000, 50)],
)
def test_steels(race, game, games, target):
    def oracle():
        plain = Steels(Population(game))
        return [plain.play(measured=number >= games * 0.9) for number in range(games)]

    race(
        f"{game} game, 10 agents, {TRIALS} trials",
        ours=lambda: play(game, games=games, trials=TRIALS, jobs=1),
        peers={"plain Python": (oracle, games)},
        target=target,
        amount=TRIALS * games,
        unit="games",
        rounds=3,
    )


@pytest.mark.parametrize(("agents", "games"), [(60, 1_080_000), (100, 3_000_000)])
def test_crowd(race_release, agents, games):
    """`games` is the default length."""
    command = ["lexcore", "play", "guessing", "--agents", agents]
    race_release(f"guessing game, {agents} agents", command, target=4, amount=games, unit="games")


def test_prototypes(race, today, release, data):
    games, wine = 5_000_000, today.folder / "wine.csv"  # Enough to dwarf starting up.
    pd.read_csv(data / "winequality-red.csv", sep=None, engine="python").drop(
        columns="quality"
    ).to_csv(wine, index=False)
    command = ["-m", "lexcore", "play", "guessing", "--world", wine, "--context", 10]
    ours = [*command, "--games", games, "--concepts", "prototypes"]
    race(
        "guessing game with prototypes, wine, whole process",
        ours=lambda: today(*ours),
        peers={"the release's trees": lambda: release(*command, "--games", games)},
        target=2,
        amount=games,
        unit="games",
        rounds=3,
        memory=lambda _: today.peak_bytes(*ours),
    )


@pytest.mark.parametrize(("objects", "channels"), [(50_000, 24), (5000, 240)])
@pytest.mark.parametrize(
    ("game", "concepts"),
    [(game, kind) for game, rules in GAMES.items() if rules.sensing for kind in rules.concepts],
)
def test_large_table(race, today, game, concepts, objects, channels):
    """Related columns, half of them skewed."""
    random, table = np.random.default_rng(0), today.folder / "table.csv"
    values = random.normal(size=(objects, 6)) @ random.normal(0, 0.4, (6, channels))
    values += random.normal(0, 0.5, values.shape)
    values[:, ::2] = np.exp(values[:, ::2])
    pd.DataFrame(values).add_prefix("c").to_csv(table, index=False, float_format="%.4g")
    command = ["-m", "lexcore", "play", game, "--world", table, "--concepts", concepts]
    peaks = []
    race(
        f"{game} game with {concepts}, {objects:,} × {channels} table, whole process",
        ours=lambda: peaks.append(today.peak_bytes(*command)),
        peers={"half a minute": 30},
        target=1,
        amount=1,
        unit="runs",
        rounds=1,
        memory=lambda _: peaks[0],
        warm=False,
    )


def test_gaussian(race):
    options = {"concepts": "gaussian", "world": np.random.default_rng(0).random((1000, 11))}

    def oracle():
        plain = Gaussians(Population(context=10, **options))
        return [plain.play() for _ in range(1000)]

    race(
        "guessing game with Gaussian concepts",
        ours=lambda: play("guessing", games=200_000, context=10, **options),
        peers={"plain NumPy": (oracle, 1000)},
        target=50,
        amount=200_000,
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
    agents, games = 1000, 40_000  # Consensus takes about 50,000.

    def peer():
        model = NamingModel(agents)
        for _ in range(games):
            model.step()

    race(
        f"naming game, 1,000 agents, {TRIALS} trials",
        ours=lambda: play("naming", agents=agents, games=games, trials=TRIALS, jobs=1),
        peers={"Mesa": (peer, games)},
        target=75,
        amount=TRIALS * games,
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
