"""The labels and explanations that the terminal, the plots and the report share.

There is an entry for each measure, with its chance level, for each learner, and for the terms
that those entries use.

A `measure` is the name of a number that each trial gives, such as "symbol_mi". A `Condition` is one
choice of `settings`, with all its trials.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from lexcore.condition import Condition, Estimate, unit_of


class Term(NamedTuple):
    """How a measure is labelled and explained."""

    label: str
    meaning: str
    by_chance: str = ""
    """What its chance level is, in words."""
    chance: str = ""
    """The measure that holds the chance level, if one does."""


SUBTRACTED = "0, since chance has been subtracted"
UNEVEN = "Not subtracted; above 0 where games are few or use is uneven"
SHUFFLED = "The same figure with the utterances dealt out to the objects at random"
SECOND_HALF = "second_half_"
YES_OR_NO = (
    "arrived",
    "collided",
    "gave_up",
    "wrong_place",
    "converged",
    "tipped",
    "trusted",
    "failed",
)
"""The endings of the measures that are 0 or 1 in any one trial."""
SHARES = (
    *YES_OR_NO,
    *("success", "agreement", "among_all", "coherence", "same_object", "converted", "conflict"),
    *("route_chance", "discriminative_chance", "between_chance", "sources_found", "false_sources"),
)
"""The endings of the measures that are shares of a whole, and so are shown as percentages."""
CANNOT_TELL = "tell what the words carry"
"""A phrase in every verdict that withholds judgement on a learner, in stored runs too."""

LEARNERS = {
    "grounded": "By talking, the agents find what both can sense, and divide that into words.",
    "imitation": "Each agent sorts its views on a self-organizing map, and learns to say what the "
    "other says (Fleischer and Shapiro).",
    "negotiation": "Each agent sorts its views on a self-organizing map, and they bargain for "
    "words that they seldom use (Fleischer and Shapiro).",
    "infomax": "Each agent sorts its views on a self-organizing map, and they take turns at making "
    "their words more informative.",
    "matching": "A control. Each agent clusters its views alone, and the clusters are paired once.",
    "bins": "A control that never talks: a fixed rule on the distances left, ahead and right.",
}

BASICS = {
    "Agent": "A simulated speaker and hearer, with its own sensors and its own words.",
    "Trial": "One run of an experiment, with random numbers of its own. Of told routes, one route.",
    "Condition": "One choice of settings, with all its trials.",
    "Chance level": "What a measure would be if the words had nothing to do with what is sensed.",
    "Bit": "The unit of information. One bit tells 2 equally likely things apart, and three 8.",
}
"""Terms that any run may use."""
BY_MEASURE = {
    "disagreement": {
        "View": "What one agent senses at one place, or of one row of a table.",
        "Learner": "The method by which two agents, a and b, arrive at their words for views.",
        "Test view": "A view that was held out: the agents were not trained on it.",
    },
    "communicative_success": {
        "Game": "One exchange, in which a speaker names an object and a hearer tries to follow.",
        "Topic": "The object that the speaker talks about.",
        "Expression": "The word or words that the speaker says in one game; also utterance.",
        "Frozen game": "A game that only tests the agents, who learn nothing from it.",
    },
    "discriminative_success": {
        "Channel": "One thing that agents can sense of an object, such as its brightness.",
        "Feature": "A range of one channel's values. A tree of features halves the range again and "
        "again.",
    },
    "arrived": {
        "Leader and follower": "The leader drives to a goal and says the way. The follower starts "
        "where the leader did, and drives by that sentence alone.",
        "Landmark word": "A word that the robots invented for how a place looks on one side.",
        "Leg": "A stretch of a route between two turns.",
        "Control": "The same route driven again with something in place of the landmark words.",
    },
}
"""Terms of one kind of experiment, under a measure that all runs of that kind have."""

TERMS = {
    "symbol_mi": Term(
        "Information in words",
        "What one agent's word for a test view tells of the other's: their mutual information, "
        "H(Sa;Sb). The estimate is biased upward, so only the part above chance counts.",
        "The same figure with one agent's words moved along the drive, or shuffled",
        "chance_mi",
    ),
    "decoy_bits": Term(
        "Information with the partner out of step",
        "The bits above chance of agents who learn with the partner out of step: reversed in time "
        "or shifted, whichever does better. Words that only follow the time keep their bits.",
        SUBTRACTED,
    ),
    "disagreement": Term(
        "Disagreement",
        "The share of test views for which the agents' words differ. A lexicon of one word never "
        "disagrees, so read it beside the information.",
        "1 - 1/n for n equally common words",
    ),
    "symbols_used": Term("Words in use", "The words that either agent said on the test views."),
    "word_metres": Term("Travel for each word", "The travel for each change of agent a's word."),
    "label_mi": Term(
        "Information about the labels",
        "What agent a's word for a test view tells of the input's label, which no agent saw.",
        "The same figure with the labels moved along the drive",
        "label_chance_mi",
    ),
    "perception_mi": Term(
        "Information in categories",
        "What one agent's category for a view tells of the other's, H(Ca;Cb). Words that name "
        "these categories cannot carry more.",
        "The same figure with one agent's categories moved along the drive, or shuffled",
        "perception_chance_mi",
    ),
    "revisit_bits": Term(
        "Information on revisits",
        "What agent a's word for a place tells of agent b's word on another visit, less chance.",
        SUBTRACTED,
    ),
    "chance_bits": Term(
        "Subtracted as chance", "The information on revisits, with the visits paired out of step."
    ),
    "revisit_agreement": Term(
        "Agreement on revisits",
        "The share of revisits on which agent b says the word that agent a said on the other.",
        "The same share with the visits paired at random",
        "chance_agreement",
    ),
    "route_success": Term(
        "Routes found",
        "The share of routes, each ten of agent a's words at steps of 0.5 m, whose end agent b "
        "finds to within 1 m.",
        "The share found by picking a place at random",
        "route_chance",
    ),
    "plain_route_success": Term(
        "Routes found by counting",
        "Routes found, if agent b only counts the words that match its own.",
        "The share found by picking a place at random",
        "route_chance",
    ),
    "pairs": Term("Revisits", "Pairs of views within 0.3 m and 15°, over 10 m of travel apart."),
    "routes": Term("Routes", "The routes that were told."),
    "arrived": Term(
        "Arrived",
        "The share of told routes on which the follower said that it was there, within 1 m of the "
        "goal, and had touched nothing.",
        "See the two controls: words shuffled, and one constant word",
    ),
    "shuffled_arrived": Term(
        "Arrived, words shuffled",
        "A control: the same routes and turns, with each landmark word swapped for another.",
    ),
    "constant_arrived": Term(
        "Arrived, one constant word",
        "A control: the same routes and turns, with one word for all landmarks on the same side.",
    ),
    "distance_arrived": Term(
        "Arrived, told distances",
        "A control: the same routes and turns, with each leg's length in place of its landmarks.",
    ),
    "collided": Term(
        "Touched something", "The share of told routes on which the follower hit something."
    ),
    "gave_up": Term(
        "Said it was lost", "The share of told routes on which the follower said that it was lost."
    ),
    "wrong_place": Term(
        "Stopped in the wrong place",
        'The share of told routes on which the follower said "here" over 1 m from the goal.',
    ),
    "message_words": Term(
        "Words in a sentence", "The turn words and landmark words of a sentence."
    ),
    "message_bits": Term(
        "Size of a sentence", "A sentence's words, times the logarithm of the vocabulary's size."
    ),
    "route_metres": Term("Driven by the leader", "The metres that the leader drove to the goal."),
    "driven_metres": Term(
        "Driven by the follower", "The metres that the follower drove, searching included."
    ),
    "miss_metres": Term(
        "Distance left to the goal", "The metres from where the follower stopped to the goal."
    ),
    "discriminative_success": Term(
        "Discriminative success",
        "The share of games in which the speaker had features that set the topic apart.",
        "In the discrimination game, the same among copies of the topic that differ only by noise",
        "discriminative_chance",
    ),
    "training_success": Term(
        "Success in training", "The share of the last tenth of the training games that succeeded."
    ),
    "learning_time": Term(
        "Games to 99%",
        "When success on the objects held out first reached 99%, in trials where it did.",
    ),
    "success_among_all": Term(
        "Success among all objects",
        "The share of frozen games in which the hearer picked a held-out topic from all objects.",
        "The same with the utterance of another of these games",
        "chance_among_all",
    ),
    "topsim": Term(
        "Topographic similarity",
        "The rank correlation between how much two objects differ and how much their words do.",
        SHUFFLED,
        "chance_topsim",
    ),
    "posdis": Term(
        "Positional disentanglement",
        "1 if each position in an utterance tells of one attribute alone. These agents give word "
        "order no meaning, so expect it to be low.",
        SHUFFLED,
        "chance_posdis",
    ),
    "bosdis": Term(
        "Bag-of-symbols disentanglement",
        "1 if each word tells of one attribute alone, wherever it stands in the utterance.",
        SHUFFLED,
        "chance_bosdis",
    ),
    "channels_per_word": Term(
        "Channels for each word", "The channels that a word rests on: n for equal weights on n."
    ),
    "communicative_success": Term(
        "Communicative success",
        "The share of games that succeeded. Where the topic is pointed at, even a language of one "
        "word can score well.",
        "The success with one of the last 200 utterances in place of the one said; in a game of "
        "one's own, what its measures give",
        "chance_success",
    ),
    "word_referent_mi": Term(
        "Information about the topic",
        "What an expression tells of the object that it is about, less chance.",
        SUBTRACTED,
    ),
    "coherence": Term(
        "Coherence",
        "How often the hearer would have said what the speaker said. With groups, the two are any "
        "agents, whether or not they meet.",
    ),
    "within_success": Term(
        "Success within groups", "The share of frozen games within a group that succeeded."
    ),
    "between_success": Term(
        "Success between groups",
        "The share of frozen games between agents of different groups that succeeded, whether or "
        "not the groups have met.",
        "With sensors, the same with one of the last 200 utterances in place of the one said",
        "between_chance",
    ),
    "teacher_success": Term(
        "Success with teachers",
        "The share of frozen games between an agent and its teacher that succeeded.",
        "As for communicative success",
    ),
    "linguistic_categories": Term(
        "Linguistic categories",
        "An agent's runs of neighbouring perceptual categories that have one preferred word.",
    ),
    "perceptual_categories": Term(
        "Perceptual categories", "The intervals into which an agent has cut the line of stimuli."
    ),
    "words": Term("Words known", "The words that any agent knows at the end."),
    "meanings_per_word": Term(
        "Meanings of each word", "The senses that an agent has for each word."
    ),
    "features": Term("Features of each agent", "The nodes in an agent's trees, without the roots."),
    "tree_agreement": Term(
        "Agreement between trees",
        "Of the distinctions that either of two agents makes, the share that both make.",
    ),
    "distinctiveness": Term("Distinctiveness", "1 if each meaning stands for one object.", UNEVEN),
    "parsimony": Term("Parsimony", "1 if each object has one meaning.", UNEVEN),
    "specificity": Term("Specificity", "1 if each expression stands for one object.", UNEVEN),
    "consistency": Term("Consistency", "1 if each object has one expression.", UNEVEN),
    "expression_length": Term("Words in an expression", "The mean length of what was said."),
    "bounded_games": Term(
        "Games with a search cut short",
        "Games in which a search reached its limit, and settled for a good set.",
    ),
    "same_object": Term(
        "Pointing understood",
        "The share of games in which the pointing led the hearer to the true topic.",
        "1/n among n objects",
    ),
    "true_success": Term(
        "True success",
        "The share of games in which the hearer arrived at the true topic.",
        "1/n among n objects",
    ),
    "sources_found": Term("Sources found", "The share of the true sources that the robots saw."),
    "false_sources": Term("False objects", "The share of the objects seen that were no source."),
    "convergence_time": Term(
        "Games to consensus", "When all agents first had the same names, in trials where they did."
    ),
    "converged": Term("Consensus reached", "The share of trials in which all agents agreed."),
    "tipped": Term(
        "Share of trials tipped",
        "The share of trials in which all took the committed agents' name.",
    ),
    "tipping_time": Term("Games to tip", "When all first held only that name, where they did."),
    "converted": Term("Share converted", "Of the other agents, those that hold only that name."),
    "names_held": Term("Names held", "The names that the agents know, summed over them."),
    "trusted": Term("Map trusted", "1 if the map passed its own checks, and 0 if not."),
    "path_metres": Term("Length of the path", "The metres driven, by the corrected poses."),
    "moved_metres": Term(
        "Drift corrected",
        "The root-mean-square (RMS) distance between the odometry and the corrected poses, after "
        "the two paths are turned and shifted to fit each other best.",
    ),
    "error_metres": Term(
        "True error of the poses",
        "The RMS distance between the corrected poses and the simulator's, after the two paths are "
        "turned and shifted to fit each other best.",
    ),
    "uncertainty_metres": Term(
        "Estimated error of the poses", "The map's own estimate of its RMS error."
    ),
    "wall_conflict": Term("Walls in conflict", "The share of walls that other visits saw through."),
    "worst_wall_conflict": Term(
        "Walls in conflict, at worst", "The share of walls in conflict in the worst 10 m of travel."
    ),
    "failed": Term("Failed trials", "The share of a sweep's trials that ended in an error."),
    "peak_words": Term("Most words held", "The peak of the names known, summed over the agents."),
}
TERMS |= {
    each.chance: Term(f"{each.label}, by chance", f"{each.by_chance}.")
    for each in reversed(TERMS.values())  # A chance level is named after the first that has it.
    if each.chance
}


def term(measure: str) -> Term:
    """Return a measure's label, its explanation and the name of its chance level, as a `Term`.

    A measure that the glossary lacks is labelled with its own name. The prefix "second_half_" marks
    a measure that was taken on only the half of a drive that the agents were not trained on.
    """
    whole = TERMS.get(measure.removeprefix(SECOND_HALF))
    if not whole:
        return Term(measure, "")
    if not measure.startswith(SECOND_HALF):
        return whole
    return whole._replace(
        label=f"{whole.label}, second half",
        meaning=f"{whole.label}, within the half of the travel that was not trained on.",
        chance=whole.chance and SECOND_HALF + whole.chance,
    )


def unit(measure: str) -> str:
    """Return the unit that a measure's heading shows. Counts and shares have none."""
    stored = unit_of(measure)
    return {"1": "", "game": "", "bit": "bits"}.get(stored, stored)


def heading(measure: str) -> str:
    """Return a measure's label, followed by its unit if it has one."""
    label = term(measure).label
    return f"{label} ({unit(measure)})" if unit(measure) else label


def is_share(measure: str) -> bool:
    """Return whether a measure is known to be a share from 0 to 1. A user's own never is."""
    return measure.removeprefix(SECOND_HALF) in TERMS and measure.endswith(SHARES)


def may_be_yes_or_no(measure: str) -> bool:
    """Return whether a measure may be a yes or no, that is 0 or 1 in each trial.

    That is true of those named in YES_OR_NO, and of any that the glossary does not know.
    """
    return measure not in TERMS or measure.endswith(YES_OR_NO)


def written(measure: str, value: tuple[float, float]) -> str:
    """Write the `value` of a measure as text, such as "98.5% ± 0.3%".

    `value` is a mean and its margin of error, in the measure's own unit. Shares become percentages,
    and a NaN margin is left out.
    """
    mean, margin = value
    if math.isnan(mean) or not is_share(measure):
        return str(Estimate(mean, margin))
    if not margin > 0:
        return percent(mean)
    return f"{mean:z.1%} ± {margin:.1%}"


def percent(share: float) -> str:
    """Write a `share` from 0 to 1 in percent, with a decimal unless that is 0: 98.5%, but 100%."""
    return f"{share:z.1%}".replace(".0%", "%")


def learners_in(conditions: Iterable[Condition]) -> dict[str, str]:
    """Return the explanation of each built-in learner that these conditions use, by its name."""
    names = (str(each.settings.get("learner")) for each in conditions)
    return {name: LEARNERS[name] for name in names if name in LEARNERS}


def terms_for(measures: Iterable[str]) -> dict[str, str]:
    """Return the explanation of each term that a reader of these measures needs, by the term.

    They are the BASICS, and the terms of each kind of experiment to which the `measures` belong.
    """
    terms = dict(BASICS)
    for measure in measures:
        terms |= BY_MEASURE.get(measure, {})
    return terms
