import numpy as np
import pytest

from lexcore import RangeSensor
from lexcore.navigation import sentences
from lexcore.navigation.lesson import learn_words
from lexcore.navigation.lexicon import Lexicon
from lexcore.navigation.phrases import phrase_cost, places_back
from lexcore.navigation.rehearsal import NEAR_END_STRIDES, Rehearsal
from lexcore.navigation.sentences import Instruction
from lexcore.navigation.views import LEFT, RIGHT, SIZE

WALL, DOOR, RIGHT_WALL, POST = range(4)
SIDES = np.array([LEFT, LEFT, RIGHT, RIGHT])


def corridor(length, doors=(), posts=()):
    """Rehearsed costs: plain walls, but for doors on the left and posts on the right.

    A wall is common, so it is far weaker evidence than a door or a post.
    """
    places = np.arange(length + NEAR_END_STRIDES + 1)
    is_door, is_post = np.isin(places, doors), np.isin(places, posts)
    fits = np.column_stack([~is_door, is_door, ~is_post, is_post])
    return np.tile(np.where(fits, [-0.8, -3, -0.8, -3], 2.5), (3, 1, 1)).astype(np.float32)


def said(costs, end, price=0.05):
    return Rehearsal(costs, SIDES, is_first=True).phrases(end, price)


def heard(costs, phrases):
    """Where a hearer who sees the same would stop, if it took each first good fit."""
    at = 0
    for n, phrase in enumerate(phrases):
        words, seen = np.array(phrase.landmarks), costs[0, at:]
        backs = places_back(SIDES[words])
        at += next(k for k in range(len(seen)) if phrase_cost(seen, words, backs, k, not n) < 0)
    return at


def test_one_word_does_for_a_place_that_has_no_like():
    assert [each.landmarks for each in said(corridor(30, doors=[30]), 30, price=0.1)] == [(DOOR,)]


def test_a_word_that_also_fits_earlier_gives_way_to_one_that_fits_a_little_less():
    costs = corridor(30, doors=[12, 30])
    second_best = np.where(np.arange(costs.shape[1]) == 30, -2.5, 2.5)
    costs = np.dstack([costs, np.tile(second_best, (3, 1))]).astype(np.float32)
    (phrase,) = Rehearsal(costs, np.append(SIDES, LEFT), is_first=True).phrases(30, 0.2)
    assert phrase.landmarks == (4,)


def test_a_rare_word_that_fits_is_more_evidence_than_a_common_one():
    views = np.zeros((100, SIZE), np.float32)
    views[90:] = 1
    heard = np.repeat((views[:, :1] > 0).astype(int), 4, axis=1) + np.arange(0, 8, 2)
    lexicon = Lexicon.fitted(views, heard, np.arange(4).repeat(2))
    (common, rare_amiss), (common_amiss, rare) = lexicon.word_costs(views[[0, -1]])[:, :2]
    assert rare == pytest.approx(-0.65 * np.log(0.02 + 0.98 / 0.1), abs=0.01)
    assert common == pytest.approx(-0.65 * np.log(0.02 + 0.98 / 0.9), abs=0.01)
    assert [rare_amiss, common_amiss] == pytest.approx([-0.65 * np.log(0.02)] * 2, abs=0.01)


def test_what_came_before_tells_two_doors_apart():
    costs = corridor(30, doors=[8, 30], posts=[20])
    phrases = said(costs, 30)
    assert [phrase.landmarks for phrase in phrases] != [(DOOR,)]
    assert heard(costs, phrases) == 30


def test_like_doors_are_counted_off():
    costs = corridor(220, doors=[132, 176, 220])
    phrases = said(costs, 220, price=0.02)
    assert len(phrases) > 1
    assert heard(costs, phrases) == 220


def test_earlier_words_about_one_side_are_about_places_further_and_further_back():
    assert places_back(np.array([LEFT, LEFT, RIGHT, LEFT])).tolist() == [30, 10, 0, 0]


def test_a_later_leg_cannot_end_before_the_places_of_its_words_have_been_passed():
    fits_everywhere, words = np.full((40, 1), -2, np.float32), np.zeros(3, int)
    backs = places_back(np.array([LEFT] * 3))
    costs = [phrase_cost(fits_everywhere, words, backs, place, False) for place in range(40)]
    assert np.flatnonzero(np.array(costs) < 0).tolist() == list(range(28, 40))


@pytest.mark.parametrize("lag", [0, 3])
def test_a_lesson_gives_shared_words_even_if_the_follower_lags(lag):
    random = np.random.default_rng(0)
    looks = random.uniform(0, 1, (6, SIZE))

    def leg(lag):
        views = looks[random.integers(6, size=12).repeat(4)]
        noisy = views + 0.02 * random.standard_normal((2, *views.shape))
        return noisy[0, lag:].astype("f4"), noisy[1].astype("f4")

    legs = [leg(lag * (n % 3 == 0)) for n in range(30)]
    lidar = RangeSensor(np.arange(40.0), 12.0)
    (leader, follower), _ = learn_words(legs, 80, [lidar, lidar], random)
    led, followed = leg(0)
    costs = follower.word_costs(followed)
    assert np.take_along_axis(costs, leader.name(led), axis=1).mean() < -1
    assert np.take_along_axis(costs, leader.name(led[::-1].copy()), axis=1).mean() > 0.6


def test_every_word_but_a_first_ahead_is_counted():
    sentence = [Instruction(0, (0, 17)), Instruction(2, (255,)), Instruction(0, (1,))]
    assert sentences.text(sentence) == "baba didi left jojo ahead badi"
    assert sentences.text([Instruction(0), Instruction(1, (0,))]) == "ahead half-left baba"
    slanted = [Instruction(sentences.SLIGHT), *sentence[::2]]
    assert sentences.text(slanted) == "slightly-left baba didi ahead badi"
    assert sentences.bits(sentence, 246) == 6 * 8
    assert len(set(map(sentences.spelled, range(256)))) == 256


def test_a_side_without_words_does_not_add_to_another_sides_shares():
    views, heard = np.zeros((60, SIZE), np.float32), np.tile([0, 1, 0, 0], (60, 1))
    assert Lexicon.fitted(views, heard, np.array([LEFT, RIGHT])).shares.tolist() == [1, 1]
