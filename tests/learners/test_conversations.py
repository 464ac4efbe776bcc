"""infomax and grounded: all that the agents share comes through their messages."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexcore import entropy, mutual_information
from lexcore._utils.cores import one_blas_thread
from lexcore.learners import axes, grounded, infomax, matching
from lexcore.learners.base import Experience, Split
from lexcore.learners.network import FADING_METRES, SWITCH_MARGIN, Network
from lexcore.learners.settings import LearnerSettings
from tests.bars import every_bar


@pytest.fixture(autouse=True, scope="module")
def as_in_a_trial():
    with one_blas_thread():
        yield


def infomax_pair(seed, categories=20, symbols=20, confusion=0.1):
    rng = np.random.default_rng(seed)
    a = rng.choice(categories, 600, p=rng.dirichlet(np.full(categories, 3.0)))
    b = np.where(rng.random(600) < confusion, (a + rng.integers(3, size=600)) % categories, a)
    seen = a, rng.permutation(categories)[b]
    private = zip(seen, rng.spawn(2), strict=True)
    return seen, [infomax.InfomaxAgent(own, categories, symbols, rng) for own, rng in private]


def objective(said_a, said_b):
    return mutual_information(said_a, said_b).bits - infomax.DISAGREEMENT_BITS * np.mean(
        said_a != said_b
    )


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


def grounded_views(seed):
    """Agent b has other sensors: more of them, mixed. Each also senses what the other cannot."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(20, 6))[rng.integers(20, size=1600)] + rng.normal(0, 0.1, (1600, 6))
    mixed = shared @ np.linalg.qr(rng.normal(size=(9, 6)))[0].T + rng.normal(0, 0.03, (1600, 9))
    return [np.hstack([own, rng.normal(size=(1600, 2))]) for own in (shared, mixed)]


def experiences(views):
    return [Experience(own, Split(*[np.arange(1000)] * 3)) for own in views]


def infomax_words(seed, channel):
    seen, agents = infomax_pair(seed)
    list(infomax.converse(*agents, channel))
    return [agent.words[own] for agent, own in zip(agents, seen, strict=True)]


def grounded_words(seed, channel):
    views = grounded_views(seed)
    learners = axes.untrained_pair(*experiences(views), np.random.SeedSequence(seed))
    grounded.converse(*learners, 20, channel)
    return [
        learner.trained().name(own[1000:]) for learner, own in zip(learners, views, strict=True)
    ]


@pytest.mark.parametrize(("words", "seeds"), [(infomax_words, 60), (grounded_words, 12)])
def test_agreement_falls_to_chance_when_messages_are_scrambled(words, seeds):
    def above_chance(channel):
        said = [words(seed, channel) for seed in range(seeds)]
        return np.mean([np.mean(a == b) - np.mean(a == b[:, np.newaxis]) for a, b in said])

    assert above_chance(lambda said: said) > 0.8
    assert abs(above_chance(np.random.default_rng(0).permutation)) < 0.04


@pytest.mark.parametrize("words", [infomax_words, grounded_words])
def test_a_message_is_one_of_twenty_symbols_for_each_view(words):
    messages = []
    words(0, lambda said: messages.append(said) or said)
    assert np.array(messages).ndim == 2
    assert set(np.unique(messages)) == set(range(20))


@pytest.mark.parametrize("symbols", [2, 20])
def test_rounding_errors_cancel_so_that_a_faint_axis_comes_through(symbols):
    axis = np.random.default_rng(0).normal(0, 0.05, 3000).astype(np.float32)
    heard = grounded.as_values(grounded.as_symbols(axis, symbols), symbols)
    assert np.abs(np.cumsum(heard - axis)).max() <= 1.01 * grounded.RANGE_SIGMAS / symbols


def test_talk_moves_words_toward_what_both_sense_and_matching_does_not():
    def agreement(fit, seed):
        views = grounded_views(seed)
        a, b, _ = fit(*experiences(views), LearnerSettings(), np.random.SeedSequence(seed))
        assert len(set(a.words)) == len(a.words)  # A word has one sense.
        return np.mean(a.name(views[0][1000:]) == b.name(views[1][1000:]))

    talked, alone = (np.mean([agreement(x.fit, n) for n in range(4)]) for x in (grounded, matching))
    assert talked > alone + 0.2


def test_words_last_as_a_plain_oracle_has_it():
    rng = np.random.default_rng(0)
    views, prototypes = (rng.normal(size=(n, 3)).astype(np.float32) for n in (400, 7))
    network = Network.untrained(3, True, rng)
    steps = rng.choice([0.1, 0.3, np.inf], 400, p=[0.6, 0.35, 0.05])
    steps[0], expected, belief, held = np.inf, [], 0, 0
    for view, step in zip(views, steps, strict=True):
        odds, kept = (
            np.exp(-np.sum((view - prototypes) ** 2, axis=1) / 2),
            np.exp(-step / FADING_METRES),
        )
        belief = kept * belief + (1 - kept) * odds / odds.sum()
        held = held if kept and belief.max() <= belief[held] + SWITCH_MARGIN else belief.argmax()
        expected.append(held)
    assert network.choose(views, prototypes, steps).tolist() == expected


@pytest.mark.parametrize(("words", "a_turn"), [(infomax_words, 2), (grounded_words, 6)])
def test_a_conversation_can_be_stopped_after_any_turn(words, a_turn):
    events = []
    with every_bar(lambda *_: events.append("chance")):
        words(0, lambda said: events.append("message") or said)
    assert " ".join(["message"] * (a_turn + 1)) not in " ".join(events)
    assert events.count("message") > 3
