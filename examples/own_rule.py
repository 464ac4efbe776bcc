"""A score rule of your own beside the built-in one, over 20 seeds, as a figure for a paper."""

import lexcore


def forgiving(score, won, lost):
    """Return a word's new score, from 0 to 1, after it `won`, `lost` or saw a rival win.

    A failure costs a word nothing. It is weakened only by a rival's success.
    """
    if won:
        return score + 0.1
    return score if lost else score - 0.1


result = lexcore.sweep(
    {
        "experiment": "guessing",
        "trials": 20,
        "settings": {"games": 15_000},
        "grid": {"alignment": ["inhibition", forgiving]},
    }
)
print(result)
result.plot("communicative_success").savefig("own_rule.pdf")
