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
    assert told[0].startswith('"Communicative success", less chance, is 100%')
    assert told[1].startswith('"Bag-of-symbols disentanglement" is 0.5')
    assert told[2].startswith('1 trial has no "Bag-of-symbols disentanglement"')
    assert told[3].startswith('"Success with teachers" is 100%')
    assert len(told) == 4


def test_any_headline_whose_mean_leaves_out_trials_is_owned_up_to():
    told = sentences(**SUCCESS, word_referent_mi=[3, nan, nan], bosdis=[nan, nan, nan])
    assert told[1:] == [
        'The means of "Information about the topic (bits)" leave out 2 trials without a value.'
    ]
