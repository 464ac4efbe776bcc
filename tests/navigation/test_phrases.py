import numpy as np

from lexcore.navigation import phrases, sentences
from lexcore.navigation.phrases import (
    GOOD,
    MAX_SYMBOLS,
    OVERRUN,
    SPACING,
    WORST,
    ending,
    phrases_for,
)
from lexcore.navigation.sentences import Instruction

WALL, DOOR, POST = 0, 1, 2
PRICES = phrases.Prices(word=0.03)


def corridor(length, **places):
    """Rehearsed misfits: a plain wall, but for the things that begin at these views."""
    words = np.full(length + OVERRUN, WALL)
    for name, starts in places.items():
        for start in starts:
            words[start - phrases.BLUR + 1 : start + 2] = {"doors": DOOR, "posts": POST}[name]
    return np.tile(np.where(words[:, None] == np.arange(MAX_SYMBOLS), 0, WORST), (3, 1, 1)).astype(
        "f4"
    )


def heard(rehearsed, chain):
    """Where a hearer who sees the same would stop."""
    at = 0
    for phrase in chain:
        seen, words = rehearsed[0, at:], np.array(phrase.landmarks)
        at += ending(
            np.array([phrases.phrase_misfit(seen, words, n) for n in range(len(seen))]), GOOD
        )
    return at


def test_a_leg_ends_just_after_the_first_good_fit_and_not_at_a_later_better_one():
    assert ending(np.array([9, 9, 2, 1, 2, 9, 9, 9, 0.0]), GOOD) == 3 + OVERRUN
    assert ending(np.array([9, 5, 9, 9, 9, 9.0]), GOOD) == -1


def test_one_word_does_for_a_place_that_has_no_like():
    assert [each.landmarks for each in phrases_for(corridor(60, doors=[57]), 60, PRICES)] == [
        (DOOR,)
    ]


def test_a_second_word_is_added_where_one_is_not_trusted():
    rehearsed = corridor(60, doors=[57], posts=[57 - SPACING])
    for lone_word, landmarks in [(0.0, (DOOR,)), (0.05, (POST, DOOR))]:
        (phrase,) = phrases_for(rehearsed, 60, phrases.Prices(0.03, lone_word))
        assert phrase.landmarks == landmarks


def test_a_second_word_tells_two_doors_apart():
    rehearsed = corridor(60, doors=[20, 57], posts=[57 - SPACING])
    assert [each.landmarks for each in phrases_for(rehearsed, 60, PRICES)] == [(POST, DOOR)]


def test_like_doors_are_counted_off():
    rehearsed = corridor(130, doors=[47, 87, 127])
    chain = phrases_for(rehearsed, 130, PRICES)
    assert sum(each.landmarks[-1] == DOOR for each in chain) == 3
    assert heard(rehearsed, chain) == 130


def test_words_cannot_measure_out_a_plain_corridor():
    rehearsed = corridor(100)
    assert heard(rehearsed, phrases_for(rehearsed, 100, PRICES)) < 20


def test_every_word_but_a_first_ahead_is_counted():
    sentence = [Instruction(0, (0, 17)), Instruction(2, (255,)), Instruction(0, (1,))]
    assert sentences.text(sentence) == "baba didi left jojo ahead badi"
    assert sentences.text([Instruction(0), Instruction(1, (0,))]) == "ahead half-left baba"
    askew = [Instruction(sentences.SLIGHT), *sentence[::2]]
    assert sentences.text(askew) == "slightly-left baba didi ahead badi"
    assert sentences.bits(sentence, 246) == 6 * 8
    assert len(set(map(sentences.spelled, range(MAX_SYMBOLS)))) == MAX_SYMBOLS
