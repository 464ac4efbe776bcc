"""What the figures of `learn` show and what they do not, in plain sentences."""

from collections.abc import Iterator

import numpy as np

from lexcore.experiments.places.partners.bodies import Drives
from lexcore.measures.information import entropy_of_counts
from lexcore.perception.views.kinds import rigs_differ
from lexcore.result import Condition

NOISE_BITS, COLLAPSED_BITS = 0.2, 0.5
MIN_HELD_OUT = 40
"""Two views for each of twenty words."""
DEALT = {
    "beams": "the beams were dealt out, the even ones to a and the odd ones to b",
    "moments": "the moments were dealt out, so that the agents took turns at each sensor. Whatever "
    "lasts from one to the next counts, a sensor's own drift included",
    "columns": "the columns were dealt out, every other one to each",
}


def judge(condition: Condition) -> str:
    if doubt := too_few(condition):
        return doubt
    name, used = condition.settings["learner"], condition["symbols_used"].mean
    agree = f"agree on {1 - condition['disagreement'].mean:.0%} of held-out views"
    if condition.settings["shared_views"]:
        return f"{name}: the agents use {used:.0f} words, and {agree}."
    above_chance = condition.measures["symbol_mi"] - condition.measures["chance_mi"]
    bits = max(above_chance.mean(), 0)
    if bits < NOISE_BITS:
        third = "clocks that disagree" if condition.settings["partner_view"] else "a still robot"
        return (
            f"{name}: the words carry no information ({bits:.2f} bits above chance). The agents "
            f"found nothing that both sense, as with noise or {third}."
        )
    if bits < COLLAPSED_BITS:
        return (
            f"{name}: the words carry little, only {bits:.2f} bits above chance. The agents use "
            f"{used:.0f}, and {agree}."
        )
    told = f"{name}: {used:.0f} words carry {bits:.2f} bits above chance, and the agents {agree}."
    if "word_metres" in condition.measures:
        told += f" A word lasts {condition['word_metres'].mean:.1f} m."
    if collapsed := np.count_nonzero(above_chance < COLLAPSED_BITS):
        told += f" The lexicon collapsed in {collapsed} of {condition.trials} trials."
    return told


def too_few(condition: Condition) -> str | None:
    name = condition.settings["learner"]
    held_out = int(np.count_nonzero(condition.arrays["views/test"].values))
    if held_out >= MIN_HELD_OUT:
        return None
    if not held_out:
        return (
            f"{name}: the words carry no information that can be tested (0 bits). The readings "
            "hardly change, or only repeat themselves."
        )
    return (
        f"{name}: only {held_out} views were held out, too few to tell what the words carry. "
        f"That takes {MIN_HELD_OUT}."
    )


def remarks(condition: Condition, drives: Drives) -> Iterator[str]:
    """What the words tell of the labels, and how the two agents came by their readings."""
    arrays = condition.arrays
    if "label_mi" in condition.measures:
        bits = max(condition["label_mi"].mean - condition["label_chance_mi"].mean, 0)
        yield (
            f"Agent a's {condition.settings['learner']} words tell {bits:.2f} bits above chance "
            f"about {arrays['label/name'].values[0]!r}, which no agent saw, and which holds "
            f"{entropy_of_counts(arrays['label/counts'].values):.2f}."
        )
    told = two_bodies(condition, drives)
    if rigs_differ(arrays["rigs"].values, arrays["rigs"].values[0]).any():
        told += " The inputs' range sensors differ, so a word may only tell which it was."
    yield told


def two_bodies(condition: Condition, drives: Drives) -> str:
    settings = condition.settings
    if settings["shared_views"]:
        return (
            "Both agents saw the very same views, and would agree as well about noise. So these "
            "figures say nothing about what the words mean."
        )
    if drives.partner is not None:
        topic = f" ({settings['partner_topic']})" if settings["partner_topic"] else ""
        told = f"Agent a sensed {drives.recordings[0].name}, and b {drives.partner.name}{topic}."
        if rows := condition.arrays.get("views/partner_row"):
            told += f" These are two drives, so {len(rows.values):,} views were paired by place."
        return told
    if body := settings["partner_body"]:
        how = f"a had the even beams, and b a {body} sensor made from the odd ones"
        return f"No reading reached both agents: {how}."
    return f"No reading reached both agents: {DEALT[str(settings['deal'])]}."
