"""The papers' tables with our results, beside the values that Fleischer and Shapiro report.

H(Ca;Cb) is the mutual information in bits of the two agents' categories, and H(Sa;Sb) that of their
symbols. A *condition* holds the settings and the measures of a set of trials.

`condition[name]` is an `Estimate`: a measure's mean over the trials, with its standard error.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from lexcore.condition import Estimate
from lexcore.result import Condition, Result, format_table

Error = Literal["none", "systematic", "random"]

AUTHORS = "Fleischer and Shapiro"
ERRORS: tuple[Error, ...] = ("none", "systematic", "random")
SIZES = (5, 10, 15, 20)
"""The numbers of symbols in the paper's Figure 1."""
AHEAD_IN_PAPER = ("negotiation", "neither", "imitation", "imitation")
"""The learner that does better with each of those numbers, by the paper's text."""
TEST_MEANINGS = 200
STANDARD_ERRORS = 3
MARK = "≠"
KEY = f"{MARK} marks a difference from the paper of over {STANDARD_ERRORS} standard errors."
NO_KEY = "One trial has no standard error, so no difference from the paper is marked."

LABELS = {
    "disagreement": "disagreement",
    "perception_mi": "H(Ca;Cb)",
    "symbol_mi": "H(Sa;Sb)",
    "symbols_used": "unique symbols",
}
TABLE1 = {
    "none": [(0.0, 0.0), (3.29, 0.01), (2.55, 0.05), (6.57, 0.20)],
    "systematic": [(28.2, 1.8), (3.26, 0.01), (2.21, 0.05), (6.53, 0.18)],
    "random": [(18.2, 0.7), (2.53, 0.04), (1.93, 0.04), (6.40, 0.15)],
}
"""The paper's (mean, standard error) of each measure in `LABELS`. Disagreements are out of 200."""
TABLE2 = [(26.3, 0.4), (2.20, 0.02), (1.38, 0.41), (3.13, 0.12)]
"""The paper's (mean, standard error) for its robot. Disagreement is in per cent."""
TABLE2_KEPT = {"own": "62%", "identical": "76%"}
TABLE2_REASON = (
    "The paper's recording is not published, so these figures are for another robot in another "
    "building, and are expected to differ."
)
REASONS: dict[tuple[Error, str], str] = {
    ("none", "disagreement"): "With no error, disagreements remain where both agents change at "
    "once and swap two symbols for ever.",
    ("systematic", "perception_mi"): "The systematic model as the paper describes it has "
    "H(Ca;Cb) = 3.05 and confuses 20 meanings in 200. The paper's 3.26 bits and 28.2 "
    "disagreements cannot follow from it.",
    ("random", "perception_mi"): "The random model has H(Ca;Cb) = 2.54, the paper's figure. "
    "Measured on 200 meanings, it comes out higher.",
}
"""Why a cell of Table 1 differs."""


def table1_reasons(conditions: Sequence[Condition]) -> tuple[str, ...]:
    """Return the known reason for each cell of our Table 1 that differs from the paper's.

    `conditions` has one for each model of error, in the order of `ERRORS`.
    """
    if conditions[0].settings["learner"] != "imitation":
        return ("The paper's values are for imitation.",)
    found = dict(zip(ERRORS, conditions, strict=True))
    return tuple(
        reason
        for (error, measure), reason in REASONS.items()
        if differs(*_estimates(found[error], TABLE1[error], TEST_MEANINGS)[measure])
    )


def table1_answer(result: Result) -> Iterator[str]:
    """Yield sentences that sum up a run of Table 1: its bits, and how many figures are the paper's.

    `result` has a condition for each model of error, in the order of `ERRORS`. A single trial has
    no standard error, so its figures are not counted.
    """
    by_error = {
        error: _estimates(condition, TABLE1[error], TEST_MEANINGS)
        for error, condition in zip(ERRORS, result.conditions, strict=True)
    }
    none, systematic, random = (_bits_beside(*by_error[error]["symbol_mi"]) for error in ERRORS)
    first = result.conditions[0]
    yield (
        f"With the {first.settings['learner']} learner, the two agents' words share {none} without "
        f"errors of perception, {systematic} with systematic errors, and {random} with random ones."
    )
    if first.trials > 1:
        pairs = [pair for estimates in by_error.values() for pair in estimates.values()]
        agreeing = sum(not differs(ours, theirs) for ours, theirs in pairs)
        yield f"Our results agree with {agreeing} of the paper's {len(pairs)} figures."


def table2_answer(result: Result) -> Iterator[str]:
    """Yield a sentence that sums up the run of Table 2 in `result`: its bits and its disagreement.

    Nothing is yielded if the run's verdict is that too few views were tested to judge by.
    """
    if TABLE2_REASON not in result.verdict:
        return
    main = result.conditions[0]
    estimates = _estimates(main, TABLE2, out_of=100)
    ours, theirs = estimates["disagreement"]
    yield (
        f"With the {main.settings['learner']} learner, the two agents' words share "
        f"{_bits_beside(*estimates['symbol_mi'])}, against {main['chance_mi'].mean:.2f} by chance. "
        f"They say different words for {ours.mean:.1f}% of the views (paper: {theirs.mean:.1f}%)."
    )


def _bits_beside(ours: Estimate, theirs: Estimate) -> str:
    """Return the mean of `ours` beside the paper's, `theirs`, as in "2.50 bits (paper: 2.55)"."""
    return f"{ours.mean:.2f} bits (paper: {theirs.mean:.2f})"


def differs(ours: Estimate, theirs: Estimate) -> bool:
    """Return whether two means differ by over three standard errors of their difference.

    `ours` and `theirs` are each a mean with its standard error. A single trial never differs, since
    its standard error is NaN.
    """
    return abs(ours.mean - theirs.mean) > STANDARD_ERRORS * math.hypot(ours.sem, theirs.sem)


def _estimates(
    condition: Condition, paper: list[tuple[float, float]], out_of: int
) -> dict[str, tuple[Estimate, Estimate]]:
    """Return (our estimate in `condition`, the paper's) for each measure in `LABELS`, by name.

    `paper` has the paper's (mean, standard error) in that order. Our share of disagreement is
    scaled to a count `out_of` so many views, as the paper's is.
    """
    scaled = {**condition.measures, "disagreement": condition.measures["disagreement"] * out_of}
    return {
        measure: (Estimate.of(scaled[measure]), Estimate(*value))
        for measure, value in zip(LABELS, paper, strict=True)
    }


def _comparison_rows(
    condition: Condition, paper: list[tuple[float, float]], out_of: int
) -> list[list[str]]:
    """Return a table's rows for one condition: a label, the paper's value, and ours.

    `paper` has the paper's (mean, standard error) for each measure in `LABELS`. Disagreement is
    counted `out_of` so many views.
    """
    rows = []
    for measure, (ours, theirs) in _estimates(condition, paper, out_of).items():
        label = f"{measure} in {out_of}" if measure == "disagreement" else LABELS[measure]
        rows.append([label, str(theirs), f"{ours} {MARK}" if differs(ours, theirs) else str(ours)])
    rows.insert(3, ["  by chance", "", str(condition["chance_mi"])])
    return rows


def table1(conditions: Sequence[Condition]) -> Iterator[str]:
    """Yield the text of Table 1, as one string, with the paper's values beside ours.

    `conditions` has one for each model of error, in the order of `ERRORS`.
    """
    rows = [["error", "", "paper", str(conditions[0].settings["learner"])]]
    for error, condition in zip(ERRORS, conditions, strict=True):
        for number, row in enumerate(_comparison_rows(condition, TABLE1[error], TEST_MEANINGS)):
            rows.append(["" if number else error, *row])
    yield format_table(rows)


def table2(conditions: Sequence[Condition]) -> Iterator[str]:
    """Yield the text of Table 2, as one string, with the paper's values beside ours.

    The first of the `conditions` is the main one. Any other is the control in which both agents
    have identical self-organizing maps, and so the same categories. It gets a column of its own.
    """
    main, *controls = conditions
    rows = [["", "paper", str(main.settings["learner"])], *_comparison_rows(main, TABLE2, 100)]
    rows.append(["kept of H(Ca;Cb)", TABLE2_KEPT["own"], _information_kept(main)])
    for control in controls:
        values = [
            row[-1].removesuffix(f" {MARK}") for row in _comparison_rows(control, TABLE2, 100)
        ]
        kept = f"{_information_kept(control)} (paper: {TABLE2_KEPT['identical']})"
        for row, cell in zip(rows, ["identical maps", *values, kept], strict=True):
            row.append(cell)
    yield format_table(rows)


def _information_kept(condition: Condition) -> str:
    """Return the percentage of the categories' shared information that the words keep, as text.

    That is H(Sa;Sb) / H(Ca;Cb) in `condition`. The result is "-" if H(Ca;Cb) is 0, or if the
    learner has no self-organizing maps: it is a ceiling only for categories that were fixed before
    the words.
    """
    from lexcore.learners.registry import method

    uses_maps = "maps" in method(str(condition.settings["learner"])).used_settings
    possible = condition["perception_mi"].mean
    return f"{condition['symbol_mi'].mean / possible:.0%}" if uses_maps and possible else "-"


def figure1(conditions: Sequence[Condition]) -> Iterator[str]:
    """Yield Figure 1 as text: for each spread of the first weights, bits by learner and symbols.

    The paper prints no values for its figure, so ours stand beside what its text says of it.

    `conditions` has one for each spread, learner and number of symbols. Each spread gets a table,
    and then a sentence on negotiation's trials if that learner was run.
    """
    for spread in dict.fromkeys(each.settings["spread"] for each in conditions):
        found = {
            (str(each.settings["learner"]), each.settings["symbols"]): each
            for each in conditions
            if each.settings["spread"] == spread
        }
        learners = list(dict.fromkeys(learner for learner, _ in found))
        rivals = {"imitation", "negotiation"} <= set(learners)
        rows = [["symbols", *(f"{name} (chance)" for name in learners)]]
        rows[0] += ["ahead in the paper", "here"] if rivals else []
        for size, claim in zip(SIZES, AHEAD_IN_PAPER, strict=True):
            cells = [found[learner, size] for learner in learners]
            rows.append(
                [str(size), *(f"{c['symbol_mi']} ({c['chance_mi'].mean:.2f})" for c in cells)]
            )
            if rivals:
                ahead = _better_learner(found["imitation", size], found["negotiation", size])
                rows[-1] += [claim, ahead if ahead in (claim, "-") else f"{ahead} {MARK}"]
        yield f"H(Sa;Sb) in bits, with first weights of spread {spread}\n" + format_table(rows)
        if "negotiation" in learners:
            bits = found["negotiation", 10].measures["symbol_mi"]
            yield (
                f"Of negotiation's ten-symbol trials, {np.mean(bits > 3):.0%} are above 3 bits "
                f"(paper: 13%), and {np.mean(bits < 1.5):.0%} are below 1.5 (paper: 10%)."
            )


def other_learners(conditions: Sequence[Condition]) -> Iterator[str]:
    """Yield "its choice of learners" if no command could repeat this run of Figure 1.

    A report uses the phrase to say what its command line lacks. The command runs the paper's two
    learners, and at most one more. If the `conditions` have just such learners, nothing is yielded.
    """
    learners = {each.settings["learner"] for each in conditions}
    if not {"imitation", "negotiation"} <= learners or len(learners) > 3:
        yield "its choice of learners"


def _better_learner(imitation: Condition, negotiation: Condition) -> str:
    """Return the name of the learner whose symbols carry clearly more bits, or "neither".

    `imitation` and `negotiation` are the conditions of the two learners, with the same number of
    symbols. With a single trial there is no standard error to judge by, and the result is "-".
    """
    first, second = imitation["symbol_mi"], negotiation["symbol_mi"]
    if imitation.trials == 1:
        return "-"
    if not differs(first, second):
        return "neither"
    return "imitation" if first.mean > second.mean else "negotiation"


def concepts(conditions: Sequence[Condition]) -> Iterator[str]:
    """Yield tables, as text, that compare the kinds of concept: success, coherence and speed.

    `conditions` has one for each kind of concept in each part of the test, such as "noise 0.01".
    The kinds are the columns, and the parts are the rows. If no agents ever reached 99% success, a
    sentence says so in place of the last table.
    """
    parts: dict[object, list[Condition]] = {}
    for each in conditions:
        parts.setdefault(each.settings["part"], []).append(each)
    kinds = [str(each.settings["concepts"]) for each in next(iter(parts.values()))]
    titles = {
        "communicative_success": "Success on objects held out",
        "coherence": "Coherence",
        "learning_time": "Games to 99%",
    }
    for measure, title in titles.items():
        if measure == "learning_time" and all(
            math.isnan(each[measure].mean) for each in conditions
        ):
            yield f"{title}: not reached in any part."
            continue
        rows = [[str(part), *(str(each[measure]) for each in row)] for part, row in parts.items()]
        yield format_table([[title, *kinds], *rows])
