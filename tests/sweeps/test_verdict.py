"""Which measures a sweep's verdict speaks of, and which means it warns of."""

from math import nan

import numpy as np

from lexcore.parallel.tally import Tally
from lexcore.result import Condition
from lexcore.sweeps.plan import read_plan
from lexcore.sweeps.verdict import verdict


def sentences(**measures):
    """The verdict of one condition of three trials, after its opening line."""
    tally = Tally(1, 3)
    tally.finished[:] = True
    condition = Condition({}, {name: np.array(each, float) for name, each in measures.items()})
    return list(verdict(read_plan({"experiment": "guessing"}), [condition], [""], tally))[1:]


SUCCESS = {"communicative_success": [1, 1, 1], "chance_success": [0, 0, 0]}


def test_generations_lead_with_success_and_structure():
    told = sentences(**SUCCESS, teacher_success=[1, 1, 1], bosdis=[0.5, 0.5, nan])
    assert told[0] == '"Communicative success" is 100%, against 0% by chance.'
    assert told[1].startswith('"Bag-of-symbols disentanglement" is 0.5')
    assert told[2].startswith('1 trial has no "Bag-of-symbols disentanglement"')
    assert told[3].startswith('"Success with teachers" is 100%')
    assert len(told) == 4


def test_any_headline_whose_mean_leaves_out_trials_is_owned_up_to():
    told = sentences(**SUCCESS, word_referent_mi=[3, nan, nan], bosdis=[nan, nan, nan])
    assert told[1:] == [
        'The means of "Information about the topic (bits)" leave out 2 trials without a value.'
    ]


def compared(experiment, measures, **values):
    """The verdict after its opening line, on conditions of one trial with these `values`."""
    tally = Tally(len(values), 1)
    tally.finished[:] = True
    conditions = [
        Condition({}, {name: np.array([x]) for name, x in zip(measures, each, strict=True)})
        for each in values.values()
    ]
    plan = read_plan({"experiment": experiment})
    return list(verdict(plan, conditions, list(values), tally))[1:]


def test_a_low_chance_level_does_not_make_success_highest():
    told = compared("guessing", SUCCESS, trees=(0.97, 0.07), types=(0.99, 0.2), noisy=(0.23, 0.18))
    assert told == [
        '"Communicative success" is highest with types (99%, against 20% by chance), '
        "and lowest with noisy (23%, against 18% by chance).",
        "The margin over chance is widest with trees "
        "(97%, against 7% by chance), where the chance level is lower.",
    ]


def test_the_margin_gets_no_sentence_if_it_ranks_alike():
    assert len(compared("guessing", SUCCESS, a=(0.9, 0.2), b=(0.5, 0.1))) == 1


def test_equal_success_is_told_apart_by_its_chance_level():
    first, second = compared("guessing", SUCCESS, a=(1.0, 1.0), b=(1.0, 0.1))
    assert first.endswith("is 100% in 2 conditions, against at most 100% by chance.")
    assert "widest with b (100%, against 10% by chance)" in second


def test_information_is_ranked_less_its_bias():
    (told,) = compared("table1", ("symbol_mi", "chance_mi"), many=(3.0, 2.5), few=(2.0, 0.1))
    assert "less chance, is highest with few" in told
