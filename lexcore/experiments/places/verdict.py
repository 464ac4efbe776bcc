"""What the figures of `learn` show and what they do not, in plain sentences.

A `condition` holds all trials of one choice of settings: each measure's value in each trial, and
the first trial's arrays. `condition[name]` is a measure's mean over the trials, with its standard
error. Here each condition is one learner's, and the first is the main one. `drives` has the
recordings that a run learns from, and any partner's recording, which only agent b senses. A view is
the vector of features that an agent makes of its readings at one moment. A decoy is the same
training with the partner's views out of step, and its score is in bits above chance.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from lexcore._utils.arrays import Floats
from lexcore.experiments.places.partners.bodies import Drives
from lexcore.measures.information import entropy_of_counts
from lexcore.perception.stillness import never_moved
from lexcore.perception.views.kinds import rigs_differ
from lexcore.plotting.glossary import CANNOT_TELL
from lexcore.result import Condition

NOISE_BITS = 0.2
"""Fewer bits above chance than this count as no information."""
COLLAPSED_BITS = 0.5
"""With fewer bits above chance than this, a lexicon has collapsed to nearly one word."""
DECOY_SHARE = 0.5
"""Words earn no verdict if a decoy, whose partner is out of step, gets this share of their bits."""
MIN_HELD_OUT = 40
"""The fewest test views to judge by: two for each of twenty words."""
DEALT = {
    "beams": "Agent a had the even beams, and agent b the odd ones.",
    "moments": "The agents took turns at each sensor. Whatever lasts from one moment to the next "
    "therefore counts, a sensor's own drift included.",
    "columns": "Each agent had every other column.",
}
"""How one input was divided between the agents, by the setting `deal`."""
BODIES = {
    "sonar5": "five simulated sonars",
    "sonar16": "sixteen simulated sonars",
    "unlabelled": "five simulated sonars at unknown angles",
    "short": "a scanner of short reach",
}
"""Agent b's sensor in words, by the setting `partner_body`."""
SEPARATE = "No reading reached both agents."
STILL = "The robot never moved, so no word here stands for a place."
BINS = (
    "Words that change more often along the way score more bits, so compare learners whose words "
    "last equally long."
)


def verdict_on(conditions: Sequence[Condition], drives: Drives) -> list[str]:
    """Return the paragraphs of a run's verdict, for the user to read.

    There is one on each of the `conditions`, and then remarks on any labels and on what each agent
    sensed of `drives`.
    """
    if drives.partner is not None and drives.pairing.copied:
        lines = [_copied_partner(condition, *drives.pairing.copied) for condition in conditions]
    else:
        # What any learner gets out of step, the inputs can give without meaning.
        decoy_bits = max(condition["decoy_bits"].mean for condition in conditions)
        lines = [_judge(condition, decoy_bits) for condition in conditions]
        if any(condition.settings["learner"] == "bins" for condition in conditions[1:]):
            lines.append(BINS)
        if not _decoy_does_as_well(conditions[0], decoy_bits):
            lines += _about_labels(conditions[0])
    if all(map(never_moved, drives.recordings)):
        lines[0] = f"{STILL} {lines[0]}"
    return [*lines, _about_sensors(conditions[0], drives)]


def _with_learner(condition: Condition) -> str:
    """Return the words that open a sentence about the learner of `condition`."""
    return f"With the {condition.settings['learner']} learner,"


def _judge(condition: Condition, decoy_bits: float) -> str:
    """Return a paragraph on how much information the words of one learner's `condition` carry.

    `decoy_bits` is the best score of any decoy in the run, in bits above chance.
    """
    if doubt := too_few(condition):
        return doubt
    opening = _with_learner(condition)
    used = condition["symbols_used"].mean
    agree = f"agree on {1 - condition['disagreement'].mean:.0%} of the views kept for testing"
    if condition.settings["shared_views"]:
        return f"{opening} the agents use {used:.0f} words, and {agree}."
    above_chance = _above_chance(condition)
    bits = max(above_chance.mean(), 0)
    if bits < NOISE_BITS:
        cause = "clocks that disagree" if condition.settings["partner_view"] else "a still robot"
        return (
            f"{opening} the words carry no information ({bits:.2f} bits above chance). The agents "
            f"found nothing that both sense, as happens with noise or {cause}."
        )
    if _decoy_does_as_well(condition, decoy_bits):
        return _out_of_step(condition)
    if bits < COLLAPSED_BITS:
        return (
            f"{opening} the words carry little, only {bits:.2f} bits above chance. The agents use "
            f"{used:.0f} words, and {agree}."
        )
    text = f"{opening} {used:.0f} words carry {bits:.2f} bits above chance, and the agents {agree}."
    if "word_metres" in condition.measures:
        text += f" A word lasts for {condition['word_metres'].mean:.1f} m of travel."
    collapsed = np.count_nonzero(above_chance < COLLAPSED_BITS)
    if collapsed:
        text += (
            f" In {collapsed} of {condition.trials} trials, the words carried little: under "
            f"{COLLAPSED_BITS:g} bits above chance."
        )
    return text


def _above_chance(condition: Condition) -> Floats:
    """For each trial, the bits by which the words' mutual information exceeds its chance level."""
    return condition.measures["symbol_mi"] - condition.measures["chance_mi"]


def _decoy_does_as_well(condition: Condition, decoy_bits: float) -> bool:
    """Whether the words seem to carry something, but a decoy's `decoy_bits` come close to it."""
    bits = _above_chance(condition).mean()
    return bool(bits >= NOISE_BITS and decoy_bits >= DECOY_SHARE * bits)


def _out_of_step(condition: Condition) -> str:
    """Return the verdict on a learner whose decoys do about as well as its true agents."""
    text = (
        f"{_with_learner(condition)} lexcore cannot {CANNOT_TELL}. Agents do about as well with "
        "the partner out of step, so each may only be following the time, as with a drift or a "
        "cycle."
    )
    if condition.settings["deal"] == "columns":
        text += " If the rows are separate objects that were sorted, shuffle them."
    return text


def _copied_partner(condition: Condition, original: str, copy: str) -> str:
    """Return the verdict for a partner whose sensor named `copy` repeats the input's `original`."""
    return (
        f"{_with_learner(condition)} lexcore cannot {CANNOT_TELL}. The partner is a "
        f"copy: its {copy!r} rises and falls just as the input's {original!r} does, so the agents "
        "would agree about noise. Drop what both have, or give one input alone."
    )


def too_few(condition: Condition) -> str | None:
    """Return a verdict if `condition` had fewer than `MIN_HELD_OUT` test views, or else None."""
    held_out = int(np.count_nonzero(condition.arrays["views/test"].values))
    if held_out >= MIN_HELD_OUT:
        return None
    if not held_out:
        return (
            f"{_with_learner(condition)} the words carry no information that can be tested "
            "(0 bits). The readings hardly change, or only repeat themselves."
        )
    return (
        f"{_with_learner(condition)} only {held_out} views were kept for testing, too few to "
        f"{CANNOT_TELL}. That takes {MIN_HELD_OUT}."
    )


def _about_labels(condition: Condition) -> Iterator[str]:
    """Yield a sentence on what the words tell of the input's column of labels, if it has one."""
    arrays = condition.arrays
    if "label_mi" in condition.measures:
        bits = max(condition["label_mi"].mean - condition["label_chance_mi"].mean, 0)
        yield (
            f"{_with_learner(condition)} agent a's words tell {bits:.2f} bits above chance "
            f"about {arrays['label/name'].values[0]!r}, which no agent saw, and which holds "
            f"{entropy_of_counts(arrays['label/counts'].values):.2f} bits."
        )


def _about_sensors(condition: Condition, drives: Drives) -> str:
    """Return sentences on what each agent sensed, with a warning if the range sensors differ.

    The array "rigs" describes the range sensor of each recording that agent a learned from.
    """
    text = two_bodies(condition, drives)
    rigs = condition.arrays["rigs"].values
    if rigs_differ(rigs, rigs[0]).any():
        text += " The inputs' range sensors differ, so a word may only tell which it was."
    return text


def two_bodies(condition: Condition, drives: Drives) -> str:
    """Return sentences on what each agent sensed, and on whether any reading reached both."""
    settings = condition.settings
    if settings["shared_views"]:
        return (
            "Both agents saw the very same views, and would agree as well about noise. So these "
            "figures say nothing about what the words mean."
        )
    if drives.partner is not None:
        topic = f" ({settings['partner_topic']})" if settings["partner_topic"] else ""
        text = f"Agent a sensed {drives.recordings[0].name}, and b {drives.partner.name}{topic}."
        if rows := condition.arrays.get("views/partner_row"):
            text += f" These are two drives, so {len(rows.values):,} views were paired by place."
        return text
    if body := settings["partner_body"]:
        sensor = BODIES.get(str(body), f"a {body} sensor")
        return (
            f"{SEPARATE} Agent a used half of the laser's beams, and agent b {sensor}, computed "
            "from the other half."
        )
    return f"{SEPARATE} {DEALT[str(settings['deal'])]}"
