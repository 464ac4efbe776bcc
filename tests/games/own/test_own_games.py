"""Games of one's own, from Python: what lexcore supplies, and that compiled code does as Python."""

import copy
import math
import pickle
import runpy
import types
from pathlib import Path
from typing import Literal

import networkx as nx
import numpy as np
import pytest

import lexcore
from lexcore import LexcoreError

EXAMPLE = Path(__file__).parents[3] / "examples" / "dialects.py"
Dialects = runpy.run_path(str(EXAMPLE), run_name="dialects")["Dialects"]


def arrays_of(result):
    return {name: each.values.tolist() for name, each in result.conditions[0].arrays.items()}


class Tally(lexcore.Game):
    """It notes who spoke to whom, and what each method of the generator gave."""

    def make_world(self):
        return {"met": np.zeros((self.agents,) * 2, int), "drawn": np.zeros((5, 4000))}

    def newborn(self, number, world):
        return {"number": number, "others": len(world.met) - 1}

    def interact(self, sender, receiver, random, game, world):
        world.met[sender.number, receiver.number] += 1
        world.drawn[0, game] = random.uniform(2, 4)
        world.drawn[1, game] = random.normal(1, 3)
        world.drawn[2, game] = random.integers(-1, 2)
        world.drawn[3, game] = random.choice(4, p=np.array([0.2, 0.0, 0.8, 0.0]))
        world.drawn[4, game] = random.choice(np.array([5, 7]))

    def measures(self, agents, world):
        return {"meetings": world.met.sum(), "others": agents[-1].others}


def tallied(name, **options):
    return lexcore.play(Tally, games=4000, **options).conditions[0].arrays[f"world/{name}"].values


def test_a_game_that_was_never_played_can_be_copied_and_pickled():
    game = Tally(agents=7)
    assert copy.deepcopy(game) == game
    assert pickle.loads(pickle.dumps(game)).agents == 7


def test_all_meet_all_alike():
    met = tallied("met", agents=4)
    assert not met.diagonal().any()
    assert met[~np.eye(4, dtype=bool)] == pytest.approx(4000 / 12, rel=0.2)


def test_only_neighbours_meet():
    ring = nx.to_numpy_array(nx.circulant_graph(8, [1, 2]))
    assert np.array_equal(tallied("met", agents=8, network="ring", neighbours=4) > 0, ring > 0)
    met = tallied("met", graph=nx.DiGraph([("a", "b"), ("a", "c"), ("b", "c")]))
    assert met == pytest.approx(np.array([[0, 1000, 1000], [0, 0, 2000], [0, 0, 0]]), rel=0.1)


def test_the_generator_has_numpys_distributions():
    uniform, normal, whole, weighted, member = tallied("drawn")
    assert (uniform.min(), uniform.mean(), uniform.max()) == pytest.approx((2, 3, 4), abs=0.04)
    assert (normal.mean(), normal.std()) == pytest.approx((1, 3), abs=0.15)
    assert ({*whole}, {*weighted}, {*member}) == ({-1, 0, 1}, {0, 2}, {5, 7})
    assert np.mean(weighted == 2) == pytest.approx(0.8, abs=0.03)


def test_a_game_that_returns_nothing_has_only_its_own_measures():
    result = lexcore.play(Tally, games=4000, trials=2)
    assert list(result.conditions[0].measures) == ["meetings", "others"]
    assert result["others"].mean == 9
    curves = result.curves()
    assert curves["meetings"].tolist() == curves["game"].tolist()
    assert "meetings, along the games" in lexcore.report_page(result).html


def halved(number):
    return number / 2


class Account:
    FEE = 0.25

    def __init__(self):
        self.money, self.open, self.history = 0.0, False, np.zeros((2, 3), np.float32)

    @property
    def worth(self):
        return self.money - self.FEE

    @staticmethod
    def doubled(number):
        return 2 * number

    def pay(self, amount, times=1):
        self.money += amount * times


class Bank(lexcore.Game):
    agents = 2
    amount = 3
    mode: Literal["halve", "double"] = "halve"
    bonus: float | None = None

    def newborn(self):
        return Account()

    def due(self, account):
        return halved(self.amount) if self.mode == "halve" else account.doubled(self.amount)

    def interact(self, speaker, hearer, game):
        for account in (speaker, hearer):
            account.pay(self.due(account), times=2)
            account.history[1, -1] = account.worth
            account.history *= 2
            account.open = game > 1
            if self.bonus is not None:
                account.pay(self.bonus)
        return game / 10


@pytest.mark.parametrize("settings", [{}, {"mode": "double", "amount": 5, "bonus": 0.5}])
def test_methods_properties_and_settings_work_as_in_python(settings):
    game, pair = Bank(**settings), (Account(), Account())
    successes = [game.interact(*pair, number) for number in range(10)]
    result = lexcore.play(game, games=10)
    assert result["communicative_success"].mean == pytest.approx(successes[-1])
    for name, value in vars(pair[0]).items():
        assert arrays_of(result)[f"agents/{name}"] == [np.asarray(value).tolist()] * 2


def test_one_seed_decides_everything():
    alone, shared = (lexcore.play(Dialects, games=500, trials=4, jobs=n) for n in (1, 2))
    plan = {"experiment": Dialects, "trials": 4, "settings": {"games": 500}}
    swept = lexcore.sweep(plan | {"grid": {"variants": [3, 5]}}, jobs=2)
    shares = alone.conditions[0].measures["leading_share"].tolist()
    assert len({*shares}) == 4
    assert shared.conditions[0].measures["leading_share"].tolist() == shares
    assert swept.conditions[0].measures["leading_share"].tolist() == shares
    assert swept.conditions[1].arrays["agents/habit"].values.shape == (30, 5)
    assert lexcore.play(Dialects, games=500, seed=1)["leading_share"].mean not in shares


def test_measuring_changes_no_game():
    every, first = (
        lexcore.play(Dialects, games=500, trials=2, all_curves=x) for x in (True, False)
    )
    assert every.rows()[0]["measures"] == first.rows()[0]["measures"]
    assert first.curves().query("trial == 1")["leading_share"].count() == 1


def test_a_resumed_run_is_an_unbroken_one(tmp_path):
    options = {"network": "small-world", "rate": 0.05, "seed": 3}
    whole = lexcore.play(Dialects, games=3000, **options)
    lexcore.save_result(lexcore.play(Dialects, games=700, **options), tmp_path / "part.h5")
    doubled = lexcore.play(Dialects, resume=tmp_path / "part.h5")
    resumed = lexcore.play(Dialects, resume=doubled, games=1600)
    assert (resumed.rows(), arrays_of(resumed)) == (whole.rows(), arrays_of(whole))
    games = resumed.curves()["game"]
    assert games.is_monotonic_increasing
    assert games.iloc[0] < 700 < games.iloc[-1] == 3000


def test_a_run_is_resumed_only_as_it_was():
    part = lexcore.play(Dialects, games=100)
    with pytest.raises(LexcoreError, match=r"so rate stays 0\.1"):
        lexcore.play(Dialects, resume=part, rate=0.2)
    with pytest.raises(LexcoreError, match="is of own:Dialects, not of"):
        lexcore.play(Bank, resume=part)
    with pytest.raises(LexcoreError, match="this is none"):
        lexcore.play(Dialects, resume=lexcore.play("naming"))
    part.conditions[0].arrays["agents/habit"] = lexcore.Quantity(np.ones((30, 9)), "1")
    with pytest.raises(LexcoreError, match=r"stored agents/habit is float64 of shape \(30, 9\)"):
        lexcore.play(Dialects, resume=part)


def test_settings_named_like_those_of_built_in_games_are_the_games_own():
    class Namesake(Dialects):
        committed: float = 0.1
        generations: int = 2
        groups: int = 2
        contact_at: int = 50
        length: int = 3

    plan = {"experiment": Namesake, "trials": 2, "settings": {"games": 100}}
    swept = lexcore.sweep(plan | {"grid": {"committed": [0.1, 0.2]}}, jobs=1)
    page = lexcore.report_page(swept)
    assert "MODULE:Namesake" in page.html
    legends = [
        each.get_legend_handles_labels()[1] for f in page.figures.values() for each in f.axes
    ]
    assert "meet" not in str(legends)


def game_with(**members):
    usual = {"newborn": lambda self: {"score": 0.0}, "interact": lambda self, a, b: True}
    members = {name: each for name, each in (usual | members).items() if each is not None}
    return types.new_class("Mine", (lexcore.Game,), exec_body=lambda body: body.update(members))


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"interact": None}, "needs a method `interact`"),
        ({"seed": 3}, "setting seed of Mine needs another name"),
        ({"__annotations__": {"size": int}}, "needs a default"),
        ({"__annotations__": {"N": int}, "N": 3}, "in lower case"),
        ({"__annotations__": {"odds": list}, "odds": [1]}, "must be an int, a float"),
        ({"__init__": lambda self: None}, "cannot have __init__"),
        ({"agents": 1}, "agents must be between 2 and"),
        ({"interact": lambda self, a, random: True}, "must begin with self, speaker, hearer"),
        ({"interact": lambda self, a, b, rng: True}, "'rng'; choose from world, game, random"),
        ({"interact": lambda self, a, b, world: True}, "needs a make_world"),
        ({"newborn": lambda self: {"x": np.random.rand()}}, "no seed would decide"),  # noqa: NPY002
        ({"newborn": lambda self: None}, "an object with attributes, or a dict, not None"),
        ({"newborn": lambda self: {"names": []}}, "its names is of type list"),
        ({"newborn": lambda self: {"x": [][0]}}, r"newborn failed at line \d+ of test_own_games"),
        ({"newborn": lambda self, number: {"x": np.ones(number + 1)}}, "one shape in all agents"),
        ({"newborn": lambda self, number: {"x": number / 2 or 0}}, "one type in all agents"),
        ({"newborn": lambda self: {"x": np.zeros(10**5)}, "agents": 10**6}, "limit is 4 GiB"),
        ({"measures": lambda self, agents: 3}, "must return a dict"),
        ({"measures": lambda self, agents: {"x": agents.score}}, "x must be one number"),
        ({"measures": lambda self, agents: {"x": math.inf}}, "x is infinite"),
        ({"measures": lambda self, agents: {"a/b": 1}}, "only letters, digits and _"),
        ({"measures": lambda self, agents: agents.score.fill(1)}, "read-only"),
        ({"interact": lambda self, a, b: None}, "nothing is measured"),
    ],
)
def test_a_mistake_in_a_games_parts_gets_one_line(members, message):
    with pytest.raises(LexcoreError, match=message):
        lexcore.play(game_with(**members), games=10)
