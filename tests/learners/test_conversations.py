"""infomax and grounded: all that the agents share comes through their messages."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexcore import entropy, mutual_information
from lexcore._utils import progress
from lexcore.learners import grounded, infomax
from lexcore.perception.nearest.search import nearest


def infomax_pair(seed, categories=20, symbols=20, confusion=0.1):
    rng = np.random.default_rng(seed)
    a = rng.choice(categories, 600, p=rng.dirichlet(np.full(categories, 3.0)))
    b = np.where(rng.random(600) < confusion, (a + rng.integers(3, size=600)) % categories, a)
    seen = a, rng.permutation(categories)[b]
    private = zip(seen, rng.spawn(2), strict=True)
    return seen, [infomax.InfomaxAgent(own, categories, symbols, rng) for own, rng in private]


def objective(said_a, said_b):
    return mutual_information(said_a, said_b).bits - infomax.PRICE * np.mean(said_a != said_b)


@given(st.integers(0, 2**32), st.integers(1, 20), st.integers(1, 20), st.floats(0, 1))
def test_infomax_objective_is_as_claimed_and_never_falls(seed, categories, symbols, confusion):
    seen, (a, b) = infomax_pair(seed, categories, symbols, confusion)
    before = -np.inf
    for claimed in infomax.converse(a, b):
        assert claimed == pytest.approx(objective(a.words[seen[0]], b.words[seen[1]]), abs=1e-9)
        assert claimed == pytest.approx(a.objective) == pytest.approx(b.objective)
        assert claimed > before
        before = claimed
    assert before > -np.inf


def test_no_single_change_betters_an_infomax_answer():
    seen, (a, b) = infomax_pair(0, categories=8, symbols=5, confusion=0.5)
    heard = next(a.proposals())
    best = objective(heard, b.answer(heard))
    for category, symbol in np.ndindex(8, 5):
        changed = np.where(np.arange(8) == category, symbol, b.words)
        assert objective(heard, changed[seen[1]]) <= best + 1e-6


def test_infomax_reopens_an_agreed_assignment():
    seen, (a, b) = infomax_pair(0, categories=6, symbols=6, confusion=0)
    a.words, b.words = np.zeros((2, 6), int)
    list(infomax.converse(a, b))
    assert np.array_equal(a.words[seen[0]], b.words[seen[1]])
    assert entropy(a.words[seen[0]]) == pytest.approx(entropy(seen[0]))


def grounded_pair(seed, noise):
    """Agent b has other sensors: more of them, mixed, and with noise of their own."""
    rng = np.random.default_rng(seed)
    a = rng.normal(size=(60, 6))[rng.integers(60, size=1600)] + rng.normal(0, 0.1, (1600, 6))
    b = a @ np.linalg.qr(rng.normal(size=(9, 6)))[0].T + rng.normal(0, noise, (1600, 9))
    private = zip((a, b), rng.spawn(2), strict=True)
    return (a, b), [grounded.GroundedAgent(own[:1000], 20, rng) for own, rng in private]


def infomax_words(seed, channel):
    seen, agents = infomax_pair(seed)
    list(infomax.converse(*agents, channel))
    return [agent.words[own] for agent, own in zip(agents, seen, strict=True)]


def grounded_words(seed, channel):
    seen, agents = grounded_pair(seed, noise=0.03)
    list(grounded.converse(*agents, 40, 20, channel))
    return [x.words[nearest(own[1000:], x.prototypes)] for x, own in zip(agents, seen, strict=True)]


@pytest.mark.parametrize("words", [infomax_words, grounded_words])
def test_agreement_falls_to_chance_when_messages_are_scrambled(words):
    def above_chance(channel):
        said = [words(seed, channel) for seed in range(60)]
        return np.mean([np.mean(a == b) - np.mean(a == b[:, np.newaxis]) for a, b in said])

    assert above_chance(lambda said: said) > 0.8
    assert abs(above_chance(np.random.default_rng(0).permutation)) < 0.04


@pytest.mark.parametrize("words", [infomax_words, grounded_words])
def test_a_message_is_one_of_twenty_symbols_for_each_view(words):
    messages = []
    words(0, lambda said: messages.append(said) or said)
    assert np.array(messages).ndim == 2
    assert set(np.unique(messages)) == set(range(20))


def test_a_word_heard_becomes_the_mean_of_ones_own_views_of_it():
    agent = grounded.GroundedAgent([[0.0], [2.0], [10.0], [30.0]], 3, np.random.default_rng(0))
    agent.adopt(np.array([2, 2, 0, 0]))
    assert (agent.words.tolist(), agent.prototypes.tolist()) == ([0, 2], [[20], [1]])
    assert agent.speak().tolist() == [2, 2, 2, 0]
    agent.align(np.array([2, 0, 0, 0]))
    assert agent.prototypes.tolist() == [[14], [0]]
    agent.adopt(np.array([2, 2, 0, 2]))
    assert (agent.words.tolist(), agent.prototypes.tolist()) == ([0, 2, 2], [[10], [1], [30]])


def test_coining_agrees_with_a_plain_oracle():
    rng = np.random.default_rng(0)
    views, draws = rng.normal(size=(300, 5)).astype(np.float32), rng.random(6)
    prototypes = rng.normal(size=(4, 5)).astype(np.float32)
    captors = grounded._capture(views, prototypes, nearest(views, prototypes), draws)
    for draw in draws:
        distances = np.linalg.norm(views[:, np.newaxis] - prototypes, axis=2)
        owners = distances.argmin(axis=1)
        odds = np.cumsum(np.bincount(owners)[owners] * (distances.min(axis=1) > 0))
        prototypes = np.vstack([prototypes, views[odds.searchsorted(draw * odds[-1], "right")]])
    assert np.array_equal(captors, np.maximum(nearest(views, prototypes) - 4, -1))


@pytest.mark.parametrize("words", [infomax_words, grounded_words])
def test_a_conversation_can_be_stopped_at_any_time(words):
    events = []
    with progress.watching(lambda *_: events.append("chance")):
        words(0, lambda said: events.append("message") or said)
    assert "message message message" not in " ".join(events)
    assert events.count("message") > 3
